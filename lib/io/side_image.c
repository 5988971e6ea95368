#include "lib/io/side_image.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/inspect/apply.h"
#include "lib/io/bytes.h"
#include "lib/io/codecs/synth.h"
#include "lib/io/color/profile.h"
#include "lib/io/reader.h"

uint64_t side_image_new_serial(void)
{
    static atomic_uint_fast64_t serials;
    return ++serials;
}

/* A `synth:` image is the first that the same description gives as an input, under seed 0. */
static bool open_image(image_reader *reader, const char *path, image_info *info, roccv_error *error)
{
    if (!HAS_SIGNATURE(path, strlen(path), 0, SYNTH_PREFIX))
        return reader_open_entry(reader, (input_entry){INPUT_FILE, path, path}, info, error);
    synth_matrix matrix;
    if (!synth_parse(path, &matrix, error))
        return false;
    synth_variant variant = synth_variant_at(&matrix, 0);
    return reader_open_entry(reader, (input_entry){INPUT_SYNTH, variant.description, variant.stem},
                             info, error);
}

static bool decode_upright(image_reader *reader, const image_info *info, side_image *image,
                           roccv_error *error)
{
    byte_buffer turned = {0}, *decoded = info->orientation == 1 ? &image->memory : &turned;
    bool ok = buffer_allocate(decoded, shape_bytes(info->shape), error);
    image->pixels = view_packed(decoded->data, info->shape);
    ok = ok && reader_decode(reader, shape_rect(info->shape), &image->pixels, error) &&
         (info->orientation == 1 ||
          apply_pipeline("copy", info->orientation, &image->pixels, &image->memory, error));
    buffer_free(&turned);
    return ok;
}

static bool find_profile(side_image *image, image_info *info, roccv_error *error)
{
    if (image->color != ROCCV_COLOR_AUTO || color_tag_is_empty(&info->metadata.colors))
        return true;
    color_profile *profile = profile_acquire(&info->metadata, error);
    if (!profile || profile->kind != PROFILE_OTHER) {
        profile_release(profile);
        return profile != NULL;
    }
    image->profile = profile;
    image->holds_inks = info->metadata.model == MODEL_CMYK;
    info->shape = info->for_profile;
    return profile_prepare(profile, error);
}

side_image *side_image_read(const char *path, roccv_color color, roccv_error *error)
{
    side_image *image = calloc(1, sizeof *image);
    if (image)
        *image = (side_image){strdup(path), color, side_image_new_serial()};
    /* What is transparent in a mask lets nothing through. */
    roccv_decode_options options = {color, ROCCV_DEPTH_KEEP, {ROCCV_BACKGROUND_RGB}};
    image_reader *reader = reader_create(&options, 0, error);
    image_info info;
    bool ok = ((image && image->path && reader) || FAIL_NO_MEMORY(error)) &&
              open_image(reader, path, &info, error) && reader_hash(reader, &image->hash) &&
              find_profile(image, &info, error) && decode_upright(reader, &info, image, error);
    reader_destroy(reader);
    if (ok)
        return image;
    if (error->status == ROCCV_BAD_INPUT)
        error_prefix(error, "%s", path);
    side_image_free(image);
    return NULL;
}

void side_image_free(side_image *image)
{
    if (!image)
        return;
    buffer_free(&image->memory);
    profile_release(image->profile);
    free(image->path);
    free(image);
}
