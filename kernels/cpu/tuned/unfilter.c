/* Undoing PNG's filters. A pixel waits for the one to its left, so a vector holds a pixel from each
 * of several rows. Each row is one pixel behind the row above, which it also waits for. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/vector.h"

/* A pixel has a cell of four or eight bytes. Pixels come and go a part of a vector at a time. */
enum { WORD = sizeof(uint32_t) };

typedef struct {
    byte_vector spread, join; /* between a part's pixels and their cells */
    int_vector shift;         /* moves each cell to the next row's */
    int_vector first_cell;
    byte_vector uses[FILTER_COUNT];
    byte_vector left, corner;
} wavefront;

typedef struct {
    const uint8_t *filtered, *above; /* of its first row; nothing is above the image's */
    uint8_t *pixels;
    ptrdiff_t filtered_stride, stride;
    int rows, width, pixel_bytes;
} png_band;

INLINE byte_vector choose(byte_vector takes_first, byte_vector first, byte_vector second)
{
    return (first & takes_first) | (second & ~takes_first);
}

/* Paeth takes the one that is nearest to left + up - corner. That is one of the first two, unless
 * the corner lies in the middle third between them. */
INLINE byte_vector paeth(byte_vector left, byte_vector up, byte_vector corner)
{
    byte_vector low = vector_extreme(left, up, TYPE_U8, false);
    byte_vector high = vector_extreme(left, up, TYPE_U8, true);
    byte_vector to_high = vector_extreme(high, corner, TYPE_U8, true) - corner;
    byte_vector to_low = corner - vector_extreme(low, corner, TYPE_U8, false);
    return choose((byte_vector)(to_high <= to_low >> 1), low,
                  choose((byte_vector)(to_low <= to_high >> 1), high, corner));
}

INLINE byte_vector unfilter_cells(wavefront *wave, byte_vector filtered, int_vector above)
{
    byte_vector left = wave->left;
    byte_vector up = (byte_vector)(vector_pick_lanes((int_vector)left, wave->shift) |
                                   (above & wave->first_cell));
    byte_vector simple = (left & wave->uses[FILTER_SUB]) | (up & wave->uses[FILTER_UP]) |
                         (((left & up) + ((left ^ up) >> 1)) & wave->uses[FILTER_AVERAGE]);
    wave->left = filtered + (simple | (paeth(left, up, wave->corner) & wave->uses[FILTER_PAETH]));
    wave->corner = up;
    return wave->left;
}

INLINE int_vector load_cell(const uint8_t *from, int cell)
{
    int32_t words[2] = {0}, lanes[LANES];
    memcpy(words, from, (size_t)cell);
    for (int i = 0; i < LANES; i++)
        lanes[i] = words[i % (cell / WORD)];
    return (int_vector)vector_load(lanes);
}

/* The next part's worth of pixels in every row. It may write a whole part of each. */
INLINE void unfilter_group(wavefront *wave, png_band at, int cell)
{
    int count = PART_BYTES / cell;
    int_vector cells[PART_BYTES / WORD];
    UNROLLED
    for (int i = 0; i < count; i++)
        cells[i] = (int_vector)vector_pick(
            vector_load_parts(at.filtered + i * at.filtered_stride, count * at.filtered_stride),
            wave->spread);
    vector_transpose_parts(cells, cell);
    UNROLLED
    for (int i = 0; i < count; i++)
        cells[i] = (int_vector)unfilter_cells(wave, (byte_vector)cells[i],
                                              load_cell(at.above + i * at.pixel_bytes, cell));
    vector_transpose_parts(cells, cell);
    UNROLLED
    for (int i = 0; i < count; i++)
        vector_store_parts(at.pixels + i * at.stride, count * at.stride,
                           vector_pick((byte_vector)cells[i], wave->join));
}

/* Between those of a part's pixels, from `x` on, that lie in the row. */
static void copy_inside(const png_band *band, uint8_t *part, uint8_t *row, int x, bool loads)
{
    int first = imax(x, 0) * band->pixel_bytes, start = x * band->pixel_bytes;
    int bytes = imin(start + PART_BYTES, band->width * band->pixel_bytes) - first;
    if (bytes > 0)
        memcpy(loads ? part + (first - start) : row + first,
               loads ? row + first : part + (first - start), (size_t)bytes);
}

