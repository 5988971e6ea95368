/* Separable filtering with constant taps. The image is worked in tiles of columns, narrow enough
 * for the last few filtered rows to stay in the cache, in a ring. */
#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/block.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

enum { RING_BYTES = 16 << 10, NARROWEST_TILE = 2 * BLOCK, ROWS_AHEAD = 2, LARGEST_SMALL = 5 };

typedef struct {
    const image_step *step;
    int tile;        /* pixels */
    int ring_stride; /* floats */
    size_t padded_bytes;
    uint8_t *bytes; /* a row of u8 with its border */
    float *padded;  /* the same as floats */
    float *ring;
    uint8_t *spare;
} filter_job;

/* One row's work. */
typedef struct {
    const float *padded;
    float *const *ring; /* from the oldest row to the one that is to be filled */
    uint8_t *to;        /* or NULL, until the ring is full */
    const uint8_t
        *upcoming[2]; /* rows of a tile are too short for the processor to guess the next */
    int elements;
} filter_rows;

static filter_job lay_out(const image_step *step, workspace_cursor *memory)
{
    int channels = step->src.shape.channels, width = step->dst.shape.width;
    int widest = RING_BYTES / (int)sizeof(float) / channels / step->window.height;
    int tiles = ceil_div(width, imax(widest, imax(NARROWEST_TILE, 4 * step->window.width)));

    filter_job job = {step, .tile = whole_blocks(ceil_div(width, tiles))};
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    job.ring_stride = job.tile * channels + CACHE_LINE / (int)sizeof(float);
    job.padded_bytes = (size_t)((job.tile + step->window.width) * channels + LANES) * sizeof(float);
    job.bytes = workspace_take(memory, job.padded_bytes / sizeof(float));
    job.padded = workspace_take(memory, job.padded_bytes);
    job.ring = workspace_take(memory, sizeof(float) * job.ring_stride * step->window.height);
    job.spare = workspace_take(memory, sizeof(float) * job.ring_stride);
    return job;
}

