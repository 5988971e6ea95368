#include "kernels/cpu/tuned/bytes.h"

#include "kernels/cpu/tuned/lookup.h"

enum { COLORS = 3 };

typedef struct {
    uint8_t *plane[MAX_CHANNELS];
} byte_planes;

int bytes_op_count(const image_step *step)
{
    int count = 0;
    for (int i = 0; i < step->op_count && step->src.shape.type == TYPE_U8; i++) {
        int code = step->ops[i].code;
        if (code == POINT_TO_YCRCB || code == POINT_FROM_YCRCB ||
            (code == POINT_TO_HSV && step->ops[i].type == TYPE_U8))
            count = i + 1;
        else if (code != POINT_LOOK_UP)
            break;
    }
    return count;
}

/* The planes are parameters of their own, as only those can be `restrict`. */
INLINE void mix_as(int code, uint8_t *restrict first, uint8_t *restrict second,
                   uint8_t *restrict third, byte_planes from, int count)
{
    for (ptrdiff_t x = 0; x < count; x = next_block(x, count))
        for (ptrdiff_t i = 0; i < BLOCK; i++) {
            uint8_t pixel[] = {from.plane[0][x + i], from.plane[1][x + i], from.plane[2][x + i]};
            point_mix_bytes(code, pixel);
            first[x + i] = pixel[0];
            second[x + i] = pixel[1];
            third[x + i] = pixel[2];
        }
}

/* color_to_hsv(), with its choices made while four times as many pixels fit a vector. */
static void to_hsv(uint8_t *restrict hues, uint8_t *restrict saturations, uint8_t *restrict values,
                   byte_planes from, int count)
{
    for (ptrdiff_t x = 0; x < count; x = next_block(x, count)) {
        _Alignas(CACHE_LINE) int16_t turns[BLOCK], ranges[BLOCK];
        for (ptrdiff_t i = 0; i < BLOCK; i++) {
            uint8_t r = from.plane[0][x + i], g = from.plane[1][x + i], b = from.plane[2][x + i];
            uint8_t high = r > g ? r : g, low = r < g ? r : g;
            values[x + i] = high = high > b ? high : b;
            int16_t range = ranges[i] = (int16_t)(high - (low < b ? low : b));
            int16_t by_red = (int16_t)(g - b), by_green = (int16_t)(2 * range + b - r);
            int16_t by_blue = (int16_t)(4 * range + r - g), other = high == g ? by_green : by_blue;
            turns[i] = high == r ? by_red : other;
        }
        for (ptrdiff_t i = 0; i < BLOCK; i++) {
            int16_t hue = (int16_t)(int)color_table_ratio(turns[i], 30, ranges[i]);
            hues[x + i] = (uint8_t)(hue + (hue >> 15 & 180));
            saturations[x + i] = (uint8_t)(int)color_table_ratio(ranges[i], 255, values[x + i]);
        }
    }
}

static void mix(int code, byte_planes *pixels, byte_planes to, int count)
{
    if (code == POINT_TO_HSV)
        to_hsv(to.plane[0], to.plane[1], to.plane[2], *pixels, count);
    else if (code == POINT_TO_YCRCB)
        mix_as(POINT_TO_YCRCB, to.plane[0], to.plane[1], to.plane[2], *pixels, count);
    else
        mix_as(POINT_FROM_YCRCB, to.plane[0], to.plane[1], to.plane[2], *pixels, count);
    for (int c = 0; c < COLORS; c++)
        pixels->plane[c] = to.plane[c];
}

static void look_up(const point_op *op, byte_planes *pixels, byte_planes to, int channels,
                    int count)
{
    for (int c = 0; c < channels; c++) {
        if (op->skip_channel >> c & 1)
            continue;
        lookup_curve(op, c, to.plane[c], pixels->plane[c], count);
        pixels->plane[c] = to.plane[c];
    }
}

void bytes_run(const image_step *step, int ops, row_planes to, row_planes from, int count)
{
    /* A channel stays where it is until an operation changes it, into its other buffer. */
    _Alignas(CACHE_LINE) uint8_t buffers[MAX_CHANNELS][2][MOST_BYTE_PIXELS];
    int channels = step->src.shape.channels;
    byte_planes pixels;
    for (int c = 0; c < MAX_CHANNELS; c++)
        pixels.plane[c] = plane_of(from, imin(c, channels - 1));

    for (int i = 0; i < ops; i++) {
        const point_op *op = &step->ops[i];
        byte_planes next = pixels;
        for (int c = 0; c < channels; c++)
            next.plane[c] =
                i + 1 < ops ? buffers[c][pixels.plane[c] == buffers[c][0]] : plane_of(to, c);
        if (op->code == POINT_LOOK_UP)
            look_up(op, &pixels, next, channels, count);
        else
            mix(op->code, &pixels, next, count);
    }
    for (int c = 0; c < channels; c++)
        if (pixels.plane[c] != plane_of(to, c))
            memcpy(plane_of(to, c), pixels.plane[c], (size_t)count);
}
