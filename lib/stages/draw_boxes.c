/* Drawing the image's boxes, with their labels. */
#include <inttypes.h>

#include "lib/base/class_color.h"
#include "lib/stages/drawing.h"

enum { BOXES_THICKNESS, BOXES_COLOR, BOXES_FILL, BOXES_LABELS, BOXES_SIZE };

static overlay_patch paint_for(const image_plan *plan, stage_arg color, const roccv_box *box)
{
    uint8_t rgb[3];
    for (int c = 0; c < 3; c++)
        rgb[c] = class_color(box->category, c);
    return paint_of(plan, color, rgb);
}

/* To the nearest edges of pixels, but never to nothing. */
static void round_span(double from, double to, int limit, int *start, int *size)
{
    *start = imin(half_up(from), limit - 1);
    *size = iclamp(half_up(to) - *start, 1, limit - *start);
}

static image_rect pixels_of(const roccv_box *box, image_rect image)
{
    image_rect rect;
    round_span(box->left, box->right, image.width, &rect.x, &rect.width);
    round_span(box->top, box->bottom, image.height, &rect.y, &rect.height);
    return rect;
}

/* The outline lies within the box. No patch overlaps another, so each pixel is blended once. */
static void add_box(const image_plan *plan, patch_canvas *canvas, const roccv_box *box,
                    const stage_arg *args)
{
    int edge = arg_int(args[BOXES_THICKNESS]);
    image_rect whole = pixels_of(box, canvas->bounds);
    image_rect inside = {whole.x + edge, whole.y + edge, whole.width - 2 * edge,
                         whole.height - 2 * edge};
    overlay_patch outline = paint_for(plan, args[BOXES_COLOR], box);
    if (rect_is_empty(inside)) {
        canvas_add_rect(canvas, outline, whole);
        return;
    }
    image_rect sides[] = {{whole.x, whole.y, whole.width, edge},
                          {whole.x, inside.y + inside.height, whole.width, edge},
                          {whole.x, inside.y, edge, inside.height},
                          {inside.x + inside.width, inside.y, edge, inside.height}};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        canvas_add_rect(canvas, outline, sides[i]);
    if (args[BOXES_FILL].given)
        canvas_add_rect(canvas, paint_for(plan, args[BOXES_FILL], box), inside);
}

static bool print_label(byte_buffer *words, const roccv_box *box, roccv_error *error)
{
    words->size = 0;
    return (box->name ? buffer_print(words, error, "%s", box->name)
                      : buffer_print(words, error, "%" PRId64, box->category)) &&
           (box->score == 1 || buffer_print(words, error, " %.2f", box->score));
}

/* On the box's colour: above it, or within it where there is no room. */
static void add_label(const image_plan *plan, patch_canvas *canvas, const roccv_box *box,
                      const text_block *label, stage_arg color)
{
    image_rect whole = pixels_of(box, canvas->bounds);
    image_rect tab = {imax(imin(whole.x, canvas->bounds.width - label->width), 0),
                      whole.y - (whole.y >= label->height ? label->height : 0), label->width,
                      label->height};
    overlay_patch behind = paint_for(plan, color, box);
    uint8_t ink = overlay_gray(behind.color.bytes, plan_shape(plan).type) > plan_white(plan) / 2
                      ? 0
                      : UINT8_MAX;
    canvas_add_rect(canvas, behind, tab);
    text_paint(label, canvas, paint_of(plan, (stage_arg){0}, (uint8_t[]){ink, ink, ink}), tab.x,
               tab.y);
}

static void lower_boxes(image_plan *plan, const stage_arg *args)
{
    size_t count;
    const roccv_box *boxes = plan_boxes(plan, &count);
    patch_canvas canvas = canvas_of(plan);
    for (size_t i = 0; i < count; i++)
        add_box(plan, &canvas, &boxes[i], args);
    byte_buffer words = {0};
    text_block label = {0};
    for (size_t i = 0; arg_int(args[BOXES_LABELS]) && i < count && !canvas.failed; i++) {
        canvas.failed = !print_label(&words, &boxes[i], plan->error) ||
                        !text_lay_out(&label, text_style_of(&args[BOXES_SIZE]),
                                      (const char *)words.data, plan->error);
        add_label(plan, &canvas, &boxes[i], &label, args[BOXES_COLOR]);
    }
    emit_canvas(plan, &canvas);
    array_free(&label.strokes);
    buffer_free(&words);
}

const stage_def stage_boxes = {
    .name = "boxes",
    .summary = "draw the image's boxes",
    .reference = "the formula",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("boxes", "boxes=thickness=1..9,color=255:0:40:200,fill=0:90:255:64",
                      "boxes=thickness=0,fill=0.5", "boxes=labels=1"),
    .args = {{"thickness", "of the outline, which lies inside the box", ARG_NUMBER,
              WHOLE(0, ROCCV_MAX_SIDE), .fallback.number = 2},
             PAINT_ARG("color", "R:G:B or R:G:B:A of the outline; by class if not given"),
             PAINT_ARG("fill", "R:G:B or R:G:B:A to lay over the inside"),
             SWITCH_ARG("labels", "1 writes each one's class, and its score if it has one", 0),
             TEXT_STYLE_ARGS(12)},
    .lower = lower_boxes,
    .needs_boxes = true,
};
