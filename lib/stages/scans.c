/* Straightening and trimming. Each looks at the pixels, and then applies another stage. */
#include <stdlib.h>

#include "lib/analysis/skew.h"
#include "lib/stages/sampling.h"

static int as_bytes(image_plan *plan)
{
    emit_interleaved(plan);
    emit_as_bytes(plan);
    return 0;
}

/* A pixel at either end of a line is then a tenth of a degree. */
static int as_small_bytes(image_plan *plan)
{
    enum { LONGEST_SIDE = 1400 };
    as_bytes(plan);
    image_shape shape = plan_shape(plan);
    int factor = ceil_div(imax(shape.width, shape.height), LONGEST_SIDE);
    emit_crop(plan, (image_rect){0, 0, imax(shape.width / factor * factor, 1),
                                 imax(shape.height / factor * factor, 1)});
    emit_pillow_resize(plan, imax(shape.width / factor, 1), imax(shape.height / factor, 1),
                       FILTER_BOX);
    return 0;
}

static int median_level(const image_view *pixels, int channel)
{
    enum { STRIDE = 3 };
    size_t counts[UINT8_MAX + 1] = {0}, total = 0;
    for (int y = 0; y < pixels->shape.height; y += STRIDE)
        for (int x = 0; x < pixels->shape.width; x += STRIDE, total++)
            counts[*view_at(pixels, x, y, channel)]++;
    int level = 0;
    for (size_t below = counts[0]; 2 * below < total; below += counts[++level]) {
    }
    return level;
}

typedef struct {
    size_t pixels;
    size_t shaded; /* unlike the paper */
    size_t marked; /* unlike a pixel a little further in, as ink is */
} edge_counts;

static void count_edge_pixel(edge_counts *counts, const image_view *page, const int *paper, int x,
                             int y)
{
    enum { DEPTH = 4, SHADE_LEVELS = 8, MARK_LEVELS = 40 };
    int inner_x = x + DEPTH < page->shape.width ? x + DEPTH : imax(x - DEPTH, 0);
    int inner_y = y + DEPTH < page->shape.height ? y + DEPTH : imax(y - DEPTH, 0);
    int from_paper = 0, from_inner = 0;
    for (int c = 0; c < page->shape.channels; c++) {
        int level = *view_at(page, x, y, c);
        from_paper = imax(from_paper, abs(level - paper[c]));
        from_inner = imax(from_inner, abs(level - *view_at(page, inner_x, inner_y, c)));
    }
    counts->pixels++;
    counts->shaded += from_paper > SHADE_LEVELS;
    counts->marked += from_inner > MARK_LEVELS;
}

/* Under uneven light, corners of one colour would meet the page in a step, which a threshold takes
 * for a line. Extending the edges avoids that, but would draw out any ink on them into streaks. */
static bool should_extend_edges(const image_view *page, const int *paper)
{
    edge_counts counts = {0};
    int width = page->shape.width, height = page->shape.height;
    for (int x = 0; x < width; x++) {
        count_edge_pixel(&counts, page, paper, x, 0);
        count_edge_pixel(&counts, page, paper, x, height - 1);
    }
    for (int y = 0; y < height; y++) {
        count_edge_pixel(&counts, page, paper, 0, y);
        count_edge_pixel(&counts, page, paper, width - 1, y);
    }
    return counts.shaded > counts.pixels / 16 && counts.marked <= counts.pixels / 100;
}

enum { DESKEW_MOST, DESKEW_FILTER };

static void lower_deskew(image_plan *plan, const stage_arg *args)
{
    enum {
        ROTATE_BORDER = ROTATE_FILTER + SAMPLING_BORDER,
        ROTATE_VALUE = ROTATE_FILTER + SAMPLING_VALUE
    };
    const plan_finding *seen = plan_look(plan, as_small_bytes);
    if (!seen)
        return;
    double degrees = 0, paper[MAX_CHANNELS] = {0};
    plan->failed = !skew_find(&seen->pixels, args[DESKEW_MOST].number, &degrees, plan->error);
    if (degrees == 0)
        return;
    image_shape shape = plan_shape(plan);
    double black = type_black(shape.type), white = type_white(shape.type);
    int levels[MAX_CHANNELS] = {0};
    for (int c = 0; c < shape.channels; c++) {
        levels[c] = median_level(&seen->pixels, c);
        paper[c] = (float)(black + (white - black) * levels[c] / UINT8_MAX);
    }
    stage_arg border = {0}, value = {0};
    if (should_extend_edges(&seen->pixels, levels))
        border = keyed(number_arg(BORDER_REPLICATE));
    else
        value = keyed(shape.channels > 1 ? list_arg(paper, shape.channels) : number_arg(*paper));
    plan_stage(plan, &stage_rotate,
               STAGE_ARGS(number_arg(degrees), [ROTATE_FILTER] = args[DESKEW_FILTER],
                          [ROTATE_BORDER] = border, [ROTATE_VALUE] = value));
}

