/* Numbers that describe a picture, and requirements on them. It stays as it is. */
#include "lib/analysis/phash.h"
#include "lib/stages/stages.h"

static const measure_layout picture_measures = {FIELDS(
    {"width", "in pixels"}, {"height", "in pixels"}, {"mean", "of its grey, from 0 to 255"},
    {"contrast", "the standard deviation of that"}, {"sharpness", "the variance of its Laplacian"},
    {"clipped", "the share of its pixels whose grey is 0 or 255"},
    {"phash", "a perceptual hash, as 16 hexadecimal digits", FIELD_HASH})};

static double variance(int64_t sum, int64_t squares, double count)
{
    double mean = (double)sum / count;
    return fmax((double)squares / count - mean * mean, 0);
}

static bool report_picture(image_plan *plan, const plan_finding *finding)
{
    const gray_sums *sums = finding->counters;
    double width = finding->options[0], height = finding->options[1], count = width * height;
    measure_cell own[] = {{width},
                          {height},
                          {(double)sums->levels / count},
                          {sqrt(variance(sums->levels, sums->squares, count))},
                          {variance(sums->laplacians, sums->laplacian_squares, count)},
                          {(double)sums->clipped / count},
                          {.hash = phash_of(&finding->pixels)}};
    measure_cell *cells = measures_add(&plan->measures, finding->source, 0, plan->error);
    return cells && memcpy(cells, own, sizeof own);
}

/* Its weights have a bit more than the kernels for bytes take, but the sum is exact in floats. */
static void emit_pillow_gray(image_plan *plan)
{
    emit_linear(plan, TYPE_F32, 1, 0);
    emit_matrix(plan, (color_matrix){{{19595 * 0x1p-16f, 38470 * 0x1p-16f, 7471 * 0x1p-16f, 0.5f}}},
                1);
    emit_point(plan, (point_op){POINT_QUANTIZE, TYPE_U8, .a = {1}});
}

static void lower_measure(image_plan *plan, const stage_arg *args)
{
    (void)args;
    if (!plan_wants_measures(plan))
        return;
    plan_value picture = plan_current(plan);
    image_shape shape = plan_shape(plan);
    emit_interleaved(plan);
    emit_as_bytes(plan);
    plan_value bytes = plan_current(plan);
    emit_gray(plan);
    int sums = emit_gray_sums(plan);
    plan_resume(plan, bytes);
    if (shape.channels > 1)
        emit_pillow_gray(plan);
    emit_pillow_resize(plan, PHASH_SIDE, PHASH_SIDE, FILTER_LANCZOS);
    plan_add_finding(plan, (plan_finding){report_picture,
                                          {&picture_measures},
                                          plan_current(plan),
                                          sums,
                                          .options = {shape.width, shape.height}});
    plan_resume(plan, picture);
}

const stage_def stage_measure = {
    .name = "measure",
    .summary =
        "measure size, brightness, contrast and sharpness, and hash the image; no pixel changes",
    .reference = "OpenCV's meanStdDev and Laplacian; imagehash's phash",
    .tolerance = EXACT,
    .examples = WORDS("measure"),
    .mode = TAKES_ANY_TYPE,
    .keeps_pixels = true,
    .lower = lower_measure,
    .measures = &picture_measures,
};

enum { REQUIRE_MIN, REQUIRE_MAX, REQUIRE_ASPECT, REQUIRE_SHARPNESS };

static int sum_gray(image_plan *plan)
{
    emit_interleaved(plan);
    emit_as_bytes(plan);
    emit_gray(plan);
    return emit_gray_sums(plan);
}

static void require_sharpness(image_plan *plan, double least)
{
    const plan_finding *seen = plan_look(plan, sum_gray);
    if (!seen)
        return;
    const gray_sums *sums = seen->counters;
    double count = (double)plan_shape(plan).width * plan_shape(plan).height;
    double sharpness = variance(sums->laplacians, sums->laplacian_squares, count);
    if (sharpness < least)
        plan_leave_out(plan, ROCCV_LEFT_OUT_SHARPNESS, "its sharpness is %.4g", sharpness);
}

/* A sample's first picture speaks for its others. */
static void lower_require(image_plan *plan, const stage_arg *args)
{
    int width = plan_shape(plan).width, height = plan_shape(plan).height;
    stage_arg aspect = args[REQUIRE_ASPECT];
    float own = (float)((double)width / height);
    if (plan->leader)
        return;
    if (imin(width, height) < args[REQUIRE_MIN].number ||
        imax(width, height) > args[REQUIRE_MAX].number)
        plan_leave_out(plan, ROCCV_LEFT_OUT_SIZE, "it is %dx%d", width, height);
    if (aspect.given && (own < aspect.number || own > aspect.second))
        plan_leave_out(plan, ROCCV_LEFT_OUT_ASPECT, "it is %dx%d", width, height);
    if (args[REQUIRE_SHARPNESS].number > 0)
        require_sharpness(plan, args[REQUIRE_SHARPNESS].number);
}

const stage_def stage_require = {
    .name = "require",
    .summary = "leave out an image that is too small, too narrow or blurred; no pixel changes",
    .reference = "the numbers of measure",
    .tolerance = EXACT,
    .examples = WORDS("require=min=1"),
    .args = {{"min", "for the short side", ARG_NUMBER, WHOLE(0, ROCCV_MAX_SIDE)},
             {"max", "for the long side", ARG_NUMBER, WHOLE(1, ROCCV_MAX_SIDE),
              .fallback.number = ROCCV_MAX_SIDE},
             {"aspect", "for its width over its height", ARG_INTERVAL, FROM_ZERO,
              .presence = OPTIONAL},
             {"sharpness", "the least, as measure gives it", ARG_NUMBER, FROM_ZERO}},
    .mode = TAKES_ANY_TYPE,
    .keeps_pixels = true,
    .lower = lower_require,
    .looks = true,
};
