/* Computing taps. On the host this would take longer than all the rest of planning an image. */
#include "kernels/hip/resample_taps.h"

/* The precision depends on the whole axis, whatever part of it the step computes. */
DEVICE int short_bits(int filter, const resample_axis &axis)
{
    __shared__ int bits;
    double largest = 0;
    for (int i = (int)threadIdx.x; i < axis.result_size; i += BLOCK_THREADS)
        largest = fmax(largest, window_largest_weight(filter, &axis, axis_window(&axis, i)));

    __syncthreads();
    if (threadIdx.x == 0)
        bits = PILLOW_WEIGHT_BITS;
    __syncthreads();
    atomicMin(&bits, short_weight_bits(largest));
    __syncthreads();
    return bits;
}

DEVICE void write_weight(const axis_taps &taps, int index, int tap, double weight, bool fixed)
{
    int16_t *parts = weights_of<int16_t>(taps, index) + tap;
    int32_t whole = fixed_weight(weight, taps.format.bits);
    if (!fixed) {
        weights_of<float>(taps, index)[tap] = (float)weight;
    } else if (taps.format.parts == 1) {
        parts[0] = (int16_t)whole;
    } else {
        parts[0] = (int16_t)(whole >> LOW_PART_BITS);
        parts[taps.format.length] = (int16_t)(whole & ((1 << LOW_PART_BITS) - 1));
    }
}

/* For `count` result pixels from `start`. `filter` is the axis's, as for tap_response(). */
DEVICE void compute_axis(int filter, const resample_axis &axis, axis_taps *taps, int start,
                         int count, bool fixed, int blocks)
{
    if (fixed && taps->format.parts == 1)
        taps->format.bits = short_bits(filter, axis);
    for (int i = (int)(blockIdx.y * BLOCK_THREADS + threadIdx.x); i < count;
         i += blocks * BLOCK_THREADS) {
        tap_window window = axis_window(&axis, start + i);
        double total = window_total(filter, &axis, window);
        taps->spans[i] = {window.first - axis.source_origin, window.count};
#pragma unroll 1
        for (int tap = 0; tap < taps->format.length; tap++) {
            double weight =
                tap < window.count ? tap_response(filter, &axis, window, tap) / total : 0;
            write_weight(*taps, i, tap, weight, fixed);
        }
    }
}

KERNEL void compute_taps(JOB_LIST list)
{
    const gpu_job &job = block_job(list);
    const image_step &step = job.step;
    if (!job.fills_taps)
        return;
    bool fixed = resample_is_fixed(&step);
    /* Each block would have to find the precision of short weights for itself. */
    int blocks = fixed && !step.resample.pillow_weights ? 1 : (int)gridDim.y;
    if ((int)blockIdx.y >= blocks)
        return;
    job_taps both = taps_with(job, format_of(step, step.resample.horizontal),
                              format_of(step, step.resample.vertical));
#pragma unroll 1
    for (int down = 0; down < 2; down++) {
        const resample_axis axis = *(down ? &step.resample.vertical : &step.resample.horizontal);
        axis_taps taps = both.across;
        both.across = both.down;
        int start = down ? step.y : step.x;
        int count = down ? step.dst.shape.height : step.dst.shape.width;
        if (axis.filter == FILTER_LINEAR)
            compute_axis(FILTER_LINEAR, axis, &taps, start, count, fixed, blocks);
        else
            compute_axis(axis.filter, axis, &taps, start, count, fixed, blocks);
        if (threadIdx.x == 0 && blockIdx.y == 0)
            ((weight_format *)job.workspace)[down] = taps.format;
    }
}

gpu_kernel taps_kernel()
{
    return compute_taps;
}
