#include "lib/compare/image_list.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/path.h"
#include "lib/base/tar.h"
#include "lib/codec/codec.h"
#include "lib/resume/record_file.h"
#include "lib/sink/safetensors.h"
#include "lib/source/npy_batch.h"

/* The file that is being listed. */
typedef struct {
    roccv_images *images;
    const char *name; /* its path below the folder */
    image_part whole;
    size_t members;
} file_listing;

static roccv_content content_of(const char *name)
{
    const image_codec *codec = codec_for_output(path_extension(name));
    return codec == &raw_codec      ? ROCCV_CONTENT_RAW
           : !codec || !codec->open ? ROCCV_CONTENT_BYTES
           : codec->is_array        ? ROCCV_CONTENT_ARRAY
                                    : ROCCV_CONTENT_PICTURE;
}

/* Adds a part, or one for each of its rows. `inner` is its name within the file, or empty. */
static bool add_part(const file_listing *file, image_part part, const char *inner, uint64_t rows,
                     roccv_error *error)
{
    roccv_images *images = file->images;
    part.name = images->strings.size;
    if (!buffer_print(&images->strings, error, "%s%s%s", file->name,
                      *file->name && *inner ? ":" : "", inner) ||
        !buffer_append(&images->strings, "", 1, error))
        return false;
    part.member = images->strings.size - 1 - strlen(inner);
    for (part.row = rows ? 0 : -1; part.row < (int64_t)rows; part.row++)
        if (!array_append(&images->parts, error, part))
            return false;
    return true;
}

static bool add_member(void *context, const tar_member *member, roccv_error *error)
{
    file_listing *file = context;
    image_part part = {PART_MEMBER,          content_of(member->name),
                       file->whole.path,     .offset = member->offset,
                       .size = member->size, .position = file->members++};
    return member->is_plain ? add_part(file, part, member->name, 0, error)
                            : FAIL(error, ROCCV_BAD_INPUT, "a link has no bytes of its own");
}

/* A file's only tensor goes by the file's name, so that it can be compared with a .npy stack. */
static bool add_tensor(void *context, const safetensors_entry *tensor, roccv_error *error)
{
    file_listing *file = context;
    image_part part = {PART_TENSOR,
                       ROCCV_CONTENT_ARRAY,
                       file->whole.path,
                       .offset = tensor->offset,
                       .size = tensor->size,
                       .shape = tensor->shape,
                       .tensor = file->images->tensors.count,
                       .layout = tensor->layout};
    return array_append(&file->images->tensors, error, tensor->array) &&
           add_part(file, part, tensor->is_only ? "" : tensor->name, tensor->rows, error);
}

/* False if the file is no tar or safetensors file, or if its parts would not cover all of it. */
static bool add_inner_parts(file_listing *file, const char *path)
{
    size_t *count = &file->images->parts.count, before = *count;
    const char *extension = path_extension(path);
    roccv_error unsound;
    bool is_sound = strcasecmp(extension, ".tar") == 0
                        ? tar_scan(path, add_member, file, &unsound)
                        : strcasecmp(extension, ".safetensors") == 0 &&
                              safetensors_scan(path, add_tensor, file, &unsound);
    if (!is_sound)
        *count = before;
    return *count > before;
}

static bool add_file(roccv_images *images, const FTSENT *entry, const char *name,
                     roccv_error *error)
{
    const char *path = entry->fts_path;
    file_listing file = {
        images, name, {PART_FILE, content_of(path), images->strings.size, .size = UINT64_MAX}};
    image_part *whole = &file.whole;
    if (!buffer_add_text(&images->strings, path, error))
        return false;
    if (entry->fts_info == FTS_F && add_inner_parts(&file, path))
        return true;
    /* A file that the user names is tried as an image, whatever its name. */
    if (entry->fts_level == FTS_ROOTLEVEL && whole->content == ROCCV_CONTENT_BYTES)
        whole->content = ROCCV_CONTENT_ARRAY;
    uint32_t rows = entry->fts_info == FTS_F && whole->content == ROCCV_CONTENT_ARRAY
                        ? npy_batch_rows(path)
                        : 0;
    if (rows > 0)
        whole->kind = PART_ROW;
    else if (entry->fts_info == FTS_DEFAULT && entry->fts_level > FTS_ROOTLEVEL)
        whole->kind = PART_SPECIAL;
    return add_part(&file, *whole, "", rows, error);
}

/* A folder that cannot be read is listed as a file, to fail by name. */
static bool add_entry(roccv_images *images, FTS *walk, FTSENT *entry, size_t root_length,
                      roccv_error *error)
{
    if (entry->fts_info == FTS_DP || entry->fts_info == FTS_DC)
        return true;
    if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.') {
        images->hidden += !is_own_record(entry->fts_name);
        fts_set(walk, entry, FTS_SKIP);
        return true;
    }
    const char *name = entry->fts_path + strnlen(entry->fts_path, root_length);
    return entry->fts_info == FTS_D || add_file(images, entry, name + (*name == '/'), error);
}

static int compare_parts(const void *left, const void *right, void *strings)
{
    const image_part *a = left, *b = right;
    int order = strcmp((const char *)strings + a->name, (const char *)strings + b->name);
    if (order == 0)
        order = (a->name > b->name) - (a->name < b->name);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

bool images_list(roccv_images *images, const char *path, roccv_error *error)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return FAIL(error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    bool listed = true;
    for (FTSENT *entry; listed && (errno = 0, entry = fts_read(walk));)
        listed = add_entry(images, walk, entry, strlen(path), error);
    if (listed && errno != 0)
        listed = FAIL(error, ROCCV_MACHINE_FAILED, "%s: %s", path, strerror(errno));
    fts_close(walk);
    if (images->parts.count > 0)
        qsort_r(images->parts.items, images->parts.count, sizeof(image_part), compare_parts,
                images->strings.data);
    return listed;
}
