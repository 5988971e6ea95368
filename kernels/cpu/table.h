/* What a level offers: a kernel for each primitive that it has tuned. */
#pragma once

#include "kernels/cpu/codecs.h"
#include "kernels/step.h"

typedef struct {
    void (*run)(const image_step *step, void *workspace); /* NULL leaves it to the reference */
    size_t (*workspace_bytes)(const image_step *step);    /* NULL if it needs none */
} cpu_kernel;

typedef struct {
    cpu_kernel kernels[PRIMITIVE_COUNT];
    codec_kernels codecs;
} cpu_table;

extern const cpu_table cpu_table_portable, cpu_table_avx2, cpu_table_avx512;
