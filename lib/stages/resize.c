/* Resizing, to a size that is given or drawn. */
#include "lib/stages/stages.h"

/* In the order of resample_filter. */
static const char *const filter_names[] = {"nearest", "linear", "cubic", "lanczos", "box", NULL};

#define FILTER_ARG                                                                            \
    {                                                                                         \
        "filter", "how pixels are interpolated", ARG_CHOICE, .choices = filter_names,         \
                                                             .fallback.number = FILTER_LINEAR \
    }

#define MODE_ARG                                                                       \
    {                                                                                  \
        "mode", "fit and cover keep the shape, inside or around the size", ARG_CHOICE, \
            .choices = WORDS("auto", "fit", "cover")                                   \
    }

#define SMOOTHING_ARGS                                                            \
    SWITCH_ARG("antialias", "0 samples as OpenCV does, with no smoothing", 1),    \
    {                                                                             \
        "match", "whose bytes to give; lanczos and box are Pillow's", ARG_CHOICE, \
            .choices = WORDS("tv", "pillow")                                      \
    }

enum {
    RESIZE_SIZE,
    RESIZE_FILTER,
    RESIZE_MODE,
    RESIZE_ENLARGE,
    RESIZE_ANTIALIAS,
    RESIZE_MATCH,
    RESIZE_MAX,
    RESIZE_TIES
};
enum { MODE_AUTO, MODE_FIT, MODE_COVER };
enum { TIES_UP, TIES_EVEN };
enum { MATCH_TV, MATCH_PILLOW };

typedef struct {
    int width, height;
} image_size;

/* Out-of-range sizes stay out of range, for the planner to refuse. */
static int side_of(double length)
{
    return (int)fmin(fmax(length, 1), INT32_MAX);
}

/* What one side comes to when the other goes `from` a length `to` another. torchvision truncates
 * it. timm divides by the ratio, whose own rounding then decides some ties. */
static int other_side(double side, double from, int to, int mode, int ties)
{
    if (mode == MODE_AUTO)
        return side_of(to * side / from);
    return side_of(ties == TIES_EVEN ? rint(side / (from / to)) : to * side / from + 0.5);
}

static image_size resized_size(double width, double height, stage_arg size, int mode, int ties)
{
    if (size.unit == UNIT_PERCENT)
        return (image_size){side_of(width * size.number / 100 + 0.5),
                            side_of(height * size.number / 100 + 0.5)};
    image_size box = {arg_width(size), arg_height(size)};
    if (size.unit == UNIT_WIDTH)
        return (image_size){box.width, other_side(height, width, box.width, MODE_FIT, ties)};
    if (size.unit == UNIT_HEIGHT)
        return (image_size){other_side(width, height, box.height, MODE_FIT, ties), box.height};
    if (mode == MODE_AUTO && size.second != 0)
        return box;

    bool is_wider = width * box.height > box.width * height;
    if (is_wider == (mode == MODE_FIT))
        box.height = other_side(height, width, box.width, mode, ties);
    else
        box.width = other_side(width, height, box.height, mode, ties);
    return box;
}

static resample_axis axis_between(int from, int to, resample_filter filter, bool antialias)
{
    /* An axis that keeps its size is copied, which is what every filter comes to. */
    return (resample_axis){.scale = (double)from / to,
                           .source_size = from,
                           .result_size = to,
                           .filter = from == to ? FILTER_NEAREST : filter,
                           .antialias = antialias};
}

static void resample_to(image_plan *plan, image_size to, resample_filter filter, bool antialias,
                        bool pillow)
{
    image_shape from = plan_shape(plan);
    /* OpenCV doesn't clamp its cubic's overshoot between the passes. */
    bool float_sums = filter == FILTER_CUBIC_OPENCV;
    emit_resample(plan, (resample_params){axis_between(from.width, to.width, filter, antialias),
                                          axis_between(from.height, to.height, filter, antialias),
                                          pillow, float_sums});
}

static void resample_like_pillow(image_plan *plan, image_size to, resample_filter filter)
{
    image_shape from = plan_shape(plan);
    /* Pillow shrinks a very tall image's columns first, and the order of the passes shows. */
    if (from.height > 100 * from.width && to.height < from.height)
        resample_to(plan, (image_size){from.width, to.height}, filter, true, true);
    resample_to(plan, to, filter, true, true);
}

