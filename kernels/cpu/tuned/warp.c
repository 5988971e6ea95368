/* Warping, a block of a row at a time. Pixels whose window is inside the source are gathered into
 * vectors from there, and the rest from copies of their windows. */
#include "kernels/warp.h"

#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/gather.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

/* A tile is narrow, so that what a slanted row reads is still in the cache for the next. */
enum { TILE = 4 * BLOCK, ROWS_AHEAD = 8 };

typedef struct {
    const image_step *step;
    bordered_image source;
    unsigned columns, rows; /* of the places from which a window's words can be gathered */
    int x;                  /* where the tile begins, in the whole result */
    uintptr_t ahead;        /* an offset from here is about where a later row will read */
    int32_t column_terms[2][TILE];
    _Alignas(CACHE_LINE) uint8_t patch[WARP_CUBIC][(BLOCK + 1) * WARP_CUBIC * MAX_PIXEL_BYTES];
} warp_job;

typedef struct {
    _Alignas(CACHE_LINE) int32_t x[BLOCK], y[BLOCK]; /* warp_positions */
    int32_t offsets[BLOCK];                          /* of their windows, or 0 */
    int32_t outside[BLOCK];                          /* 1 where that is not to be gathered */
    border_mode border;
} warp_block;

/* That hold one row of a window. */
INLINE int window_words(int taps, int pixel_bytes)
{
    return ceil_div(taps * pixel_bytes, 4);
}

INLINE void put_position(warp_block *block, int i, warp_position position)
{
    block->x[i] = position.x;
    block->y[i] = position.y;
}

/* `count` pixels from pixel `first` of the tile, in row y of the whole result. */
INLINE void locate(warp_block *restrict block, const warp_job *job, int first, int y, int count)
{
    const warp_params warp = job->step->warp;
    int x = job->x + first, taps = job->step->window.width;
    if (warp.kind == WARP_AFFINE) {
        warp_position row = affine_row_terms(warp.matrix, y, taps);
        for (int i = 0; i < BLOCK; i++) {
            warp_position column = {job->column_terms[0][first + i],
                                    job->column_terms[1][first + i]};
            put_position(block, i, affine_position(column, row, taps));
        }
    } else if (warp.kind == WARP_PERSPECTIVE) {
        for (int i = 0; i < BLOCK; i++)
            put_position(block, i, perspective_position(warp.matrix, x + i, y, taps));
    } else {
        const float *entries = map_entry(&job->step->other, x, y);
        prefetch(view_nearest(&job->step->other, x, y + ROWS_AHEAD / 2), sizeof(float[BLOCK][2]));
        for (int i = 0; i < count; i++)
            put_position(block, i, map_position(&warp, entries + 2 * i, x + i, y, taps));
        for (int i = count; i < BLOCK; i++)
            put_position(block, i, (warp_position){block->x[0], block->y[0]});
    }
}

/* Returns how many of the windows are outside. */
static int find_windows(warp_block *restrict block, const warp_job *job, int first, int y,
                        int count)
{
    locate(block, job, first, y, count);
    const image_view *source = &job->source.view;
    uint32_t stride = (uint32_t)source->row_stride, pixel_bytes = shape_pixel_bytes(source->shape);
    int taps = job->step->window.width, outside = 0;
    for (int i = 0; i < BLOCK; i++) {
        uint32_t column = warp_first(block->x[i], taps), row = warp_first(block->y[i], taps);
        block->outside[i] = (column >= job->columns) | (row >= job->rows);
        block->offsets[i] = block->outside[i] ? 0 : (int32_t)(row * stride + column * pixel_bytes);
        outside += block->outside[i];
    }
    return outside;
}

/* Stores the first `channels` bytes of each lane, and garbage after the last. */
INLINE void store_lanes(uint8_t *to, uint_vector pixels, int channels)
{
    byte_vector picks;
    for (int i = 0; i < VECTOR_BYTES; i++)
        picks[i] = (uint8_t)((i % WINDOW_BYTES / channels * 4 + i % WINDOW_BYTES % channels) %
                             WINDOW_BYTES);
    const int offsets[2] = {0, WINDOW_BYTES / 4 * channels};
    vector_store_windows(to, offsets, vector_pick((byte_vector)pixels, picks));
}

