#include "lib/source/hidden.h"

#include <string.h>
#include <strings.h>

#include "kernels/portable.h"

/* What operating systems, file servers and notebooks leave among the user's folders. */
static const char *const system_folders[] = {"__MACOSX",        "__pycache__",
                                             "lost+found",      "$RECYCLE.BIN",
                                             "RECYCLER",        "@eaDir",
                                             "#recycle",        "#snapshot",
                                             "@Recycle",        "@Recently-Snapshot",
                                             "~snapshot",       "@tmp",
                                             "@sharebin",       "Network Trash Folder",
                                             "Temporary Items", "System Volume Information"};

bool is_hidden_name(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        if (length == strlen(system_folders[i]) &&
            strncasecmp(name, system_folders[i], length) == 0)
            return true;
    return *name == '.';
}

bool is_hidden_path(const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/'))
        if (is_hidden_name(path, length = strcspn(path, "/")))
            return true;
    return false;
}
