#include "lib/engine/colors.h"

#include "lib/codec/color/profile.h"
#include "lib/codec/encode.h"
#include "lib/pipeline/format.h"

/* No draw changes the channels, so any will do; and if it fails, the input most likely does. */
static image_shape result_shape(const color_request *request, const image_info *info,
                                const plan_options *planning)
{
    bool is_planned = plan_image(request->spare_plan, planning, info->shape, info->orientation, 0,
                                 &(roccv_error){0});
    return is_planned ? request->spare_plan->result : info->shape;
}

/* One tag cannot describe two pictures' colours, nor channels that are none. */
static bool can_carry(const color_request *request, result_format format, const image_info *info,
                      const plan_options *planning)
{
    return !format.is_coded && !format.has_overlays &&
           encodes_colors(request->codec, &info->metadata, result_shape(request, info, planning));
}

static bool refuse_or_ignore(image_info *info, roccv_error *error)
{
    if (!info->metadata.colors.icc && info->metadata.colors.png[PNG_CICP].size)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "its colours, of high dynamic range or for video, cannot be taken to sRGB; "
                    "write PNG, or give --profile keep");
    info->warning = WARNING_BAD_PROFILE; /* as every viewer takes them */
    return true;
}

static void release_profile(void *profile)
{
    profile_release(profile);
}

static bool settle(const color_request *request, bool is_picture, plan_options *planning,
                   roccv_error *error)
{
    image_info *info = request->picture;
    roccv_profile choice = request->options->profile;
    bool minds_the_look =
        choice == ROCCV_PROFILE_SRGB || (choice == ROCCV_PROFILE_AUTO && is_picture);
    planning->to_srgb.profile = NULL;
    planning->sides_to_srgb = minds_the_look;
    if (choice == ROCCV_PROFILE_KEEP || color_tag_is_empty(&info->metadata.colors))
        return true;

    color_profile *profile = profile_acquire(&info->metadata, error);
    if (!profile ||
        !sample_hold(planning->sample, (sample_holding){profile, release_profile}, 0, error))
        return false;
    info->kept_profile = profile->kind == PROFILE_OTHER && !minds_the_look;
    if (profile->kind == PROFILE_LIKE_SRGB || !minds_the_look)
        return true;
    result_format format = pipeline_format(planning->pipeline, TYPE_U8);
    if (choice == ROCCV_PROFILE_AUTO && can_carry(request, format, info, planning))
        return true;
    if (profile->kind == PROFILE_UNREADABLE && !refuse_or_ignore(info, error))
        return false;
    if (profile->kind == PROFILE_OTHER) {
        if (!profile_prepare(profile, error))
            return false;
        planning->to_srgb = (srgb_conversion){profile, info->shape, request->options->background};
        info->shape = info->for_profile;
        info->is_converted = true;
    }
    info->metadata.colors = (color_tag){0};
    return true;
}

bool colors_settle(const color_request *request, plan_options *planning, roccv_error *error)
{
    bool is_picture = request->codec && !request->codec->is_array;
    color_tag *tag = &request->picture->metadata.colors;
    if (!settle(request, is_picture, planning, error))
        return false;
    if (!is_picture)
        tag->icc = NULL;
    return !tag->icc || (tag->icc = sample_copy(planning->sample, tag->icc, tag->icc_size, error));
}
