/* Pairing the files of two sides: by their names, or else by those less their extensions. */
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

#include "cli/compare/comparison.h"

/* A pattern may match any folder, file or member on the way. A tar counts as a folder. */
static bool is_excluded(const comparison *c, const char *file)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/%s", file);
    for (char *colon = path; (colon = strchr(colon, ':'));)
        *colon = '/';
    for (int i = 0; i < c->excluded.count && *file; i++)
        for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
            if (fnmatch(c->excluded.words[i], slash + 1, FNM_LEADING_DIR) == 0)
                return true;
    return false;
}

static size_t list_files(const comparison *c, int which, side_file *files)
{
    size_t count = 0;
    for (size_t i = 0; i < roccv_images_count(c->sides[which].images); i++) {
        const char *name = roccv_images_place(c->sides[which].images, i).file;
        if (count > 0 && strcmp(files[count - 1].name, name) == 0)
            files[count - 1].count++;
        else
            files[count++] = (side_file){name, which, i, 1};
    }
    return count;
}

static int by_name(const void *left, const void *right)
{
    const side_file *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : a->side - b->side;
}

static size_t stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && !strpbrk(dot, "/:") ? (size_t)(dot - name) : strlen(name);
}

static int by_stem(const void *left, const void *right)
{
    const char *a = (*(side_file *const *)left)->name, *b = (*(side_file *const *)right)->name;
    size_t a_length = stem_length(a), b_length = stem_length(b);
    int order = memcmp(a, b, a_length < b_length ? a_length : b_length);
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static void join(side_file *a, side_file *b)
{
    a->partner = b;
    b->partner = a;
}

/* Only where each side has just one file of numbers left with that stem. */
static void pair_by_stems(const comparison *c, side_file *files, size_t count)
{
    side_file **left = (side_file **)needed(calloc(count + 1, sizeof(side_file *)));
    size_t left_count = 0;
    for (side_file *file = files; file < files + count; file++)
        if (!file->partner && place_of(c, file).content != ROCCV_CONTENT_BYTES &&
            !is_excluded(c, file->name))
            left[left_count++] = file;
    qsort((void *)left, left_count, sizeof(side_file *), by_stem);
    for (size_t first = 0, end = 0; first < left_count; first = end) {
        while (end < left_count && by_stem(left + first, left + end) == 0)
            end++;
        if (end - first == 2 && left[first]->side != left[first + 1]->side)
            join(left[first], left[first + 1]);
    }
    free((void *)left);
}

static void note_file(comparison *c, const side_file *file)
{
    size_t differing = c->differing;
    if (file->partner)
        compare_pair(c, file);
    else
        note_difference(c, file->name, "missing from %s", c->sides[!file->side].path);
    if (c->differing == differing)
        junit_add(&c->junit, "compare", *file->name ? file->name : c->sides[0].path, CASE_PASSED,
                  NULL);
}

void compare_files(comparison *c)
{
    size_t most = roccv_images_count(c->sides[0].images) + roccv_images_count(c->sides[1].images);
    side_file *files = needed(calloc(most + 1, sizeof *files));
    size_t count = list_files(c, 0, files);
    count += list_files(c, 1, files + count);
    qsort(files, count, sizeof *files, by_name);
    for (size_t i = 1; i < count; i++)
        if (strcmp(files[i - 1].name, files[i].name) == 0)
            join(&files[i - 1], &files[i]);
    pair_by_stems(c, files, count);

    for (const side_file *file = files; file < files + count; file++) {
        if (file->partner && file->side == 1)
            continue;
        bool is_left_out = is_excluded(c, file->name);
        *(is_left_out ? &c->left_out : &c->files) += 1;
        if (!is_left_out)
            note_file(c, file);
    }
    free(files);
}
