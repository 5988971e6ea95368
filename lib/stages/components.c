/* Connected components: numbering them, and removing the small ones. */
#include "lib/stages/stages.h"

#define CONNECTIVITY_ARG(usual)                                            \
    {                                                                      \
        "connectivity", "8 joins pixels at their corners too", ARG_CHOICE, \
            .choices = WORDS("4", "8"), .fallback.number = (usual) == 8    \
    }

enum { COMPONENTS_CONNECTIVITY, COMPONENTS_MIN_AREA };

static const measure_layout component_measures = {
    FIELDS({"count", "how many components there are"}, {"total_area", "the pixels of them all"}),
    "components",
    FIELDS({"label", "its value in the image of labels"}, {"area", "its number of pixels"},
           {"left", "the first column of its box"}, {"top", "the first row"},
           {"width", "of the box"}, {"height", "of the box"}, {"x", "of its centroid"},
           {"y", "of its centroid"})};

static bool report_components(image_plan *plan, const plan_finding *finding)
{
    uint32_t count = *(const uint32_t *)finding->counters;
    const component_row *rows = (const component_row *)finding->pixels.data;
    measure_cell *totals = measures_add(&plan->measures, finding->source, count, plan->error);
    if (!totals)
        return false;
    measure_cell *cell = totals + field_count(component_measures.fields);
    double total_area = 0;
    for (uint32_t i = 0; i < count; i++) {
        component_row row = rows[i];
        double area = row.area;
        measure_cell own[] = {{i + 1},
                              {area},
                              {row.left},
                              {row.top},
                              {row.right - row.left + 1},
                              {row.bottom - row.top + 1},
                              {(double)row.sum_x / area},
                              {(double)row.sum_y / area}};
        cell = mempcpy(cell, own, sizeof own);
        total_area += area;
    }
    totals[0].number = count;
    totals[1].number = total_area;
    return true;
}

static void lower_components(image_plan *plan, const stage_arg *args)
{
    emit_nonzero(plan);
    int labels = emit_labels(
        plan,
        (components_params){1, UINT8_MAX, .joins_corners = arg_int(args[COMPONENTS_CONNECTIVITY]),
                            (uint32_t)imax(arg_int(args[COMPONENTS_MIN_AREA]), 1)});
    if (!plan_wants_measures(plan))
        return;
    plan_value image = plan_current(plan);
    emit_component_rows(plan, labels);
    plan_add_finding(plan, (plan_finding){report_components,
                                          {&component_measures},
                                          plan_current(plan),
                                          labels,
                                          sizeof(component_row)});
    plan_resume(plan, image);
}

static bool reformat_components(const stage_arg *args, result_format *format)
{
    (void)args;
    *format = (result_format){TYPE_I32, 1, .drops_alpha = format->drops_alpha,
                              .thresholded = format->thresholded, .tensor = "labels"};
    return true;
}

const stage_def stage_components = {
    .name = "components",
    .summary =
        "number the connected pieces of what is not 0, as an image of i32; it ends the pipeline",
    .reference = "scipy.ndimage.label, and OpenCV's connectedComponentsWithStats",
    .tolerance = EXACT,
    .examples = WORDS("gray|threshold=128|components", "components=4",
                      "threshold=200|components=8,min_area=3",
                      "gray|threshold=100|components=4,min_area=2..40"),
    .positional = 1,
    .args = {CONNECTIVITY_ARG(8),
             {"min_area", "pieces of fewer pixels join the background", ARG_NUMBER, WHOLE(0, 1e9),
              .fallback.number = 1}},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_components,
    .measures = &component_measures,
    .takes_classes = true,
    .reformat = reformat_components,
};

enum { DESPECKLE_AREA, DESPECKLE_OF, DESPECKLE_CONNECTIVITY };
enum { OF_BOTH, OF_DARK, OF_LIGHT };
enum { LEAST_LIGHT = 128 };

/* Lays the pixels of `cleaned` that differ from those of `gray` over the current image. */
static void take_changes(image_plan *plan, plan_value gray, plan_value cleaned, bool are_lighter)
{
    plan_value picture = plan_current(plan);
    element_type type = plan_shape(plan).type;
    float white = plan_white(plan);
    plan_resume(plan, are_lighter ? cleaned : gray);
    emit_combine(plan, are_lighter ? gray : cleaned, (combine_params){COMBINE_COMPARE, 0, 1, 0});
    emit_linear(plan, type, white, 0);
    plan_value mask = plan_current(plan);
    emit_linear(plan, type, 0, are_lighter ? white : 0);
    plan_value paint = plan_current(plan);
    plan_resume(plan, picture);
    emit_overlay(plan, &paint, &mask, shape_rect(plan_shape(plan)));
}

static void remove_specks(image_plan *plan, const stage_arg *args, bool are_dark)
{
    plan_value picture = plan_current(plan);
    image_shape shape = plan_shape(plan);
    components_params specks = {are_dark ? 0 : LEAST_LIGHT, are_dark ? LEAST_LIGHT - 1 : UINT8_MAX,
                                are_dark ? UINT8_MAX : 0, arg_int(args[DESPECKLE_CONNECTIVITY]),
                                (uint32_t)arg_int(args[DESPECKLE_AREA])};
    if (shape.channels == 1 && shape.type == TYPE_U8) {
        emit_despeckled(plan, specks);
        return;
    }
    emit_interleaved(plan);
    emit_as_bytes(plan);
    emit_gray(plan);
    plan_value gray = plan_current(plan);
    emit_despeckled(plan, specks);
    plan_value cleaned = plan_current(plan);
    plan_resume(plan, picture);
    take_changes(plan, gray, cleaned, are_dark);
}

static void lower_despeckle(image_plan *plan, const stage_arg *args)
{
    if (arg_int(args[DESPECKLE_OF]) != OF_DARK)
        remove_specks(plan, args, false);
    if (arg_int(args[DESPECKLE_OF]) != OF_LIGHT)
        remove_specks(plan, args, true);
}

const stage_def stage_despeckle = {
    .name = "despeckle",
    .summary = "make small light specks black, and then small dark ones white",
    .reference = "scikit-image's remove_small_objects, and then remove_small_holes",
    .tolerance = EXACT,
    .examples = WORDS("gray|threshold=128|despeckle=20", "despeckle=4",
                      "despeckle=2..30,of=dark,connectivity=8", "despeckle=9,of=light"),
    .positional = 1,
    .args = {{"area", "a speck has fewer pixels than this", ARG_NUMBER, WHOLE(1, 1e9),
              .fallback.number = 20},
             {"of", "which specks; a pixel is light from half of white up", ARG_CHOICE,
              .choices = WORDS("both", "dark", "light")},
             CONNECTIVITY_ARG(4)},
    .lower = lower_despeckle,
};
