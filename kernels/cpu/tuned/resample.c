/* Resampling. The source rows that are needed go through the horizontal pass into a ring, just
 * ahead of the vertical pass that reads them. */
#include "kernels/cpu/tuned/across.h"
#include "kernels/cpu/tuned/block.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

typedef struct {
    across_pass across;
    axis_weights down;
    int *needed; /* the source rows that some window has, in order */
    int ring_size;
    size_t ring_stride;
    uint8_t *ring, *spare;
    uint8_t **rows;     /* the ring twice over, so that it can be read in order from any start */
    image_view widened; /* or no data: ACROSS_ROWS rows of a u8 source that is summed in floats */
} resample_job;

/* The step as the two passes see it. */
static image_step as_summed(image_step step)
{
    step.src.shape.type = resample_is_fixed(&step) ? TYPE_U8 : TYPE_F32;
    return step;
}

static resample_job lay_out(const image_step *step, bool widens, workspace_cursor *memory)
{
    resample_job job;
    job.across = across_lay_out(step, memory);
    job.down = weights_lay_out(step, true, memory);
    job.needed = workspace_take(memory, sizeof(int) * (step->src.shape.height + ACROSS_ROWS));
    job.ring_size = (int)align_up(axis_max_taps(job.down.axis) + ACROSS_ROWS - 1, ACROSS_ROWS);
    int elements = whole_blocks(step->dst.shape.width * step->src.shape.channels);
    job.ring_stride = (size_t)elements * type_size(step->src.shape.type) + CACHE_LINE;
    job.ring = workspace_take(memory, job.ring_stride * job.ring_size);
    job.spare = workspace_take(memory, job.ring_stride);
    job.rows = workspace_take(memory, sizeof(uint8_t *) * 2 * job.ring_size);
    job.widened =
        view_aligned(NULL, shape_resized(step->src.shape, step->src.shape.width, ACROSS_ROWS));
    if (widens)
        job.widened.data = workspace_take(memory, view_bytes(job.widened));
    return job;
}

size_t LEVELED(resample_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    image_step summed = as_summed(*step);
    lay_out(&summed, summed.src.shape.type != step->src.shape.type, &memory);
    return memory.next;
}

/* Lists the needed rows, and turns each window's `first` into its place in that list. */
static void list_needed_rows(resample_job *job)
{
    int listed = 0, next = 0;
    for (int y = 0; y < job->down.size; y++) {
        int first = job->down.first[y];
        for (next = imax(next, first); next < first + job->down.count[y]; next++)
            job->needed[listed++] = next;
        job->down.first[y] = listed - (next - first);
    }
    for (int i = 0; i < ACROSS_ROWS; i++)
        job->needed[listed + i] = next - 1;
}

static void widen_and_run_across(const resample_job *job, row_planes to, const image_view *source,
                                 const int *rows)
{
    int elements = source->shape.width * source->shape.channels, places[ACROSS_ROWS + 1] = {0};
    for (int i = 0; i < ACROSS_ROWS; i++) {
        const uint8_t *bytes = view_row(source, rows[i]);
        float *floats = (float *)view_row(&job->widened, i);
        if (elements >= BLOCK)
            row_to_floats(floats, bytes, elements, TYPE_U8);
        else
            for (int x = 0; x < elements; x++)
                floats[x] = bytes[x];
        places[i] = i;
    }
    across_run(&job->across, to, &job->widened, places);
}