/* In 16 bits, two channels to a lane. The full sums would need 18, but their lowest five bits
 * cannot change what they round to. */
INLINE uint_vector blend_bytes(uint_vector corners[2][2], uint_vector x, uint_vector y)
{
    short_vector right = (short_vector)(x | x << 16), left = PHASES - right;
    short_vector lower = (short_vector)(y | y << 16), blended = {0};
    for (int shift = 0; shift <= 8; shift += 8) {
        short_vector rows[2];
        for (int j = 0; j < 2; j++)
            rows[j] = ((short_vector)corners[j][0] >> shift & 255) * left +
                      ((short_vector)corners[j][1] >> shift & 255) * right;
        /* The difference is raised by 256 pixel values, so that it is never negative. */
        short_vector part = vector_high_products(rows[1] - rows[0] + 256 * PHASES, lower << 11);
        blended |= (rows[0] + part - (lower << 8) + PHASES / 2) >> PHASE_BITS << shift;
    }
    return (uint_vector)blended;
}

INLINE void sample_bytes(uint8_t *to, const image_view *source, const warp_block *block, int taps,
                         int channels)
{
    const uint8_t *data = source->data;
    ptrdiff_t stride = source->row_stride;
    for (int i = 0; i < BLOCK; i += LANES, to += LANES * channels) {
        if (taps == WARP_NEAREST) {
            store_lanes(to, gather_word(data, block->offsets + i), channels);
            continue;
        }
        uint_vector corners[2][2];
        for (int j = 0; j < 2; j++) {
            uint_vector *row = corners[j];
            gather_words(row, window_words(2, channels), data + j * stride, block->offsets + i);
            if (channels < 4)
                row[1] = channels == 1 ? row[0] >> 8 : row[0] >> 24 | row[1] << 8;
        }
        uint_vector x = (uint_vector)vector_load(block->x + i) & (PHASES - 1);
        uint_vector y = (uint_vector)vector_load(block->y + i) & (PHASES - 1);
        store_lanes(to, blend_bytes(corners, x, y), channels);
    }
}

INLINE float_vector element_of(const uint_vector *words, int index, int type)
{
    if (type == TYPE_F32)
        return (float_vector)words[index];
    return __builtin_convertvector((int_vector)(words[index / 4] >> index % 4 * 8 & 255),
                                   float_vector);
}

INLINE void sample_floats(uint8_t *to, const image_view *source, const warp_block *block, int taps,
                          int channels, int type)
{
    _Alignas(CACHE_LINE) float weights[2][WARP_CUBIC][BLOCK], planes[MAX_CHANNELS][BLOCK];
    for (int i = 0; i < BLOCK; i++)
        for (int tap = 0; tap < taps; tap++) {
            weights[0][tap][i] = warp_weight(block->x[i], tap, taps, block->border);
            weights[1][tap][i] = warp_weight(block->y[i], tap, taps, block->border);
        }

    for (int i = 0; i < BLOCK; i += LANES) {
        float_vector sums[MAX_CHANNELS] = {{0}};
#pragma GCC unroll 1
        for (int j = 0; j < taps; j++) {
            uint_vector words[WARP_CUBIC * MAX_CHANNELS];
            gather_words(words, window_words(taps, channels * type_size(type)), view_row(source, j),
                         block->offsets + i);
            for (int c = 0; c < channels; c++) {
                float_vector across = {0};
                for (int tap = 0; tap < taps; tap++)
                    across = vector_fma((float_vector)vector_load(&weights[0][tap][i]),
                                        element_of(words, tap * channels + c, type), across);
                sums[c] = vector_fma((float_vector)vector_load(&weights[1][j][i]), across, sums[c]);
            }
        }
        uint_vector bytes = {0};
        for (int c = 0; c < channels; c++) {
            int_vector rounded = vector_round_for_u8(sums[c]);
            bytes |= (uint_vector)(rounded & (rounded > 0)) << 8 * c;
            vector_store((channels == 1 && type == TYPE_F32 ? (float *)to : planes[c]) + i,
                         (byte_vector)sums[c]);
        }
        if (type == TYPE_U8)
            store_lanes(to + i * channels, bytes, channels);
    }
    if (type == TYPE_F32 && channels > 1)
        row_merge(to, (row_planes){(uint8_t *)planes, sizeof *planes}, BLOCK, channels,
                  sizeof(float));
}

