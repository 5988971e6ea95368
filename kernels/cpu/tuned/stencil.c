/* Stencils. The image is worked in tiles of columns, whose last few rows are kept as floats in a
 * ring: interleaved for sums, and in planes for the bilateral filter, which compares channels.
 * Rows are made in pairs, since loads bound a sum, and two windows share most of theirs. */
#include "kernels/stencil.h"

#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/block.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

enum { RING_BYTES = 24 << 10, NARROWEST_TILE = 2 * BLOCK, ROWS_AHEAD = 2 };

typedef struct {
    float weights[2];    /* in the upper window, and the lower */
    int16_t row, offset; /* in the two together, and in elements */
} sum_term;

/* First come those of the upper window alone, and last those of the lower. */
typedef struct {
    int first_shared, first_lower, count;
    sum_term terms[2 * MAX_STENCIL * MAX_STENCIL];
} term_list;

typedef struct {
    const image_step *step;
    int tile;        /* pixels */
    ptrdiff_t plane; /* floats that one channel of a row takes, with its border */
    size_t ring_bytes;
    float *ring;
    uint8_t *bordered, *planes, *spares[2]; /* a row each */
    term_list *lists;                       /* two, for a magnitude's sake */
} stencil_job;

/* One row's work. */
typedef struct {
    float *const *window; /* its rows, from the top */
    uint8_t *to;
    const uint8_t *upcoming[2]; /* of the source and the result, to prefetch */
    int count;                  /* pixels */
} stencil_row;

static stencil_job lay_out(const image_step *step, workspace_cursor *memory)
{
    int channels = step->src.shape.channels, width = step->dst.shape.width;
    int widest = RING_BYTES / (int)sizeof(float) / channels / (step->window.height + 1);
    stencil_job job = {
        step, whole_blocks(ceil_div(width, ceil_div(width, imax(widest, NARROWEST_TILE))))};
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    job.plane = job.tile + 3 * CACHE_LINE / (int)sizeof(float);
    _Static_assert(MAX_STENCIL <= 3 * CACHE_LINE / sizeof(float), "the border fits");
    size_t row_bytes = job.plane * channels * sizeof(float);
    job.ring_bytes = row_bytes * (step->window.height + 1);
    job.ring = workspace_take(memory, job.ring_bytes);
    job.bordered = workspace_take(memory, row_bytes);
    job.planes = workspace_take(memory, row_bytes);
    for (int i = 0; i < 2; i++)
        job.spares[i] = workspace_take(memory, row_bytes);
    job.lists = workspace_take(memory, 2 * sizeof(term_list));
    return job;
}

