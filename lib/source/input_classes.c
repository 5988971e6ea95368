/* Class numbers, as torchvision's ImageFolder gives them. */
#include <stdlib.h>

#include "lib/base/path.h"
#include "lib/source/gather.h"

typedef struct class_mention {
    size_t name;
    uint32_t length;
    int32_t number;
} class_mention;

static int compare_mentions(const void *left, const void *right, void *inputs)
{
    const class_mention *a = left, *b = right;
    int order = memcmp(string_at(inputs, a->name), string_at(inputs, b->name),
                       a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

bool classes_mention(gathering *g, size_t name, int32_t *mention)
{
    int32_t count = (int32_t)g->mentions.count;
    class_mention next = {name, (uint32_t)strcspn(string_at(g->inputs, name), "/"), count};
    bool repeats =
        count > 0 && compare_mentions(g->mentions.items + count - 1, &next, g->inputs) == 0;
    *mention = count - repeats;
    return repeats || array_append(&g->mentions, g->error, next);
}

static bool has_class_folder(const input_list *inputs, size_t index)
{
    input_entry input = inputs_at(inputs, index);
    return (input.kind == INPUT_FILE || input.kind == INPUT_ROW) && strchr(input.name, '/');
}

/* The length of the folders that all the names begin with, short of each one's last. */
static size_t shared_folders(const input_list *inputs, size_t first)
{
    const char *model = NULL;
    size_t shared = PATH_MAX;
    for (size_t i = first; i < inputs->count; i++) {
        if (!has_class_folder(inputs, i))
            continue;
        const char *name = inputs_at(inputs, i).name, *last_slash = strrchr(name, '/');
        model = model ? model : name;
        size_t agreed = 0;
        for (size_t at = 0; at < shared && name + at < last_slash && name[at] == model[at]; at++)
            agreed = name[at] == '/' ? at + 1 : agreed;
        shared = agreed;
    }
    return shared;
}

bool classes_of_listed(gathering *g, size_t first)
{
    size_t shared = shared_folders(g->inputs, first);
    for (size_t i = first; i < g->inputs->count; i++) {
        input_record *record = record_at(g->inputs, i);
        if (!has_class_folder(g->inputs, i))
            continue;
        record->is_mention = true;
        if (!classes_mention(g, record->name + shared, &record->label))
            return false;
    }
    return true;
}

bool classes_number(gathering *g)
{
    class_mention *mentions = g->mentions.items;
    size_t count = g->mentions.count;
    ARRAY(int32_t) table = {0};
    if (count == 0)
        return true;
    if (!array_resize(&table, count, g->error))
        return false;
    int32_t *labels = table.items, label = 0;
    qsort_r(mentions, count, sizeof *mentions, compare_mentions, g->inputs);
    for (size_t i = 0; i < count; i++) {
        label += i > 0 && compare_mentions(&mentions[i - 1], &mentions[i], g->inputs) != 0;
        labels[mentions[i].number] = label;
    }
    for (size_t i = 0; i < g->inputs->count; i++) {
        input_record *record = record_at(g->inputs, i);
        if (record->is_mention)
            record->label = labels[record->label];
    }
    array_free(&table);
    return true;
}
