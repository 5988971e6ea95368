/* Stencils: small ones in registers, and any other from a tile. */
#include "kernels/stencil.h"

#include "kernels/hip/strips.h"

enum {
    STRIP_ELEMENTS = 4 * STRIP_WORDS,
    ROW_ELEMENTS = STRIPS_ACROSS * STRIP_ELEMENTS,
    COVERED_BYTES = 30 << 10, /* holds the largest window's tile, of four floats a pixel */
    WIDEST_TILE = 128,
    RUN = 4 /* results in a column, for one thread */
};

template <int KIND>
constexpr bool GIVES_FLOATS = KIND == STENCIL_DERIVATIVE || KIND == STENCIL_MAGNITUDE;
template <int KIND> using made_of_bytes = std::conditional_t<GIVES_FLOATS<KIND>, float, uint8_t>;
template <int KIND> constexpr int STRIP_ROWS = GIVES_FLOATS<KIND> ? per_vendor(4, 2) : STRIP_HEIGHT;
template <int KIND> constexpr int SUMS = KIND == STENCIL_MAGNITUDE ? 2 : 1;

/* Adds a row of the source to all the results that it belongs to. Those of sums[n][y] have then had
 * their rows up to `y`. */
template <int COUNT, int SIDE, int CHANNELS>
DEVICE void add_row(float (*sums)[SIDE][STRIP_ELEMENTS], const uint8_t *row, const float *weights)
{
    uint32_t words[(STRIP_ELEMENTS + (SIDE - 1) * CHANNELS + 3) / 4];
    read_words<COUNT_OF(words)>(words, row);
#pragma unroll
    for (int i = 0; i < STRIP_ELEMENTS; i++)
#pragma unroll
        for (int line = COUNT * SIDE - 1; line >= 0; line--) {
            int n = line / SIDE, y = line % SIDE;
            float sum = y ? sums[n][y - 1][i] : 0;
#pragma unroll
            for (int x = 0; x < SIDE; x++)
                sum = fmaf(weights[line * SIDE + x], float_of(words, i + x * CHANNELS), sum);
            sums[n][y][i] = sum;
        }
}

/* The strip begins `x` elements into each row. */
template <int KIND, int SIDE, int CHANNELS>
DEVICE void make_strip(const pixel_tile &from, const pixel_tile &to, int x, const float *weights,
                       const stencil_params &stencil)
{
    float sums[SUMS<KIND>][SIDE][STRIP_ELEMENTS] = {};
#pragma unroll
    for (int y = 0; y < SIDE - 1; y++)
        add_row<SUMS<KIND>, SIDE, CHANNELS>(sums, tile_row(from, y) + x, weights);
#pragma unroll 1
    for (int y = 0; y < to.height; y++) {
        add_row<SUMS<KIND>, SIDE, CHANNELS>(sums, tile_row(from, y + SIDE - 1) + x, weights);
        uint32_t middles[STRIP_ELEMENTS / 4];
        read_words<COUNT_OF(middles)>(middles,
                                      tile_row(from, y + SIDE / 2) + x + SIDE / 2 * CHANNELS);
#pragma unroll
        for (int i = 0; i < STRIP_ELEMENTS; i += 4) {
            float made[4];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                float sum = sums[0][SIDE - 1][i + j],
                      second = sums[SUMS<KIND> - 1][SIDE - 1][i + j];
                made[j] = KIND == STENCIL_SHARPEN
                              ? sharpen_blend(TYPE_U8, &stencil, sum, float_of(middles, i + j))
                              : stencil_finish(KIND, TYPE_U8, &stencil, sum, second, 0);
            }
            void *place = tile_row<made_of_bytes<KIND>>(to, y) + x + i;
            if (GIVES_FLOATS<KIND>)
                *(float4 *)place = make_float4(made[0], made[1], made[2], made[3]);
            else
                *(uint32_t *)place =
                    KIND == STENCIL_SHARPEN ? pack_truncated(made) : pack_rounded(made);
        }
    }
}

/* Puts back what sharpening leaves alone. */
DEVICE void keep_unsharpened(const image_step &step, image_rect rect, const pixel_tile &from,
                             const pixel_tile &to)
{
    int channels = step.src.shape.channels, colors = stencil_colors(&step);
    if (colors == channels && !stencil_at_edge(&step, rect.x, rect.y) &&
        !stencil_at_edge(&step, rect.x + rect.width - 1, rect.y + rect.height - 1))
        return;
    __syncthreads();
    for_each_cell(rect.width, rect.height, [&](int x, int y) {
        const uint8_t *middle = tile_row(from, y + 1) + (x + 1) * channels;
#pragma unroll 1
        for (int c = stencil_at_edge(&step, rect.x + x, rect.y + y) ? 0 : colors; c < channels; c++)
            tile_row(to, y)[x * channels + c] = (uint8_t)sharpen_kept(&step, middle[c], c);
    });
}