size_t LEVELED(stencil_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

/* For weights of which so many are zero that sharing loads would cost more sums than it saves. */
static void list_apart(term_list *list, const image_step *step, const float *weights)
{
    int width = step->window.width, places = width * step->window.height;
    list->count = 0;
    for (int lower = 0; lower < 2; lower++) {
        list->first_shared = list->first_lower = list->count;
        for (int i = 0; i < places; i++)
            if (weights[i] != 0)
                list->terms[list->count++] =
                    (sum_term){{weights[i], weights[i]},
                               (int16_t)(i / width + lower),
                               (int16_t)(i % width * step->src.shape.channels)};
    }
}

/* Zero times a byte changes no sum, so such places are left out. Zero times a float may be NaN. */
static void list_terms(term_list *list, const image_step *step, const float *weights)
{
    int width = step->window.width, height = step->window.height, used = 0;
    for (int i = 0; i < width * height; i++)
        used += weights[i] != 0;
    if (step->src.shape.type == TYPE_U8 && 5 * used <= 3 * width * height) {
        list_apart(list, step, weights);
        return;
    }
    list->count = 0;
    for (int y = 0; y <= height; y++) {
        list->first_shared = y <= 1 ? list->count : list->first_shared;
        list->first_lower = list->count;
        for (int x = 0; x < width; x++, weights++) {
            float upper = y < height ? weights[0] : 0, lower = y > 0 ? weights[-width] : 0;
            if (upper != 0 || lower != 0 || step->src.shape.type != TYPE_U8)
                list->terms[list->count++] =
                    (sum_term){{upper, lower}, (int16_t)y, (int16_t)(x * step->src.shape.channels)};
        }
    }
}

enum { PART_VECTORS = 4 }; /* of each row, which leaves registers for the weights */

/* To the sums from `first_sum` to `last_sum`. */
INLINE void add_terms(float_vector sums[2][PART_VECTORS], int first_sum, int last_sum,
                      const sum_term *term, const sum_term *end, float *const *window, int first)
{
    for (; term < end; term++) {
        const float *values = window[term->row] + first + term->offset;
        for (int i = 0; i < PART_VECTORS; i++) {
            float_vector loaded = (float_vector)vector_load(values + i * LANES);
            KEEP_IN_REGISTER(loaded);
            for (int row = first_sum; row <= last_sum; row++)
                sums[row][i] =
                    vector_fma(vector_of_float(term->weights[row]), loaded, sums[row][i]);
        }
    }
}

INLINE void sum_blocks(float_block blocks[2], const term_list *list, float *const *window,
                       int first)
{
    const sum_term *shared = list->terms + list->first_shared,
                   *lower = list->terms + list->first_lower;
    for (int part = 0; part < BLOCK_VECTORS; part += PART_VECTORS) {
        float_vector sums[2][PART_VECTORS] = {0};
        add_terms(sums, 0, 0, list->terms, shared, window, first + part * LANES);
        add_terms(sums, 0, 1, shared, lower, window, first + part * LANES);
        add_terms(sums, 1, 1, lower, list->terms + list->count, window, first + part * LANES);
        for (int row = 0; row < 2; row++)
            for (int i = 0; i < PART_VECTORS; i++)
                blocks[row].part[part + i] = sums[row][i];
    }
}

INLINE void finish_block(float_block *sum, const float_block *second, const float *middle,
                         stencil_params stencil, int kind, int type)
{
    float sums[BLOCK], seconds[BLOCK];
    block_store_f32(sums, sum);
    block_store_f32(seconds, second);
    for (int i = 0; i < BLOCK; i++)
        sums[i] = stencil_finish(kind, type, &stencil, sums[i], seconds[i], middle[i]);
    memcpy(sum, sums, sizeof sums);
}

INLINE void sum_typed(const stencil_job *job, const stencil_row rows[2], int kind, int made_type)
{
    const image_step *step = job->step;
    const stencil_params stencil = step->stencil;
    ptrdiff_t channels = step->src.shape.channels, size = type_size(step->src.shape.type);
    int elements = imax(rows->count * (int)channels, BLOCK);

    for (int i = 0; i < elements; i = next_block(i, elements)) {
        ptrdiff_t made = i * (ptrdiff_t)type_size(made_type);
        float_block sums[2][2];
        sum_blocks(sums[0], &job->lists[0], rows->window, i);
        if (kind == STENCIL_MAGNITUDE)
            sum_blocks(sums[1], &job->lists[1], rows->window, i);
#pragma GCC unroll 2
        for (int y = 0; y < 2; y++) {
            const float *middle =
                rows[y].window[step->window.height / 2] + step->window.width / 2 * channels;
            prefetch(rows[y].upcoming[0] + i * size, size == 1 ? BLOCK : sizeof(float[BLOCK]));
            prefetch(rows[y].upcoming[1] + made, (size_t)BLOCK * type_size(made_type));
            if (kind != STENCIL_SUM)
                finish_block(&sums[0][y], &sums[kind == STENCIL_MAGNITUDE][y], middle + i, stencil,
                             kind, made_type);
            if (made_type == TYPE_U8)
                block_store_u8(rows[y].to + made, &sums[0][y]);
            else
                block_store_f32(rows[y].to + made, &sums[0][y]);
        }
    }
}

static void sum_rows(const stencil_job *job, const stencil_row rows[2])
{
    stencil_kind kind = job->step->stencil.kind;
    bool makes_bytes = step_made_type(job->step) == TYPE_U8;
    if (kind == STENCIL_MAGNITUDE)
        sum_typed(job, rows, STENCIL_MAGNITUDE, TYPE_F32);
    else if (kind == STENCIL_SHARPEN && makes_bytes)
        sum_typed(job, rows, STENCIL_SHARPEN, TYPE_U8);
    else if (kind == STENCIL_SHARPEN)
        sum_typed(job, rows, STENCIL_SHARPEN, TYPE_F32);
    else if (makes_bytes)
        sum_typed(job, rows, STENCIL_SUM, TYPE_U8);
    else
        sum_typed(job, rows, STENCIL_SUM, TYPE_F32);
}

/* Puts back what sharpening leaves alone. */
static void keep_unsharpened(const image_step *step, const stencil_row *row, int x, int y)
{
    int channels = step->src.shape.channels, colors = stencil_colors(step), last = row->count - 1;
    bool ends_only = colors == channels && last > 1 && !stencil_at_edge(step, x + 1, y);
    for (int i = 0; i <= last; i += ends_only ? last : 1)
        for (int c = stencil_at_edge(step, x + i, y) ? 0 : colors; c < channels; c++)
            element_store(row->to, i * channels + c, step->src.shape.type,
                          sharpen_kept(step, row->window[1][(i + 1) * channels + c], c));
}

/* Two vectors at once hide the latency of a weight, and their sums still fit in registers. */
enum { BILATERAL_PIXELS = 2 * LANES };

INLINE void bilateral_pixels(const stencil_job *job, float *const *window, int first, int colors)
{
    const image_step *step = job->step;
    const float *constants = step->constants, factor = step->stencil.factor;
    int width = step->window.width, height = step->window.height;
    ptrdiff_t plane = job->plane;
    const float *middles = window[height / 2] + first + width / 2;
    float sums[COLOR_CHANNELS][BILATERAL_PIXELS] = {{0}}, totals[BILATERAL_PIXELS] = {0};

    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float constant = *constants++;
            if (constant == BILATERAL_SKIP)
                continue;
            const float *pixels = window[y] + first + x;
            for (int i = 0; i < BILATERAL_PIXELS; i++) {
                float pixel[COLOR_CHANNELS], middle[COLOR_CHANNELS];
                for (int c = 0; c < colors; c++) {
                    pixel[c] = pixels[c * plane + i];
                    middle[c] = middles[c * plane + i];
                }
                float weight = bilateral_weight(constant, factor, pixel, middle, colors);
                totals[i] += weight;
                for (int c = 0; c < colors; c++)
                    sums[c][i] = fmaf(weight, pixel[c], sums[c][i]);
            }
        }
    for (int c = 0; c < colors; c++)
        for (int i = 0; i < BILATERAL_PIXELS; i++)
            ((float *)job->bordered)[c * plane + first + i] = sums[c][i] * (1 / totals[i]);
}

