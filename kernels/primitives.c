#include "kernels/primitives.h"

#include <assert.h>

/* Of a primitive that makes its whole result at once, from the whole of its source. */
#define AT_ONCE .has_plain_store = true, .is_undivided = true, .makes_all = true

const primitive_traits primitive_table[PRIMITIVE_COUNT] = {
    [PRIMITIVE_POINT] = {"point", READS_SAME_PLACE},
    [PRIMITIVE_TRANSPOSE] = {"transpose", READS_TRANSPOSED, .has_plain_store = true},
    [PRIMITIVE_PAD] = {"pad", READS_WINDOW, .has_border = true, .has_plain_store = true},
    [PRIMITIVE_RESAMPLE] = {"resample", READS_TAPS},
    [PRIMITIVE_FILTER] = {"filter", READS_WINDOW, .has_border = true},
    [PRIMITIVE_LUMA_SUM] = {"luma sum", .reduces = true},
    [PRIMITIVE_BOX] = {"box", READS_WINDOW, .has_border = true},
    [PRIMITIVE_MEDIAN] = {"median", READS_WINDOW, .has_border = true},
    [PRIMITIVE_ERODE] = {"erode", READS_WINDOW, .has_border = true},
    [PRIMITIVE_DILATE] = {"dilate", READS_WINDOW, .has_border = true},
    [PRIMITIVE_COMBINE] = {"combine", READS_SAME_PLACE, .pairs_pixels = true},
    [PRIMITIVE_OVERLAY] = {"overlay", READS_SAME_PLACE},
    [PRIMITIVE_HISTOGRAM] = {"histogram", .pairs_pixels = true, .reduces = true},
    [PRIMITIVE_TONE_CURVES] = {"curves", .reduces = true, .is_undivided = true},
    [PRIMITIVE_TONE_TILES] = {"tile blend", READS_SAME_PLACE},
    [PRIMITIVE_THRESHOLD_CURVE] = {"level", .reduces = true, .is_undivided = true},
    [PRIMITIVE_COUNTS] = {"counts", .has_plain_store = true, .is_undivided = true},
    [PRIMITIVE_RANGE] = {"range", .reduces = true},
    [PRIMITIVE_NOISE] = {"noise", READS_SAME_PLACE},
    [PRIMITIVE_FILL] = {"fill", READS_SAME_PLACE, .has_plain_store = true},
    [PRIMITIVE_TO_NV12] = {"to nv12", .has_plain_store = true, .makes_all = true},
    [PRIMITIVE_FROM_NV12] = {"from nv12", .has_plain_store = true, .makes_all = true},
    [PRIMITIVE_JPEG] = {"jpeg"},
    [PRIMITIVE_STENCIL] = {"stencil", READS_WINDOW, .has_border = true},
    [PRIMITIVE_WARP] = {"warp", .has_border = true},
    [PRIMITIVE_PROFILE] = {"to sRGB", READS_SAME_PLACE, .has_plain_store = true},
    [PRIMITIVE_FIELD] = {"field", .has_plain_store = true},
    [PRIMITIVE_GRAY_SUMS] = {"grey sums", .reduces = true, .is_undivided = true},
    [PRIMITIVE_COMPONENTS] = {"components", AT_ONCE},
    [PRIMITIVE_COMPONENT_ROWS] = {"areas", AT_ONCE},
    [PRIMITIVE_HOG_CELLS] = {"hog cells", AT_ONCE},
    [PRIMITIVE_HOG_BLOCKS] = {"hog blocks", AT_ONCE},
    [PRIMITIVE_INPAINT] = {"inpaint", AT_ONCE, .runs_on_host = true},
};

int step_height(const image_step *step)
{
    if (step_traits(step)->is_undivided)
        return 1;
    return step_traits(step)->reduces ? step->src.shape.height : step->dst.shape.height;
}

image_step step_strip(image_step step, int first, int count)
{
    const primitive_traits *traits = step_traits(&step);
    image_rect src_rows = {0, first, step.src.shape.width, count};
    image_rect src_columns = {first, 0, count, step.src.shape.height};
    image_rect dst_rows = {0, first, step.dst.shape.width, count};

    if (traits->is_undivided)
        return step;
    step.y += first;
    if (traits->reads == READS_SAME_PLACE || traits->reduces)
        step.src = view_crop(step.src, src_rows);
    else if (traits->reads == READS_TRANSPOSED)
        step.src = view_crop(step.src, src_columns);
    if (traits->pairs_pixels && step.other.data)
        step.other = view_crop(step.other, src_rows);
    if (!traits->reduces)
        step.dst = view_crop(step.dst, dst_rows);
    return step;
}

#define IS_ALIGNED(view) \
    (((uintptr_t)(view).data | (uintptr_t)(view).row_stride) % type_size((view).shape.type) == 0)

void step_assert_contract(const image_step *step)
{
    assert(step->primitive < PRIMITIVE_COUNT && step_traits(step)->name);
    assert(step_traits(step)->reduces ? step->counters && !step->dst.data : step->dst.data != NULL);
    assert(step->src.data != step->dst.data);
    assert(IS_ALIGNED(step->src) && IS_ALIGNED(step->other) && IS_ALIGNED(step->dst));
    assert(step->op_count <= (step_traits(step)->has_plain_store ? 0 : MAX_POINT_OPS));
    assert(step->primitive == PRIMITIVE_POINT ||
           !point_ops_reach(step->ops, step->op_count, POINT_FIRST_UNSHARED));
    assert(step->primitive == PRIMITIVE_POINT || step_traits(step)->reduces ||
           !step->src.shape.planar);
    assert(step_traits(step)->reads != READS_WINDOW ||
           imax(step->window.width, step->window.height) <= MAX_WINDOW);
    (void)step;
}
