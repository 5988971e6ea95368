#include "lib/source/mask_file.h"

#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/sample/mask_classes.h"
#include "lib/source/label_orientation.h"

roccv_decode_options mask_decode_options(const roccv_decode_options *picture, part_role role)
{
    return (roccv_decode_options){role == ROLE_MASK ? ROCCV_COLOR_INDEX : ROCCV_COLOR_KEEP,
                                  role == ROLE_MASK ? ROCCV_DEPTH_U8 : ROCCV_DEPTH_KEEP,
                                  .no_orient = picture->no_orient,
                                  .max_pixels = picture->max_pixels};
}

static bool lay_on_picture(sample_part *mask, const image_info *picture, roccv_error *error)
{
    image_info *own = &mask->info;
    image_shape wanted = shape_upright(picture->shape, picture->orientation);
    if (own->orientation == 1 &&
        !label_orientation((label_frame){own->shape, mask->mask.said, "--mask-orientation"},
                           picture, &own->orientation, error))
        return false;
    image_shape is = shape_upright(own->shape, own->orientation);
    if (mask->name && !shape_same_size(is, wanted) && own->orientation != picture->orientation &&
        mask->mask.said == ROCCV_LABELS_AUTO)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "the image has an EXIF orientation, and another size; give --mask-orientation "
                    "stored or upright");
    return mask->name || shape_same_size(is, wanted) || /* a part may be of any size */
           FAIL(error, ROCCV_BAD_INPUT, "it is %dx%d, but the image is %dx%d", is.width, is.height,
                wanted.width, wanted.height);
}

bool mask_describe(input_sample *sample, sample_part *mask, roccv_error *error)
{
    image_info *info = &mask->info;
    image_palette *palette = &info->palette;
    mask->mask.file_shape = info->shape;
    info->shape = mask->role == ROLE_MASK ? classes_shape(info->shape) : info->shape;
    info->metadata = (image_metadata){.orientation = sample->picture.info.metadata.orientation,
                                      .holds_floats = type_is_float(info->shape.type)};
    if (palette->colors && !(palette->colors = sample_copy(sample, palette->colors,
                                                           256 * sizeof *palette->colors, error)))
        return false;
    return lay_on_picture(mask, &sample->picture.info, error);
}

bool mask_take_classes(sample_part *mask, image_view *pixels, byte_buffer *memory,
                       roccv_error *error)
{
    if (!classes_extract(pixels, memory, error))
        return false;
    mask->mask.fill_in_doubt =
        mask->mask.fill_in_doubt && classes_may_include(pixels, mask->mask.fill);
    return true;
}