static void bilateral_row(const stencil_job *job, const stencil_row *row)
{
    const image_step *step = job->step;
    int channels = step->src.shape.channels, type = step->src.shape.type;
    int count = imax(row->count, BLOCK);
    ptrdiff_t pixel_bytes = shape_pixel_bytes(step->src.shape);
    for (int i = 0; i < count; i += BILATERAL_PIXELS) {
        for (int j = 0; j < 2; j++)
            prefetch(row->upcoming[j] + i * pixel_bytes, BILATERAL_PIXELS * pixel_bytes);
        if (channels == 1)
            bilateral_pixels(job, row->window, i, 1);
        else
            bilateral_pixels(job, row->window, i, COLOR_CHANNELS);
    }

    const float *middles = row->window[step->window.height / 2] + step->window.width / 2;
    row_planes planes = {channels == 1 ? row->to : job->planes, job->plane * type_size(type)};
    for (int c = 0; c < channels; c++) {
        const float *from = c < COLOR_CHANNELS ? (const float *)job->bordered : middles;
        row_from_floats(plane_of(planes, c), from + c * job->plane, count, type);
    }
    if (channels > 1)
        row_merge(row->to, planes, count, channels, type_size(type));
}

/* `count` pixels from (x, y), and whatever lies after them in a row of less than BLOCK. */
static void load_row(const stencil_job *job, const bordered_image *source, float *to, int x, int y,
                     int count)
{
    int channels = source->view.shape.channels, type = source->view.shape.type;
    count = imax(count, BLOCK);
    const uint8_t *pixels = bordered_span(source, job->bordered, x, y, count);
    if (job->step->stencil.kind != STENCIL_BILATERAL || channels == 1) {
        row_to_floats(to, pixels, count * channels, type);
        return;
    }
    row_planes planes = {job->planes, job->plane * type_size(type)};
    row_split(planes, pixels, count, channels, type_size(type));
    for (int c = 0; c < channels; c++)
        row_to_floats(to + c * job->plane, plane_of(planes, c), count, type);
}