template <int KIND, int SIDE> KERNEL void stencil_small(JOB_LIST list)
{
    using T = made_of_bytes<KIND>;
    constexpr int ROWS = STRIPS_DOWN * STRIP_ROWS<KIND>, ROW_BYTES = ROW_ELEMENTS * sizeof(T);
    constexpr int LOADED_BYTES = (ROW_ELEMENTS + 4 * CHUNK_BYTES) * (ROWS + SIDE - 1);
    __shared__ tile_memory<(LOADED_BYTES > TILE_BYTES ? LOADED_BYTES : TILE_BYTES)> source;
    __shared__ tile_memory<ROW_BYTES * ROWS> result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    pixel_tile from = load_window_tile(source.bytes, step, rect);
    pixel_tile to = {result.bytes, rect.width, rect.height, ROW_BYTES, 0};

    const stencil_params stencil = step.stencil;
    const window_weights<SUMS<KIND> * SIDE * SIDE> window(step);
    await_tile();

    int x = (int)threadIdx.x % STRIPS_ACROSS * STRIP_ELEMENTS;
    int each = ceil_div(rect.height, STRIPS_DOWN), y = (int)threadIdx.x / STRIPS_ACROSS * each;
    int rows = imin(each, rect.height - y);
    if (rows > 0 && x < rect.width * step.src.shape.channels)
        with_channels(step.src.shape.channels, [&](auto channels) {
            make_strip<KIND, SIDE, decltype(channels)::value>(tile_rows(from, y, rows + SIDE - 1),
                                                              tile_rows(to, y, rows), x,
                                                              window.weights, stencil);
        });
    if (KIND == STENCIL_SHARPEN)
        keep_unsharpened(step, rect, from, to);
    store_tile<T>(job, rect, to, source.bytes);
}

/* Of floats, a derivative too is just the sum. */
template <int SIDE> struct sum_float_window : window_weights<SIDE * SIDE> {
    struct row {
        float values[SIDE];
    };
    using window_weights<SIDE * SIDE>::window_weights;

    DEVICE row across(const float *first, int stride)
    {
        row taken;
#pragma unroll
        for (int x = 0; x < SIDE; x++)
            taken.values[x] = first[x * stride];
        return taken;
    }

    DEVICE float weigh(const float *by, const row *rows)
    {
        float sum = 0;
#pragma unroll
        for (int i = 0; i < SIDE; i++)
            sum = weighted_sum<SIDE>(sum, by + i * SIDE, rows[i].values, 1);
        return sum;
    }

    __device__ float down(const row *rows, int y) const
    {
        return weigh(this->weights, rows + y);
    }
};

template <int SIDE> struct sharpen_float_window : sum_float_window<SIDE> {
    using row = typename sum_float_window<SIDE>::row;
    using sum_float_window<SIDE>::sum_float_window;

    DEVICE void mend(float *made, const row *rows, const image_step &step, int x, int top, int c)
    {
        const stencil_params stencil = step.stencil;
        bool is_color = c < stencil_colors(&step);
        bool is_inside =
            !stencil_at_edge(&step, x, top) && !stencil_at_edge(&step, x, top + STRIP_HEIGHT - 1);
#pragma unroll
        for (int y = 0; y < STRIP_HEIGHT; y++) {
            float middle = rows[y + SIDE / 2].values[SIDE / 2];
            made[y] = stencil_finish(STENCIL_SHARPEN, TYPE_F32, &stencil, made[y], 0, middle);
            if (!is_color || (!is_inside && stencil_at_edge(&step, x, top + y)))
                made[y] = sharpen_kept(&step, middle, c);
        }
    }
};

template <> constexpr bool mends<sharpen_float_window<3>> = true;

template <int SIDE> struct magnitude_float_window : window_weights<2 * SIDE * SIDE> {
    using sums = sum_float_window<SIDE>;
    using row = typename sums::row;
    using window_weights<2 * SIDE * SIDE>::window_weights;

    DEVICE row across(const float *first, int stride)
    {
        return sums::across(first, stride);
    }

    __device__ float down(const row *rows, int y) const
    {
        return stencil_finish(STENCIL_MAGNITUDE, TYPE_F32, NULL,
                              sums::weigh(this->weights, rows + y),
                              sums::weigh(this->weights + SIDE * SIDE, rows + y), 0);
    }
};

