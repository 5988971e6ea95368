/* Finding what an earlier run has finished. */
#pragma once

#include "lib/record/manifest.h"
#include "lib/sink/destination.h"

/* Sets aside the inputs whose outputs are finished, and removes the temporaries of the plan's
 * files. Outputs older than `since` do not count. An input whose lines the manifest, if there is
 * one, cannot keep from the earlier run stays in the list, to be computed but not written. */
bool resume_sift(const destination *plan, const roccv_output_options *options, input_list *inputs,
                 double since, manifest_writer *manifest, roccv_error *error);
