/* Reductions. They add atomically, because the strips of one image may run at the same time. */
#include "kernels/cpu/tuned/chain.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/row.h"
#include "kernels/ref/primitives.h"

enum { PLANE_BYTES = CHUNK * sizeof(float) };

/* `count` pixels from (x, y) as planes, which can be read in whole blocks. */
static row_planes load_planes(const image_view *view, uint8_t *buffer, int x, int y, int count)
{
    image_shape shape = view->shape;
    row_planes pixels = {view_at(view, x, y, 0), view->plane_stride};
    row_planes planes = {buffer, PLANE_BYTES};
    size_t size = (size_t)type_size(shape.type), bytes = count * size;

    if (shape_interleave(shape) > 1) {
        _Alignas(CACHE_LINE) uint8_t lengthened[MAX_CHANNELS * BLOCK * sizeof(float)];
        if (count < BLOCK)
            pixels.data = memcpy(lengthened, pixels.data, bytes * shape.channels);
        row_split(planes, pixels.data, imax(count, BLOCK), shape.channels, (int)size);
    } else if (count % BLOCK == 0) {
        return pixels;
    } else {
        for (int c = 0; c < shape.channels; c++)
            memcpy(plane_of(planes, c), plane_of(pixels, c), bytes);
    }
    return planes;
}

static int64_t sum_bytes(const uint8_t *bytes, int count)
{
    int32_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += bytes[i];
    return sum;
}

/* The luma of u8 is a small whole number already. */
static int64_t sum_whole_luma(row_planes planes, int count)
{
    int32_t sum = 0;
    for (int start = 0; start < count; start += BLOCK) {
        _Alignas(CACHE_LINE) float rgb[3][BLOCK];
        for (int c = 0; c < 3; c++)
            for (int i = 0; i < BLOCK; i += LANES)
                vector_store(rgb[c] + i,
                             (byte_vector)vector_load_u8(plane_of(planes, c) + start + i));
        for (int i = 0; i < BLOCK; i++) {
            int32_t luma = (int32_t)color_luma(rgb[0][i], rgb[1][i], rgb[2][i], TYPE_U8);
            sum += i < count - start ? luma : 0;
        }
    }
    return sum;
}

INLINE int64_t sum_luma(row_planes planes, int count, bool grey, int type, float scale)
{
    int64_t sum = 0;
    for (int i = 0; i < whole_blocks(count); i++) {
        float luma = element_load(planes.data, i, type);
        if (!grey)
            luma = color_luma(luma, element_load(plane_of(planes, 1), i, type),
                              element_load(plane_of(planes, 2), i, type), type);
        sum += color_luma_units(i < count ? luma : 0, scale);
    }
    return sum;
}

static int64_t sum_any_luma(const image_step *step, row_planes planes, int count)
{
    bool grey = step->src.shape.channels == 1;
    if (step->src.shape.type == TYPE_F32)
        return sum_luma(planes, count, grey, TYPE_F32, step->luma_scale);
    if (step->luma_scale == 1)
        return grey ? sum_bytes(planes.data, count) : sum_whole_luma(planes, count);
    return sum_luma(planes, count, grey, TYPE_U8, step->luma_scale);
}

void LEVELED(luma_sum)(const image_step *step, void *workspace)
{
    (void)workspace;
    _Alignas(CACHE_LINE) uint8_t buffer[MAX_CHANNELS * PLANE_BYTES] = {0};
    image_shape shape = step->src.shape;
    int piece = PLANE_BYTES / type_size(shape.type);
    int64_t sum = 0;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x += piece) {
            int count = imin(piece, shape.width - x);
            sum += sum_any_luma(step, load_planes(&step->src, buffer, x, y, count), count);
        }
    __atomic_fetch_add((int64_t *)step->counters, sum, __ATOMIC_RELAXED);
}

/* Three vectors hold whole pixels of any size, so each of their elements keeps to one channel. */
enum { RANGE_VECTORS = 3, RANGE_BYTES = RANGE_VECTORS * VECTOR_BYTES };

/* Rows have RANGE_BYTES or more. */
INLINE void range_of_plane(const image_step *step, int plane, int type)
{
    const image_view *src = &step->src;
    int bytes = (int)shape_row_bytes(src->shape), channels = shape_interleave(src->shape);
    byte_vector low[RANGE_VECTORS], high[RANGE_VECTORS];
    for (int i = 0; i < RANGE_VECTORS; i++) {
        low[i] = type == TYPE_U8 ? ~(byte_vector){0} : (byte_vector)vector_of_float(INFINITY);
        high[i] = type == TYPE_U8 ? (byte_vector){0} : (byte_vector)vector_of_float(-INFINITY);
    }
    for (int y = 0; y < src->shape.height; y++)
        for (int x = 0; x < bytes; x += RANGE_BYTES) {
            const uint8_t *from = view_at(src, 0, y, plane) + imin(x, bytes - RANGE_BYTES);
            for (int i = 0; i < RANGE_VECTORS; i++) {
                byte_vector values = vector_load(from + i * VECTOR_BYTES);
                low[i] = vector_extreme(values, low[i], type, false);
                high[i] = vector_extreme(values, high[i], type, true);
            }
        }

    for (int c = 0; c < channels; c++) {
        float least = INFINITY, greatest = -INFINITY;
        for (int i = c; i < RANGE_BYTES / type_size(type); i += channels) {
            least = fclamp(element_load(low, i, type), -INFINITY, least);
            greatest = fclamp(element_load(high, i, type), greatest, INFINITY);
        }
        ref_widen_range(step, plane + c, least, greatest);
    }
}

void LEVELED(range)(const image_step *step, void *workspace)
{
    if (shape_row_bytes(step->src.shape) < RANGE_BYTES) {
        ref_range(step, workspace);
        return;
    }
    for (int plane = 0; plane < shape_planes(step->src.shape); plane++)
        if (step->src.shape.type == TYPE_U8)
            range_of_plane(step, plane, TYPE_U8);
        else
            range_of_plane(step, plane, TYPE_F32);
}

void LEVELED(gray_sums)(const image_step *step, void *workspace)
{
    (void)workspace;
    const image_view *src = &step->src;
    int last = src->shape.width - 1, height = src->shape.height;
    for (int y = 0; y < height; y++) {
        const uint8_t *row = view_row(src, y),
                      *above = view_row(src, gray_neighbour(y - 1, height)),
                      *below = view_row(src, gray_neighbour(y + 1, height));
        for (int first = 1; first < last; first += MOST_GRAY_SPAN) {
            gray_span_sums span = {0};
            for (int x = first; x < imin(first + MOST_GRAY_SPAN, last); x++)
                gray_span_add(&span, row[x],
                              (int16_t)(row[x - 1] + row[x + 1] + above[x] + below[x]));
            gray_sums_add(step->counters, span);
        }
        gray_span_sums ends = {0};
        for (int x = 0; x <= last; x += imax(last, 1))
            gray_span_add_at(&ends, src, x, y);
        gray_sums_add(step->counters, ends);
    }
}
