/* Which image of a COCO file an input is. Tools write file_name from various folders: the images'
 * own, or one above it. */
#include "lib/base/error.h"
#include "lib/io/coco.h"
#include "lib/io/hash.h"

static coco_image *image_named(const coco_set *set, const char *name)
{
    const coco_key *found = coco_look_up(&set->by_name, hash_name(name));
    return found ? coco_image_at(set, found->image) : NULL;
}

/* The one named by the longest end of the input's path. */
static coco_image *image_at_end(const coco_set *set, input_entry input)
{
    const char *end = input.kind == INPUT_FILE ? input.path : input.name;
    for (;;) {
        coco_image *image = image_named(set, end);
        const char *slash = strchr(end, '/');
        if (image || !slash)
            return image;
        end = slash + 1;
    }
}

bool coco_claim(coco_set *set, const input_list *inputs, roccv_error *error)
{
    bool any = false;
    for (size_t i = 0; i < inputs->total; i++) {
        coco_image *exact = image_named(set, inputs_at(inputs, i).name);
        coco_image *image = exact ? exact : image_at_end(set, inputs_at(inputs, i));
        if (image) {
            image->claims++;
            image->exact_claims += exact != NULL;
            any = true;
        }
    }
    if (any || inputs->count == 0)
        return true;
    if (coco_image_count(set) == 0)
        return FAIL(error, ROCCV_BAD_USAGE, "%s lists no images", set->path);
    return FAIL(error, ROCCV_BAD_USAGE,
                "%s lists none of the inputs: its first file_name is %s, and the first input is "
                "named %s",
                set->path, coco_text(set, coco_image_at(set, 0)->name), inputs_at(inputs, 0).name);
}

const coco_image *coco_find(const coco_set *set, input_entry input, roccv_error *error)
{
    const coco_image *exact = image_named(set, input.name);
    const coco_image *image = exact ? exact : image_at_end(set, input);
    if (!image)
        error_set(error, ROCCV_BAD_INPUT, "%s has no image whose file_name is %s", set->path,
                  input.name);
    else if ((exact ? image->exact_claims : image->claims) > 1)
        error_set(error, ROCCV_BAD_INPUT, "the file_name %s in %s could be this input or another",
                  coco_text(set, image->name), set->path);
    else
        return image;
    return NULL;
}
