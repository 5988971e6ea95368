#include "lib/record/earlier_manifest.h"

#include <cJSON.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/base/atomic_file.h"
#include "lib/record/settings.h"

typedef struct {
    uint64_t high, low; /* a hash of the name and the copy */
    int64_t offset;
} line_place;

static line_place place_of(const char *name, int copy, int64_t offset)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(name, strlen(name), (uint64_t)copy);
    return (line_place){hash.high64, hash.low64, offset};
}

static int compare_places(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(line_place, offset));
}

typedef struct {
    size_t position;
    int64_t offset;
} kept_line;

static void consider(former_manifest *former, const char *path, const char *beginning,
                     off_t *longest)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size <= *longest)
        return;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return;
    while (*beginning && getc(file) == (unsigned char)*beginning)
        beginning++;
    FILE *unwanted = *beginning ? file : former->file;
    if (!*beginning) {
        former->file = file;
        former->written = modified_at(&status);
        *longest = status.st_size;
    }
    if (unwanted)
        fclose(unwanted);
}

static bool index_line(former_manifest *former, int64_t offset, roccv_error *error)
{
    cJSON *line = cJSON_Parse(former->line);
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(line, "input"));
    const cJSON *copy = cJSON_GetObjectItemCaseSensitive(line, "copy");
    bool indexed = true;
    if (name && cJSON_IsNumber(copy) && cJSON_HasObjectItem(line, "output")) {
        line_place place = place_of(name, copy->valueint, offset);
        indexed = buffer_append(&former->index, &place, sizeof place, error);
    }
    cJSON_Delete(line);
    return indexed;
}

bool former_open(former_manifest *former, const char *path, const char *beginning,
                 roccv_error *error)
{
    char temporary[PATH_MAX];
    off_t longest = 0;
    consider(former, path, beginning, &longest);
    if (atomic_temporary(path, 0, temporary))
        consider(former, temporary, beginning, &longest);
    if (!former->file)
        return true;
    /* The header may list millions of files, so it is passed over rather than read as a line. */
    for (int c = 0; c != EOF && c != '\n';)
        c = getc(former->file);
    int64_t offset = ftello(former->file);
    for (ssize_t length; (length = getline(&former->line, &former->capacity, former->file)) > 0;
         offset += length)
        if (former->line[length - 1] == '\n' && !index_line(former, offset, error))
            return false;
    if (former->index.size > 0)
        qsort(former->index.data, former->index.size / sizeof(line_place), sizeof(line_place),
              compare_places);
    return true;
}

bool former_keep(former_manifest *former, const char *name, int copies, size_t position,
                 bool *is_kept, roccv_error *error)
{
    size_t count = former->index.size / sizeof(line_place), before = former->kept.size;
    *is_kept = count > 0;
    for (int copy = 0; *is_kept && copy < copies; copy++) {
        line_place key = place_of(name, copy, 0);
        const line_place *found =
            bsearch(&key, former->index.data, count, sizeof key, compare_places);
        *is_kept = found != NULL;
        if (found && !buffer_append(&former->kept, &(kept_line){position, found->offset},
                                    sizeof(kept_line), error))
            return false;
    }
    if (!*is_kept)
        former->kept.size = before;
    return true;
}

bool former_is_due(const former_manifest *former, size_t position)
{
    return former->copied < former->kept.size / sizeof(kept_line) &&
           ((const kept_line *)former->kept.data)[former->copied].position <= position;
}

bool former_copy(former_manifest *former, byte_buffer *text, roccv_error *error)
{
    int64_t offset = ((const kept_line *)former->kept.data)[former->copied++].offset;
    ssize_t length = fseeko(former->file, offset, SEEK_SET) == 0
                         ? getline(&former->line, &former->capacity, former->file)
                         : -1;
    return length > 0 ? buffer_append(text, former->line, (size_t)length, error)
                      : FAIL(error, ROCCV_MACHINE_FAILED, "cannot read the earlier manifest");
}

void former_close(former_manifest *former)
{
    if (former->file)
        fclose(former->file);
    free(former->line);
    buffer_free(&former->index);
    buffer_free(&former->kept);
}
