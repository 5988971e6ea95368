/* Resampling bytes to exactly half their size, with sums in floats.
 *
 * Every window then begins two pixels after the last, so a thread can take a strip down the tile in
 * its registers, and nothing passes through shared memory between the two passes. Each window is
 * padded to TAPS with weights of zero, which change no sum.
 *
 * Strips so tall take five times the shared memory that a thread has on AMD, which does without. */
#include "kernels/hip/load.h"
#include "kernels/hip/resample_taps.h"
#include "kernels/hip/store.h"

#if !FOR_AMD

enum {
    TAPS = 12,            /* Lanczos's */
    REACH = TAPS / 2 - 1, /* result i's window begins at 2 i - REACH */
    STRIP_PIXELS = 2,
    TILE_WIDTH = STRIP_PIXELS * BLOCK_THREADS,
    TILE_HEIGHT = 24,
    BAND_PAIRS = 3 /* of source rows, loaded at once */
};

/* As in widen_across(), bytes are read as denormal floats, and the weights make up for it. */
static constexpr float ACROSS_SCALE = 0x1p120f, DOWN_SCALE = 0x1p29f;

static __device__ const image_border unweighted = {BORDER_CONSTANT, {}};

/* Of tap `tap` of result `index` of the tile, whose padded windows begin at `origin` of the view.
 */
DEVICE float padded_weight(const axis_taps &taps, int count, int origin, int index, int tap)
{
    if (index < 0 || index >= count)
        return 0;
    source_span span = taps.spans[index];
    int own = origin + 2 * index + tap - span.first;
    return own >= 0 && own < span.count ? weights_of<float>(taps, index)[own] : 0;
}

template <int CHANNELS>
DEVICE void halve_across(float *halved, const uint8_t *row, const float (*weights)[TAPS])
{
    uint32_t words[((TAPS + 2 * STRIP_PIXELS - 2) * CHANNELS + 3) / 4];
    read_words<COUNT_OF(words)>(words, row);
#pragma unroll
    for (int i = 0; i < STRIP_PIXELS * CHANNELS; i++) {
        int x = i / CHANNELS;
        halved[i] = 0;
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            uint32_t byte = byte_of(words, (x + tap) * CHANNELS + i);
            halved[i] = fmaf(weights[x][tap], bits_float(byte), halved[i]);
        }
    }
}

/* A pair of rows is taps 2 k and 2 k + 1 of the result that sums[k] holds. The last is complete. */
template <int CHANNELS>
DEVICE void add_pair(float (*sums)[STRIP_PIXELS * CHANNELS], const uint8_t *rows, int stride,
                     const float (*across)[TAPS], const float *down)
{
    float upper[STRIP_PIXELS * CHANNELS], lower[STRIP_PIXELS * CHANNELS];
    halve_across<CHANNELS>(upper, rows, across);
    halve_across<CHANNELS>(lower, rows + stride, across);
#pragma unroll
    for (int k = REACH; k >= 0; k--)
#pragma unroll
        for (int i = 0; i < STRIP_PIXELS * CHANNELS; i++)
            sums[k][i] = fmaf(down[2 * k + 1], lower[i],
                              fmaf(down[2 * k], upper[i], k ? sums[k - 1][i] : 0));
}

template <int CHANNELS> DEVICE void write_strip(uint8_t *to, const float *sums)
{
#pragma unroll
    for (int i = 0; i < STRIP_PIXELS * CHANNELS; i += 2)
        *(uint16_t *)(to + i) =
            (uint16_t)pack_clamped(__float2int_rn(sums[i]), __float2int_rn(sums[i + 1]), 0, 0);
}

template <int CHANNELS> KERNEL void halve(JOB_LIST list)
{
    constexpr int BAND_BYTES =
        2 * BAND_PAIRS * ((2 * TILE_WIDTH + TAPS) * CHANNELS + 3 * CHUNK_BYTES);
    __shared__ tile_memory<(BAND_BYTES > TILE_BYTES ? BAND_BYTES : TILE_BYTES)> source;
    __shared__ tile_memory<TILE_WIDTH * TILE_HEIGHT * CHANNELS> result;
    __shared__ float4 down[TILE_HEIGHT + REACH][TAPS / 4]; /* by pair of rows */
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    job_taps taps = taps_of(job, rect);
    int left = 2 * (step.x + rect.x) - REACH - step.resample.horizontal.source_origin;
    int top = 2 * (step.y + rect.y) - REACH - step.resample.vertical.source_origin;
    int x = (int)threadIdx.x * STRIP_PIXELS, pairs = rect.height + REACH;

    float across[STRIP_PIXELS][TAPS], sums[REACH + 1][STRIP_PIXELS * CHANNELS] = {};
#pragma unroll
    for (int i = 0; i < STRIP_PIXELS * TAPS; i++)
        across[i / TAPS][i % TAPS] =
            padded_weight(taps.across, rect.width, left, x + i / TAPS, i % TAPS) * ACROSS_SCALE;
    for_each_cell(TAPS, pairs, [&](int tap, int pair) {
        ((float *)down[pair])[tap] =
            padded_weight(taps.down, rect.height, top, pair - tap / 2, tap) * DOWN_SCALE;
    });

    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, CHANNELS);
#pragma unroll 1
    for (int first = 0; first < pairs; first += BAND_PAIRS) {
        int count = imin(BAND_PAIRS, pairs - first);
        image_rect covered = {left, top + 2 * first, 2 * (rect.width + REACH), 2 * count};
        pixel_tile band = load_bordered_tile(source.bytes, step.src, unweighted, covered);
        await_tile();
#pragma unroll 1
        for (int pair = first; pair < first + count && x < rect.width; pair++) {
            add_pair<CHANNELS>(sums, tile_row(band, 2 * (pair - first)) + 2 * x * CHANNELS,
                               band.row_stride, across, (const float *)down[pair]);
            if (pair >= REACH)
                write_strip<CHANNELS>(tile_row(to, pair - REACH) + x * CHANNELS, sums[REACH]);
        }
        __syncthreads();
    }
    store_tile<uint8_t, CHANNELS>(job, rect, to, source.bytes);
}

static bool is_halved(const resample_axis &axis)
{
    return axis.start == 0 && axis.scale == 2;
}

bool plan_halving(gpu_job *job)
{
    const image_step &step = job->step;
    if (step.src.shape.type != TYPE_U8 || resample_is_fixed(&step) ||
        !is_halved(step.resample.horizontal) || !is_halved(step.resample.vertical))
        return false;
    job->kernel = by_channels(step.src.shape.channels, halve<1>, halve<3>, halve<4>);
    job->tile_width = even_width(step.dst.shape.width, TILE_WIDTH);
    job->tile_height = even_part(step.dst.shape.height, TILE_HEIGHT, 1);
    return true;
}

#endif
