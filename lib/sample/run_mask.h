/* The pixels of one object, as the lengths of runs. */
#pragma once

#include "lib/sample/polygon.h"

/* The runs go down each column in turn, and are without and within the object by turns. Zeroed,
 * there is no mask. */
typedef struct {
    int width, height;
    ARRAY(uint32_t) runs;
} run_mask;

/* Adds to the last run, or begins the next. */
bool runs_add(run_mask *mask, bool is_within, uint64_t length, roccv_error *error);

typedef bool pixel_test(const void *context, int x, int y);

/* Fills a mask that has only its size with the pixels of `window` that pass. */
bool runs_sample(run_mask *mask, image_rect window, pixel_test *is_within, const void *context,
                 roccv_error *error);

static inline bool runs_have_pixels(const run_mask *mask)
{
    return mask->runs.count > 1;
}

uint64_t runs_area(const run_mask *mask);

/* NO_BOUNDS if it is empty. */
plane_bounds runs_bounds(const run_mask *mask);

/* The part of a mask that holds its object: a byte for each pixel, column by column. */
typedef struct {
    image_rect window;
    uint8_t *pixels; /* to free() */
} mask_patch;

/* Of a mask that is not empty. */
bool runs_unpack(const run_mask *mask, mask_patch *patch, roccv_error *error);

/* NULL outside the window. */
static inline uint8_t *patch_at(const mask_patch *patch, int x, int y)
{
    image_rect w = patch->window;
    return x >= w.x && y >= w.y && x < w.x + w.width && y < w.y + w.height
               ? patch->pixels + (size_t)(x - w.x) * (size_t)w.height + (y - w.y)
               : NULL;
}

static inline bool patch_has(const mask_patch *patch, int x, int y)
{
    const uint8_t *pixel = patch_at(patch, x, y);
    return pixel && *pixel;
}

/* Fills an empty set with clockwise polygons that follow the object's edge to within a pixel. If it
 * has holes, they are joined into one. */
bool runs_trace(const run_mask *mask, polygon_set *outline, roccv_error *error);
