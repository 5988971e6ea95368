#include "lib/codec/palette.h"

#include "lib/base/bytes.h"

enum { SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS };

/* Each slot is one past an index, or 0. */
static uint16_t *find_slot(uint16_t *slots, image_palette palette, uint32_t color)
{
    uint32_t at = color * 0x9e3779b1 >> (32 - SLOT_BITS);
    while (slots[at] && load_le32(palette.colors[slots[at] - 1]) != color)
        at = (at + 1) % SLOTS;
    return slots + at;
}

bool palette_find_indices(image_palette palette, const image_view *pixels, uint8_t *indices)
{
    image_shape shape = pixels->shape;
    uint16_t slots[SLOTS] = {0};
    for (int i = palette.size; i > 0; i--)
        *find_slot(slots, palette, load_le32(palette.colors[i - 1])) = (uint16_t)i;
    const uint8_t *pixel = pixels->data;
    for (size_t i = 0; i < (size_t)shape.width * shape.height; i++, pixel += shape.channels) {
        uint8_t color[] = {pixel[0], pixel[1], pixel[2],
                           shape.channels == 4 ? pixel[3] : UINT8_MAX};
        int found = shape.type == TYPE_U8 ? *find_slot(slots, palette, load_le32(color)) : 0;
        if (!found)
            return false;
        indices[i] = (uint8_t)(found - 1);
    }
    return true;
}
