/* JPEG's losses, in two passes: blocks of Y, Cb and Cr go through the DCT into planes in the
 * workspace, and the planes become pixels. In one pass, each tile would have to transform the ring
 * of chroma blocks around it. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

enum {
    UNIT = 2 * JPEG_BLOCK, /* the side of the pixels that a halved block covers */
    PIECE_WIDTH = 128,     /* of a tile, and of the most that the first pass does at once */
    PIECE_HEIGHT = per_vendor(80, 64), /* NVIDIA's threads then have nearly two blocks each */
    PIECE_COLUMNS = PIECE_WIDTH / JPEG_BLOCK,
    MARGIN =
        CHUNK_BYTES /* before and after the planes, for neighbours that are read but not used */
};

/* Four channels leave no room for more. */
INLINE constexpr int piece_height(int channels)
{
    return channels == MAX_CHANNELS ? 64 : PIECE_HEIGHT;
}

/* The planes are whole units. */
struct jpeg_planes {
    uint8_t *data;
    size_t luma_bytes;
    int stride;
    int halvings; /* of chroma: 0 or 1 */
};

INLINE jpeg_planes planes_of(const gpu_job &job, uint8_t *data)
{
    const image_shape &shape = job.step.src.shape;
    size_t stride = align_up(shape.width, UNIT);
    return {data, stride * align_up(shape.height, UNIT), (int)stride,
            shape.channels > 1 && job.step.jpeg.subsampled};
}

INLINE size_t plane_offset(const jpeg_planes &planes, int component, int y)
{
    if (component == JPEG_LUMA)
        return MARGIN + (size_t)y * planes.stride;
    return MARGIN + planes.luma_bytes +
           (component - 1) * (planes.luma_bytes >> 2 * planes.halvings) +
           (size_t)y * (planes.stride >> planes.halvings);
}

DEVICE uint8_t *plane_row(const jpeg_planes &planes, int component, int y)
{
    return planes.data + plane_offset(planes, component, y);
}

/* Adds the products of three weights with the bytes from `first` on, which lie in two half words.
 */
DEVICE int weigh_three(int sum, const uint32_t *words, int first, int red, int green, int blue)
{
    int weights[] = {0, red, green, blue, 0};
#pragma unroll
    for (int i = 0; i < 2; i++) {
        int half = first / 2 + i, low = 2 * i + 1 - first % 2;
        uint32_t pair = (uint16_t)weights[low] | (uint32_t)weights[low + 1] << 16;
        sum = (int)(half % 2 ? add_products<true>(sum, pair, words[half / 2])
                             : add_products<false>(sum, pair, words[half / 2]));
    }
    return sum;
}

/* jpeg_luma() or a chroma. Their weights fit 16 bits if chroma is negated, and luma has green taken
 * out. */
DEVICE int component_of(const uint32_t *words, int first, int component)
{
    constexpr int ONE = 1 << 16, HALF = ONE / 2;
    if (component == JPEG_LUMA)
        return (weigh_three(HALF, words, first, JPEG_LUMA_OF_RED, JPEG_LUMA_OF_GREEN - ONE,
                            JPEG_LUMA_OF_BLUE) >>
                16) +
               (int)byte_of(words, first + 1);
    int negated = component == JPEG_BLUE
                      ? weigh_three(HALF, words, first, JPEG_BLUE_OF_RED, JPEG_BLUE_OF_GREEN, -HALF)
                      : weigh_three(HALF, words, first, -HALF, JPEG_RED_OF_GREEN, JPEG_RED_OF_BLUE);
    return 128 - (negated >> 16);
}

/* One component of a row of a block of pixels. */
template <int CHANNELS>
DEVICE void read_samples(int32_t *samples, const uint8_t *from, int component)
{
    uint32_t words[JPEG_BLOCK / 4 * CHANNELS];
    read_words<COUNT_OF(words)>(words, from);
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++)
        samples[i] =
            CHANNELS == 1 ? (int)byte_of(words, i) : component_of(words, i * CHANNELS, component);
}

template <int CHANNELS>
DEVICE void read_block(int32_t *block, const uint8_t *from, int stride, int component)
{
#pragma unroll
    for (int y = 0; y < JPEG_BLOCK; y++) {
        read_samples<CHANNELS>(block + y * JPEG_BLOCK, from + y * stride, component);
        compute_now(block + y * JPEG_BLOCK, JPEG_BLOCK, 1);
    }
}

typedef uint32_t halved_plane[PIECE_HEIGHT / 2][PIECE_WIDTH / 2 / 4];