static bool only_pillow_has(int filter)
{
    return filter == FILTER_LANCZOS || filter == FILTER_BOX;
}

static void lower_resize(image_plan *plan, const stage_arg *args)
{
    image_shape from = plan_shape(plan);
    image_size to = resized_size(from.width, from.height, args[RESIZE_SIZE],
                                 arg_int(args[RESIZE_MODE]), arg_int(args[RESIZE_TIES]));
    double longest = imax(to.width, to.height), most = args[RESIZE_MAX].number;
    if (args[RESIZE_MAX].given && longest > most)
        to = (image_size){side_of(most * to.width / longest), side_of(most * to.height / longest)};
    if (!arg_int(args[RESIZE_ENLARGE]))
        to = (image_size){imin(to.width, from.width), imin(to.height, from.height)};
    if (to.width == from.width && to.height == from.height)
        return;

    resample_filter filter = (resample_filter)arg_int(args[RESIZE_FILTER]);
    bool antialias = arg_int(args[RESIZE_ANTIALIAS]);
    bool blends = filter != FILTER_NEAREST, weighs_alpha = from.alpha && blends;
    if (weighs_alpha)
        emit_point(plan, (point_op){.code = POINT_PREMULTIPLY, .type = from.type});

    if (only_pillow_has(filter) || (blends && arg_int(args[RESIZE_MATCH]) == MATCH_PILLOW))
        resample_like_pillow(plan, to, filter);
    else if (filter == FILTER_CUBIC && !antialias)
        resample_to(plan, to, FILTER_CUBIC_OPENCV, false, false);
    else
        resample_to(plan, to, filter, antialias, false);

    if (weighs_alpha)
        emit_point(plan, (point_op){.code = POINT_UNPREMULTIPLY, .type = from.type});
}

resample_params emit_resize(image_plan *plan, int width, int height, bool antialias)
{
    image_shape from = plan_shape(plan);
    lower_resize(plan, STAGE_ARGS(size_arg(width, height),
                                  number_arg(FILTER_LINEAR), [RESIZE_ENLARGE] = number_arg(1),
                                  number_arg(antialias)));
    return (resample_params){axis_between(from.width, width, FILTER_LINEAR, antialias),
                             axis_between(from.height, height, FILTER_LINEAR, antialias)};
}

void emit_pillow_resize(image_plan *plan, int width, int height, resample_filter filter)
{
    resample_like_pillow(plan, (image_size){width, height}, filter);
}

/* `match` comes after `antialias`. */
static arg_conflict check_filter(const stage_arg *args, int filter, int antialias)
{
    bool pillow_filter = only_pillow_has(arg_int(args[filter]));
    bool pillow_asked = arg_int(args[antialias + 1]) == MATCH_PILLOW;
    if (pillow_filter && args[antialias + 1].given && !pillow_asked)
        return (arg_conflict){"torchvision has no lanczos or box filter to match", antialias + 1};
    if ((pillow_filter || pillow_asked) && args[antialias].number == 0)
        return (arg_conflict){"lanczos, box and match=pillow always antialias", antialias};
    return (arg_conflict){0};
}

static arg_conflict check_resize(const stage_arg *args)
{
    if (args[RESIZE_MAX].given && args[RESIZE_SIZE].second != 0 && !args[RESIZE_SIZE].is_range &&
        arg_int(args[RESIZE_MODE]) == MODE_AUTO)
        return (arg_conflict){"max goes with one number for the short side; WxH is exact",
                              RESIZE_MAX};
    if (args[RESIZE_SIZE].unit && args[RESIZE_MODE].given)
        return (arg_conflict){"mode goes with N or WxH; this size keeps the shape already",
                              RESIZE_MODE};
    return check_filter(args, RESIZE_FILTER, RESIZE_ANTIALIAS);
}