static void make_tile(const stencil_job *job, const bordered_image *source, row_store *store, int x,
                      int count)
{
    const image_step *step = job->step;
    int height = step->window.height + 1, loaded = 0; /* of a pair's windows together */
    bool is_bilateral = step->stencil.kind == STENCIL_BILATERAL;

    /* Twice over, so that the ring can be read in order from any start. */
    float *ring[2 * (MAX_STENCIL + 1)];
    for (int i = 0; i < height; i++)
        ring[i] = ring[height + i] = job->ring + i * job->plane * step->src.shape.channels;

    for (int top = 0; top < step->dst.shape.height; top += 2) {
        for (; loaded < top + height; loaded++)
            load_row(job, source, ring[loaded % height], step->x + x, step->y + loaded,
                     count + step->window.width - 1);
        int wanted = imin(2, step->dst.shape.height - top);
        stencil_row rows[2];
        for (int i = 0; i < 2; i++) {
            uint8_t *spare = job->spares[i];
            rows[i] = (stencil_row){
                ring + top % height + i,
                count < BLOCK || i == wanted ? spare
                                             : store_target(store, spare, x, top + i, count),
                {view_nearest(&step->src, step->x + x, step->y + loaded + i),
                 store_is_direct(store) ? view_nearest(&step->dst, x, top + i + ROWS_AHEAD)
                                        : spare},
                count};
        }
        if (!is_bilateral)
            sum_rows(job, rows);
        for (int i = 0; i < wanted; i++) {
            if (is_bilateral)
                bilateral_row(job, &rows[i]);
            if (step->stencil.kind == STENCIL_SHARPEN)
                keep_unsharpened(step, &rows[i], x, top + i);
            store_row(store, rows[i].to, x, top + i, count);
        }
    }
}

void LEVELED(stencil)(const image_step *step, void *workspace)
{
    stencil_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    /* A short row is made with what lies after it, which had better not be subnormal. */
    memset(job.ring, 0, job.ring_bytes);
    size_t places = (size_t)step->window.width * step->window.height;
    for (int i = 0; i <= (step->stencil.kind == STENCIL_MAGNITUDE); i++)
        list_terms(&job.lists[i], step, (const float *)step->constants + i * places);
    bordered_image source = bordered_open(step->src, &step->window.border);
    image_step stored = *step;
    stored.src.shape.type = (uint8_t)step_made_type(step);
    row_store store;
    store_open(&store, &stored);
    for (int x = 0; x < step->dst.shape.width; x += job.tile)
        make_tile(&job, &source, &store, x, imin(job.tile, step->dst.shape.width - x));
    store_close(&store);
}