/* Rows of samples beyond `last_row` repeat it. */
template <int CHANNELS>
DEVICE void halve_chroma(halved_plane *planes, const pixel_tile &pixels, int last_row)
{
    for_each_cell(pixels.width / JPEG_BLOCK, pixels.height / 2, [&](int column, int y) {
        const uint8_t *from =
            tile_row(pixels, 2 * imin(y, last_row)) + column * JPEG_BLOCK * CHANNELS;
        uint32_t words[2];
#pragma unroll
        for (int plane = 0; plane < 2; plane++) {
            int32_t upper[JPEG_BLOCK], lower[JPEG_BLOCK];
            read_samples<CHANNELS>(upper, from, JPEG_BLUE + plane);
            read_samples<CHANNELS>(lower, from + pixels.row_stride, JPEG_BLUE + plane);
            auto sample = [&](int x) {
                return jpeg_downsample(
                    upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1], x);
            };
            words[plane] = pack_bytes(sample(0), sample(1), sample(2), sample(3));
        }
        planes[0][y][column] = words[0];
        planes[1][y][column] = words[1];
    });
    __syncthreads();
}

/* jpeg_quantize() in half the instructions. The reciprocal is a little too large, which sends
 * halves away from zero and is too little to move anything else. */
struct alignas(8) quantizer {
    float reciprocal;
    int32_t step;
};

DEVICE quantizer quantizer_for(int step)
{
    return {0x1.00001p-3f / (float)step, step};
}

DEVICE int32_t quantize(int32_t coefficient, quantizer by)
{
    constexpr float WHOLE = 0x1.8p23f;
    uint32_t level = float_bits(fmaf((float)coefficient, by.reciprocal, WHOLE)) - float_bits(WHOLE);
    return of_bits((int32_t)level, 12) * of_bits(by.step, 9);
}

/* Centring the samples on zero moves the first coefficient alone, and by a whole number. */
DEVICE void distort_block(uint8_t *to, int stride, int32_t *block, const quantizer *quantizers)
{
#pragma unroll
    for (int y = 0; y < JPEG_BLOCK; y++) {
        dct_forward(block + y * JPEG_BLOCK, 1, true);
        compute_now(block + y * JPEG_BLOCK, JPEG_BLOCK, 1);
    }
#pragma unroll
    for (int x = 0; x < JPEG_BLOCK; x++) {
        dct_forward(block + x, JPEG_BLOCK, false);
#pragma unroll
        for (int i = x; i < JPEG_COEFFICIENTS; i += JPEG_BLOCK)
            block[i] =
                i ? quantize(block[i], quantizers[i])
                  : quantize(block[0] - 128 * JPEG_COEFFICIENTS, quantizers[0]) + 128 * JPEG_BLOCK;
        dct_inverse(block + x, JPEG_BLOCK, true);
        compute_now(block + x, JPEG_BLOCK, JPEG_BLOCK);
    }
#pragma unroll
    for (int y = 0; y < JPEG_BLOCK; y++) {
        int32_t *row = block + y * JPEG_BLOCK;
        dct_inverse(row, 1, false);
        auto word = [&](int x) { return pack_clamped(row[x], row[x + 1], row[x + 2], row[x + 3]); };
        *(uint2 *)(to + y * stride) = make_uint2(word(0), word(4));
    }
}

/* A thread to a block, which stays in its registers. `piece` is whole units of the source. */
template <int CHANNELS>
DEVICE void distort_piece(const jpeg_planes &planes, image_rect piece, const pixel_tile &pixels,
                          const halved_plane *halved, const quantizer *quantizers)
{
    int luma_blocks = PIECE_COLUMNS * piece.height / JPEG_BLOCK;
    int chroma_blocks = CHANNELS == 1 ? 0 : luma_blocks >> 2 * planes.halvings;
#pragma unroll 1
    for (int i = afresh((int)threadIdx.x); i < luma_blocks + 2 * chroma_blocks;
         i += BLOCK_THREADS) {
        int component = (i >= luma_blocks) + (i >= luma_blocks + chroma_blocks);
        int halvings = component == JPEG_LUMA ? 0 : planes.halvings;
        int place = (component == JPEG_LUMA ? i : i - luma_blocks - (component - 1) * chroma_blocks)
                    << halvings;
        int x = place % PIECE_COLUMNS * JPEG_BLOCK >> halvings;
        int y = place / PIECE_COLUMNS * JPEG_BLOCK;
        if (x << halvings >= piece.width)
            continue;

        int32_t block[JPEG_COEFFICIENTS];
        const uint8_t *from = tile_row(pixels, y) + x * CHANNELS;
        if (component == JPEG_LUMA)
            read_block<CHANNELS>(block, from, pixels.row_stride, JPEG_LUMA);
        else if (halvings)
            read_block<1>(block, (const uint8_t *)halved[component - 1][y] + x, PIECE_WIDTH / 2,
                          JPEG_LUMA);
        else if (component == JPEG_BLUE)
            read_block<CHANNELS>(block, from, pixels.row_stride, JPEG_BLUE);
        else
            read_block<CHANNELS>(block, from, pixels.row_stride, JPEG_RED);
        distort_block(plane_row(planes, component, (piece.y >> halvings) + y) +
                          (piece.x >> halvings) + x,
                      planes.stride >> halvings, block,
                      quantizers + (component == JPEG_LUMA ? 0 : JPEG_COEFFICIENTS));
    }
}

