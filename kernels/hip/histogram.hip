/* Histograms, and the curves that they give. Here a tile of the tone grid is called a cell, since a
 * tile is what a block of threads does. */
#include "kernels/hip/runs.h"

/* Counts every channel of `rect` of an interleaved image. `mask` is zeroed, or the step's. */
template <int CHANNELS>
DEVICE void count_rect(uint32_t (*counts)[TONE_LEVELS], const image_view &image,
                       const image_view &mask, image_rect rect)
{
    auto count_run = [&](const uint32_t *words) {
#pragma unroll
        for (int i = 0; i < 4 * RUN_WORDS<CHANNELS>; i++)
            atomicAdd(&counts[i % CHANNELS][byte_of(words, i)], 1u);
    };
    auto count_pixel = [&](const uint8_t *pixel) {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            atomicAdd(&counts[c][__ldg(pixel + c)], 1u);
    };
    if (!mask.data)
        for_each_run<uint8_t, CHANNELS>(image, rect, count_run, count_pixel);
    else
        for_each_of_many(rect.width, rect.height, [&](int x, int y) {
            if (__ldg(view_row(&mask, rect.y + y) + rect.x + x))
                count_pixel(view_row(&image, rect.y + y) + (rect.x + x) * CHANNELS);
        });
}

/* A tile is as wide as a cell, but may straddle two. CHANNELS is of one plane. */
template <int CHANNELS> KERNEL void histogram(JOB_LIST list)
{
    __shared__ uint32_t counts[CHANNELS][TONE_LEVELS];
    image_rect rect;
    const image_step &step = find_tile<BACKWARDS>(list, &rect).step;
    const tone_params &tone = step.tone;

    for (int bottom = rect.y + rect.height; rect.y < bottom; rect.y += rect.height) {
        int column = rect.x / tone.tile_width, row = (step.y + rect.y) / tone.tile_height;
        rect.height = imin(bottom, (row + 1) * tone.tile_height - step.y) - rect.y;
        for (int first = 0; first < tone.channels; first += CHANNELS) {
            for_each_cell(TONE_LEVELS, CHANNELS, [&](int level, int c) { counts[c][level] = 0; });
            __syncthreads();
            count_rect<CHANNELS>(counts, plane_or_whole(step.src, first), step.other, rect);
            __syncthreads();
            for_each_cell(TONE_LEVELS, imin(CHANNELS, tone.channels), [&](int level, int c) {
                size_t place = tone_table(&tone, first + c, column, row) + level;
                if (counts[c][level])
                    atomicAdd(in_global((uint32_t *)step.counters) + place, counts[c][level]);
            });
        }
    }
}

void plan_histogram(gpu_job *job)
{
    const tone_params &tone = job->step.tone;
    int channels = shape_interleave(job->step.src.shape);
    job->kernel = by_channels(channels, histogram<1>, histogram<3>, histogram<4>);
    plan_runs(job, tone.tile_width);
    job->tile_height = even_part(tone.tile_height, job->tile_height, 1);
    job->least_height = even_part(tone.tile_height, job->least_height, 1);
}

/* Shares body(level) out among the block, and waits for it. */
template <typename Body> DEVICE void for_each_level(Body body)
{
    for (int level = (int)threadIdx.x; level < TONE_LEVELS; level += BLOCK_THREADS)
        body(level);
    __syncthreads();
}

KERNEL void tone_curve(JOB_LIST list)
{
    __shared__ uint32_t totals[2][TONE_LEVELS], darkest, brightest, excess;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const uint32_t *counts = (const uint32_t *)step.data + rect.x * TONE_LEVELS;
    uint8_t *curve = (uint8_t *)step.counters + rect.x * TONE_LEVELS;

    if (threadIdx.x == 0) {
        darkest = TONE_LEVELS - 1;
        brightest = excess = 0;
    }
    __syncthreads();
    for_each_level([&](int level) {
        if (counts[level]) {
            atomicMin(&darkest, (uint32_t)level);
            atomicMax(&brightest, (uint32_t)level);
            atomicAdd(&excess, tone_excess(&step.tone, counts[level]));
        }
    });
    tone_rule rule = tone_rule_for(&step.tone, counts[darkest], counts[brightest], excess);
    for_each_level([&](int level) { totals[0][level] = tone_share(&rule, level, counts[level]); });

    int side = 0;
    for (int reach = 1; reach < TONE_LEVELS; reach *= 2, side ^= 1)
        for_each_level([&](int level) {
            const uint32_t *sums = totals[side];
            totals[side ^ 1][level] = sums[level] + (level >= reach ? sums[level - reach] : 0);
        });
    for_each_level([&](int level) {
        curve[level] = tone_level(&rule, level, counts[level], totals[side][level]);
    });
}

void plan_tone_curves(gpu_job *job)
{
    /* There are no pixels to cut into tiles, so the curves stand in for them. */
    job->step.src.shape = shape_resized(job->step.src.shape, tone_table_count(&job->step.tone), 1);
    job->kernel = tone_curve;
    job->tile_width = job->tile_height = 1;
}

/* The threads share Otsu's divisions, which are slow. The rest is short, and in order. */
KERNEL void threshold_curve(JOB_LIST list)
{
    constexpr int LEVELS_EACH = 2, SPLITS = TONE_LEVELS / LEVELS_EACH;
    __shared__ uint32_t counts[TONE_LEVELS];
    __shared__ level_split splits[SPLITS];
    __shared__ threshold_rule rule;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    for_each_level(
        [&](int level) { counts[level] = ((const uint32_t *)in_constant(step.data))[level]; });
    if (SPLITS == BLOCK_THREADS || threadIdx.x < SPLITS)
        splits[threadIdx.x] = otsu_split(counts, (int)threadIdx.x * LEVELS_EACH, LEVELS_EACH);
    __syncthreads();
    if (threadIdx.x == 0) {
        level_split best = splits[0];
        for (const level_split &split : splits)
            best = better_split(best, split);
        rule = threshold_find(&step.threshold, counts, best);
    }
    __syncthreads();
    for_each_level([&](int level) {
        element_store(AS_GLOBAL(step.counters), level, TYPE_U8,
                      threshold_apply(&rule, (float)level, TYPE_U8));
    });
}

void plan_threshold_curve(gpu_job *job)
{
    plan_one_block(job, threshold_curve);
}

KERNEL void copy_counts(JOB_LIST list)
{
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const uint32_t *counts = (const uint32_t *)step.data + step.first_channel * TONE_LEVELS;
    for_each_cell(TONE_LEVELS, step.dst.shape.channels, [&](int level, int c) {
        *(uint32_t *)view_at(&step.dst, level, 0, c) = counts[c * TONE_LEVELS + level];
    });
}

void plan_counts(gpu_job *job)
{
    plan_one_block(job, copy_counts);
}
