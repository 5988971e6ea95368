/* Connected components: what is asked for, and what is told of each. */
#pragma once

#include "kernels/image.h"

typedef struct {
    uint8_t low, high;   /* the levels of the foreground, both included */
    uint8_t speck_level; /* what a component that is too small becomes, in a result of u8 */
    bool joins_corners;
    uint32_t least_area;
} components_params;

/* The box includes its last column and row. */
typedef struct {
    uint64_t sum_x, sum_y;
    uint32_t area, left, top, right, bottom, unused;
} component_row;

/* Rows lie end to end in an image of u32, so many to each of its own. */
enum { COMPONENT_ROWS_ACROSS = 1024 };

INLINE bool level_is_within(uint8_t level, uint8_t low, uint8_t high)
{
    return (uint8_t)(level - low) <= (uint8_t)(high - low);
}

INLINE component_row component_of_nothing(void)
{
    component_row row = {0, 0, 0, UINT32_MAX, UINT32_MAX, 0, 0, 0};
    return row;
}

/* Adds the pixels from `start` to before `end`. */
INLINE void component_add_run(component_row *row, int y, int start, int end)
{
    uint32_t length = (uint32_t)(end - start);
    row->sum_x += (uint64_t)(start + end - 1) * length / 2;
    row->sum_y += (uint64_t)y * length;
    row->area += length;
    row->left = row->left < (uint32_t)start ? row->left : (uint32_t)start;
    row->top = row->top < (uint32_t)y ? row->top : (uint32_t)y;
    row->right = row->right > (uint32_t)end - 1 ? row->right : (uint32_t)end - 1;
    row->bottom = row->bottom > (uint32_t)y ? row->bottom : (uint32_t)y;
}

/* No image of this size has more. */
INLINE size_t most_components(image_shape shape, components_params params)
{
    size_t pixels = (size_t)shape.width * shape.height;
    size_t apart = params.joins_corners
                       ? (size_t)ceil_div(shape.width, 2) * ceil_div(shape.height, 2)
                       : (pixels + 1) / 2;
    return apart < pixels / params.least_area ? apart : pixels / params.least_area;
}
