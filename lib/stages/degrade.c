/* Stages that spoil an image at random. Each makes its draws, and then applies a copy of itself
 * that is given them, which is what a replay records. */
#include "lib/stages/stages.h"

enum { NOISE_SIGMA, NOISE_SEED };
enum { SEEDS = 1000000000 };

static void lower_seeded_noise(image_plan *plan, const stage_arg *args)
{
    image_shape shape = plan_shape(plan);
    emit_noise(plan, (noise_params){random_bits(0, (uint64_t)args[NOISE_SEED].number),
                                    arg_float(args[NOISE_SIGMA]), shape.channels, shape.alpha});
}

static void lower_noise(image_plan *plan, const stage_arg *args)
{
    double seed = args[NOISE_SEED].given ? args[NOISE_SEED].number : draw_below(plan, SEEDS);
    stage_def seeded = stage_noise;
    seeded.mode = TAKES_U8_OR_F32;
    seeded.lower = lower_seeded_noise;
    plan_stage(plan, &seeded,
               STAGE_ARGS(number_arg(args[NOISE_SIGMA].number), keyed(number_arg(seed))));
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
             {"seed", "gives every image the same noise; drawn for each unless given", ARG_NUMBER,
              WHOLE(0, SEEDS - 1), .presence = OPTIONAL}},
    .mode = DRAWS_STAGES,
    .lower = lower_noise,
};

enum { ERASE_SCALE, ERASE_RATIO, ERASE_VALUE, ERASE_BOX };
enum { ERASE_ATTEMPTS = 10 };

static arg_conflict check_erase(const stage_arg *args)
{
    if (args[ERASE_BOX].given && arg_length(args[ERASE_BOX]) != 4)
        return (arg_conflict){"box must be X:Y:WIDTH:HEIGHT", ERASE_BOX};
    if (args[ERASE_BOX].given && (args[ERASE_SCALE].given || args[ERASE_RATIO].given))
        return (arg_conflict){"a box is not drawn, so it takes no scale or ratio", ERASE_BOX};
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

static void lower_erase(image_plan *plan, const stage_arg *args)
{
    double drawn[4];
    stage_arg box = {
        .list = args[ERASE_BOX].given ? args[ERASE_BOX].list : drawn, .count = 4, .given = true};
    if (!args[ERASE_BOX].given && !draw_box(plan, args[ERASE_SCALE], args[ERASE_RATIO], drawn))
        return;
    stage_def placed = stage_erase;
    placed.mode = TAKES_ANY_TYPE;
    placed.lower = lower_erase_box;
    plan_stage(plan, &placed, STAGE_ARGS([ERASE_VALUE] = args[ERASE_VALUE], [ERASE_BOX] = box));
}

const stage_def stage_erase = {
    .name = "erase",
    .summary = "fill a random rectangle with one colour",
    .reference = "torchvision's RandomErasing",
    .tolerance = "exact, given the same draws",
    .examples = WORDS("erase", "erase=scale=0.3..0.9,ratio=0.1..1,value=1:0.5:90",
                      "erase=box=3:1:40:9,value=0.25"),
    .args = {{"scale", "the rectangle's share of the area, drawn uniformly", ARG_INTERVAL, .min = 0,
              .max = 1, .fallback = {0.02f, 0.33f}},
             {"ratio", "its height over its width, drawn log-uniformly", ARG_INTERVAL, ABOVE_ZERO,
              .fallback = {0.3f, 3.3f}},
             {"value", "its colour, which is opaque unless four values are given", ARG_CHANNELS,
              ANY_NUMBER, .is_color = true},
             {"box", "X:Y:WIDTH:HEIGHT, in place of a draw; it may reach outside", ARG_LIST,
              WHOLE(0, ROCCV_MAX_SIDE), .presence = OPTIONAL}},
    .mode = DRAWS_STAGES,
    .check = check_erase,
    .lower = lower_erase,
};
