#include "lib/record/earlier_manifest.h"

#include <stdlib.h>

#include "lib/base/atomic_file.h"
#include "lib/base/load.h"

uint64_t earlier_hash(const void *line, size_t size)
{
    return table_key_of(line, size, 0).high;
}

static bool index_lines(earlier_manifest *earlier, int which, roccv_error *error)
{
    FILE *file = earlier->files[which];
    /* The header may list millions of files, so it is passed over rather than read as a line. */
    for (int c = 0; c != EOF && c != '\n';)
        c = getc(file);
    char *line = NULL;
    size_t capacity = 0;
    bool indexed = true;
    uint64_t offset = (uint64_t)ftello(file);
    for (ssize_t size; indexed && (size = getline(&line, &capacity, file)) > 0; offset += size)
        indexed = table_swap(&earlier->lines, (table_key){earlier_hash(line, (size_t)size)},
                             2 * offset + (uint64_t)which, &(uint64_t){0}, error);
    free(line);
    return indexed;
}

static bool take_file(earlier_manifest *earlier, int which, const char *path, const char *beginning,
                      roccv_error *error)
{
    struct stat status;
    FILE *file = earlier->files[which] =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    while (file && *beginning && getc(file) == (unsigned char)*beginning)
        beginning++;
    return !file || *beginning || index_lines(earlier, which, error);
}

bool earlier_open(earlier_manifest *earlier, const char *path, const char *beginning,
                  roccv_error *error)
{
    char temporary[PATH_MAX];
    return take_file(earlier, 0, path, beginning, error) &&
           (!atomic_temporary(path, 0, temporary) ||
            take_file(earlier, 1, temporary, beginning, error));
}

bool earlier_find(const earlier_manifest *earlier, uint64_t hash, char *line, size_t size)
{
    uint64_t place;
    return table_get(&earlier->lines, (table_key){hash}, &place, &(roccv_error){0}) && place &&
           read_all_at(fileno(earlier->files[place % 2]), place / 2, line, size) &&
           earlier_hash(line, size) == hash;
}

void earlier_close(earlier_manifest *earlier)
{
    for (int i = 0; i < 2; i++)
        if (earlier->files[i])
            fclose(earlier->files[i]);
    table_free(&earlier->lines);
}
