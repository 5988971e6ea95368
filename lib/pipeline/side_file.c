#include "lib/pipeline/side_file.h"

#include <stdlib.h>

#include "lib/base/load.h"
#include "lib/base/path.h"
#include "lib/codec/color/profile.h"
#include "lib/codec/convert.h"
#include "lib/codec/decoder.h"
#include "lib/codec/synth/synth.h"

/* A `synth:` image is the first that the same description gives as an input, under seed 0. */
static bool open_image(image_decoder *decoder, const char *path, byte_buffer *file,
                       image_info *info, roccv_error *error)
{
    if (!HAS_SIGNATURE(path, strlen(path), 0, SYNTH_PREFIX))
        return load_judged_file(path, 1, file, decoder_accepts, decoder, error) &&
               decoder_open(decoder, file->data, file->size, info, error);
    synth_matrix matrix;
    if (!synth_parse(path, &matrix, error))
        return false;
    synth_variant variant = synth_variant_at(&matrix, 0);
    return synth_define(file, variant.description, 0, 0, error) &&
           decoder_open_synth(decoder, file->data, file->size, info, error);
}

static bool decode_upright(image_decoder *decoder, const image_info *info, side_image *image,
                           roccv_error *error)
{
    byte_buffer stored = {0}, *decoded = info->orientation == 1 ? &image->memory : &stored;
    bool ok = buffer_allocate(decoded, shape_bytes(info->shape), error);
    image->pixels = view_packed(decoded->data, info->shape);
    ok = ok && decoder_decode(decoder, shape_rect(info->shape), &image->pixels, error) &&
         (info->orientation == 1 ||
          copy_upright(&image->pixels, info->orientation, &image->memory, error));
    buffer_free(&stored);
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
    image_decoder decoder = {{color, ROCCV_DEPTH_KEEP, {ROCCV_BACKGROUND_RGB}}};
    byte_buffer file = {0};
    image_info info;
    bool ok = ((image && image->path) || FAIL_NO_MEMORY(error)) &&
              open_image(&decoder, path, &file, &info, error) &&
              find_profile(image, &info, error) && decode_upright(&decoder, &info, image, error);
    if (ok)
        image->hash = hash_bytes(file.data, file.size);
    decoder_release(&decoder);
    buffer_free(&file);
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

static void release_side(void *image)
{
    side_image_free(image);
}

const side_image *side_image_of(input_sample *sample, const char *pattern, roccv_color color,
                                roccv_error *error)
{
    char path[PATH_MAX];
    if (!side_path(pattern, sample->input, path, error))
        return NULL;
    FOR_EACH_PART (part, sample)
        if (part->role == ROLE_SIDE && part->side->color == color &&
            strcmp(part->side->path, path) == 0)
            return part->side;

    side_image *image = side_image_read(path, color, error);
    if (!image ||
        !sample_hold(sample, (sample_holding){image, release_side}, image->memory.size, error))
        return NULL;
    sample_part *part =
        sample_add(sample, ROLE_SIDE, (part_origin){FROM_FILE, .path = image->path}, error);
    return part ? part->side = image : NULL;
}
