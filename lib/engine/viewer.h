/* Showing a sample's pixels to the stages that need them in order to be planned. */
#pragma once

#include "lib/engine/task.h"

/* For the picture that the worker's reader has open. The first look decodes all of it, and it is
 * then an image in memory, so that it is not decoded again. */
pixel_viewer viewer_of(task_worker *worker);

/* Runs a plan of such a picture, and returns its result, which is good until the next; or a view
 * with no data. */
image_view viewer_run(task_worker *worker, image_plan *plan, roccv_error *error);
