/* Takes a batch of images through their plans on one queue of a GPU. */
#pragma once

#include "lib/device/gpu_executor.h"

/* It returns before the work is done. The plans may be reused as soon as it does. */
bool gpu_launch(gpu_executor *executor, gpu_item *items, size_t count, roccv_error *error);