/* An odd window's last term pairs its row with the next in the ring, at a weight of zero. */
INLINE void down_fixed(axis_weights weights, uint8_t *restrict to, uint8_t *const *rows, int y,
                       int elements, int terms, int limbs)
{
    int_vector half = vector_of(1 << (weights.bits - 1)), bits = vector_of(weights.bits);
    weights.limbs = limbs;
    for (int block = 0; block < elements; block = next_block(block, elements))
        for (int i = block; i < block + BLOCK; i += VECTOR_BYTES) {
            int_vector sums[4], pairs[4];
            for (int j = 0; j < 4; j++)
                sums[j] = limbs == 1 ? half : half >> LOW_LIMB_BITS;
            for (int limb = 0; limb < limbs; limb++) {
                for (int j = 0; j < 4 && limb > 0; j++)
                    sums[j] *= 1 << LOW_LIMB_BITS;
                for (int term = 0; term < terms; term++) {
                    int_vector weight = vector_of(weights_term(&weights, term, limb)[y]);
                    vector_unpack_pairs(pairs, vector_load(rows[2 * term] + i),
                                        vector_load(rows[2 * term + 1] + i));
                    for (int j = 0; j < 4; j++)
                        sums[j] = vector_add_products(sums[j], pairs[j], weight);
                }
            }
            for (int j = 0; j < 4; j++)
                sums[j] = vector_shift_right(sums[j], bits);
            vector_store(to + i, vector_pack(sums));
        }
}

static void down_float(axis_weights weights, uint8_t *restrict to, uint8_t *const *rows, int y,
                       int elements, int type)
{
    for (int i = 0; i < elements; i = next_block(i, elements)) {
        float_block sum;
        block_clear(&sum);
        for (int tap = 0; tap < weights.count[y]; tap++)
            block_add_weighted(&sum, bits_float((uint32_t)weights_term(&weights, tap, 0)[y]),
                               (const float *)rows[tap] + i);
        if (type == TYPE_U8)
            block_store_u8(to + i, &sum);
        else
            block_store_f32((float *)to + i, &sum);
    }
}

static void down_run(const axis_weights *weights, uint8_t *restrict to, uint8_t *const *rows, int y,
                     int elements, int type)
{
    int terms = ceil_div(weights->count[y], 2);
    if (weights->limbs == 0)
        down_float(*weights, to, rows, y, elements, type);
    else if (weights->limbs == 2)
        down_fixed(*weights, to, rows, y, elements, terms, 2);
    else if (terms == 1)
        down_fixed(*weights, to, rows, y, elements, 1, 1);
    else if (terms == 2)
        down_fixed(*weights, to, rows, y, elements, 2, 1);
    else
        down_fixed(*weights, to, rows, y, elements, terms, 1);
}

void LEVELED(resample)(const image_step *step, void *workspace)
{
    image_step summed = as_summed(*step);
    bool widens = summed.src.shape.type != step->src.shape.type;
    resample_job job = lay_out(&summed, widens, &(workspace_cursor){(uintptr_t)workspace});
    across_open(&job.across, &summed);
    weights_compute(&job.down);
    list_needed_rows(&job);
    for (int i = 0; i < job.ring_size; i++)
        job.rows[i] = job.rows[job.ring_size + i] = job.ring + i * job.ring_stride;

    image_step unmirrored = *step;
    unmirrored.mirror = false;
    row_store store;
    store_open(&store, &unmirrored);

    int width = step->dst.shape.width, elements = imax(width * step->src.shape.channels, BLOCK);
    bool copies_rows = job.down.limbs > 0 && job.down.axis->filter == FILTER_NEAREST;
    for (int y = 0, done = 0; y < step->dst.shape.height; y++) {
        for (; done < job.down.first[y] + job.down.count[y]; done += ACROSS_ROWS) {
            row_planes to = {job.rows[done % job.ring_size], (ptrdiff_t)job.ring_stride};
            if (widens)
                widen_and_run_across(&job, to, &step->src, job.needed + done);
            else
                across_run(&job.across, to, &step->src, job.needed + done);
        }

        uint8_t *const *window = job.rows + job.down.first[y] % job.ring_size;
        uint8_t *row = copies_rows ? window[0] : store_target(&store, job.spare, 0, y, width);
        if (!copies_rows)
            down_run(&job.down, row, window, y, elements, step->src.shape.type);
        store_row(&store, row, 0, y, width);
    }
    store_close(&store);
}
