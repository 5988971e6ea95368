/* checkasm: every backend and every optimisation against the reference, byte for byte. */
#pragma once

#include "kernels/backend.h"
#include "kernels/cpu/cpu.h"
#include "lib/plan/plan.h"

/* One random image, and what the reference makes of it. */
typedef struct {
    uint64_t key;
    srgb_conversion to_srgb;
    image_view input; /* packed */
    image_view expected;
    int orientation;
    content_hash measures;
} trial;

typedef struct {
    const char *name;
    plan_level level;
    cpu_level cpu;
    const gpu_backend *gpu; /* or NULL */
    gpu_queue *queue;       /* with the tiles of large work */
    gpu_queue *fine_queue;  /* or NULL; with those that small work is cut into */
} contender;

typedef struct {
    uint64_t key, count;
} dice;

int roll(dice *d, int sides);

/* These two end the program on failure, which here is never the fault under test. */
void *allocate(size_t bytes);
void require(const char *failure);

/* A random one, which makes `input` a shape that a file can have. */
srgb_conversion conversion_make(image_shape *input, dice *d);
void conversion_free(srgb_conversion *conversion);

/* Finds an image that the pipeline takes, of at most `longest` pixels a side. */
bool trial_make(trial *t, const roccv_pipeline *pipeline, dice *d, int longest, bool has_profile);
void trial_free(trial *t);

typedef struct {
    uint8_t *pixels; /* packed, for the caller to free; or NULL, if a guard byte was overwritten */
    content_hash measures;
} outcome;

/* Runs the trials as one batch, in memory with odd strides and guard bytes. */
void run_batch(const contender *who, const roccv_pipeline *pipeline, const trial *trials, int count,
               dice *d, outcome *results);
