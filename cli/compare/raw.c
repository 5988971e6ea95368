/* A raw file has the shape and type that a manifest records for it, or else its partner's. */
#include <glob.h>
#include <inttypes.h>
#include <limits.h>

#include "cli/compare/comparison.h"

static bool add_manifest(comparison *c, const char *path, roccv_error *error)
{
    roccv_manifest *manifest = roccv_manifest_read(path, NULL, error);
    bool is_added = manifest && roccv_listing_add(c->listing, manifest, error);
    roccv_manifest_free(manifest);
    return is_added;
}

int read_manifests(comparison *c)
{
    roccv_error error;
    if (c->manifests.count > 0)
        c->listing = needed(roccv_listing_open(&error));
    for (int i = 0; i < c->manifests.count; i++)
        if (!add_manifest(c, c->manifests.words[i], &error))
            return complain_of(&error);
    return ROCCV_OK;
}

/* In the folder that the first `length` bytes of `path` name, and in the one above. Other JSON
 * Lines files are passed over. */
static void find_manifests(comparison *c, const char *path, size_t length)
{
    char pattern[2 * PATH_MAX + 32], *at = pattern;
    for (size_t i = 0; i < length && i < PATH_MAX; i++)
        at += sprintf(at, strchr("*?[]{}\\", path[i]) ? "\\%c" : "%c", path[i]);
    sprintf(at, "%s/{,../}*.jsonl", length > 0 ? "" : ".");
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_manifest(c, found.gl_pathv[i], &(roccv_error){0});
    globfree(&found);
}

static bool is_listed(comparison *c, roccv_image_place place, roccv_array *shape)
{
    if (!c->listing) {
        c->listing = needed(roccv_listing_open(&(roccv_error){0}));
        for (const side *each = c->sides; each < c->sides + 2; each++) {
            const char *slash = strrchr(each->path, '/');
            bool is_folder =
                !roccv_is_same_file(each->path, roccv_images_place(each->images, 0).path);
            find_manifests(c, each->path,
                           is_folder ? strlen(each->path)
                           : slash   ? (size_t)(slash + 1 - each->path)
                                     : 0);
        }
    }
    return roccv_listing_describe(c->listing, place.path, place.member, shape);
}

/* With --dtype, one that is too long or short for its partner's type may be of that one. */
static bool give_shape(const comparison *c, roccv_array *raw, roccv_array shape, bool is_own,
                       const char *path, roccv_error *error)
{
    uint64_t bytes = roccv_array_bytes(raw);
    roccv_array given = shape;
    if (!is_own && roccv_array_bytes(&shape) != bytes && c->common_type != ROCCV_NO_TYPE)
        given.type = c->common_type;
    if (roccv_array_bytes(&given) != bytes) {
        error->status = ROCCV_BAD_INPUT;
        snprintf(error->message, sizeof error->message,
                 "%.500s has %" PRIu64 " bytes, and %.200s takes %" PRIu64, path, bytes,
                 roccv_array_text(&shape).text, roccv_array_bytes(&shape));
        return false;
    }
    given.data = raw->data;
    given.warning = NULL;
    *raw = given;
    return true;
}

bool shape_raw_files(comparison *c, const side_file *file, roccv_array arrays[2],
                     roccv_error *error)
{
    roccv_image_place places[] = {place_of(c, file), place_of(c, file->partner)};
    roccv_array shapes[] = {arrays[0], arrays[1]};
    bool is_known[2];
    for (int i = 0; i < 2; i++)
        is_known[i] = places[i].content != ROCCV_CONTENT_RAW || is_listed(c, places[i], &shapes[i]);
    if (!is_known[0] && !is_known[1])
        return roccv_fail(error, "to compare raw files by their values, give --manifest");
    for (int i = 0; i < 2; i++)
        if (places[i].content == ROCCV_CONTENT_RAW &&
            !give_shape(c, &arrays[i], shapes[is_known[i] ? i : !i], is_known[i], places[i].path,
                        error))
            return false;
    return true;
}