/* Moves an edge between tiles, `edge` into a result of `length` that begins at `origin`, to one
 * between units of the source. The outer edges take in the neighbouring chroma samples. */
DEVICE int unit_edge(int edge, int origin, int length, int source_length)
{
    if (edge == length)
        return (int)align_up(imin(origin + length + 2, source_length), UNIT);
    return imax(origin + (edge ? edge : -2), 0) & -UNIT;
}

static __device__ const image_border replicated = {BORDER_REPLICATE, {}};

template <int CHANNELS> KERNEL void jpeg_to_planes(JOB_LIST list)
{
    __shared__ tile_memory<(PIECE_WIDTH * CHANNELS + 2 * CHUNK_BYTES) * piece_height(CHANNELS)>
        source;
    __shared__ tile_memory<2 * sizeof(halved_plane)> chroma;
    __shared__ quantizer quantizers[2 * JPEG_COEFFICIENTS];
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    const image_shape &whole = step.src.shape, &result = step.dst.shape;
    jpeg_planes planes = planes_of(job, in_global(job.workspace));
    halved_plane *halved = (halved_plane *)chroma.bytes;
    for (int i = (int)threadIdx.x; i < 2 * JPEG_COEFFICIENTS; i += BLOCK_THREADS)
        quantizers[i] = quantizer_for(__ldg(constants_of<uint8_t>(step) + i));

    int left = unit_edge(rect.x, step.x, result.width, whole.width);
    int right = unit_edge(rect.x + rect.width, step.x, result.width, whole.width);
    int top = unit_edge(rect.y, step.y, result.height, whole.height);
    int bottom = unit_edge(rect.y + rect.height, step.y, result.height, whole.height);
    for (int y = top; y < bottom; y += piece_height(CHANNELS))
        for (int x = left; x < right; x += PIECE_WIDTH) {
            image_rect piece = {x, y, imin(PIECE_WIDTH, right - x),
                                imin(piece_height(CHANNELS), bottom - y)};
            pixel_tile pixels = load_bordered_tile(source.bytes, step.src, replicated, piece);
            await_tile();
            if (CHANNELS > 1 && planes.halvings)
                halve_chroma<CHANNELS>(halved, pixels, (whole.height - 1 - y) / 2);
            distort_piece<CHANNELS>(planes, piece, pixels, halved, quantizers);
            __syncthreads();
        }
}

/* A component of the row of a block of pixels that begins at (x, y). */
DEVICE void decode_samples(int *samples, const jpeg_planes &planes, const image_shape &shape,
                           int component, int x, int y)
{
    if (component == JPEG_LUMA || !planes.halvings) {
        uint2 bytes = __ldg((const uint2 *)(plane_row(planes, component, y) + x));
        uint32_t words[] = {bytes.x, bytes.y};
#pragma unroll
        for (int i = 0; i < JPEG_BLOCK; i++)
            samples[i] = (int)byte_of(words, i);
        return;
    }

    int width = (shape.width + 1) >> 1, first = x >> 1;
    bool repeats = jpeg_repeats_chroma(width);
    int other = repeats ? y >> 1 : jpeg_neighbour(y, (shape.height + 1) >> 1);
    const uint8_t *own = plane_row(planes, component, y >> 1) + first;
    const uint8_t *next = plane_row(planes, component, other) + first;
    int storage[JPEG_BLOCK / 2 + 2], *down = storage + 1;
#pragma unroll
    for (int i = -1; i <= JPEG_BLOCK / 2; i++) {
        down[i] = jpeg_upsample_down(__ldg(own + i), __ldg(next + i));
        if (i > 0 && first + i >= width)
            down[i] = down[i - 1];
    }
    down[-1] = !first ? down[0] : down[-1];
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++) {
        /* A plane that repeats has two samples at most, so only they have to ignore each other. */
        int beside = repeats && (i == 1 || i == 2) ? down[i / 2] : down[i / 2 + (i % 2 ? 1 : -1)];
        samples[i] = jpeg_upsample_across(down[i / 2], beside, i);
    }
}

