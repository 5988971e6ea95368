/* Inputs that are listed more than once, as a rare class is to oversample it. Each listing gets
 * draws of its own. Other files that merely share a name, such as an image and its depth map in two
 * folders, keep the same draws. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <xxhash.h>

#include "lib/base/path.h"
#include "lib/source/gather.h"

/* One input, or all those of a tar. */
typedef struct input_listing {
    uint64_t name, file; /* hashes */
    size_t path, first, end;
} listing;

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

bool repeats_note_tar(gathering *g, const char *path, size_t first)
{
    listing tar = {hash_text(path_base(path), 0), 0, g->inputs->strings.size, first,
                   g->inputs->count};
    return gather_string(g, path) && array_append(&g->listings, g->error, tar);
}

/* The same however the folder is spelt, since a manifest spells it in its own way. Links to one
 * file count as two, as they would in a copy of the data set. */
static uint64_t identify_file(const char *path)
{
    char folder[PATH_MAX];
    struct stat status;
    snprintf(folder, sizeof folder, "%.*s.", (int)(path_base(path) - path), path);
    if (stat(folder, &status) != 0)
        return hash_text(path, 0);
    uint64_t identity[] = {status.st_dev, status.st_ino};
    return hash_text(path_base(path), XXH3_64bits(identity, sizeof identity));
}

static int compare_listings(const void *left, const void *right)
{
    const listing *a = left, *b = right;
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->path > b->path) - (a->path < b->path); /* which is the order of listing */
}

static void number_namesakes(input_list *inputs, listing *same, size_t count)
{
    for (size_t i = 0; i < count; i++)
        same[i].file = identify_file(string_at(inputs, same[i].path));
    qsort(same, count, sizeof *same, compare_listings);
    uint32_t repeat = 0;
    for (size_t i = 1; i < count; i++) {
        repeat = same[i].file == same[i - 1].file ? repeat + 1 : 0;
        for (size_t input = same[i].first; input < same[i].end; input++)
            record_at(inputs, input)->repeat = repeat;
    }
}

bool repeats_number(gathering *g)
{
    input_list *inputs = g->inputs;
    if (g->options->path_count < 2 && inputs->listed.size == 0)
        return true;
    for (size_t i = 0; i < inputs->count; i++) {
        const input_record *record = record_at(inputs, i);
        listing one = {hash_text(string_at(inputs, record->name), 0), 0, record->path, i, i + 1};
        if (record->kind != INPUT_MEMBER && !array_append(&g->listings, g->error, one))
            return false;
    }
    listing *all = g->listings.items;
    size_t count = g->listings.count;
    array_sort(&g->listings, compare_listings);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].name == all[first].name)
            end++;
        if (end - first > 1)
            number_namesakes(inputs, all + first, end - first);
    }
    return true;
}
