#include "lib/sample/moments.h"

#include "kernels/element.h"

enum {
    LANES = 48,            /* whole vectors, and whole pixels of any channel count */
    LANE_CAPACITY = 1 << 8 /* the bytes that a 16-bit sum can take */
};

typedef struct {
    uint64_t sum, squares;
} byte_sums;

channel_moments moments_merge(channel_moments a, channel_moments b)
{
    if (b.count == 0)
        return a;
    double count = a.count + b.count, shift = b.mean - a.mean, share = b.count / count;
    return (channel_moments){count, a.mean + shift * share,
                             a.scatter + b.scatter + shift * shift * a.count * share};
}

/* Each lane always meets the same channel, so the loop vectorises without any shuffling. */
static void sum_block(const uint8_t *bytes, int size, int channels, byte_sums *totals)
{
    uint16_t sums[LANES] = {0};
    uint32_t squares[LANES] = {0};
    for (int start = 0; start < size; start += LANES)
        for (int lane = 0; lane < imin(LANES, size - start); lane++) {
            uint16_t byte = bytes[start + lane];
            sums[lane] += byte;
            squares[lane] += (uint16_t)(byte * byte);
        }
    for (int lane = 0; lane < LANES; lane++) {
        totals[lane % channels].sum += sums[lane];
        totals[lane % channels].squares += squares[lane];
    }
}

static void measure_bytes(const image_view *pixels, channel_moments *moments)
{
    const size_t size = shape_bytes(pixels->shape), block = LANES * LANE_CAPACITY;
    byte_sums totals[MAX_CHANNELS] = {0};
    for (size_t start = 0; start < size; start += block)
        sum_block(pixels->data + start, (int)(size - start < block ? size - start : block),
                  pixels->shape.channels, totals);

    double count = (double)pixels->shape.width * pixels->shape.height, white = type_white(TYPE_U8);
    for (int c = 0; c < pixels->shape.channels; c++) {
        double sum = (double)totals[c].sum, mean = sum / count;
        moments[c] = (channel_moments){count, mean / white,
                                       ((double)totals[c].squares - sum * mean) / (white * white)};
    }
}

/* Two passes keep the precision of values that lie close together, far from zero. */
static channel_moments measure_row(const image_view *pixels, int y, int channel)
{
    channel_moments row = {0};
    for (int x = 0; x < pixels->shape.width; x++) {
        double sample = view_load(pixels, x, y, channel);
        row.count += isfinite(sample) ? 1 : 0;
        row.mean += isfinite(sample) ? sample : 0;
    }
    row.mean /= fmax(row.count, 1);
    for (int x = 0; x < pixels->shape.width; x++) {
        double distance = view_load(pixels, x, y, channel) - row.mean;
        row.scatter += isfinite(distance) ? distance * distance : 0;
    }
    double black = type_black(pixels->shape.type), span = type_white(pixels->shape.type) - black;
    return (channel_moments){row.count, (row.mean - black) / span, row.scatter / (span * span)};
}

void measure_moments(const image_view *pixels, channel_moments moments[MAX_CHANNELS])
{
    if (pixels->shape.type == TYPE_U8 && !pixels->shape.planar) {
        measure_bytes(pixels, moments);
        return;
    }
    for (int c = 0; c < pixels->shape.channels; c++) {
        moments[c] = (channel_moments){0};
        for (int y = 0; y < pixels->shape.height; y++)
            moments[c] = moments_merge(moments[c], measure_row(pixels, y, c));
    }
}
