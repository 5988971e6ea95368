/* The CPU backend: runs one step on the calling thread, with the instruction set asked for. */
#pragma once

#include "kernels/cpu/codecs.h"
#include "kernels/step.h"

typedef enum {
    CPU_SCALAR,   /* the reference */
    CPU_PORTABLE, /* the tuned loops, as the compiler vectorises them for any processor */
    CPU_AVX2,
    CPU_AVX512,
    CPU_LEVEL_COUNT
} cpu_level;

/* This processor runs the level returned, and all below it. */
cpu_level cpu_best_level(void);

size_t cpu_workspace_bytes(cpu_level level, const image_step *step);

/* `workspace` is aligned to 64 bytes, and holds nothing between calls. */
void cpu_run(cpu_level level, const image_step *step, void *workspace);

/* The reference has none, and so leaves every file to its format's library. */
const codec_kernels *cpu_codec_kernels(cpu_level level);
