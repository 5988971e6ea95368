#include "kernels/cpu/tuned/ycbcr.h"

static void upsample_down(uint16_t *restrict to, const uint8_t *own, const uint8_t *next, int count)
{
    for (int i = 0; i < whole_blocks(count); i++)
        to[i] = (uint16_t)jpeg_upsample_down(own[i], next[i]);
}

static void upsample_only_down(uint8_t *restrict to, const uint8_t *own, const uint8_t *next, int y,
                               int count)
{
    for (int i = 0; i < whole_blocks(count); i++)
        to[i] = (uint8_t)jpeg_upsample_once(own[i], next[i], y);
}

static void widen(uint16_t *restrict to, const uint8_t *from, int count)
{
    for (int i = 0; i < whole_blocks(count); i++)
        to[i] = from[i];
}

/* Each sample gives two pixels, which are written as one word. */
INLINE void upsample_across(uint8_t *restrict to, const uint16_t *from, int reach, int count,
                            bool is_second_pass)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)align_up((size_t)count, BLOCK / 2); i++) {
        uint16_t pair = 0;
        for (int side = 0; side < 2; side++) {
            uint16_t beside = from[i + (side ? reach : -reach)];
            pair |= (uint16_t)((is_second_pass ? jpeg_upsample_across(from[i], beside, side)
                                               : jpeg_upsample_once(from[i], beside, side))
                               << 8 * side);
        }
        memcpy(to + 2 * i, &pair, sizeof pair);
    }
}

const uint8_t *ycbcr_upsample(const chroma_sampling *sampling, uint8_t *room, const uint8_t *own,
                              const uint8_t *next, int y)
{
    int count = sampling->count;
    if (!sampling->halved_across && !sampling->halved_down)
        return own;
    if (!sampling->halved_across) {
        upsample_only_down(room, own, next, y, count);
        return room;
    }
    uint16_t *between = sampling->between + BLOCK / 2;
    bool has_two_passes = sampling->halved_down && !sampling->repeats;
    if (has_two_passes)
        upsample_down(between, own, next, count);
    else
        widen(between, own, count);
    between[-1] = between[0];
    between[count] = between[count - 1];
    /* A sample that is its own neighbour is repeated. */
    if (has_two_passes)
        upsample_across(room, between, 1, count, true);
    else
        upsample_across(room, between, !sampling->repeats, count, false);
    return room;
}

INLINE int_vector pair_of(int blue, int red)
{
    return vector_of((int32_t)((uint16_t)blue | (uint32_t)red << 16));
}

/* The weights are too large for 16 bits, so a factor of each goes to the chroma instead. */
enum { BLUE_FACTOR = 5, RED_FACTOR = 3, GREEN_FACTOR = 2 };
_Static_assert(JPEG_BLUE_OF_CHROMA % BLUE_FACTOR == 0 && JPEG_RED_OF_CHROMA % RED_FACTOR == 0 &&
                   JPEG_GREEN_OF_BLUE % GREEN_FACTOR == 0 && JPEG_GREEN_OF_RED % GREEN_FACTOR == 0,
               "the products are exact");

void ycbcr_to_rgb(row_planes rgb, const uint8_t *luma, const uint8_t *blue, const uint8_t *red,
                  int count)
{
    for (int x = 0; x < count; x += VECTOR_BYTES) {
        int_vector lumas[4], chromas[4], colors[3][4];
        vector_unpack_pairs(lumas, (byte_vector){0}, vector_load(luma + x));
        vector_unpack_pairs(chromas, vector_load(blue + x), vector_load(red + x));
        for (int i = 0; i < 4; i++) {
            short_vector centred = (short_vector)chromas[i] - 128;
            int_vector scaled =
                (int_vector)(centred * (short_vector)pair_of(BLUE_FACTOR, RED_FACTOR));
            int_vector rounding = lumas[i] + (1 << 15);
            colors[0][i] =
                vector_add_products(rounding, scaled, pair_of(0, JPEG_RED_OF_CHROMA / RED_FACTOR));
            colors[1][i] = vector_add_products(
                rounding, (int_vector)(centred * GREEN_FACTOR),
                pair_of(-JPEG_GREEN_OF_BLUE / GREEN_FACTOR, -JPEG_GREEN_OF_RED / GREEN_FACTOR));
            colors[2][i] = vector_add_products(rounding, scaled,
                                               pair_of(JPEG_BLUE_OF_CHROMA / BLUE_FACTOR, 0));
            for (int c = 0; c < 3; c++)
                colors[c][i] >>= 16;
        }
        for (int c = 0; c < 3; c++)
            vector_store(plane_of(rgb, c) + x, vector_pack(colors[c]));
    }
}
