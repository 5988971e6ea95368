/* Inputs that are listed more than once, as a rare class is to oversample it. Each listing gets
 * draws of its own. Other files that merely share a name, such as an image and its depth map in two
 * folders, keep the same draws. */
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/hash.h"
#include "lib/source/gather.h"

/* The seeds of the table's keys, and what their values are. */
enum {
    KEY_FOLDER, /* one past where its text is in `folders` */
    KEY_NAME    /* the same, of the folder that last had this name */
};

/* The same however the folder is spelt, since a manifest spells it in its own way. Links to one
 * file count as two, as they would in a copy of the data set. */
static table_key key_of_file(const char *folder, const char *name)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return table_key_of_text(name, hash_name(folder));
    uint64_t identity[] = {status.st_dev, status.st_ino};
    return table_key_of_text(name, table_key_of(identity, sizeof identity, 0).low);
}

static bool note_folder(gathering *g, const char *folder, uint64_t *place)
{
    table_key key = table_key_of_text(folder, KEY_FOLDER);
    if (!table_get(&g->listings, key, place, g->error))
        return false;
    return *place ||
           (table_swap(&g->listings, key, *place = g->folders.size + 1, &(uint64_t){0}, g->error) &&
            buffer_add_text(&g->folders, folder, g->error));
}

/* Storage is asked only about a name that has been seen before. */
bool count_repeats(gathering *g, const char *path, const char *name, uint32_t *repeat)
{
    const roccv_input_options *options = &g->inputs->options;
    *repeat = 0;
    if (options->path_count < 2 && !options->list.path && !options->list.entries)
        return true;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(path_base(path) - path), path);
    uint64_t own, last, count;
    if (!note_folder(g, folder, &own) ||
        !table_swap(&g->listings, table_key_of_text(name, KEY_NAME), own, &last, g->error))
        return false;
    if (last == 0)
        return true;

    table_key former = key_of_file((const char *)g->folders.data + last - 1, name),
              key = own == last ? former : key_of_file(folder, name);
    if (!table_get(&g->listings, former, &count, g->error) ||
        (count == 0 && !table_swap(&g->listings, former, 1, &count, g->error)) ||
        !table_get(&g->listings, key, &count, g->error))
        return false;
    *repeat = (uint32_t)count;
    return table_swap(&g->listings, key, count + 1, &count, g->error);
}
