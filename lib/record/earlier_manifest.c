#include "lib/record/earlier_manifest.h"

#include <cJSON.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/base/atomic_file.h"
#include "lib/record/settings.h"

typedef struct line_place {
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

typedef struct kept_line {
    size_t position;
    int64_t offset;
} kept_line;

static void consider(earlier_manifest *earlier, const char *path, const char *beginning,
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
    FILE *unwanted = *beginning ? file : earlier->file;
    if (!*beginning) {
        earlier->file = file;
        earlier->written = modified_at(&status);
        *longest = status.st_size;
    }
    if (unwanted)
        fclose(unwanted);
}

static bool index_line(earlier_manifest *earlier, int64_t offset, roccv_error *error)
{
    cJSON *line = cJSON_Parse(earlier->line);
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(line, "input"));
    const cJSON *copy = cJSON_GetObjectItemCaseSensitive(line, "copy");
    bool indexed = true;
    if (name && cJSON_IsNumber(copy) && cJSON_HasObjectItem(line, "output")) {
        line_place place = place_of(name, copy->valueint, offset);
        indexed = array_append(&earlier->index, error, place);
    }
    cJSON_Delete(line);
    return indexed;
}

bool earlier_open(earlier_manifest *earlier, const char *path, const char *beginning,
                  roccv_error *error)
{
    char temporary[PATH_MAX];
    off_t longest = 0;
    consider(earlier, path, beginning, &longest);
    if (atomic_temporary(path, 0, temporary))
        consider(earlier, temporary, beginning, &longest);
    if (!earlier->file)
        return true;
    /* The header may list millions of files, so it is passed over rather than read as a line. */
    for (int c = 0; c != EOF && c != '\n';)
        c = getc(earlier->file);
    int64_t offset = ftello(earlier->file);
    for (ssize_t length; (length = getline(&earlier->line, &earlier->capacity, earlier->file)) > 0;
         offset += length)
        if (earlier->line[length - 1] == '\n' && !index_line(earlier, offset, error))
            return false;
    array_sort(&earlier->index, compare_places);
    return true;
}

bool earlier_keep(earlier_manifest *earlier, const char *name, int copies, size_t position,
                  bool *is_kept, roccv_error *error)
{
    size_t before = earlier->kept.count;
    *is_kept = true;
    for (int copy = 0; *is_kept && copy < copies; copy++) {
        line_place key = place_of(name, copy, 0);
        const line_place *found = array_find(&earlier->index, compare_places, &key);
        *is_kept = found != NULL;
        if (found && !array_append(&earlier->kept, error, (kept_line){position, found->offset}))
            return false;
    }
    if (!*is_kept)
        earlier->kept.count = before;
    return true;
}

bool earlier_is_due(const earlier_manifest *earlier, size_t position)
{
    return earlier->copied < earlier->kept.count &&
           earlier->kept.items[earlier->copied].position <= position;
}

bool earlier_copy(earlier_manifest *earlier, byte_buffer *text, roccv_error *error)
{
    int64_t offset = earlier->kept.items[earlier->copied++].offset;
    ssize_t length = fseeko(earlier->file, offset, SEEK_SET) == 0
                         ? getline(&earlier->line, &earlier->capacity, earlier->file)
                         : -1;
    return length > 0 ? buffer_append(text, earlier->line, (size_t)length, error)
                      : FAIL(error, ROCCV_MACHINE_FAILED, "cannot read the earlier manifest");
}

void earlier_close(earlier_manifest *earlier)
{
    if (earlier->file)
        fclose(earlier->file);
    free(earlier->line);
    array_free(&earlier->index);
    array_free(&earlier->kept);
}
