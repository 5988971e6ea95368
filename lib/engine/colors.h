/* What becomes of an input's colours: they are kept with their tag, or taken to sRGB. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/plan/plan.h"
#include "lib/source/reader.h"

typedef struct {
    const roccv_decode_options *options;
    const image_codec *codec; /* of the results; NULL or .npy for tensors */
    image_plan *spare_plan;   /* to find their channels with */
} color_request;

/* Before an input is planned: sets what `planning` says of colours, and changes `info` to match.
 * The profile is held by the planning's `files`. */
bool colors_settle(const color_request *request, image_info *info, plan_options *planning,
                   roccv_error *error);
