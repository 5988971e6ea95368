/* The scalar reference: the definition of every result. It is written to be read, not to be fast.
 */
#pragma once

#include "kernels/step.h"

size_t ref_workspace_bytes(const image_step *step);
void ref_run(const image_step *step, void *workspace);
