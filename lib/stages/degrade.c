/* Stages that spoil an image at random. */
#include "lib/stages/stages.h"

enum { NOISE_SIGMA, NOISE_SEED };

static void emit_seeded_noise(image_plan *plan, float sigma, stage_arg seed)
{
    image_shape shape = plan_shape(plan);
    emit_noise(plan, (noise_params){random_bits(0, (uint64_t)seed.number), sigma, shape.channels,
                                    shape.alpha});
}

static void lower_seeded_noise(image_plan *plan, const stage_arg *args)
{
    emit_seeded_noise(plan, arg_float(args[NOISE_SIGMA]), args[NOISE_SEED]);
}

static void lower_noise(image_plan *plan, const stage_arg *args)
{
    plan_drawn_copy(
        plan, &stage_noise, lower_seeded_noise,
        STAGE_ARGS(number_arg(args[NOISE_SIGMA].number), seed_of(plan, args[NOISE_SEED])));
}

const stage_def stage_noise = {
    .name = "noise",
    .summary = "add Gaussian noise to each channel; floats are not clamped",
    .reference = "the normal distribution",
    .tolerance = "statistical",
    .examples = WORDS("noise=10", "noise=0..0.5,seed=7"),
    .positional = 1,
    .args = {{"sigma", "its standard deviation, in the image's own units", ARG_NUMBER, FROM_ZERO,
              .presence = REQUIRED},
             SEED_ARG("noise")},
    .mode = DRAWS_STAGES,
    .lower = lower_noise,
};

enum { ERASE_SCALE, ERASE_RATIO, ERASE_VALUE, ERASE_BOX, ERASE_SEED };
enum { ERASE_ATTEMPTS = 10 };

static arg_conflict check_erase(const stage_arg *args)
{
    if (args[ERASE_BOX].given && arg_length(args[ERASE_BOX]) != 4)
        return (arg_conflict){"box must be X:Y:WIDTH:HEIGHT", ERASE_BOX};
    if (args[ERASE_BOX].given && (args[ERASE_SCALE].given || args[ERASE_RATIO].given))
        return (arg_conflict){"a box is not drawn, so it takes no scale or ratio", ERASE_BOX};
    if (args[ERASE_SEED].given && !args[ERASE_VALUE].is_word)
        return (arg_conflict){"a seed is for value=random", ERASE_SEED};
    return (arg_conflict){0};
}

/* As torchvision, which gives up and erases nothing if no attempt fits. */
static bool draw_box(image_plan *plan, stage_arg scale, stage_arg ratio, double box[4])
{
    image_shape shape = plan_shape(plan);
    float log_low = (float)portable_log(ratio.number), log_high = (float)portable_log(ratio.second);
    for (int attempt = 0; attempt < ERASE_ATTEMPTS; attempt++) {
        double area = (double)shape.width * shape.height *
                      draw_between(plan, (float)scale.number, (float)scale.second);
        double tallness = portable_exp(draw_between(plan, log_low, log_high));
        box[2] = rint(sqrt(area / tallness));
        box[3] = rint(sqrt(area * tallness));
        if (box[2] < shape.width && box[3] < shape.height) {
            box[1] = draw_below(plan, shape.height - (int)box[3] + 1);
            box[0] = draw_below(plan, shape.width - (int)box[2] + 1);
            return true;
        }
    }
    return false;
}

static void lower_erase_box(image_plan *plan, const stage_arg *args)
{
    const double *box = args[ERASE_BOX].list;
    fill_params fill = {{(int)box[0], (int)box[1], (int)box[2], (int)box[3]}};
    color_of(plan, args[ERASE_VALUE], fill.value);
    emit_fill(plan, fill);
}

/* Floats are taken to be normalised. Integers get noise about their middle that spans their range.
 */
static void lower_erase_with_noise(image_plan *plan, const stage_arg *args)
{
    const double *box = args[ERASE_BOX].list;
    image_rect whole = shape_rect(plan_shape(plan));
    image_rect rect =
        rect_overlap((image_rect){(int)box[0], (int)box[1], (int)box[2], (int)box[3]}, whole);
    if (rect_is_empty(rect))
        return;
    bool is_float = type_is_float(plan->stage_type);
    fill_params fill = {whole};
    color_of(plan, number_arg(is_float ? 0 : type_black(plan->stage_type) + plan_white(plan) / 2),
             fill.value);

    plan_value images[2] = {plan_current(plan)};
    emit_crop(plan, rect);
    emit_fill(plan, fill);
    emit_seeded_noise(plan, is_float ? 1 : plan_white(plan) / 4, args[ERASE_SEED]);
    images[1] = plan_current(plan);
    emit_join(plan, images, (plan_piece[]){{whole}, {rect, rect.x, rect.y}}, 2, (image_border){0});
}

static void lower_erase(image_plan *plan, const stage_arg *args)
{
    double drawn[4];
    stage_arg box = {
        .list = args[ERASE_BOX].given ? args[ERASE_BOX].list : drawn, .count = 4, .given = true};
    if (!args[ERASE_BOX].given && !draw_box(plan, args[ERASE_SCALE], args[ERASE_RATIO], drawn))
        return;
    if (args[ERASE_VALUE].is_word) {
        plan_drawn_copy(
            plan, &stage_erase, lower_erase_with_noise,
            STAGE_ARGS([ERASE_VALUE] = args[ERASE_VALUE], box, seed_of(plan, args[ERASE_SEED])));
        return;
    }
    stage_def placed = stage_erase;
    placed.mode = TAKES_ANY_TYPE;
    placed.lower = lower_erase_box;
    plan_stage(plan, &placed, STAGE_ARGS([ERASE_VALUE] = args[ERASE_VALUE], [ERASE_BOX] = box));
}

const stage_def stage_erase = {
    .name = "erase",
    .summary = "fill a random rectangle with one colour, or with noise",
    .reference = "torchvision's RandomErasing",
    .tolerance = "exact, given the same random parameters",
    .examples = WORDS("erase", "erase=scale=0.3..0.9,ratio=0.1..1,value=1:0.5:90",
                      "erase=box=3:1:40:9,value=0.25", "erase=value=random",
                      "erase=value=0..255:0..255:0..255"),
    .args = {{"scale", "the rectangle's share of the area, drawn uniformly", ARG_INTERVAL, .min = 0,
              .max = 1, .fallback = {0.02f, 0.33f}},
             {"ratio", "its height over its width, drawn log-uniformly", ARG_INTERVAL, ABOVE_ZERO,
              .fallback = {0.3f, 3.3f}},
             {"value",
              "its colour, which is opaque unless four values are given; random is normal noise",
              ARG_CHANNELS, ANY_NUMBER, .choices = WORDS("random"), .is_color = true},
             {"box", "X:Y:WIDTH:HEIGHT, in place of a random one; it may reach outside", ARG_LIST,
              WHOLE(0, ROCCV_MAX_SIDE), .presence = OPTIONAL},
             SEED_ARG("noise")},
    .mode = DRAWS_STAGES,
    .check = check_erase,
    .lower = lower_erase,
};
