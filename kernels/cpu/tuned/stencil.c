/* Stencils. The image is worked in tiles of columns, whose last few rows are kept as floats in a
 * ring: interleaved for sums, and in planes for the bilateral filter, which compares channels. */
#include "kernels/stencil.h"

#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/block.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

enum { RING_BYTES = 20 << 10, NARROWEST_TILE = 2 * BLOCK, ROWS_AHEAD = 2 };

typedef struct {
    float weight;
    int16_t row, offset; /* in the window, and in elements */
} sum_term;

typedef struct {
    int count;
    sum_term terms[MAX_STENCIL * MAX_STENCIL];
} term_list;

typedef struct {
    const image_step *step;
    int tile;        /* pixels */
    ptrdiff_t plane; /* floats that one channel of a row takes, with its border */
    size_t ring_bytes;
    float *ring;
    uint8_t *bordered, *planes, *spare; /* a row each */
    term_list *lists;                   /* two, for a magnitude's sake */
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
    int widest = RING_BYTES / (int)sizeof(float) / channels / step->window.height;
    stencil_job job = {
        step, whole_blocks(ceil_div(width, ceil_div(width, imax(widest, NARROWEST_TILE))))};
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    job.plane = job.tile + 3 * CACHE_LINE / (int)sizeof(float);
    _Static_assert(MAX_STENCIL <= 3 * CACHE_LINE / sizeof(float), "the border fits");
    size_t row_bytes = job.plane * channels * sizeof(float);
    job.ring_bytes = row_bytes * step->window.height;
    job.ring = workspace_take(memory, job.ring_bytes);
    job.bordered = workspace_take(memory, row_bytes);
    job.planes = workspace_take(memory, row_bytes);
    job.spare = workspace_take(memory, row_bytes);
    job.lists = workspace_take(memory, 2 * sizeof(term_list));
    return job;
}

size_t LEVELED(stencil_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

/* Zero times a byte changes no sum, so such places are left out. Zero times a float may be NaN. */
static void list_terms(term_list *list, const image_step *step, const float *weights)
{
    list->count = 0;
    for (int y = 0; y < step->window.height; y++)
        for (int x = 0; x < step->window.width; x++, weights++)
            if (*weights != 0 || step->src.shape.type != TYPE_U8)
                list->terms[list->count++] =
                    (sum_term){*weights, (int16_t)y, (int16_t)(x * step->src.shape.channels)};
}

INLINE void sum_block(float_block *sum, const term_list *list, float *const *window, int first)
{
    block_clear(sum);
    for (const sum_term *term = list->terms; term < list->terms + list->count; term++)
        block_add_weighted(sum, term->weight, window[term->row] + first + term->offset);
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

INLINE void sum_typed(const stencil_job *job, stencil_row row, int kind, int made_type)
{
    const image_step *step = job->step;
    const stencil_params stencil = step->stencil;
    ptrdiff_t channels = step->src.shape.channels, size = type_size(step->src.shape.type);
    const float *middle = row.window[step->window.height / 2] + step->window.width / 2 * channels;
    int elements = imax(row.count * (int)channels, BLOCK);

    for (int i = 0; i < elements; i = next_block(i, elements)) {
        ptrdiff_t made = i * (ptrdiff_t)type_size(made_type);
        prefetch(row.upcoming[0] + i * size, size == 1 ? BLOCK : sizeof(float[BLOCK]));
        prefetch(row.upcoming[1] + made, (size_t)BLOCK * type_size(made_type));
        float_block sums[2];
        sum_block(&sums[0], &job->lists[0], row.window, i);
        if (kind == STENCIL_MAGNITUDE)
            sum_block(&sums[1], &job->lists[1], row.window, i);
        if (kind != STENCIL_SUM)
            finish_block(&sums[0], &sums[kind == STENCIL_MAGNITUDE], middle + i, stencil, kind,
                         made_type);
        if (made_type == TYPE_U8)
            block_store_u8(row.to + made, &sums[0]);
        else
            block_store_f32(row.to + made, &sums[0]);
    }
}

static void sum_row(const stencil_job *job, const stencil_row *row)
{
    stencil_kind kind = job->step->stencil.kind;
    bool makes_bytes = step_made_type(job->step) == TYPE_U8;
    if (kind == STENCIL_MAGNITUDE)
        sum_typed(job, *row, STENCIL_MAGNITUDE, TYPE_F32);
    else if (kind == STENCIL_SHARPEN && makes_bytes)
        sum_typed(job, *row, STENCIL_SHARPEN, TYPE_U8);
    else if (kind == STENCIL_SHARPEN)
        sum_typed(job, *row, STENCIL_SHARPEN, TYPE_F32);
    else if (makes_bytes)
        sum_typed(job, *row, STENCIL_SUM, TYPE_U8);
    else
        sum_typed(job, *row, STENCIL_SUM, TYPE_F32);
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
    int height = step->window.height;

    /* Twice over, so that the ring can be read in order from any start. */
    float *rows[2 * MAX_STENCIL];
    for (int i = 0; i < height; i++)
        rows[i] = rows[height + i] = job->ring + i * job->plane * step->src.shape.channels;

    for (int y = 1 - height; y < step->dst.shape.height; y++) {
        float **window = rows + floor_mod(y, height);
        int source_y = step->y + y + height - 1;
        load_row(job, source, window[height - 1], step->x + x, source_y,
                 count + step->window.width - 1);
        if (y < 0)
            continue;
        stencil_row row = {
            window,
            count < BLOCK ? job->spare : store_target(store, job->spare, x, y, count),
            {view_nearest(&step->src, step->x + x, source_y + ROWS_AHEAD),
             store_is_direct(store) ? view_nearest(&step->dst, x, y + ROWS_AHEAD) : job->spare},
            count};
        if (step->stencil.kind == STENCIL_BILATERAL)
            bilateral_row(job, &row);
        else
            sum_row(job, &row);
        if (step->stencil.kind == STENCIL_SHARPEN)
            keep_unsharpened(step, &row, x, y);
        store_row(store, row.to, x, y, count);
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