/* The bytes of that row. */
template <int CHANNELS>
DEVICE void decode_row(uint32_t *words, const jpeg_planes &planes, const image_view &source, int x,
                       int y)
{
    int samples[3][JPEG_BLOCK], elements[JPEG_BLOCK * CHANNELS];
#pragma unroll
    for (int component = 0; component < imin(CHANNELS, 3); component++)
        decode_samples(samples[component], planes, source.shape, component, x, y);
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++) {
        int *pixel = elements + i * CHANNELS, luma = samples[JPEG_LUMA][i];
        pixel[0] = luma;
        if constexpr (CHANNELS > 1) {
            pixel[0] = luma + jpeg_red_offset(samples[JPEG_RED][i]);
            pixel[1] = luma + jpeg_green_offset(samples[JPEG_BLUE][i], samples[JPEG_RED][i]);
            pixel[2] = luma + jpeg_blue_offset(samples[JPEG_BLUE][i]);
        }
        if constexpr (CHANNELS > 3)
            pixel[3] = __ldg(view_row(&source, y) + imin(x + i, source.shape.width - 1) * 4 + 3);
    }
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK * CHANNELS; i += 4)
        words[i / 4] = pack_clamped(elements[i], elements[i + 1], elements[i + 2], elements[i + 3]);
}

/* With no tile, where the store is plain and the rows are whole, aligned blocks. */
template <int CHANNELS>
DEVICE void decode_straight(const image_step &step, const jpeg_planes &planes, image_rect rect)
{
    const image_view source = step.src, result = step.dst;
    int x = (int)threadIdx.x % PIECE_COLUMNS * JPEG_BLOCK, left = step.x + rect.x,
        top = step.y + rect.y;
    if (x >= rect.width)
        return;
#pragma unroll 2
    for (int y = (int)threadIdx.x / PIECE_COLUMNS; y < rect.height;
         y += BLOCK_THREADS / PIECE_COLUMNS) {
        uint32_t words[JPEG_BLOCK / 4 * CHANNELS];
        decode_row<CHANNELS>(words, planes, source, left + x, top + y);
        uint2 *to = (uint2 *)(in_global(view_row(&result, rect.y + y)) + (rect.x + x) * CHANNELS);
#pragma unroll
        for (int i = 0; i < CHANNELS; i++)
            to[i] = make_uint2(words[2 * i], words[2 * i + 1]);
    }
}

template <int CHANNELS> KERNEL void jpeg_from_planes(JOB_LIST list)
{
    /* Rows are decoded in whole blocks, so they may begin before the tile does. */
    constexpr int STRIDE = PIECE_WIDTH * CHANNELS + 2 * CHUNK_BYTES;
    constexpr int BAND_HEIGHT = CHANNELS == 1 ? PIECE_HEIGHT : PIECE_HEIGHT / 2;
    __shared__ tile_memory<STRIDE * BAND_HEIGHT> result;
    __shared__ tile_memory<> spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_view source = job.step.src;
    jpeg_planes planes = planes_of(job, job.workspace);
    int skipped = (job.step.x + rect.x) % JPEG_BLOCK, left = job.step.x + rect.x - skipped;

    const image_view &dst = job.step.dst;
    bool is_plain = !job.table && !job.step.mirror && !dst.shape.planar;
    if (is_plain && ((uintptr_t)dst.data | dst.row_stride | skipped | rect.width) % JPEG_BLOCK == 0)
        return decode_straight<CHANNELS>(job.step, planes, rect);

    for (int bottom = rect.y + rect.height; rect.y < bottom; rect.y += BAND_HEIGHT) {
        rect.height = imin(BAND_HEIGHT, bottom - rect.y);
        int top = job.step.y + rect.y;
        for_each_cell(
            ceil_div(skipped + rect.width, JPEG_BLOCK), rect.height, [&](int column, int y) {
                uint32_t words[JPEG_BLOCK / 4 * CHANNELS];
                decode_row<CHANNELS>(words, planes, source, left + column * JPEG_BLOCK, top + y);
                memcpy(
                    __builtin_assume_aligned(result.bytes + y * STRIDE + column * sizeof words, 8),
                    words, sizeof words);
            });
        pixel_tile tile = {result.bytes + skipped * CHANNELS, rect.width, rect.height, STRIDE, 0};
        store_tile<uint8_t, CHANNELS>(job, rect, tile, spare.bytes);
        __syncthreads();
    }
}

void plan_jpeg(gpu_job *job)
{
    int channels = job->step.src.shape.channels;
    static const gpu_kernel to_planes[MAX_CHANNELS][2] = {
        {jpeg_to_planes<1>}, {}, {jpeg_to_planes<3>}, {jpeg_to_planes<4>}};
    job->earlier_passes = to_planes[channels - 1];
    job->kernel =
        by_channels(channels, jpeg_from_planes<1>, jpeg_from_planes<3>, jpeg_from_planes<4>);
    job->tile_width = PIECE_WIDTH;
    job->tile_height = piece_height(channels);
    job->least_height = UNIT;
    job->workspace_bytes = plane_offset(planes_of(*job, NULL), imin(channels, 3), 0) + MARGIN;
}