INLINE void sample_sized(uint8_t *to, const image_view *source, const warp_block *block, int taps,
                         int channels)
{
    size_t float_bytes = channels * sizeof(float);
    if (source->shape.type == TYPE_U8) {
        if (taps == WARP_NEAREST)
            sample_bytes(to, source, block, WARP_NEAREST, channels);
        else if (taps == WARP_LINEAR)
            sample_bytes(to, source, block, WARP_LINEAR, channels);
        else
            sample_floats(to, source, block, WARP_CUBIC, channels, TYPE_U8);
    } else if (taps == WARP_NEAREST) {
        for (int i = 0; i < BLOCK; i++)
            memcpy(to + i * float_bytes, source->data + block->offsets[i], float_bytes);
    } else if (taps == WARP_LINEAR) {
        sample_floats(to, source, block, WARP_LINEAR, channels, TYPE_F32);
    } else {
        sample_floats(to, source, block, WARP_CUBIC, channels, TYPE_F32);
    }
}

/* Writes a whole block, and up to a vector more. */
static void sample_block(uint8_t *to, const image_view *source, const warp_block *block, int taps)
{
    switch (source->shape.channels) {
    case 1: sample_sized(to, source, block, taps, 1); break;
    case 3: sample_sized(to, source, block, taps, 3); break;
    default: sample_sized(to, source, block, taps, 4); break;
    }
}

INLINE void copy_window(uint8_t *to, ptrdiff_t stride, const bordered_image *source,
                        warp_position position, int taps, ptrdiff_t size)
{
    image_shape shape = source->view.shape;
    int columns[WARP_CUBIC];
    for (int i = 0; i < taps; i++)
        columns[i] = warp_index(position.x, i, taps, shape.width, source->mode);
    for (int j = 0; j < taps; j++, to += stride) {
        int y = warp_index(position.y, j, taps, shape.height, source->mode);
        for (int i = 0; i < taps; i++)
            memcpy(to + i * size,
                   (columns[i] | y) < 0 ? source->constant
                                        : view_row(&source->view, y) + columns[i] * size,
                   size);
    }
}

/* The windows that touch the border are copied side by side, and sampled there. */
INLINE void sample_outside(uint8_t *to, warp_job *job, warp_block *block, ptrdiff_t size)
{
    const bordered_image *source = &job->source;
    image_view patch = {job->patch[0], sizeof *job->patch, .shape = source->view.shape};
    int taps = job->step->window.width, copied = 0;
    for (int i = 0; i < BLOCK; i++) {
        warp_position position = {block->x[i], block->y[i]};
        block->offsets[i] = i * taps * (int)size;
        if (!block->outside[i])
            continue;
        if (warp_misses(patch.shape, source->mode, position, taps)) {
            memcpy(to + i * size, source->constant, size);
            block->outside[i] = false;
        } else {
            copy_window(patch.data + block->offsets[i], patch.row_stride, source, position, taps,
                        size);
            copied++;
        }
    }
    if (copied == 0)
        return;
    _Alignas(CACHE_LINE) uint8_t sampled[BLOCK * MAX_PIXEL_BYTES + VECTOR_BYTES];
    sample_block(sampled, &patch, block, taps);
    for (int i = 0; i < BLOCK; i++)
        if (block->outside[i])
            memcpy(to + i * size, sampled + i * size, size);
}

