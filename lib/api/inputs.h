/* A list of inputs that a loader, or a caller's own batches, can take from in any order. */
#pragma once

#include "lib/annotations/files.h"
#include "lib/roccv/memory.h"

struct roccv_inputs {
    roccv_job request;
    file_source files;
};
