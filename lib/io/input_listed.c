/* A list of files, as `find` prints it or as an editor on any system saves it. */
#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/io/bytes.h"
#include "lib/io/gather.h"
#include "lib/io/load.h"

static bool check_is_text(const byte_buffer *text, bool null_separated, roccv_error *error)
{
    if (has_utf16_mark(text->data, text->size))
        return FAIL(error, ROCCV_BAD_USAGE, "the list is UTF-16 text; save it as UTF-8");
    return null_separated || !memchr(text->data, '\0', text->size) ||
           FAIL(error, ROCCV_BAD_USAGE, "the list holds NUL bytes; if they end its names, give -0");
}

/* Leaves each entry of `text`, which ends with a NUL, followed by one NUL. */
static void split(byte_buffer *text, bool null_separated)
{
    char *kept = (char *)text->data;
    const char *end = kept + text->size;
    for (const char *at = kept, *next; at < end; at = next) {
        if (HAS_SIGNATURE(at, (size_t)(end - at), 0, BYTE_ORDER_MARK))
            at += strlen(BYTE_ORDER_MARK);
        size_t length = strcspn(at, null_separated ? "" : "\r\n");
        next = at + length + 1;
        while (!null_separated && length > 0 && strchr(" \t", at[length - 1]))
            length--;
        if (length == 0)
            continue;
        memmove(kept, at, length);
        kept[length] = '\0';
        kept += length + 1;
    }
    text->size = (size_t)(kept - (char *)text->data);
}

bool read_listed(gathering *g)
{
    const roccv_file_list *list = &g->options->list;
    byte_buffer *text = &g->inputs->listed;
    if (!list->path)
        return list->size == 0 || buffer_append(text, list->entries, list->size, g->error);

    g->has_stdin = strcmp(list->path, STANDARD_STREAM) == 0;
    if ((g->has_stdin ? load_standard_input(text, g->error)
                      : load_file(list->path, text, g->error)) &&
        check_is_text(text, list->null_separated, g->error) &&
        buffer_append(text, "", 1, g->error)) {
        split(text, list->null_separated);
        return true;
    }
    error_prefix(g->error, "%s", list->path);
    return blame_the_command(g->error);
}