/* Outside the image there are zeros, which stay zeros on the left. */
INLINE void unfilter_edge(wavefront *wave, const png_band *band, int x, int cell)
{
    uint8_t above[PART_BYTES] = {0}, parts[LANES][PART_BYTES] = {0};
    if (band->above)
        copy_inside(band, above, (uint8_t *)band->above, x, true);
    for (int y = 0; y < band->rows; y++)
        copy_inside(band, parts[y], (uint8_t *)band->filtered + y * band->filtered_stride, x - y,
                    true);
    unfilter_group(wave,
                   (png_band){(uint8_t *)parts, above, (uint8_t *)parts, PART_BYTES, PART_BYTES,
                              .pixel_bytes = band->pixel_bytes},
                   cell);
    for (int y = 0; y < band->rows; y++)
        copy_inside(band, parts[y], band->pixels + y * band->stride, x - y, false);
}

INLINE void unfilter_band(wavefront wave, png_band band, int cell)
{
    static const uint8_t nothing[PART_BYTES];
    int step = band.pixel_bytes, rows = VECTOR_BYTES / cell;
    uint8_t filters[VECTOR_BYTES] = {0};
    for (int y = 0; y < band.rows; y++)
        memset(filters + y * cell, band.filtered[y * band.filtered_stride - 1], (size_t)cell);
    for (int filter = 0; filter < FILTER_COUNT; filter++)
        wave.uses[filter] = (byte_vector)(vector_load(filters) == (uint8_t)filter);

    for (int x = 0; x < band.width + band.rows - 1; x += PART_BYTES / cell)
        if (band.rows == rows && x >= rows - 1 && x * step + PART_BYTES <= band.width * step)
            unfilter_group(&wave,
                           (png_band){band.filtered + x * step,
                                      band.above ? band.above + x * step : nothing,
                                      band.pixels + x * step, band.filtered_stride - step,
                                      band.stride - step, .pixel_bytes = step},
                           cell);
        else
            unfilter_edge(&wave, &band, x, cell);
}

static wavefront open_wave(int step, int cell)
{
    uint8_t spread[VECTOR_BYTES], join[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++) {
        int at = i % PART_BYTES, part = (i - at) % WINDOW_BYTES;
        spread[i] = (uint8_t)(at % cell < step ? part + at / cell * step + at % cell : PICK_ZERO);
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a pixel has a byte at least
        join[i] = (uint8_t)(at / step < PART_BYTES / cell ? part + at / step * cell + at % step
                                                          : PICK_ZERO);
    }
    wavefront wave = {vector_load(spread), vector_load(join)};
    for (int i = 0; i < LANES; i++)
        wave.shift[i] = i - cell / WORD;
    wave.first_cell = wave.shift < 0;
    return wave;
}

/* A row that does not look to its left is quicker alone. */
static bool unfilter_alone(const png_band *band, int filter)
{
    uint8_t *restrict to = band->pixels;
    const uint8_t *from = band->filtered, *above = band->above;
    size_t bytes = (size_t)band->width * band->pixel_bytes;
    if (filter == FILTER_NONE || (filter == FILTER_UP && !above))
        memcpy(to, from, bytes);
    else if (filter == FILTER_UP)
        for (size_t i = 0; i < bytes; i++)
            to[i] = (uint8_t)(from[i] + above[i]);
    return filter == FILTER_NONE || filter == FILTER_UP;
}

void LEVELED(unfilter)(const uint8_t *filtered, const image_view *pixels)
{
    image_shape shape = pixels->shape;
    int step = shape_pixel_bytes(shape), cell = step > WORD ? 2 * WORD : WORD;
    int rows = imin(VECTOR_BYTES / cell, shape.height);
    ptrdiff_t stride = (ptrdiff_t)shape_row_bytes(shape) + 1;
    wavefront wave = open_wave(step, cell);
    for (int y = 0; y < shape.height;) {
        png_band band = {filtered + y * stride + 1,
                         y > 0 ? view_row(pixels, y - 1) : NULL,
                         view_row(pixels, y),
                         stride,
                         pixels->row_stride,
                         rows,
                         shape.width,
                         step};
        if (unfilter_alone(&band, band.filtered[-1])) {
            y++;
            continue;
        }
        /* The last band goes over some rows again, since a whole one is quicker. */
        int overlap = imax(y + rows - shape.height, 0);
        band.filtered -= overlap * stride;
        band.pixels -= overlap * band.stride;
        band.above = y > overlap ? band.pixels - band.stride : NULL;
        if (cell == WORD)
            unfilter_band(wave, band, WORD);
        else
            unfilter_band(wave, band, 2 * WORD);
        y += rows;
    }
}
