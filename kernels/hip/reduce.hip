/* Reductions. They add or compare integers, so the order in which blocks finish changes nothing. */
#include "kernels/hip/pairs.h"
#include "kernels/hip/runs.h"
#include "kernels/hip/sums.h"

enum { WIDEST_TILE = 2048 };

/* Of a run's elements. */
template <typename T> DEVICE float element_of(const uint32_t *words, int index)
{
    return sizeof(T) == 1 ? float_of(words, index) : bits_float(words[index]);
}

/* Of the pixel whose channels at(c) gives. A byte's luma is whole, and its unit is 1. */
template <typename T, int CHANNELS, typename At> DEVICE int32_t luma_units(At at, float scale)
{
    float luma =
        CHANNELS == 1 ? at(0) : color_luma(at(0), at(1 % CHANNELS), at(2 % CHANNELS), TYPE_OF<T>);
    return sizeof(T) == 1 ? (int32_t)luma : color_luma_units(luma, scale);
}

template <typename T, int CHANNELS>
DEVICE long long interleaved_luma(const image_view &image, image_rect rect, float scale)
{
    long long sum = 0;
    auto add_run = [&](const uint32_t *words) {
        std::conditional_t<sizeof(T) == 1, int32_t, long long> part = 0;
#pragma unroll
        for (int i = 0; i < 4 * RUN_WORDS<CHANNELS> / (int)sizeof(T); i += CHANNELS)
            part +=
                luma_units<T, CHANNELS>([&](int c) { return element_of<T>(words, i + c); }, scale);
        sum += part;
    };
    for_each_run<T, CHANNELS>(image, rect, add_run, [&](const T *pixel) {
        sum += luma_units<T, CHANNELS>([&](int c) { return exact_float(__ldg(pixel + c)); }, scale);
    });
    return sum;
}

template <typename T>
DEVICE long long planar_luma(const image_view &image, image_rect rect, float scale)
{
    long long sum = 0;
    ptrdiff_t plane = image.plane_stride;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        const uint8_t *row = view_row(&image, y) + rect.x * sizeof(T);
#pragma unroll 4
        for (int x = (int)threadIdx.x; x < rect.width; x += BLOCK_THREADS)
            sum += luma_units<T, 3>(
                [&](int c) { return exact_float(__ldg((const T *)(row + c * plane) + x)); }, scale);
    }
    return sum;
}

template <typename T> KERNEL void luma_sum(JOB_LIST list)
{
    image_rect rect;
    const image_step &step = find_tile<BACKWARDS>(list, &rect).step;
    long long sum = 0;
    if (step.src.shape.planar)
        sum = planar_luma<T>(step.src, rect, step.luma_scale);
    else
        with_channels(step.src.shape.channels, [&](auto channels) {
            sum = interleaved_luma<T, decltype(channels)::value>(step.src, rect, step.luma_scale);
        });
    sum = sum_in_block(sum);
    if (threadIdx.x == 0)
        atomicAdd((unsigned long long *)in_global(step.counters), (unsigned long long)sum);
}

void plan_luma_sum(gpu_job *job)
{
    const image_shape &shape = job->step.src.shape;
    job->kernel = shape.type == TYPE_U8 ? luma_sum<uint8_t> : luma_sum<float>;
    plan_runs(job, even_width(shape.width, WIDEST_TILE));
    job->tile_height = ceil_div(job->tile_height, shape_planes(shape));
}

/* A thread goes down a column. */
KERNEL void sum_gray(JOB_LIST list)
{
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const image_view image = step.src;
    gray_span_sums own = {};
    if ((int)threadIdx.x < rect.width) {
#pragma unroll 4
        for (int y = rect.y; y < rect.y + rect.height; y++)
            gray_span_add_at(&own, &image, rect.x + (int)threadIdx.x, y);
    }
    gray_sums *all = in_global((gray_sums *)step.counters);
    auto add = [](int64_t *total, int32_t part) {
        long long sum = sum_in_block(part);
        if (threadIdx.x == 0)
            atomicAdd((unsigned long long *)total, (unsigned long long)sum);
        __syncthreads();
    };
    add(&all->levels, own.levels);
    add(&all->squares, own.squares);
    add(&all->laplacians, own.laplacians);
    add(&all->laplacian_squares, own.laplacian_squares);
    add(&all->clipped, own.clipped);
}

