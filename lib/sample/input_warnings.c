#include "lib/sample/input_warnings.h"

bool roccv_array_is_as_asked(image_shape array, const roccv_decode_options *options)
{
    static const int channels_of[ROCCV_COLOR_INDEX + 1] = {
        [ROCCV_COLOR_GRAY] = 1, [ROCCV_COLOR_RGB] = 3, [ROCCV_COLOR_RGBA] = 4};
    int channels = options->keeps_bands ? 0 : channels_of[options->color];
    return (!channels || channels == array.channels) &&
           (options->depth != ROCCV_DEPTH_F32 || array.type == TYPE_F32);
}

roccv_warnings input_warnings(const image_info *info, const roccv_decode_options *options)
{
    roccv_warnings all = {0};
    if (info->warning)
        all.texts[all.count++] = info->warning;
    if (info->lost_depth)
        all.texts[all.count++] = ROCCV_WARNING_LOST_DEPTH;
    if (info->kept_profile)
        all.texts[all.count++] = ROCCV_WARNING_KEPT_PROFILE;
    if (info->is_array && !roccv_array_is_as_asked(info->shape, options))
        all.texts[all.count++] = "--color and --dtype are for image files, and leave an array "
                                 "unchanged; use the stages gray, channels and convert";
    return all;
}