static bool block_misses(const image_step *step, const warp_block *block)
{
    image_shape source = step->src.shape;
    int misses = 0, taps = step->window.width;
    for (int i = 0; i < BLOCK; i++)
        misses += warp_misses(source, step->window.border.mode,
                              (warp_position){block->x[i], block->y[i]}, taps);
    return misses == BLOCK;
}

/* The bytes from the window of pixel (x, y) of the whole result to that of one a few rows down. */
static ptrdiff_t distance_ahead(const image_step *step, int x, int y)
{
    int later = imin(y + ROWS_AHEAD, step->y + step->dst.shape.height - 1);
    warp_position from = warp_locate(step, x, y, WARP_NEAREST);
    warp_position to = warp_locate(step, x, later, WARP_NEAREST);
    return (to.y - from.y) * step->src.row_stride +
           (ptrdiff_t)(to.x - from.x) * shape_pixel_bytes(step->src.shape);
}

/* Writes a whole block and up to a vector more, of which `count` pixels are right. */
static void make_block(uint8_t *to, warp_job *job, int first, int y, int count)
{
    const image_step *step = job->step;
    int size = shape_pixel_bytes(step->src.shape);
    warp_block block;
    block.border = job->source.mode;
    int outside = find_windows(&block, job, first, y, count);
    if (outside == BLOCK && block_misses(step, &block)) {
        bordered_fill(&job->source, to, BLOCK);
        return;
    }
    if (outside < BLOCK) {
        /* No processor foresees a slanted path. Each row asks for a few more of its lines. */
        int spacing = size <= 4 ? 8 : 2;
        for (int i = y * 3 & (spacing - 1); i < BLOCK; i += spacing)
            __builtin_prefetch((const void *)(job->ahead + block.offsets[i]));
        sample_block(to, &step->src, &block, step->window.width);
    }
    switch (outside ? size : 0) {
    case 0: break;
    case 1: sample_outside(to, job, &block, 1); break;
    case 3: sample_outside(to, job, &block, 3); break;
    default: sample_outside(to, job, &block, size); break;
    }
}

static warp_job open_job(const image_step *step)
{
    image_shape shape = step->src.shape;
    int taps = step->window.width, pixel_bytes = shape_pixel_bytes(shape);
    int reach = ceil_div(4 * window_words(taps, pixel_bytes), pixel_bytes);
    /* Offsets have 32 bits. */
    ptrdiff_t stride = step->src.row_stride < 0 ? -step->src.row_stride : step->src.row_stride;
    int height = stride * shape.height > INT32_MAX ? (int)(INT32_MAX / stride) : shape.height;
    return (warp_job){step, bordered_open(step->src, &step->window.border),
                      imax(shape.width - reach + 1, 0), imax(height - taps + 1, 0)};
}

void LEVELED(warp)(const image_step *step, void *workspace)
{
    (void)workspace;
    warp_job job = open_job(step);
    ptrdiff_t pixel_bytes = shape_pixel_bytes(step->src.shape);
    _Alignas(CACHE_LINE) uint8_t row[TILE * MAX_PIXEL_BYTES + VECTOR_BYTES];
    row_store store;
    store_open(&store, step);
    for (int x = 0; x < step->dst.shape.width; x += TILE) {
        int count = imin(TILE, step->dst.shape.width - x);
        job.x = step->x + x;
        for (int i = 0; i < whole_blocks(count); i++) {
            warp_position terms =
                affine_column_terms(step->warp.matrix, job.x + imin(i, count - 1));
            job.column_terms[0][i] = terms.x;
            job.column_terms[1][i] = terms.y;
        }
        for (int y = 0; y < step->dst.shape.height; y++) {
            if (y % ROWS_AHEAD == 0)
                job.ahead = (uintptr_t)step->src.data +
                            distance_ahead(step, job.x + count / 2, step->y + y);
            for (int i = 0; i < count; i += BLOCK)
                make_block(row + i * pixel_bytes, &job, i, step->y + y, imin(BLOCK, count - i));
            store_row(&store, row, x, y, count);
        }
    }
    store_close(&store);
}
