/* Drawing lines, arrows, circles and polygons. */
#include "lib/draw/shapes.h"
#include "lib/stages/drawing.h"

enum { FURTHEST = 1000000 };

#define POINTS_ARG(name, help)                                                        \
    {                                                                                 \
        name, help, ARG_LIST, .min = -FURTHEST, .max = FURTHEST, .presence = REQUIRED \
    }
#define STROKE_ARGS(least)                                                                        \
    {"thickness", "of the line", ARG_NUMBER, WHOLE(least, ROCCV_MAX_SIDE), .fallback.number = 1}, \
        PAINT_ARG("color", "R:G:B or R:G:B:A of the line; red if not given")
#define FILL_ARG PAINT_ARG("fill", "R:G:B or R:G:B:A of the inside; alone, it leaves out the line")

enum { SHAPE_POINTS, SHAPE_THICKNESS, SHAPE_COLOR, SHAPE_FILL, ARROW_TIP = SHAPE_FILL };
enum { CIRCLE_CENTER, CIRCLE_RADIUS, CIRCLE_THICKNESS, CIRCLE_COLOR, CIRCLE_FILL };

static const uint8_t red[] = {UINT8_MAX, 0, 0};

static int point_count(stage_arg points)
{
    return arg_length(points) / 2;
}

/* It goes round and round. */
static plane_point point_of(stage_arg points, int index)
{
    return (plane_point){arg_item(points, 2 * index), arg_item(points, 2 * index + 1)};
}

static void add_path(drawn_shape *shape, stage_arg points, int lines, int thickness)
{
    for (int i = 0; i < lines; i++)
        shape_add_line(shape, point_of(points, i), point_of(points, i + 1), thickness);
}

/* Of the arguments `thickness`, `color` and `fill`. */
static bool has_outline(const stage_arg *thickness)
{
    return arg_int(*thickness) > 0 &&
           (thickness[0].given || thickness[1].given || !thickness[2].given);
}

static void draw_path(image_plan *plan, const stage_arg *args, double tip)
{
    patch_canvas canvas = canvas_of(plan);
    drawn_shape shape = {&canvas};
    int last = point_count(args[SHAPE_POINTS]) - 1, thickness = arg_int(args[SHAPE_THICKNESS]);
    add_path(&shape, args[SHAPE_POINTS], last, thickness);
    plane_point end = point_of(args[SHAPE_POINTS], last),
                back = point_minus(point_of(args[SHAPE_POINTS], last - 1), end);
    for (int side = -1; tip > 0 && side <= 1; side += 2)
        shape_add_line(
            &shape, end,
            point_along(end, point_along(back, clockwise_of(back), side), tip * M_SQRT1_2),
            thickness);
    shape_paint(&shape, paint_of(plan, args[SHAPE_COLOR], red));
    emit_canvas(plan, &canvas);
}

static void lower_line(image_plan *plan, const stage_arg *args)
{
    draw_path(plan, args, 0);
}

static void lower_arrow(image_plan *plan, const stage_arg *args)
{
    draw_path(plan, args, args[ARROW_TIP].number);
}

static arg_conflict check_path(const stage_arg *args)
{
    bool is_sound = arg_length(args[SHAPE_POINTS]) % 2 == 0 && point_count(args[SHAPE_POINTS]) >= 2;
    return (arg_conflict){is_sound ? NULL
                                   : "points must be X:Y:X:Y, with as many more X:Y as you like",
                          SHAPE_POINTS};
}

const stage_def stage_line = {
    .name = "line",
    .summary = "draw a line, through two points or more",
    .reference = "OpenCV's line and polylines",
    .tolerance = "within a pixel",
    .examples = WORDS("line=10:10:200:120,thickness=3",
                      "line=-5:0..30:40:2.5:9:60:0:0,color=0:255:9:100", "line=3:3:3:3,1..40,0.5"),
    .positional = 3,
    .args = {POINTS_ARG("points", "X:Y of each; the first pixel is at 0:0"), STROKE_ARGS(1)},
    .lower = lower_line,
    .check = check_path,
};

