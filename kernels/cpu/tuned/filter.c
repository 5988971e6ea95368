/* Separable filtering with constant taps. The image is worked in tiles of columns, narrow enough
 * for the last few filtered rows to stay in the cache, in a ring. */
#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/block.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

enum { RING_BYTES = 16 << 10, NARROWEST_TILE = 2 * BLOCK };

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

static filter_job lay_out(const image_step *step, workspace_cursor *memory)
{
    int channels = step->src.shape.channels, width = step->dst.shape.width;
    int widest = RING_BYTES / (int)sizeof(float) / channels / step->window.height;
    int tiles = ceil_div(width, imax(widest, imax(NARROWEST_TILE, 4 * step->window.width)));

    filter_job job = {step, .tile = whole_blocks(ceil_div(width, tiles))};
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    job.ring_stride = job.tile * channels + CACHE_LINE / (int)sizeof(float);
    job.padded_bytes = (size_t)(job.tile + step->window.width) * channels * sizeof(float);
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

/* Filters `padded` across into the last of `rows` and, given somewhere to put it, `rows` down. */
INLINE void filter_sized(const filter_job *job, float *const *rows, uint8_t *to, int elements,
                         int width, int height)
{
    const float *across = job->step->constants, *down = across + width, *padded = job->padded;
    int channels = job->step->src.shape.channels;
    bool is_u8 = job->step->src.shape.type == TYPE_U8;

    for (int i = 0; i < elements; i = next_block(i, elements)) {
        float_block newest, sum;
        block_clear(&newest);
        for (int tap = 0; tap < width; tap++)
            block_add_weighted(&newest, across[tap], padded + i + tap * channels);
        block_store_f32(rows[height - 1] + i, &newest);
        if (!to)
            continue;

        block_clear(&sum);
        for (int tap = 0; tap < height - 1; tap++)
            block_add_weighted(&sum, down[tap], rows[tap] + i);
        for (int j = 0; j < BLOCK_VECTORS; j++)
            sum.part[j] =
                vector_fma(vector_of_float(down[height - 1]), newest.part[j], sum.part[j]);
        if (is_u8)
            block_store_u8(to + i, &sum);
        else
            block_store_f32((float *)to + i, &sum);
    }
}

static void filter_row(const filter_job *job, float *const *rows, uint8_t *restrict to,
                       int elements)
{
    int width = job->step->window.width, height = job->step->window.height;
    if (width == 3 && height == 3)
        filter_sized(job, rows, to, elements, 3, 3);
    else if (width == 5 && height == 5)
        filter_sized(job, rows, to, elements, 5, 5);
    else
        filter_sized(job, rows, to, elements, width, height);
}

static void load_row(const filter_job *job, const bordered_image *source, int x, int y, int count)
{
    image_shape shape = source->view.shape;
    if (shape.type == TYPE_F32) {
        bordered_copy(source, (uint8_t *)job->padded, x, y, count);
        return;
    }
    int elements = count * shape.channels;
    if (elements < BLOCK)
        bordered_copy(source, job->bytes, x, y, count);
    row_to_floats(job->padded,
                  elements < BLOCK ? job->bytes : bordered_span(source, job->bytes, x, y, count),
                  imax(elements, BLOCK), TYPE_U8);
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
        load_row(job, source, step->x + x, step->y + y + height - 1,
                 count + step->window.width - 1);
        uint8_t *row = y < 0 ? NULL : store_target(store, job->spare, x, y, count);
        filter_row(job, rows + oldest, row, elements);
        if (row)
            store_row(store, row, x, y, count);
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
}