void plan_gray_sums(gpu_job *job)
{
    job->kernel = sum_gray;
    job->tile_width = BLOCK_THREADS;
    job->tile_height = 128;
    job->least_height = 16;
}

/* Of one thread's values. */
struct value_range {
    float low = INFINITY, high = -INFINITY;

    __device__ void include(float least, float greatest)
    {
        low = fminf(low, least);
        high = fmaxf(high, greatest);
    }
};

/* Bytes are compared in pairs, each place among three words by itself, and sorted into channels at
 * the end. */
template <typename T, int CHANNELS>
DEVICE void range_of_rect(value_range *ranges, const image_view &image, image_rect rect)
{
    constexpr int PAIRS = 2 * RUN_CHUNKS<CHANNELS>;
    auto first_byte = [](int pair) { return pair / 2 * 4 + pair % 2; };
    uint32_t low[PAIRS], high[PAIRS] = {};
    memset(low, 0xff, sizeof low);
    auto include_run = [&](const uint32_t *words) {
#pragma unroll
        for (int i = 0; sizeof(T) == 1 && i < 2 * RUN_WORDS<CHANNELS>; i++) {
            uint32_t pair = high_pair(words, first_byte(i));
            low[i % PAIRS] = pair_extreme<false>(low[i % PAIRS], pair);
            high[i % PAIRS] = pair_extreme<true>(high[i % PAIRS], pair);
        }
#pragma unroll
        for (int i = 0; sizeof(T) > 1 && i < RUN_WORDS<CHANNELS>; i++)
            ranges[i % CHANNELS].include(bits_float(words[i]), bits_float(words[i]));
    };
    for_each_run<T, CHANNELS>(image, rect, include_run, [&](const T *pixel) {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            float value = exact_float(__ldg(pixel + c));
            ranges[c].include(value, value);
        }
    });
#pragma unroll
    for (int i = 0; sizeof(T) == 1 && i < 2 * PAIRS; i++) {
        int pair = i / 2, half = i % 2;
        ranges[(first_byte(pair) + 2 * half) % CHANNELS].include(
            (float)byte_of(low + pair, 2 * half + 1), (float)byte_of(high + pair, 2 * half + 1));
    }
}

/* The block's keys meet in shared memory, so that one thread takes each to the counters. */
DEVICE void raise_key(uint32_t *shared, uint32_t key)
{
    for (int distance = warpSize / 2; distance > 0; distance /= 2) {
        uint32_t other = __shfl_down(key, distance);
        key = other > key ? other : key;
    }
    if (threadIdx.x % warpSize == 0)
        atomicMax(shared, key);
}

/* CHANNELS is of one plane. */
template <typename T, int CHANNELS> KERNEL void find_range(JOB_LIST list)
{
    __shared__ channel_range keys[MAX_CHANNELS];
    image_rect rect;
    const image_step &step = find_tile<BACKWARDS>(list, &rect).step;
    int channels = step.src.shape.channels, own = (int)threadIdx.x;
    if (own < channels)
        keys[own] = {};
    __syncthreads();
    for (int first = 0; first < channels; first += CHANNELS) {
        value_range ranges[CHANNELS];
        range_of_rect<T, CHANNELS>(ranges, plane_or_whole(step.src, first), rect);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            raise_key(&keys[first + c].low, range_key(-ranges[c].low));
            raise_key(&keys[first + c].high, range_key(ranges[c].high));
        }
    }
    __syncthreads();
    if (own < 2 * channels)
        atomicMax(in_global((uint32_t *)step.counters) + own, ((const uint32_t *)keys)[own]);
}

template <typename T> static gpu_kernel range_kernel(int channels)
{
    return by_channels(channels, find_range<T, 1>, find_range<T, 3>, find_range<T, 4>);
}

void plan_range(gpu_job *job)
{
    const image_shape &shape = job->step.src.shape;
    int channels = shape_interleave(shape);
    job->kernel =
        shape.type == TYPE_U8 ? range_kernel<uint8_t>(channels) : range_kernel<float>(channels);
    plan_runs(job, even_width(shape.width, WIDEST_TILE));
    job->tile_height = ceil_div(job->tile_height, 2 * shape_planes(shape));
}
