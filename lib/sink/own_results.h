/* Results that a pattern such as photos/{stem}_s.png has put among the inputs. They are passed
 * over, as an output folder is, so that the same command can be run again. A file is one if roccv
 * wrote it, and the pattern makes its name of another input's. */
#pragma once

#include "lib/source/inputs.h"

/* `results` and `masks` are the outputs as they were typed, or NULL. */
void find_output_places(output_places *places, const char *results, const char *masks,
                        const roccv_pipeline *pipeline);