size_t LEVELED(filter_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

/* Filters one row across into the ring, and the ring down. */
INLINE void filter_sized(const image_step *step, filter_rows rows, const float *across, int width,
                         int height)
{
    const float *down = across + width, *padded = rows.padded;
    ptrdiff_t channels = step->src.shape.channels;
    bool is_u8 = step->src.shape.type == TYPE_U8;
    uint8_t *restrict to = rows.to;

    for (int i = 0; i < rows.elements; i = next_block(i, rows.elements)) {
        for (int j = 0; j < 2; j++)
            if (is_u8)
                prefetch(rows.upcoming[j] + i, BLOCK);
            else
                prefetch(rows.upcoming[j] + i * sizeof(float), BLOCK * sizeof(float));

        float_block newest, sum;
        block_clear(&newest);
        for (int tap = 0; tap < width; tap++)
            block_add_weighted(&newest, across[tap], padded + i + tap * channels);
        block_store_f32(rows.ring[height - 1] + i, &newest);
        if (!to)
            continue;

        block_clear(&sum);
        for (int tap = 0; tap < height - 1; tap++)
            block_add_weighted(&sum, down[tap], rows.ring[tap] + i);
        for (int j = 0; j < BLOCK_VECTORS; j++)
            sum.part[j] =
                vector_fma(vector_of_float(down[height - 1]), newest.part[j], sum.part[j]);
        if (is_u8)
            block_store_u8(to + i, &sum);
        else
            block_store_f32((float *)to + i, &sum);
    }
}

/* With copies of the weights and the rows' addresses, which can then stay in registers. */
INLINE void filter_small(const image_step *step, filter_rows rows, int side)
{
    float weights[2 * LARGEST_SMALL], *ring[LARGEST_SMALL];
    for (int i = 0; i < side; i++) {
        weights[i] = ((const float *)step->constants)[i];
        weights[side + i] = ((const float *)step->constants)[side + i];
        ring[i] = rows.ring[i];
    }
    rows.ring = ring;
    filter_sized(step, rows, weights, side, side);
}

static void filter_row(const image_step *step, const filter_rows *rows)
{
    int width = step->window.width, height = step->window.height;
    if (width == 3 && height == 3)
        filter_small(step, *rows, 3);
    else if (width == 5 && height == 5)
        filter_small(step, *rows, 5);
    else
        filter_sized(step, *rows, step->constants, width, height);
}

/* `count` pixels from (x, y) as floats, readable for a whole block at least. */
static const float *load_row(const filter_job *job, const bordered_image *source, int x, int y,
                             int count)
{
    image_shape shape = source->view.shape;
    int channels = shape.channels, reach = job->step->window.width - 1;
    if (shape.type == TYPE_F32 && (count - reach) * channels >= BLOCK)
        return (const float *)bordered_span(source, (uint8_t *)job->padded, x, y, count);
    if (shape.type == TYPE_F32) {
        bordered_copy(source, (uint8_t *)job->padded, x, y, count);
        return job->padded;
    }

    int left = imax(-x, 0), end = imin(count, shape.width - x);
    if ((end - left) * channels < BLOCK || y < 0 || y >= shape.height) {
        bordered_copy(source, job->bytes, x, y, count);
        row_to_floats(job->padded, job->bytes, imax(count * channels, BLOCK), TYPE_U8);
        return job->padded;
    }

    /* The inside is converted where it lies, into aligned vectors, and the border one by one. */
    const uint8_t *row = view_row(&source->view, y);
    float *padded = job->padded + floor_mod(-left * channels, LANES);
    for (int i = left ? 0 : end; i < count; i = i + 1 == left ? end : i + 1) {
        int index = border_index(x + i, shape.width, source->mode);
        const uint8_t *pixel = index < 0 ? source->constant : row + index * channels;
        for (int c = 0; c < channels; c++)
            padded[i * channels + c] = pixel[c];
    }
    row_to_floats(padded + left * channels, row + (x + left) * channels, (end - left) * channels,
                  TYPE_U8);
    return padded;
}

static void filter_tile(const filter_job *job, const bordered_image *source, row_store *store,
                        int x, int count)
{
    const image_step *step = job->step;
    int height = step->window.height, elements = imax(count * step->src.shape.channels, BLOCK);

    /* Twice over, so that the ring can be read in order from any start. */
    float *rows[2 * MAX_WINDOW];
    for (int i = 0; i < height; i++)
        rows[i] = rows[height + i] = job->ring + i * job->ring_stride;

    for (int y = 1 - height, oldest = 0; y < step->dst.shape.height; y++) {
        int source_y = step->y + y + height - 1;
        filter_rows work = {
            load_row(job, source, step->x + x, source_y, count + step->window.width - 1),
            rows + oldest,
            y < 0 ? NULL : store_target(store, job->spare, x, y, count),
            {view_nearest(&step->src, step->x + x, source_y + ROWS_AHEAD),
             store_is_direct(store) ? view_nearest(&step->dst, x, y + ROWS_AHEAD) : job->spare},
            elements};
        filter_row(step, &work);
        if (work.to)
            store_row(store, work.to, x, y, count);
        oldest = oldest + 1 < height ? oldest + 1 : 0;
    }
}

void LEVELED(filter)(const image_step *step, void *workspace)
{
    filter_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    /* A short row is filtered with what lies after it, which had better not be subnormal. */
    memset(job.padded, 0, job.padded_bytes);
    bordered_image source = bordered_open(step->src, &step->window.border);
    row_store store;
    store_open(&store, step);
    for (int x = 0; x < step->dst.shape.width; x += job.tile)
        filter_tile(&job, &source, &store, x, imin(job.tile, step->dst.shape.width - x));
    store_close(&store);
}
