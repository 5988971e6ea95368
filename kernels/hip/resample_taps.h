/* The taps of a resampling job, which the device computes into the job's workspace. */
#pragma once

#include "kernels/hip/job.h"

/* Fixed-point weights are int16_t, padded with zeros to whole quads. Pillow's are too wide, and
 * come in two parts: all of a window's high parts, then its low ones. */
enum { QUAD = 4, LOW_PART_BITS = 15 };

struct alignas(8) source_span {
    int first, count; /* in the step's view of the source */
};

struct alignas(16) weight_format {
    int bits;   /* of fixed point */
    int parts;  /* 1 or 2 */
    int length; /* of a part, in weights */
    int bytes;  /* of a window's weights */
};

/* The workspace holds both formats, then both axes' spans, then their weights. */
struct axis_taps {
    weight_format format;
    source_span *spans;
    uint8_t *weights;
};

struct job_taps {
    axis_taps across, down;
};

INLINE weight_format format_of(const image_step &step, const resample_axis &axis)
{
    bool fixed = resample_is_fixed(&step);
    int parts = fixed && step.resample.pillow_weights ? 2 : 1;
    int length = (axis_max_taps(&axis) + QUAD - 1) & -QUAD;
    return {PILLOW_WEIGHT_BITS, parts, length, parts * length * (fixed ? 2 : 4)};
}

static inline size_t taps_bytes(const image_step &step)
{
    size_t column = sizeof(source_span) + format_of(step, step.resample.horizontal).bytes;
    size_t row = sizeof(source_span) + format_of(step, step.resample.vertical).bytes;
    return 2 * sizeof(weight_format) + column * step.dst.shape.width + row * step.dst.shape.height;
}

DEVICE job_taps taps_with(const gpu_job &job, weight_format across, weight_format down)
{
    int width = job.step.dst.shape.width, height = job.step.dst.shape.height;
    source_span *spans = (source_span *)(in_global(job.workspace) + 2 * sizeof(weight_format));
    uint8_t *weights = (uint8_t *)(spans + width + height);
    return {{across, spans, weights}, {down, spans + width, weights + width * across.bytes}};
}

/* The taps of `rect`, counted from its corner. */
DEVICE job_taps taps_of(const gpu_job &job, image_rect rect)
{
    const weight_format *formats = (const weight_format *)in_global(job.workspace);
    job_taps taps = taps_with(job, formats[0], formats[1]);
    taps.across.spans += rect.x;
    taps.across.weights += rect.x * taps.across.format.bytes;
    taps.down.spans += rect.y;
    taps.down.weights += rect.y * taps.down.format.bytes;
    return taps;
}

template <typename T> DEVICE T *weights_of(const axis_taps &taps, int index)
{
    return (T *)(taps.weights + index * taps.format.bytes);
}

/* These return whether halve.hip or gather.hip takes the job. */
bool plan_halving(gpu_job *job);
bool plan_gathering(gpu_job *job);
