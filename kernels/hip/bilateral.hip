/* The bilateral filter. Each pixel serves many windows, so the tile holds them as floats, and a
 * pixel is one load. */
#include "kernels/hip/store.h"
#include "kernels/stencil.h"

enum {
    COVERED_BYTES = per_vendor(28 << 10, 30 << 10), /* holds 8x16 of the largest windows */
    WIDEST_TILE = 32,
    MOST_PIXELS = per_vendor(1024, 1536), /* of a tile */
    RUN = 4                               /* results in a column, for one thread */
};

template <int COLORS> constexpr int HELD = COLORS == 1 ? 1 : MAX_CHANNELS;

template <int COLORS> struct alignas(HELD<COLORS> * sizeof(float)) float_pixel {
    float at[HELD<COLORS>];
};

template <typename T, int COLORS>
DEVICE void load_pixels(float_pixel<COLORS> *to, const image_step &step, image_rect covered)
{
    const image_view image = step.src;
    const image_border border = step.window.border;
    int channels = COLORS == 1 ? 1 : image.shape.channels;
    divider by_width = divider_by(covered.width);
#pragma unroll 4
    for (int i = (int)threadIdx.x; i < covered.width * covered.height; i += BLOCK_THREADS) {
        int down = divide(i, by_width);
        int x = border_index(covered.x + i - down * covered.width, image.shape.width, border.mode);
        int y = border_index(covered.y + down, image.shape.height, border.mode);
        const T *from = (const T *)view_row(&image, imax(y, 0)) + imax(x, 0) * channels;
        float_pixel<COLORS> pixel = {};
#pragma unroll
        for (int c = 0; c < HELD<COLORS>; c++)
            if (c < COLORS || c < channels)
                pixel.at[c] = x < 0 || y < 0 ? border.value[c] : exact_float(__ldg(from + c));
        to[i] = pixel;
    }
}

/* Replaces the pixels in the middle of RUN windows, the first of which begins at `corner`. */
template <int COLORS>
DEVICE void filter_run(float_pixel<COLORS> *middles, const image_step &step,
                       const float_pixel<COLORS> *corner, int stride)
{
    int width = step.window.width, height = step.window.height;
    float factor = step.stencil.factor, sums[RUN][COLORS] = {}, totals[RUN] = {};
#pragma unroll
    for (int i = 0; i < RUN; i++)
        middles[i] = corner[(height / 2 + i) * stride + width / 2];
    const float *constants = constants_of<float>(step);
#pragma unroll 1
    for (int down = 0; down < height; down++, corner += stride)
#pragma unroll 1
        for (int right = 0; right < width; right++) {
            float constant = __ldg(constants++);
            if (constant == BILATERAL_SKIP)
                continue;
#pragma unroll
            for (int i = 0; i < RUN; i++) {
                float_pixel<COLORS> pixel = corner[i * stride + right];
                float weight = bilateral_weight(constant, factor, pixel.at, middles[i].at, COLORS);
                totals[i] += weight;
#pragma unroll
                for (int c = 0; c < COLORS; c++)
                    sums[i][c] = fmaf(weight, pixel.at[c], sums[i][c]);
            }
        }
#pragma unroll
    for (int i = 0; i < RUN * COLORS; i++)
        middles[i / COLORS].at[i % COLORS] =
            sums[i / COLORS][i % COLORS] * (1 / totals[i / COLORS]);
}

template <typename T, int COLORS> KERNEL void bilateral(JOB_LIST list)
{
    __shared__ tile_memory<COVERED_BYTES> source;
    __shared__ tile_memory<MOST_PIXELS * MAX_CHANNELS * sizeof(T)> result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    int channels = step.src.shape.channels, runs = ceil_div(rect.height, RUN);
    image_rect covered = {step.x + rect.x, step.y + rect.y, rect.width + step.window.width - 1,
                          runs * RUN + step.window.height - 1};
    float_pixel<COLORS> *pixels = (float_pixel<COLORS> *)source.bytes;
    load_pixels<T>(pixels, step, covered);
    pixel_tile to =
        interleaved_tile(result.bytes, rect.width, rect.height, channels * (int)sizeof(T));
    __syncthreads();

    for_each_cell(rect.width, runs, [&](int x, int run) {
        float_pixel<COLORS> made[RUN];
        filter_run(made, step, pixels + run * RUN * covered.width + x, covered.width);
#pragma unroll
        for (int i = 0; i < RUN; i++)
#pragma unroll
            for (int c = 0; c < HELD<COLORS>; c++)
                if (c < COLORS || c < channels)
                    tile_row<T>(to, run * RUN + i)[x * channels + c] =
                        sizeof(T) == 1 ? (T)rounded_byte(made[i].at[c]) : (T)made[i].at[c];
    });
    store_tile<T>(job, rect, to, source.bytes);
}

template <typename T> static gpu_kernel bilateral_kernel(int channels)
{
    return channels == 1 ? bilateral<T, 1> : bilateral<T, COLOR_CHANNELS>;
}

/* Tiles are whole runs high, so that a run past the image's last row still stays in memory. */
void plan_bilateral(gpu_job *job)
{
    const image_step &step = job->step;
    int channels = step.src.shape.channels;
    job->kernel = step.src.shape.type == TYPE_U8 ? bilateral_kernel<uint8_t>(channels)
                                                 : bilateral_kernel<float>(channels);
    int room = COVERED_BYTES / (channels == 1 ? sizeof(float_pixel<1>) : sizeof(float_pixel<3>));
    int width = 2 * WIDEST_TILE, rows = 0;
    while (rows < 4 * RUN && width > 2 * GROUP_PIXELS) {
        width /= 2;
        rows = imin(room / (width + step.window.width - 1) - (step.window.height - 1),
                    MOST_PIXELS / width);
    }
    job->tile_width = width;
    job->tile_height = rows & -(rows < 4 * RUN ? RUN : 4 * RUN);
    job->least_height = imin(job->tile_height, 4 * RUN);
}