const stage_def stage_resize = {
    .name = "resize",
    .summary = "scale the image",
    .reference = "torchvision's resize; Pillow's with match=pillow; OpenCV's with antialias=0",
    .tolerance = "exact; within one level with antialias=0",
    .examples = WORDS("resize=256", "resize=37x21,filter=cubic", "resize=3..90,filter=nearest",
                      "resize=48,mode=fit,filter=lanczos,enlarge=0", "resize=9x7,filter=box",
                      "resize=40x30,mode=cover,filter=cubic,match=pillow", "resize=2x3",
                      "resize=8..64 by 8,max=50,filter=linear or cubic", "resize=50x19,antialias=0",
                      "resize=23x70,filter=cubic,antialias=0", "resize=21,mode=fit,ties=even",
                      "resize=31x", "resize=x9..40", "resize=62.5%"),
    .positional = 1,
    .args = {{"size",
              "one number is the short side, and WxH is exact; 1600x fixes the width, x900 the "
              "height, and 50% scales both",
              ARG_SIZE, WHOLE(1, ROCCV_MAX_SIDE), .presence = REQUIRED, .is_relative = true},
             FILTER_ARG,
             MODE_ARG,
             SWITCH_ARG("enlarge", "0 never makes a side longer", 1),
             SMOOTHING_ARGS,
             {"max", "if the long side would be more, scale down to this", ARG_NUMBER,
              WHOLE(1, ROCCV_MAX_SIDE), .presence = OPTIONAL},
             {"ties", "how fit and cover round half a pixel; even is timm's way", ARG_CHOICE,
              .choices = WORDS("up", "even")}},
    .lower = lower_resize,
    .is_geometric = true,
    .check = check_resize,
};

enum { HQ_SIZE, HQ_DOWN, HQ_UP, HQ_ROI, HQ_MODE };
enum { HQ_LINEAR, HQ_CUBIC, HQ_LANCZOS, HQ_GAUSSIAN };
static const char *const hq_filter_names[] = {"linear", "cubic", "lanczos", "gaussian", NULL};

/* The ends are floats, as in Pillow, whose box this is. */
static resample_axis hq_axis(int from, int to, float start, float end, const stage_arg *args)
{
    static const resample_filter filters[] = {FILTER_LINEAR, FILTER_CUBIC, FILTER_LANCZOS,
                                              FILTER_GAUSSIAN};
    double scale = (double)(end - start) / to;
    resample_filter filter = filters[arg_int(args[scale > 1 ? HQ_DOWN : HQ_UP])];
    if (start == 0 && end == (float)from)
        return axis_between(from, to, filter, true);
    return (resample_axis){start, scale, from, to, .filter = filter, .antialias = true};
}

static void lower_hqresize(image_plan *plan, const stage_arg *args)
{
    image_shape from = plan_shape(plan);
    stage_arg roi = args[HQ_ROI];
    double x = roi.given ? roi.list[0] : 0, width = roi.given ? roi.list[2] : from.width;
    double y = roi.given ? roi.list[1] : 0, height = roi.given ? roi.list[3] : from.height;
    float right = (float)(x + width), bottom = (float)(y + height);
    if (right > (float)from.width || bottom > (float)from.height)
        plan_reject(plan, "the roi reaches (%g, %g), outside the %dx%d image", right, bottom,
                    from.width, from.height);

    image_size to = resized_size(width, height, args[HQ_SIZE], arg_int(args[HQ_MODE]), TIES_UP);
    /* Premultiplied colours would lose too much as bytes. */
    bool widens = from.type == TYPE_U8 && from.alpha;
    if (widens)
        emit_linear(plan, TYPE_F32, 1, 0);
    if (from.alpha)
        emit_point(plan, (point_op){.code = POINT_PREMULTIPLY, .type = TYPE_F32});
    emit_resample(plan, (resample_params){hq_axis(from.width, to.width, (float)x, right, args),
                                          hq_axis(from.height, to.height, (float)y, bottom, args),
                                          .float_sums = true});
    if (from.alpha)
        emit_point(plan, (point_op){.code = POINT_UNPREMULTIPLY, .type = TYPE_F32});
    if (widens)
        emit_linear(plan, TYPE_U8, 1, 0);
}

static arg_conflict check_hqresize(const stage_arg *args)
{
    stage_arg roi = args[HQ_ROI];
    if (roi.given && (arg_length(roi) != 4 || roi.list[2] == 0 || roi.list[3] == 0))
        return (arg_conflict){"roi must be X:Y:WIDTH:HEIGHT, and not empty", HQ_ROI};
    return (arg_conflict){0};
}

