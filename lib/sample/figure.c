#include "lib/sample/figure.h"

#include <xxhash.h>

#include "lib/base/error.h"

void figure_free(roccv_figure *figure)
{
    polygons_free(&figure->outline);
    polygons_free(&figure->rotated.covered);
    array_free(&figure->mask.runs);
    array_free(&figure->keypoints);
}

static void destroy(void *figure)
{
    figure_free(figure);
    free(figure);
}

roccv_figure *figure_create(input_sample *sample, roccv_error *error)
{
    roccv_figure *figure = allocate_zeroed(sizeof *figure, error);
    return figure && sample_hold(sample, (sample_holding){figure, destroy}, sizeof *figure, error)
               ? figure
               : NULL;
}

bool figure_has_extent(const roccv_figure *figure)
{
    return polygons_count(&figure->outline) || runs_have_pixels(&figure->mask) ||
           polygons_count(&figure->rotated.covered);
}

double figure_area(const roccv_figure *figure)
{
    return polygons_count(&figure->outline)  ? polygons_area(&figure->outline)
           : runs_have_pixels(&figure->mask) ? (double)runs_area(&figure->mask)
                                             : polygons_area(&figure->rotated.covered);
}

plane_bounds figure_bounds(const roccv_figure *figure)
{
    return polygons_count(&figure->rotated.covered) ? polygons_bounds(&figure->rotated.covered)
           : polygons_count(&figure->outline)       ? polygons_bounds(&figure->outline)
                                                    : runs_bounds(&figure->mask);
}

size_t figure_labelled_keypoints(const roccv_figure *figure)
{
    size_t count = 0;
    FOR_EACH (point, &figure->keypoints)
        count += point->visibility > 0;
    return count;
}

void figure_mirror_keypoints(roccv_figure *figure)
{
    keypoint *all = figure->keypoints.items;
    figure->is_mirrored ^= figure->keypoints.count > 0 && all->twin == UNKNOWN_TWIN;
    FOR_EACH (point, &figure->keypoints)
        if (point->twin > point - all) {
            keypoint own = *point, *twin = &all[point->twin];
            *point = (keypoint){twin->at, twin->visibility, own.twin};
            *twin = (keypoint){own.at, own.visibility, twin->twin};
        }
}

bool box_outline(const roccv_box *box, polygon_set *outline, roccv_error *error)
{
    const roccv_figure *figure = box->figure;
    if (!figure || !figure_has_extent(figure)) {
        plane_point corners[4];
        for (int i = 0; i < 4; i++)
            corners[i] = bounds_corner(bounds_of_box(box), i);
        return polygons_add_whole(outline, (polygon){corners, 4}, error);
    }
    bool has_outline = polygons_count(&figure->outline) > 0;
    if (!has_outline && runs_have_pixels(&figure->mask))
        return runs_trace(&figure->mask, outline, error);
    if (!polygons_copy(outline, has_outline ? &figure->outline : &figure->rotated.covered, error))
        return false;
    if (polygons_count(outline) > 1)
        polygons_orient(outline);
    return true;
}

#define HASH_ARRAY(array, seed) \
    XXH3_64bits_withSeed((array)->items, (array)->count *ITEM_SIZE(array), seed)

uint64_t figure_hash(const roccv_figure *figure)
{
    uint64_t hash = HASH_ARRAY(&figure->outline.points, 0);
    hash = HASH_ARRAY(&figure->outline.ends, hash);
    hash = HASH_ARRAY(&figure->mask.runs, hash);
    hash = HASH_ARRAY(&figure->rotated.covered.points, hash);
    return HASH_ARRAY(&figure->keypoints, hash);
}

void box_attach(roccv_box *box, roccv_figure *figure)
{
    box->figure = figure;
    figure->first_area = figure_area(figure);
    figure->leads_box = (figure->leads_box || polygons_count(&figure->rotated.covered)) &&
                        figure_has_extent(figure);
    if (figure->leads_box)
        box_place(box, figure_bounds(figure));
}

static bool copy(roccv_figure *to, const roccv_figure *from, roccv_error *error)
{
    roccv_figure memory = *to;
    *to = *from;
    to->outline = memory.outline;
    to->mask.runs = memory.mask.runs;
    to->rotated.covered = memory.rotated.covered;
    to->keypoints = memory.keypoints;
    return polygons_copy(&to->outline, &from->outline, error) &&
           polygons_copy(&to->rotated.covered, &from->rotated.covered, error) &&
           array_assign(&to->mask.runs, from->mask.runs.items, from->mask.runs.count, error) &&
           array_assign(&to->keypoints, from->keypoints.items, from->keypoints.count, error);
}

roccv_figure *figure_pool_copy(figure_pool *pool, const roccv_figure *figure, roccv_error *error)
{
    if (!array_extend(&pool->all, pool->used + 1, error))
        return NULL;
    roccv_figure **slot = &pool->all.items[pool->used++];
    *slot = *slot ? *slot : allocate_zeroed(sizeof **slot, error);
    return *slot && copy(*slot, figure, error) ? *slot : NULL;
}

void figure_pool_free(figure_pool *pool)
{
    FOR_EACH (figure, &pool->all)
        if (*figure)
            destroy(*figure);
    array_free(&pool->all);
    pool->used = 0;
}