/* RUN sums down a column, whose first window begins at `corner`. */
template <typename T>
DEVICE void sum_run(float *sums, const image_step &step, const uint8_t *corner, int stride,
                    const float *weights)
{
    int width = step.window.width, channels = step.src.shape.channels;
#pragma unroll 1
    for (int y = 0; y < step.window.height; y++, corner += stride)
#pragma unroll 1
        for (int x = 0; x < width; x++) {
            float weight = __ldg(weights++);
#pragma unroll
            for (int i = 0; i < RUN; i++)
                sums[i] = fmaf(
                    weight, exact_float(((const T *)(corner + i * stride))[x * channels]), sums[i]);
        }
}

template <typename T, typename Made>
DEVICE void make_sums(const image_step &step, const pixel_tile &from, const pixel_tile &to)
{
    const stencil_params stencil = step.stencil;
    const float *weights = constants_of<float>(step);
    int channels = step.src.shape.channels, width = step.window.width, height = step.window.height;
    for_each_cell(to.width * channels, ceil_div(to.height, RUN), [&](int x, int run) {
        float sums[2][RUN] = {};
        const uint8_t *corner = (const uint8_t *)(tile_row<T>(from, run * RUN) + x);
        sum_run<T>(sums[0], step, corner, from.row_stride, weights);
        if (stencil.kind == STENCIL_MAGNITUDE)
            sum_run<T>(sums[1], step, corner, from.row_stride, weights + width * height);
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            int y = run * RUN + i;
            float middle = exact_float(tile_row<T>(from, y + height / 2)[x + width / 2 * channels]);
            float made =
                stencil_finish(stencil.kind, TYPE_OF<T>, &stencil, sums[0][i], sums[1][i], middle);
            tile_row<Made>(to, y)[x] = (Made)round_to_type(made, TYPE_OF<Made>);
        }
    });
}

template <typename T, typename Made> KERNEL void stencil_any(JOB_LIST list)
{
    __shared__ tile_memory<COVERED_BYTES> source;
    __shared__ tile_memory<> result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    int channels = step.src.shape.channels;
    pixel_tile from = load_window_tile(source.bytes, step, rect);
    pixel_tile to =
        interleaved_tile(result.bytes, rect.width, rect.height, channels * (int)sizeof(Made));
    await_tile();

    make_sums<T, Made>(step, from, to);
    store_tile<Made>(job, rect, to, source.bytes);
}

template <int KIND, int SIDE> static bool plan_small(gpu_job *job)
{
    const image_step &step = job->step;
    if (step.src.shape.type != TYPE_U8 || step.stencil.kind != KIND || !is_square(step, SIDE))
        return false;
    job->kernel = stencil_small<KIND, SIDE>;
    job->tile_width = ROW_ELEMENTS / step.src.shape.channels;
    job->tile_height = STRIPS_DOWN * STRIP_ROWS<KIND>;
    return true;
}

/* Tiles are whole runs high, so that a run past the image's last row still stays in memory. */
static void plan_any(gpu_job *job)
{
    const image_step &step = job->step;
    image_shape source = step.src.shape, made = source;
    made.type = (uint8_t)step_made_type(&step);
    job->kernel = source.type == TYPE_F32 ? stencil_any<float, float>
                  : made.type == TYPE_F32 ? stencil_any<uint8_t, float>
                                          : stencil_any<uint8_t, uint8_t>;
    int width = 2 * WIDEST_TILE, rows = 0;
    while (rows < 2 * RUN) {
        width /= 2;
        rows = imin(COVERED_BYTES / loaded_row_bytes(width + step.window.width - 1, source) -
                        (step.window.height - 1),
                    TILE_BYTES / tile_row_bytes(width, made));
    }
    job->tile_width = width;
    job->tile_height = imin(rows, 8 * RUN) & -RUN;
}

void plan_stencil(gpu_job *job)
{
    int kind = job->step.stencil.kind;
    if (kind == STENCIL_BILATERAL)
        return plan_bilateral(job);
    if ((kind == STENCIL_SHARPEN && plan_small_float_window<sharpen_float_window, 3>(job)) ||
        (kind == STENCIL_MAGNITUDE && plan_small_float_window<magnitude_float_window, 3>(job)))
        return;
    if ((kind == STENCIL_SUM || kind == STENCIL_DERIVATIVE) &&
        (plan_small_float_window<sum_float_window, 3>(job) ||
         plan_small_float_window<sum_float_window, 5>(job)))
        return;
    if (!plan_small<STENCIL_SUM, 3>(job) && !plan_small<STENCIL_SUM, 5>(job) &&
        !plan_small<STENCIL_SHARPEN, 3>(job) && !plan_small<STENCIL_DERIVATIVE, 3>(job) &&
        !plan_small<STENCIL_MAGNITUDE, 3>(job))
        plan_any(job);
}
