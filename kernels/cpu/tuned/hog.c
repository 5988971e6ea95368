/* HOG's cells. Each bin has a sum for every column, so that vectors run along the row. */
#include "kernels/cpu/tuned/kernels.h"

typedef struct {
    float *x, *y; /* a row's gradients */
    float *sums;  /* by bin, and then by column */
    int stride;
} hog_rows;

static hog_rows lay_out(const image_step *step, workspace_cursor *cursor)
{
    hog_rows rows = {.stride = whole_blocks(step->src.shape.width)};
    rows.x = workspace_take(cursor, rows.stride * sizeof(float));
    rows.y = workspace_take(cursor, rows.stride * sizeof(float));
    rows.sums = workspace_take(cursor, (size_t)rows.stride * step->hog.bins * sizeof(float));
    return rows;
}

size_t LEVELED(hog_cells_workspace)(const image_step *step)
{
    workspace_cursor cursor = {0};
    lay_out(step, &cursor);
    return cursor.next;
}

INLINE void find_gradients(const image_view *image, int type, int channels, int y,
                           float *restrict xs, float *restrict ys)
{
    int last = image->shape.width - 1;
    ptrdiff_t down = y > 0 && y < image->shape.height - 1 ? image->row_stride / type_size(type) : 0;
    const uint8_t *row = view_row(image, y);
    for (ptrdiff_t x = 1; x < last; x++) {
        hog_vector gradient =
            hog_gradient(row + x * channels * type_size(type), type, channels, channels, down);
        xs[x] = gradient.x;
        ys[x] = gradient.y;
    }
    for (int x = 0; x <= last; x += imax(last, 1)) {
        hog_vector gradient = hog_gradient_at(image, type, channels, x, y);
        xs[x] = gradient.x;
        ys[x] = gradient.y;
    }
}

static void find_any_gradients(const image_view *image, int y, const hog_rows *rows)
{
    int type = image->shape.type, channels = image->shape.channels;
#define SPECIALISED(TYPE, CHANNELS)               \
    if (type == (TYPE) && channels == (CHANNELS)) \
        find_gradients(image, TYPE, CHANNELS, y, rows->x, rows->y);
    SPECIALISED(TYPE_U8, 1)
    SPECIALISED(TYPE_U8, 3)
    SPECIALISED(TYPE_U8, 4)
    SPECIALISED(TYPE_F32, 1)
    SPECIALISED(TYPE_F32, 3)
    SPECIALISED(TYPE_F32, 4)
#undef SPECIALISED
}

static void add_block(const image_step *step, const hog_rows *rows, int first)
{
    const hog_vector *starts = step->constants;
    float xs[BLOCK], ys[BLOCK], lengths[BLOCK];
    int32_t bins[BLOCK] = {0};
    for (int i = 0; i < BLOCK; i++) {
        hog_vector folded = hog_folded((hog_vector){rows->x[first + i], rows->y[first + i]});
        xs[i] = folded.x;
        ys[i] = folded.y;
        lengths[i] = sqrtf(hog_squared_length(folded));
    }
    for (int bin = 1; bin < step->hog.bins; bin++)
        for (int i = 0; i < BLOCK; i++)
            bins[i] += hog_reaches((hog_vector){xs[i], ys[i]}, starts[bin]);
    for (int bin = 0; bin < step->hog.bins; bin++) {
        float *sums = rows->sums + bin * rows->stride + first;
        for (int i = 0; i < BLOCK; i++)
            sums[i] += bits_float(float_bits(lengths[i]) & -(uint32_t)(bins[i] == bin));
    }
}

void LEVELED(hog_cells)(const image_step *step, void *workspace)
{
    hog_params hog = step->hog;
    hog_rows rows = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    int cells = step->dst.shape.width / hog.bins;
    memset(rows.x, 0, 2 * sizeof(float) * rows.stride);
    for (int row = 0; row < step->dst.shape.height; row++) {
        memset(rows.sums, 0, sizeof(float) * rows.stride * hog.bins);
        for (int y = row * hog.cell; y < (row + 1) * hog.cell; y++) {
            find_any_gradients(&step->src, y, &rows);
            for (int x = 0; x < cells * hog.cell; x += BLOCK)
                add_block(step, &rows, x);
        }
        float *means = (float *)view_row(&step->dst, row);
        for (int cell = 0; cell < cells; cell++)
            for (int bin = 0; bin < hog.bins; bin++)
                *means++ = hog_cell_mean(rows.sums + bin * rows.stride + cell * hog.cell, hog.cell);
    }
}