const stage_def stage_deskew = {
    .name = "deskew",
    .summary = "turn a page so that its lines are level, and fill the corners to match its paper",
    .reference = "the angle that a page was turned by",
    .tolerance = "within 0.2 degrees",
    .examples = WORDS("deskew"),
    .positional = 1,
    .args = {{"most",
              "degrees either way; a page that is turned further, or shows no lines, is left",
              ARG_NUMBER, .min = 0, .max = 40, .fallback.number = 15},
             SAMPLING_FILTER_ARG(SAMPLE_LINEAR)},
    .mode = DRAWS_STAGES,
    .lower = lower_deskew,
    .is_geometric = true,
    .looks = true,
};

enum { TRIM_FUZZ, TRIM_MARGIN };

typedef struct {
    image_view pixels;
    const uint8_t *color;
    int fuzz;
} border_test;

/* Colours that are transparent are all alike. */
static bool is_border(const border_test *test, const uint8_t *pixel)
{
    bool is_clear = test->pixels.shape.alpha && test->color[3] <= test->fuzz;
    for (int c = is_clear ? 3 : 0; c < test->pixels.shape.channels; c++)
        if (abs(pixel[c] - test->color[c]) > test->fuzz)
            return false;
    return true;
}

/* The corner that most others agree with, or the first of those. */
static const uint8_t *corner_color(border_test test)
{
    const uint8_t *corners[4], *chosen = NULL;
    for (int i = 0; i < 4; i++)
        corners[i] = view_at(&test.pixels, i % 2 * (test.pixels.shape.width - 1),
                             i / 2 * (test.pixels.shape.height - 1), 0);
    for (int i = 0, most = 0; i < 4; i++) {
        int agreeing = 0;
        test.color = corners[i];
        for (int other = 0; other < 4; other++)
            agreeing += is_border(&test, corners[other]);
        chosen = agreeing > most ? corners[i] : chosen;
        most = imax(most, agreeing);
    }
    return chosen;
}

/* Empty if all is border. */
static image_rect find_content(const border_test *test)
{
    int width = test->pixels.shape.width, channels = test->pixels.shape.channels;
    image_rect content = {0};
    for (int y = 0; y < test->pixels.shape.height; y++) {
        const uint8_t *row = view_row(&test->pixels, y);
        int first = 0, end = width;
        while (first < width && is_border(test, row + first * channels))
            first++;
        while (end > first && is_border(test, row + (end - 1) * channels))
            end--;
        if (first < end)
            content = rect_union(content, (image_rect){first, y, end - first, 1});
    }
    return content;
}

static void lower_trim(image_plan *plan, const stage_arg *args)
{
    const plan_finding *seen = plan_look(plan, as_bytes);
    if (!seen)
        return;
    image_shape shape = plan_shape(plan);
    stage_arg fuzz = args[TRIM_FUZZ];
    double whole =
        fuzz.unit == UNIT_PERCENT ? 100 : type_white(shape.type) - type_black(shape.type);
    border_test test = {seen->pixels,
                        .fuzz = (int)fmin(fuzz.number * UINT8_MAX / whole, UINT8_MAX)};
    test.pixels.shape.alpha = shape.alpha;
    test.color = corner_color(test);
    image_rect content = find_content(&test);
    int margin = arg_int(args[TRIM_MARGIN]);
    image_rect wider = {content.x - margin, content.y - margin, content.width + 2 * margin,
                        content.height + 2 * margin};
    if (!rect_is_empty(content))
        plan_crop(plan, rect_overlap(wider, shape_rect(shape)), (stage_arg){0});
}

const stage_def stage_trim = {
    .name = "trim",
    .summary = "cut off the borders that have the colour of the corners",
    .reference = "the bounds of the pixels that differ",
    .tolerance = EXACT,
    .examples = WORDS("trim"),
    .positional = 1,
    .args = {{"fuzz", "how far a channel may be from the corners' and still be border", ARG_NUMBER,
              FROM_ZERO, .fallback = {10, .unit = UNIT_PERCENT}, .is_relative = true},
             {"margin", "pixels of the border to keep", ARG_NUMBER, WHOLE(0, ROCCV_MAX_SIDE)}},
    .mode = DRAWS_STAGES,
    .lower = lower_trim,
    .is_geometric = true,
    .looks = true,
};
