/* From a mask to polygons: a walk along the edges of pixels, with the object on its right. */
#include "lib/sample/run_mask.h"

/* In pixels. It takes the steps out of a slanting edge, and leaves a true corner where it is. */
#define STRAIGHTNESS 0.75

enum { TOP_IS_WALKED = 2 };

/* Clockwise, from rightwards: a step, and the pixel on its right, from the corner it begins at. */
static const struct {
    int x, y, right_x, right_y;
} headings[] = {{1, 0, 0, 0}, {0, 1, -1, 0}, {-1, 0, -1, -1}, {0, -1, 0, -1}};

static bool has_on_right(const mask_patch *patch, int x, int y, int heading)
{
    return patch_has(patch, x + headings[heading].right_x, y + headings[heading].right_y);
}

static int next_heading(const mask_patch *patch, int x, int y, int heading)
{
    int left = (heading + 3) % 4;
    if (!has_on_right(patch, x, y, heading))
        return (heading + 1) % 4;
    return has_on_right(patch, x, y, left) ? left : heading;
}

/* Begins along the top of a pixel. */
static bool walk(mask_patch *patch, int first_x, int first_y, polygon_set *set, roccv_error *error)
{
    int x = first_x, y = first_y, heading = 0;
    do {
        uint8_t *below = heading == 0 ? patch_at(patch, x, y) : NULL;
        if (below)
            *below = TOP_IS_WALKED;
        x += headings[heading].x;
        y += headings[heading].y;
        int next = next_heading(patch, x, y, heading);
        if (next != heading && !polygons_add(set, (plane_point){x, y}, error))
            return false;
        heading = next;
    } while (x != first_x || y != first_y || heading != 0);
    return polygons_close(set, error);
}

static bool walk_all(mask_patch *patch, polygon_set *set, roccv_error *error)
{
    image_rect w = patch->window;
    const uint8_t *pixel = patch->pixels;
    for (int x = w.x; x < w.x + w.width; x++)
        for (int y = w.y; y < w.y + w.height; y++, pixel++)
            if (*pixel && *pixel != TOP_IS_WALKED && !patch_has(patch, x, y - 1) &&
                !walk(patch, x, y, set, error))
                return false;
    return true;
}

static bool has_holes(const polygon_set *set)
{
    for (size_t i = 0; i < polygons_count(set); i++)
        if (polygon_area(polygons_at(set, i)) < 0)
            return true;
    return false;
}

bool runs_trace(const run_mask *mask, polygon_set *outline, roccv_error *error)
{
    if (!runs_have_pixels(mask))
        return true;
    mask_patch patch;
    bool ok = runs_unpack(mask, &patch, error) && walk_all(&patch, outline, error) &&
              polygons_simplify(outline, STRAIGHTNESS, error) &&
              (!has_holes(outline) || polygons_join(outline, error));
    free(patch.pixels);
    return ok;
}
