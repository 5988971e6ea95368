/* What becomes of an input's colours: they are kept with their tag, or taken to sRGB. */
#pragma once

#include "lib/codec/codec.h"
#include "lib/plan/plan.h"

typedef struct {
    image_info *picture; /* of the planning's sample */
    const roccv_decode_options *options;
    const image_codec *codec; /* of the results; NULL or .npy for tensors */
    image_plan *spare_plan;   /* to find their channels with */
} color_request;

/* Before the picture is planned: sets what `planning` says of colours, and changes
 * its `info` to match. That no longer points into the file. */
bool colors_settle(const color_request *request, plan_options *planning, roccv_error *error);