const stage_def stage_arrow = {
    .name = "arrow",
    .summary = "draw a line with an arrowhead at its last point",
    .reference = "OpenCV's arrowedLine",
    .tolerance = "within a pixel",
    .examples =
        WORDS("arrow=10:10:200:120,thickness=3", "arrow=60:0..9:4:12,color=0:0:255:128,tip=0.4"),
    .positional = 3,
    .args = {POINTS_ARG("points", "X:Y of each; the first pixel is at 0:0"),
             STROKE_ARGS(1),
             {"tip", "the length of the head, as a share of the last stretch", ARG_NUMBER, .min = 0,
              .max = 1, .fallback.number = 0.1f}},
    .lower = lower_arrow,
    .check = check_path,
};

static void lower_circle(image_plan *plan, const stage_arg *args)
{
    patch_canvas canvas = canvas_of(plan);
    drawn_shape shape = {&canvas};
    plane_point center = point_of(args[CIRCLE_CENTER], 0);
    double radius = args[CIRCLE_RADIUS].number, half = args[CIRCLE_THICKNESS].number / 2;
    if (args[CIRCLE_FILL].given) {
        shape_add_ring(&shape, center, -1, radius);
        shape_paint(&shape, paint_of(plan, args[CIRCLE_FILL], red));
    }
    if (has_outline(&args[CIRCLE_THICKNESS])) {
        shape_add_ring(&shape, center, radius - half, radius + half);
        shape_paint(&shape, paint_of(plan, args[CIRCLE_COLOR], red));
    }
    emit_canvas(plan, &canvas);
}

static arg_conflict check_circle(const stage_arg *args)
{
    return (arg_conflict){
        arg_length(args[CIRCLE_CENTER]) == 2 ? NULL : "center must be X:Y, as in circle=100:80,40",
        CIRCLE_CENTER};
}

const stage_def stage_circle = {
    .name = "circle",
    .summary = "draw a circle or a disc",
    .reference = "OpenCV's circle",
    .tolerance = "within a pixel",
    .examples = WORDS("circle=100:80,60,thickness=3", "circle=0..20:8,0..30,fill=0:255:0:90",
                      "circle=9.5:4,7,color=0.5,fill=9:0:0"),
    .positional = 4,
    .args = {POINTS_ARG("center", "X:Y; the first pixel is at 0:0"),
             {"radius", "in pixels", ARG_NUMBER, .min = 0, .max = FURTHEST, .presence = REQUIRED},
             STROKE_ARGS(0),
             FILL_ARG},
    .lower = lower_circle,
    .check = check_circle,
};

static void lower_polygon(image_plan *plan, const stage_arg *args)
{
    patch_canvas canvas = canvas_of(plan);
    drawn_shape shape = {&canvas};
    stage_arg points = args[SHAPE_POINTS];
    if (args[SHAPE_FILL].given) {
        point_list ring = {0};
        for (int i = 0; i < point_count(points) && !canvas.failed; i++)
            canvas.failed = !array_append(&ring, plan->error, point_of(points, i));
        shape_add_inside(&shape, (polygon){ring.items, ring.count});
        add_path(&shape, points, point_count(points), 1); /* as in OpenCV, the edge is inside */
        shape_paint(&shape, paint_of(plan, args[SHAPE_FILL], red));
        array_free(&ring);
    }
    if (has_outline(&args[SHAPE_THICKNESS])) {
        add_path(&shape, points, point_count(points), arg_int(args[SHAPE_THICKNESS]));
        shape_paint(&shape, paint_of(plan, args[SHAPE_COLOR], red));
    }
    emit_canvas(plan, &canvas);
}

const stage_def stage_polygon = {
    .name = "polygon",
    .summary = "draw a closed polygon, or fill one",
    .reference = "OpenCV's polylines and fillPoly",
    .tolerance = "within a pixel",
    .examples = WORDS("polygon=20:20:200:40:90:180,fill=0:255:0:128",
                      "polygon=0:0:50:20:50:0..9:-4:30,2,0:0:255:99,fill=0.5"),
    .positional = 3,
    .args = {POINTS_ARG("points", "X:Y of each corner; the first pixel is at 0:0"), STROKE_ARGS(0),
             FILL_ARG},
    .lower = lower_polygon,
    .check = check_path,
};