const stage_def stage_hqresize = {
    .name = "hqresize",
    .summary = "scale the image, or a part of it, with no rounding until the end",
    .reference = "Pillow's resize, on float channels",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("hqresize=256", "hqresize=33x70,down=gaussian,up=linear",
                      "hqresize=40,mode=fit,down=cubic,up=lanczos,roi=1.5:0.25:20.5:9"),
    .positional = 1,
    .args = {SIZE_ARG("one number is the short side; WxH is exact"),
             {"down", "the filter along a side that shrinks", ARG_CHOICE,
              .choices = hq_filter_names, .fallback.number = HQ_LANCZOS},
             {"up", "the filter along a side that grows", ARG_CHOICE, .choices = hq_filter_names,
              .fallback.number = HQ_CUBIC},
             {"roi", "the part to scale, as X:Y:WIDTH:HEIGHT; it may be fractional", ARG_LIST,
              FROM_ZERO, .numbers = NUMBERS_DOUBLE, .presence = OPTIONAL},
             MODE_ARG},
    .lower = lower_hqresize,
    .is_geometric = true,
    .check = check_hqresize,
};

/* `filter` points to FILTER_ARG and SMOOTHING_ARGS. */
static void plan_resize(image_plan *plan, int width, int height, const stage_arg *filter)
{
    plan_stage(plan, &stage_resize,
               STAGE_ARGS(size_arg(width, height), keyed(filter[0]), [RESIZE_ANTIALIAS] = filter[1],
                          filter[2]));
}

enum { RRC_SIZE, RRC_SCALE, RRC_RATIO, RRC_FILTER };
enum { RRC_ATTEMPTS = 10 };

/* The whole image, trimmed about its middle to the nearest ratio that is allowed. */
static image_rect fallback_crop(image_shape shape, stage_arg ratio)
{
    int width = shape.width, height = shape.height;
    if ((double)width / height < ratio.number)
        height = side_of(rint(width / ratio.number));
    else if ((double)width / height > ratio.second)
        width = side_of(rint(height * ratio.second));
    return (image_rect){(shape.width - width) / 2, (shape.height - height) / 2, width, height};
}

static image_rect draw_crop(image_plan *plan, stage_arg scale, stage_arg ratio)
{
    image_shape shape = plan_shape(plan);
    float log_low = (float)portable_log(ratio.number), log_high = (float)portable_log(ratio.second);
    for (int attempt = 0; attempt < RRC_ATTEMPTS; attempt++) {
        double area = (double)shape.width * shape.height *
                      draw_between(plan, (float)scale.number, (float)scale.second);
        double aspect = portable_exp(draw_between(plan, log_low, log_high));
        double width = rint(sqrt(area * aspect)), height = rint(sqrt(area / aspect));
        if (width >= 1 && width <= shape.width && height >= 1 && height <= shape.height) {
            int y = draw_below(plan, shape.height - (int)height + 1);
            int x = draw_below(plan, shape.width - (int)width + 1);
            return (image_rect){x, y, (int)width, (int)height};
        }
    }
    return fallback_crop(shape, ratio);
}

static void lower_rrc(image_plan *plan, const stage_arg *args)
{
    plan_crop(plan, draw_crop(plan, args[RRC_SCALE], args[RRC_RATIO]), (stage_arg){0});
    plan_resize(plan, arg_width(args[RRC_SIZE]), arg_height(args[RRC_SIZE]), &args[RRC_FILTER]);
}

static arg_conflict check_rrc(const stage_arg *args)
{
    return check_filter(args, RRC_FILTER, RRC_FILTER + 1);
}

const stage_def stage_rrc = {
    .name = "rrc",
    .summary = "random resized crop: cut out a random area and shape, and resize it",
    .reference = "torchvision's RandomResizedCrop",
    .tolerance = "exact, given the same random parameters",
    .examples = WORDS("rrc=224", "rrc=31x17,scale=0.5..1,ratio=2..3,filter=cubic",
                      "rrc=20,match=pillow", "rrc=9,antialias=0"),
    .positional = 1,
    .args = {SIZE_ARG("the size of the result"),
             {"scale", "the crop's share of the area, drawn uniformly", ARG_INTERVAL, FROM_ZERO,
              .fallback = {0.08f, 1}},
             {"ratio", "its width over its height, drawn log-uniformly", ARG_INTERVAL, ABOVE_ZERO,
              .fallback = {0.75f, 1.3333f}},
             FILTER_ARG,
             SMOOTHING_ARGS},
    .mode = DRAWS_STAGES,
    .lower = lower_rrc,
    .check = check_rrc,
    .is_geometric = true,
};

enum { JITTER_SIZE, JITTER_SCALE, JITTER_FILTER };

