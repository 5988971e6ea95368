/* Which image of a COCO file an input is. Tools write file_name from various folders: the images'
 * own, one above it, or one on the machine where they were labelled. */
#include <stdlib.h>

#include "lib/annotations/coco.h"
#include "lib/base/error.h"
#include "lib/base/utf8.h"

/* A lesser closeness is the length of the end that the two paths share. */
enum { ENDS_THE_PATH = INT_MAX - 1, IS_THE_NAME = INT_MAX };

typedef struct {
    const coco_key *key; /* NULL if no image fits */
    int closeness;
} image_match;

/* What follows the next slash, or NULL. */
static const char *shorter_end(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static image_match match_longest_end(const coco_keys *keys, const char *path)
{
    for (const char *end = path; end; end = shorter_end(end)) {
        const coco_key *key = coco_look_up(keys, hash_name(end));
        if (key)
            return (image_match){key, (int)strlen(end)};
    }
    return (image_match){0};
}

static image_match match_by_name(const coco_set *set, const char *name, const char *path)
{
    const coco_key *key = coco_look_up(&set->by_name, hash_name(name));
    return key ? (image_match){key, IS_THE_NAME}
               : (image_match){match_longest_end(&set->by_name, path).key, ENDS_THE_PATH};
}

static image_match match(const coco_set *set, input_entry input)
{
    const char *path = input.kind == INPUT_FILE ? input.path : input.name;
    image_match found = match_by_name(set, input.name, path);
    if (found.key)
        return found;
    char *usual = utf8_composed(path);
    found = match_longest_end(&set->by_end, usual ? usual : path);
    free(usual);
    return found;
}

static bool index_ends(coco_set *set, roccv_error *error)
{
    bool indexed = true;
    for (size_t i = 0; i < set->images.count && indexed; i++) {
        const char *name = coco_text(set, set->images.items[i].name);
        char *usual = utf8_composed(name);
        for (const char *end = usual ? usual : name; end && indexed; end = shorter_end(end))
            indexed = array_append(&set->by_end, error, (coco_key){hash_name(end), i});
        free(usual);
    }
    coco_sort_keys(&set->by_end);
    return indexed;
}

/* Images that have one name fail for that, and not as a guess. */
static bool is_guess(image_match found)
{
    return found.key->is_shared && found.closeness < ENDS_THE_PATH;
}

typedef struct {
    coco_set *set;
    bool any;
    char first[PATH_MAX]; /* the name of the first input */
} image_claims;

static bool claim_image(void *context, input_sample *sample, roccv_error *error)
{
    image_claims *claims = context;
    image_match found = match(claims->set, sample->input);
    claims->any |= found.key != NULL;
    if (found.key && !is_guess(found)) {
        coco_image *image = &claims->set->images.items[found.key->index];
        if (found.closeness > image->closeness)
            image->claims = 0;
        image->closeness = imax(image->closeness, found.closeness);
        image->claims += found.closeness == image->closeness;
    }
    return *claims->first || path_print(claims->first, error, "%s", sample->input.name);
}

bool coco_claim(coco_set *set, const input_list *inputs, roccv_error *error)
{
    image_claims claims = {set};
    if (!index_ends(set, error) || !inputs_walk(inputs, claim_image, &claims, error))
        return false;
    if (claims.any || inputs->count == 0)
        return true;
    if (set->images.count == 0)
        return FAIL(error, ROCCV_BAD_USAGE, "%s lists no images", set->path);
    const char *first = coco_text(set, set->images.items[0].name);
    if (!*first)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "%s lists none of the inputs: its first image has no \"file_name\"", set->path);
    return FAIL(error, ROCCV_BAD_USAGE,
                "%s lists none of the inputs: its first file_name is %s, and the first input is "
                "named %s",
                set->path, first, claims.first);
}

const coco_image *coco_find(const coco_set *set, input_entry input, roccv_error *error)
{
    image_match found = match(set, input);
    const coco_image *image = found.key ? &set->images.items[found.key->index] : NULL;
    if (!image)
        error_set(error, ROCCV_BAD_INPUT, "%s has no image whose file_name is %s", set->path,
                  input.name);
    else if (is_guess(found))
        error_set(error, ROCCV_BAD_INPUT,
                  "%s has no image whose file_name is %s, and several that end like it, such as "
                  "%s; make one of them its name",
                  set->path, input.name, coco_text(set, image->name));
    else if (found.closeness < image->closeness || image->claims > 1)
        error_set(error, ROCCV_BAD_INPUT,
                  "the file_name %s in %s could be this input or another; give each input an image "
                  "whose file_name is its name",
                  coco_text(set, image->name), set->path);
    else if (image->fault)
        error_set(error, ROCCV_BAD_INPUT, "%s: %s", set->path, coco_text(set, image->fault));
    else
        return image;
    return NULL;
}
