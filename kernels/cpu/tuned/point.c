/* The primitives that take each pixel by itself, to the store or to its place. */
#include "kernels/cpu/bordered.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/matrix.h"
#include "kernels/cpu/tuned/store.h"
#include "kernels/cpu/tuned/triples.h"

/* The first operation makes the pixels, as a primitive would, and the store sees to the rest. */
static void point_by_matrix(const image_step *step)
{
    image_shape from = step->src.shape;
    image_step rest = without_first_ops(*step, 1);
    rest.src.shape.planar = false;
    byte_matrix matrix = byte_matrix_of(step->ops);
    row_matrix rows;
    matrix_open(&rows, &matrix, from.channels, 0, rest.src.shape.channels);
    row_store store;
    store_open(&store, &rest);
    piece_buffer merged, spare;
    for (int y = 0; y < from.height; y++)
        for (int done = 0; done < from.width; done += store.piece) {
            int x = from.planar ? imin(done, from.width - BLOCK) : done;
            int count = imin(store.piece, from.width - x);
            uint8_t *pixels = view_at(&step->src, x, y, 0);
            if (from.planar)
                row_merge(merged.bytes, (row_planes){pixels, step->src.plane_stride}, count,
                          from.channels, 1);
            uint8_t *target = store_target(&store, spare.bytes, x, y, count);
            matrix_row(&rows, target, from.planar ? merged.bytes : pixels, count);
            store_row(&store, target, x, y, count);
        }
    store_close(&store);
}

static bool only_moves(const row_store *store)
{
    const image_step *step = store->step;
    return !store->transforms && !store->streams &&
           step->src.shape.channels == step->dst.shape.channels &&
           step->src.shape.planar == step->dst.shape.planar && step->dst.shape.width >= BLOCK;
}

/* A short row is moved in about the time that the store takes to see what to do with it. */
static void move_rows(const row_store *store)
{
    const image_step *step = store->step;
    image_view from = step->src, to = step->dst;
    size_t bytes = (size_t)to.shape.width * shape_pixel_bytes(to.shape);
    for (int plane = 0; plane < shape_planes(to.shape); plane++) {
        for (int y = 0; y < to.shape.height; y++)
            if (step->mirror)
                row_mirror(&store->mirror, view_row(&to, y), view_row(&from, y), to.shape.width);
            else
                memcpy(view_row(&to, y), view_row(&from, y), bytes);
        from.data += from.plane_stride;
        to.data += to.plane_stride;
    }
}

void LEVELED(point)(const image_step *step, void *workspace)
{
    (void)workspace;
    image_shape merged = step->src.shape;
    merged.planar &= merged.width < BLOCK;
    if (starts_with_byte_matrix(merged, step->ops, step->op_count)) {
        point_by_matrix(step);
        return;
    }
    row_store store;
    store_open(&store, step);
    if (only_moves(&store))
        move_rows(&store);
    else if (!triples_run(step, store.streams))
        for (int y = 0; y < step->dst.shape.height; y++)
            store_planes(&store, (row_planes){view_row(&step->src, y), step->src.plane_stride}, 0,
                         y, step->dst.shape.width);
    store_close(&store);
}

/* How many pixels from `x` to stream at once. Those inside the source go straight from there, so a
 * piece that holds some border is kept short. Pieces meet on whole blocks. */
static int pad_piece(const row_store *store, int x)
{
    const image_step *step = store->step;
    int first = whole_blocks(imax(-step->x, 0));
    int end = (step->src.shape.width - step->x) & -BLOCK;
    return imin(store->piece, x < first ? first - x : x < end ? end - x : store->piece);
}

void LEVELED(pad)(const image_step *step, void *workspace)
{
    (void)workspace;
    bordered_image source = bordered_open(step->src, &step->window.border);
    row_store store;
    store_open(&store, step);
    piece_buffer spare;
    int width = step->dst.shape.width;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0, count; x < width; x += count) {
            count = store.streams ? imin(pad_piece(&store, x), width - x) : width;
            uint8_t *target = store_target(&store, spare.bytes, x, y, count);
            store_row(&store, bordered_span(&source, target, step->x + x, step->y + y, count), x, y,
                      count);
        }
    store_close(&store);
}

/* Each copy doubles the part that is done. */
static void fill_span(const image_step *step, uint8_t *to, size_t bytes)
{
    image_shape shape = step->dst.shape;
    for (int c = 0; c < shape.channels; c++)
        element_store(to, c, shape.type, step->fill.value[step->first_channel + c]);
    for (size_t done = (size_t)shape_pixel_bytes(shape); done < bytes; done *= 2)
        memcpy(to + done, to, done < bytes - done ? done : bytes - done);
}

void LEVELED(fill)(const image_step *step, void *workspace)
{
    (void)workspace;
    image_shape shape = step->dst.shape;
    image_rect rect = fill_within(step, shape_rect(shape));
    size_t pixel_bytes = (size_t)shape_pixel_bytes(shape);
    size_t left = rect.x * pixel_bytes, right = left + rect.width * pixel_bytes;
    row_store store;
    store_open(&store, step);
    for (int y = 0; y < shape.height; y++) {
        uint8_t *from = view_row(&step->src, y), *to = view_row(&step->dst, y);
        if (rect.width == 0 || y < rect.y || y >= rect.y + rect.height) {
            store_row(&store, from, 0, y, shape.width);
            continue;
        }
        memcpy(to, from, left);
        fill_span(step, to + left, right - left);
        memcpy(to + right, from + right, shape_row_bytes(shape) - right);
    }
    store_close(&store);
}
