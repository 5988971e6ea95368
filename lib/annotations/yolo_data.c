/* Finding what a YOLO data set says of itself: its YAML file, or else its list of classes. */
#include <unistd.h>

#include "lib/annotations/yolo.h"
#include "lib/base/error.h"
#include "lib/base/load.h"
#include "lib/base/utf8.h"
#include "lib/source/lines.h"

bool yolo_extend_classes(category_list *categories, size_t count, roccv_error *error)
{
    while (categories->all.count < count)
        if (!categories_add(categories, (int64_t)categories->all.count, NULL, error))
            return false;
    return true;
}

/* The labels are in SET/labels, SET/labels/train or SET/train/labels. A folder of another name is
 * in no such set, and a file above it may be anyone's. */
static int levels_to_search(const char *resolved)
{
    size_t parent = (size_t)(path_base(resolved) - resolved), length = strlen("/labels/");
    return strcmp(path_base(resolved), "labels") == 0 ||
                   (parent >= length &&
                    strncmp(resolved + parent - length, "/labels/", length) == 0)
               ? 3
               : 1;
}

/* Leaves `found` empty if there is none. */
static bool find_data(const char *typed, char *found, roccv_error *error)
{
    static const char *const names[] = {YOLO_DATA_FILE, "data.yml", "dataset.yaml"};
    char folder[PATH_MAX];
    if (!path_resolve(typed, folder, error))
        return false;
    for (int levels = levels_to_search(folder); levels > 0 && *folder; levels--) {
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (path_print(found, error, "%s/%s", folder, names[i]) && access(found, F_OK) == 0)
                return true;
        folder[imax((int)(path_base(folder) - folder) - 1, 0)] = '\0';
    }
    *found = '\0';
    return true;
}

static bool read_yaml(yolo_folder *folder, roccv_error *error)
{
    byte_buffer text = {0};
    bool ok = load_file(folder->data, &text, error) &&
              yolo_parse_data(&text, &folder->layout, &folder->set->categories, error);
    buffer_free(&text);
    if (!ok)
        error_prefix(error, "%s", folder->data);
    return ok;
}

static bool add_names(void *context, const byte_buffer *lines, roccv_error *error)
{
    category_list *categories = context;
    byte_buffer escaped = {0};
    bool ok = true;
    FOR_EACH_TEXT (line, lines) {
        ok = ok && utf8_escape(line, &escaped, error);
        if (ok)
            line_trim((char *)escaped.data);
        ok = ok && categories_add(categories, (int64_t)categories->all.count,
                                  (const char *)escaped.data, error);
    }
    buffer_free(&escaped);
    return ok;
}

static bool read_class_names(yolo_folder *folder, input_list *inputs, roccv_error *error)
{
    char path[PATH_MAX];
    category_list *categories = &folder->set->categories;
    if (!path_print(path, error, "%s/classes.txt", folder->path))
        return false;
    if (access(path, F_OK) != 0)
        return true;
    if (categories->all.count == 0 &&
        !lines_read(path, LINES_AS_THEY_ARE, -1, add_names, categories, error)) {
        error_prefix(error, "%s", path);
        return false;
    }
    return inputs_protect(inputs, path, error);
}

bool yolo_read_data(yolo_folder *folder, const char *named, input_list *inputs, roccv_error *error)
{
    return (named ? path_print(folder->data, error, "%s", named)
                  : find_data(folder->path, folder->data, error)) &&
           (!*folder->data ||
            (read_yaml(folder, error) && inputs_protect(inputs, folder->data, error))) &&
           read_class_names(folder, inputs, error);
}
