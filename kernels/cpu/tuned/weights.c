/* Exact weights take doubles and a division each, so they are computed a block of pixels at a time,
 * vectorised across the pixels. */
#include "kernels/cpu/tuned/weights.h"

typedef struct {
    int first[BLOCK], count[BLOCK];
    double center[BLOCK], total[BLOCK], peak[BLOCK];
    int longest;
} window_block;

static int terms_for(int taps, int limbs)
{
    return limbs ? ceil_div(taps, 2) : taps;
}

axis_weights weights_lay_out(const image_step *step, bool vertical, workspace_cursor *memory)
{
    const resample_params *resample = &step->resample;
    axis_weights weights = {
        .axis = vertical ? &resample->vertical : &resample->horizontal,
        .start = vertical ? step->y : step->x,
        .size = vertical ? step->dst.shape.height : step->dst.shape.width,
    };
    /* A weight of one gives the same bytes with any number of bits. */
    bool is_long = resample->pillow_weights && weights.axis->filter != FILTER_NEAREST;
    weights.limbs = step->src.shape.type != TYPE_U8 ? 0 : is_long ? 2 : 1;
    weights.terms = terms_for(axis_max_taps(weights.axis), weights.limbs);

    size_t term_bytes = whole_blocks(weights.size) * sizeof(int32_t);
    weights.first = workspace_take(memory, term_bytes);
    weights.count = workspace_take(memory, term_bytes);
    weights.values = workspace_take(memory, term_bytes * weights.terms * imax(weights.limbs, 1));
    return weights;
}

INLINE void respond_as(int filter, double *restrict responses, resample_axis axis,
                       const window_block *restrict windows, int tap)
{
    for (int i = 0; i < BLOCK; i++) {
        tap_window window = {windows->first[i], windows->count[i], windows->center[i]};
        double response = tap_response(filter, &axis, window, tap);
        responses[i] = tap < window.count ? response : 0;
    }
}

/* The response of one tap of each window, or zero beyond its end. */
static void respond(double *restrict responses, const resample_axis *axis,
                    const window_block *restrict windows, int tap)
{
    switch (axis->filter) {
    case FILTER_LINEAR: respond_as(FILTER_LINEAR, responses, *axis, windows, tap); break;
    case FILTER_CUBIC: respond_as(FILTER_CUBIC, responses, *axis, windows, tap); break;
    case FILTER_LANCZOS: respond_as(FILTER_LANCZOS, responses, *axis, windows, tap); break;
    case FILTER_NEAREST: respond_as(FILTER_NEAREST, responses, *axis, windows, tap); break;
    default: respond_as(axis->filter, responses, *axis, windows, tap); break;
    }
}

INLINE void place_as(int filter, window_block *restrict windows, resample_axis axis, int start,
                     int last)
{
    axis.filter = (uint8_t)filter;
    int longest = 0;
    for (int i = 0; i < BLOCK; i++) {
        tap_window window = axis_window(&axis, imin(start + i, last));
        windows->first[i] = window.first;
        windows->count[i] = window.count;
        windows->center[i] = window.center;
        windows->total[i] = windows->peak[i] = 0;
        longest = imax(longest, window.count);
    }
    windows->longest = longest;
}

/* The windows of the pixels from `start`, with the one at `last` repeated to fill the block. */
static void measure_windows(window_block *restrict windows, const resample_axis *axis, int start,
                            int last)
{
    switch (axis->filter) {
    case FILTER_LINEAR: place_as(FILTER_LINEAR, windows, *axis, start, last); break;
    case FILTER_CUBIC: place_as(FILTER_CUBIC, windows, *axis, start, last); break;
    case FILTER_NEAREST: place_as(FILTER_NEAREST, windows, *axis, start, last); break;
    default: place_as(axis->filter, windows, *axis, start, last); break;
    }
    for (int tap = 0; tap < windows->longest; tap++) {
        double responses[BLOCK];
        respond(responses, axis, windows, tap);
        for (int i = 0; i < BLOCK; i++) {
            windows->total[i] += responses[i];
            windows->peak[i] = responses[i] > windows->peak[i] ? responses[i] : windows->peak[i];
        }
    }
    for (int i = 0; i < BLOCK; i++)
        windows->total[i] = windows->total[i] != 0 ? windows->total[i] : 1;
}

static int short_bits_of(const resample_axis *axis)
{
    if (axis->filter == FILTER_NEAREST)
        return short_weight_bits(1);
    double largest[BLOCK] = {0};
    for (int start = 0; start < axis->result_size; start += BLOCK) {
        window_block windows;
        measure_windows(&windows, axis, start, axis->result_size - 1);
        for (int i = 0; i < BLOCK; i++) {
            double weight = windows.peak[i] / windows.total[i];
            largest[i] = weight > largest[i] ? weight : largest[i];
        }
        /* No linear weight is above one, which the first pixel of an enlargement has. */
        if (axis->filter == FILTER_LINEAR && largest[0] == 1)
            break;
    }
    for (int i = 1; i < BLOCK; i++)
        largest[0] = largest[i] > largest[0] ? largest[i] : largest[0];
    return short_weight_bits(largest[0]);
}

static void float_term(const axis_weights *weights, const window_block *windows, int term, int at)
{
    double responses[BLOCK];
    respond(responses, weights->axis, windows, term);
    int32_t *restrict values = weights_term(weights, term, 0) + at;
    for (int i = 0; i < BLOCK; i++) {
        int32_t bits = (int32_t)float_bits((float)(responses[i] / windows->total[i]));
        values[i] = term < windows->count[i] ? bits : NO_WEIGHT;
    }
}

static void fixed_term(const axis_weights *weights, const window_block *windows, int term, int at)
{
    int32_t fixed[2][BLOCK] = {0};
    for (int half = 0; half < 2 && 2 * term + half < windows->longest; half++) {
        double responses[BLOCK];
        respond(responses, weights->axis, windows, 2 * term + half);
        for (int i = 0; i < BLOCK; i++)
            fixed[half][i] = fixed_weight(responses[i] / windows->total[i], weights->bits);
    }
    for (int limb = 0; limb < weights->limbs; limb++) {
        int shift = limb + 1 < weights->limbs ? LOW_LIMB_BITS : 0;
        uint32_t mask = limb > 0 ? (1u << LOW_LIMB_BITS) - 1 : UINT16_MAX;
        int32_t *restrict values = weights_term(weights, term, limb) + at;
        for (int i = 0; i < BLOCK; i++)
            values[i] = (int32_t)(((uint32_t)(fixed[0][i] >> shift) & mask) |
                                  ((uint32_t)(fixed[1][i] >> shift) & mask) << 16);
    }
}

void weights_compute(axis_weights *weights)
{
    const resample_axis *axis = weights->axis;
    weights->bits = weights->limbs == 1 ? short_bits_of(axis) : PILLOW_WEIGHT_BITS;

    int last = weights->start + weights->size - 1, longest = 0;
    for (int at = 0; at < weights->size; at += BLOCK) {
        window_block windows;
        measure_windows(&windows, axis, weights->start + at, last);
        for (int i = 0, origin = axis->source_origin; i < BLOCK; i++)
            weights->first[at + i] = windows.first[i] - origin;
        memcpy(weights->count + at, windows.count, sizeof windows.count);
        for (int term = 0; term < weights->terms; term++)
            (weights->limbs ? fixed_term : float_term)(weights, &windows, term, at);
        longest = imax(longest, windows.longest);
    }
    weights->terms = terms_for(longest, weights->limbs);
}
