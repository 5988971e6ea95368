/* Whether an untried GPU's kernels have given the CPU's bytes, in this run or an earlier one.
 *
 * A verdict is an empty file in the user's cache, in a folder for the build, device and driver. Its
 * name says everything, so runs can share the folder with no lock, and none can be half written. */
#pragma once

#include "lib/base/array.h"
#include "lib/device/machine.h"

/* One kernel has code for many types, layouts and operations. Each such variant must be seen to be
 * right, and one that is wrong condemns them all. */
typedef struct {
    uint64_t kernels, variant;
} kernel_use;

typedef enum { VERDICT_NONE, VERDICT_RIGHT, VERDICT_WRONG } gpu_verdict;

typedef struct {
    kernel_use use;
    gpu_verdict verdict;
} known_use;

/* Those that one thread has met. Zeroed, it is empty. */
typedef struct {
    ARRAY(known_use) known;
    size_t recent;
} gpu_verdicts;

gpu_verdict verdict_of(gpu_verdicts *verdicts, const gpu_device *gpu, kernel_use use);

/* A verdict that cannot be stored is only found again by the next run. */
void verdict_record(gpu_verdicts *verdicts, const gpu_device *gpu, kernel_use use, bool is_right);