static void lower_scalejitter(image_plan *plan, const stage_arg *args)
{
    double width = plan_shape(plan).width, height = plan_shape(plan).height;
    double ratio =
        fmin(arg_width(args[JITTER_SIZE]) / width, arg_height(args[JITTER_SIZE]) / height) *
        draw_between(plan, arg_float(args[JITTER_SCALE]), (float)args[JITTER_SCALE].second);
    plan_resize(plan, side_of(width * ratio), side_of(height * ratio), &args[JITTER_FILTER]);
}

static arg_conflict check_scalejitter(const stage_arg *args)
{
    return check_filter(args, JITTER_FILTER, JITTER_FILTER + 1);
}

const stage_def stage_scalejitter = {
    .name = "scalejitter",
    .summary = "large-scale jitter: scale the image to fit a size, times a random factor",
    .reference = "torchvision's ScaleJitter",
    .tolerance = "exact, given the same random parameters",
    .examples =
        WORDS("scalejitter=256", "scalejitter=40x30,scale=0.5..1,filter=cubic,match=pillow"),
    .positional = 1,
    .args = {SIZE_ARG("that the image fits at a factor of 1"),
             {"scale", "the factor, drawn uniformly", ARG_INTERVAL, ABOVE_ZERO,
              .fallback = {0.1f, 2}},
             FILTER_ARG,
             SMOOTHING_ARGS},
    .mode = DRAWS_STAGES,
    .lower = lower_scalejitter,
    .is_geometric = true,
    .check = check_scalejitter,
};

enum { BUCKET_SIDE, BUCKET_MULTIPLE, BUCKET_RATIO, BUCKET_FILTER };

/* Each short side gets the longest other that the area allows. Of equals, the larger wins. */
static image_size nearest_bucket(double aspect, const stage_arg *args)
{
    int side = arg_int(args[BUCKET_SIDE]), step = arg_int(args[BUCKET_MULTIPLE]);
    image_size best = {side / step * step, side / step * step};
    double least = aspect;
    for (int height = best.height; height > 0; height -= step) {
        int64_t width = (int64_t)side * side / height / step * step;
        if ((double)width > args[BUCKET_RATIO].number * height || width > ROCCV_MAX_SIDE)
            break;
        double own = (double)width / height, distance = fmax(own / aspect, aspect / own);
        if (distance < least) {
            least = distance;
            best = (image_size){(int)width, height};
        }
    }
    return best;
}

static void lower_bucket(image_plan *plan, const stage_arg *args)
{
    double width = plan_shape(plan).width, height = plan_shape(plan).height;
    image_size lying = nearest_bucket(fmax(width / height, height / width), args);
    stage_arg size =
        width < height ? size_arg(lying.height, lying.width) : size_arg(lying.width, lying.height);
    image_size cover = resized_size(width, height, size, MODE_COVER, TIES_UP);
    plan_resize(plan, cover.width, cover.height, &args[BUCKET_FILTER]);
    plan_stage(plan, &stage_ccrop, STAGE_ARGS(size));
}

static arg_conflict check_bucket(const stage_arg *args)
{
    if (args[BUCKET_MULTIPLE].number > args[BUCKET_SIDE].number)
        return (arg_conflict){"the side must be at least the multiple", BUCKET_MULTIPLE};
    return check_filter(args, BUCKET_FILTER, BUCKET_FILTER + 1);
}

const stage_def stage_bucket = {
    .name = "bucket",
    .summary = "scale and crop to the nearest shape of a set that have about the same area",
    .reference = "torchvision's resize and center_crop",
    .tolerance = EXACT,
    .examples = WORDS("bucket=256,multiple=32", "bucket=30,multiple=4,ratio=1.5,filter=cubic"),
    .positional = 1,
    .args = {{"side", "of the square whose area no shape exceeds", ARG_NUMBER,
              WHOLE(1, ROCCV_MAX_SIDE), .presence = REQUIRED},
             {"multiple", "that both sides are of", ARG_NUMBER, WHOLE(1, ROCCV_MAX_SIDE),
              .fallback.number = 64},
             {"ratio", "the most that the long side may be over the short one", ARG_NUMBER,
              .min = 1, .max = INFINITY, .fallback.number = 4},
             FILTER_ARG,
             SMOOTHING_ARGS},
    .mode = DRAWS_STAGES,
    .lower = lower_bucket,
    .is_geometric = true,
    .check = check_bucket,
};
