/* The members of a YOLO data set's YAML file that bear on its labels. */
#include "lib/annotations/yolo.h"
#include "lib/base/error.h"

#ifdef ROCCV_HAVE_YAML
#include <yaml.h>

enum { MOST_KEYPOINTS = 1 << 16 };

typedef struct {
    yaml_document_t document;
    yolo_layout *layout;
    category_list *categories;
    roccv_error *error;
} data_reader;

static bool refuse(const data_reader *reader, const yaml_node_t *node, const char *cause)
{
    return FAIL(reader->error, ROCCV_BAD_USAGE, "line %zu: %s", node->start_mark.line + 1, cause);
}

/* Empty for a list or a mapping. */
static const char *text_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

/* -1 unless it is a whole number below `limit`. */
static int whole_of(const yaml_node_t *node, int limit)
{
    char *end;
    long number = strtol(text_of(node), &end, 10);
    return end > text_of(node) && !*end && number >= 0 && number < limit ? (int)number : -1;
}

/* These three take a list, or a mapping. */
static size_t length_of(const yaml_node_t *node)
{
    if (node->type == YAML_MAPPING_NODE)
        return (size_t)(node->data.mapping.pairs.top - node->data.mapping.pairs.start);
    return node->type == YAML_SEQUENCE_NODE
               ? (size_t)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 0;
}

static const yaml_node_t *item_of(data_reader *reader, const yaml_node_t *node, size_t index)
{
    return yaml_document_get_node(&reader->document,
                                  node->type == YAML_MAPPING_NODE
                                      ? node->data.mapping.pairs.start[index].value
                                      : node->data.sequence.items.start[index]);
}

/* NULL in a list. */
static const yaml_node_t *key_of(data_reader *reader, const yaml_node_t *node, size_t index)
{
    return node->type == YAML_MAPPING_NODE
               ? yaml_document_get_node(&reader->document,
                                        node->data.mapping.pairs.start[index].key)
               : NULL;
}

/* NULL if the file has no such member, or gives it no value. */
static const yaml_node_t *member(data_reader *reader, const char *name)
{
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document), *found = NULL;
    for (size_t i = 0; root && root->type == YAML_MAPPING_NODE && i < length_of(root); i++)
        if (strcmp(text_of(key_of(reader, root, i)), name) == 0)
            found = item_of(reader, root, i);
    bool is_null = found && (!*text_of(found) || strcmp(text_of(found), "null") == 0);
    return is_null && length_of(found) == 0 ? NULL : found;
}

static bool read_names(data_reader *reader, const yaml_node_t *names)
{
    category_list *categories = reader->categories;
    for (size_t i = 0; i < length_of(names); i++) {
        const yaml_node_t *key = key_of(reader, names, i);
        int id = key ? whole_of(key, YOLO_MOST_CLASSES) : (int)i;
        if (id < 0)
            return refuse(reader, key, "the keys of names must be the numbers of classes");
        if (!yolo_extend_classes(categories, (size_t)id + 1, reader->error))
            return false;
        char **name = &categories->all.items[id].name;
        free(*name);
        if (!(*name = strdup(text_of(item_of(reader, names, i)))))
            return FAIL_NO_MEMORY(reader->error);
    }
    reader->layout->classes = categories->all.count;
    return true;
}

static bool read_shape(data_reader *reader, const yaml_node_t *shape)
{
    bool is_pair = length_of(shape) == 2;
    int keypoints = is_pair ? whole_of(item_of(reader, shape, 0), MOST_KEYPOINTS) : -1;
    int numbers = is_pair ? whole_of(item_of(reader, shape, 1), 4) : -1;
    if (keypoints < 1 || numbers < 2)
        return refuse(reader, shape, "kpt_shape must be the number of keypoints, and 2 or 3");
    reader->layout->keypoints = (size_t)keypoints;
    reader->layout->keypoint_numbers = (size_t)numbers;
    return true;
}

static bool read_twins(data_reader *reader, const yaml_node_t *list)
{
    twin_list *twins = &reader->categories->twins;
    for (size_t i = 0; i < length_of(list); i++)
        if (!array_append(twins, reader->error, whole_of(item_of(reader, list, i), MOST_KEYPOINTS)))
            return false;
    size_t due = reader->layout->keypoints;
    return (twins->count > 0 && (!due || twins->count == due) && twins_are_mutual(twins)) ||
           refuse(reader, list,
                  "flip_idx must list the keypoints in flipped order, as in [0, 2, 1]");
}

static bool read_keypoint_names(data_reader *reader, const yaml_node_t *by_class)
{
    for (size_t i = 0; i < length_of(by_class); i++) {
        const yaml_node_t *key = key_of(reader, by_class, i), *names = item_of(reader, by_class, i);
        int id = key ? whole_of(key, (int)reader->categories->all.count) : -1;
        if (id < 0 || length_of(names) != reader->layout->keypoints)
            continue;
        object_category *category = &reader->categories->all.items[id];
        for (size_t j = 0; j < length_of(names); j++)
            if (!category_add_keypoint(category, text_of(item_of(reader, names, j)), reader->error))
                return false;
        if (!category_pair_keypoints(category, reader->error))
            return false;
    }
    return true;
}

/* Ultralytics has tasks without such labels too, which tell nothing. */
static bool read_task(data_reader *reader, const yaml_node_t *task)
{
    for (int i = 0; roccv_yolo_task_names[i]; i++)
        if (strcmp(text_of(task), roccv_yolo_task_names[i]) == 0)
            reader->layout->task = i;
    return true;
}

static bool read_members(data_reader *reader)
{
    static const struct {
        const char *name;
        bool (*read)(data_reader *reader, const yaml_node_t *value);
    } members[] = {{"names", read_names},
                   {"kpt_shape", read_shape},
                   {"flip_idx", read_twins},
                   {"kpt_names", read_keypoint_names},
                   {"task", read_task}};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const yaml_node_t *value = member(reader, members[i].name);
        if (value && !members[i].read(reader, value))
            return false;
    }
    return true;
}

bool yolo_parse_data(const byte_buffer *text, yolo_layout *layout, category_list *categories,
                     roccv_error *error)
{
    data_reader reader = {.layout = layout, .categories = categories, .error = error};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return FAIL_NO_MEMORY(error);
    yaml_parser_set_input_string(&parser, text->size ? text->data : (const uint8_t *)"",
                                 text->size);
    bool ok = yaml_parser_load(&parser, &reader.document);
    if (ok) {
        ok = read_members(&reader);
        yaml_document_delete(&reader.document);
    } else if (parser.error == YAML_READER_ERROR) {
        error_set(error, ROCCV_BAD_USAGE, "this is not UTF-8 text; save the file as UTF-8");
    } else if (parser.error == YAML_MEMORY_ERROR) {
        error_set_no_memory(error);
    } else {
        error_set(error, ROCCV_BAD_USAGE, "line %zu: this is not valid YAML: %s",
                  parser.problem_mark.line + 1, parser.problem);
    }
    yaml_parser_delete(&parser);
    return ok;
}

#else

bool yolo_parse_data(const byte_buffer *text, yolo_layout *layout, category_list *categories,
                     roccv_error *error)
{
    (void)text, (void)layout, (void)categories;
    return FAIL(error, ROCCV_BAD_USAGE, "this roccv was built without libyaml, and cannot read it");
}

#endif
