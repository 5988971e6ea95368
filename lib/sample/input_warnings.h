/* What a runner or a loader, which make no report, tell their caller of one input. */
#pragma once

#include "lib/sample/metadata.h"

roccv_warnings input_warnings(const image_info *info, const roccv_decode_options *options);
