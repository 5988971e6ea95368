/* Augmentation policies: stages that draw other stages. */
#include "lib/stages/operations.h"

#define SAME_DRAWS "that of its stages, given the same random parameters"
#define BINS_ARG                                                                                   \
    {                                                                                              \
        "bins", "how many magnitudes there are", ARG_NUMBER, WHOLE(2, 1000), .fallback.number = 31 \
    }

/* `args` points to POLICY_ARGS. The filter is always spelt out, since a warp's default may differ.
 */
#define SAMPLING_FROM(args) ((const stage_arg[]){number_arg((args)[0].number), {0}, (args)[1], {0}})

static policy_space usual_space(int bins)
{
    return (policy_space){bins, 0.3f, 30, 0.9f, .share = 150.0 / 331, 8, 4};
}

enum {
    RAND_COUNT,
    RAND_MAGNITUDE,
    RAND_STYLE,
    RAND_BINS,
    TIMM_STD,
    TIMM_MAX,
    TIMM_INCREASING,
    TIMM_PROBABILITY,
    RAND_FILTER,
    RAND_VALUE
};
enum { STYLE_TV, STYLE_TIMM };
enum { TIMM_LEVELS = 10 };

/* `level` is from 0 to 1, or more where `max` allows. */
static double timm_amount(image_shape shape, policy_op op, double level, int sign, bool increases)
{
    switch (op) {
    case OP_SHEAR_X:
    case OP_SHEAR_Y: return (float)(sign * 0.3 * level);
    case OP_TRANSLATE_X: return (float)(sign * 0.45 * level * shape.width);
    case OP_TRANSLATE_Y: return (float)(sign * 0.45 * level * shape.height);
    case OP_ROTATE: return (float)(sign * 30 * level);
    case OP_POSTERIZE: return iclamp(increases ? 4 - (int)(4 * level) : (int)(4 * level), 0, 8);
    case OP_SOLARIZE:
        return increases ? 256 - imin((int)(256 * level), 256) : imin((int)(256 * level), 256);
    case OP_SOLARIZE_ADD: return imin((int)(110 * level), 128);
    default: return increases ? fmax(0.1, 1 + sign * 0.9 * level) : 0.1 + 1.8 * level;
    }
}

/* ImageNet's mean, in the image's units. */
static stage_arg timm_fill(image_shape shape, double levels[3])
{
    static const uint8_t mean[] = {124, 116, 104};
    for (int c = 0; c < 3; c++)
        levels[c] =
            (float)(type_black(shape.type) + (type_white(shape.type) - type_black(shape.type)) *
                                                 (double)mean[c] / UINT8_MAX);
    return shape.channels - shape.alpha == 3 ? list_arg(levels, 3) : number_arg(levels[1]);
}

static void draw_timm_operation(image_plan *plan, const stage_arg *args)
{
    policy_op op = (policy_op)(OP_SHEAR_X + draw_below(plan, OP_COUNT - OP_SHEAR_X));
    if (draw_between(plan, 0, 1) >= args[TIMM_PROBABILITY].number)
        return;
    double magnitude =
        args[TIMM_STD].is_word
            ? draw_between(plan, 0, arg_float(args[RAND_MAGNITUDE]))
            : args[RAND_MAGNITUDE].number + args[TIMM_STD].number * draw_normal(plan);
    double level = fmin(fmax(magnitude, 0), args[TIMM_MAX].number) / TIMM_LEVELS, fill[3];
    int sign = draw_below(plan, 2) ? 1 : -1;
    int filter =
        args[RAND_FILTER].given ? arg_int(args[RAND_FILTER]) : SAMPLE_LINEAR + draw_below(plan, 2);
    stage_arg sampling[] = {number_arg(filter),
                            {0},
                            args[RAND_VALUE].given ? args[RAND_VALUE]
                                                   : timm_fill(plan_shape(plan), fill),
                            number_arg(SAMPLING_PILLOW)};
    plan_operation(plan, op,
                   timm_amount(plan_shape(plan), op, level, sign, arg_int(args[TIMM_INCREASING])) +
                       0.0,
                   sampling);
}

static void lower_randaugment(image_plan *plan, const stage_arg *args)
{
    policy_space space = usual_space(arg_int(args[RAND_BINS]));
    for (int i = 0; i < arg_int(args[RAND_COUNT]); i++)
        if (arg_int(args[RAND_STYLE]) == STYLE_TIMM)
            draw_timm_operation(plan, args);
        else
            plan_binned_operation(plan, &space, (policy_op)draw_below(plan, OP_INVERT),
                                  arg_int(args[RAND_MAGNITUDE]), SAMPLING_FROM(&args[RAND_FILTER]));
}

static arg_conflict check_randaugment(const stage_arg *args)
{
    if (arg_int(args[RAND_STYLE]) == STYLE_TIMM)
        return (arg_conflict){args[RAND_BINS].given ? "timm's magnitudes have no bins" : NULL,
                              RAND_BINS};
    for (int i = TIMM_STD; i <= TIMM_PROBABILITY; i++)
        if (args[i].given)
            return (arg_conflict){"this needs style=timm", i};
    bool has_bin =
        fmax(args[RAND_MAGNITUDE].number, args[RAND_MAGNITUDE].second) < args[RAND_BINS].number;
    return (arg_conflict){
        has_bin ? NULL : "the magnitude must be less than bins, which is 31 unless given",
        RAND_MAGNITUDE};
}

const stage_def stage_randaugment = {
    .name = "randaugment",
    .summary = "RandAugment: apply a few random operations, all of one magnitude",
    .reference = "torchvision's RandAugment; timm's with style=timm",
    .tolerance = SAME_DRAWS,
    .examples = WORDS("randaugment=2,9", "randaugment=3,0..30,filter=linear,value=128",
                      "randaugment=4,9,style=timm,mstd=0.5,inc=1"),
    .positional = 2,
    .args = {{"n", "how many operations", ARG_NUMBER, WHOLE(0, 64), .fallback.number = 2},
             {"magnitude", "the number of a bin; for timm, out of 10", ARG_NUMBER, WHOLE(0, 999),
              .fallback.number = 9},
             {"style",
              "whose operations and magnitudes; timm's filter is linear or cubic, and its value "
              "ImageNet's mean, unless given",
              ARG_CHOICE, .choices = WORDS("tv", "timm")},
             BINS_ARG,
             {"mstd", "timm's: the magnitude's standard deviation; uniform draws it from 0 up",
              ARG_NUMBER, .min = 0, .max = 100, .choices = WORDS("uniform")},
             {"mmax", "timm's: the greatest magnitude", ARG_NUMBER, WHOLE(1, 100),
              .fallback.number = TIMM_LEVELS},
             SWITCH_ARG("inc", "timm's: 1 makes every operation stronger with the magnitude", 0),
             {"prob", "timm's: the probability of each operation", ARG_NUMBER, .min = 0, .max = 1,
              .fallback.number = 0.5},
             POLICY_ARGS(SAMPLE_NEAREST)},
    .mode = DRAWS_STAGES,
    .lower = lower_randaugment,
    .check = check_randaugment,
};

enum { TRIVIAL_BINS, TRIVIAL_FILTER };

static void lower_trivialaugment(image_plan *plan, const stage_arg *args)
{
    policy_space wide = {
        arg_int(args[TRIVIAL_BINS]), 0.99f, 135, 0.99f, .pixels = 32, .most_bits = 8, 2};
    policy_op op = (policy_op)draw_below(plan, OP_INVERT);
    plan_binned_operation(plan, &wide, op, draw_below(plan, wide.bins),
                          SAMPLING_FROM(&args[TRIVIAL_FILTER]));
}

const stage_def stage_trivialaugment = {
    .name = "trivialaugment",
    .summary = "TrivialAugment: apply one random operation, of a random magnitude",
    .reference = "torchvision's TrivialAugmentWide",
    .tolerance = SAME_DRAWS,
    .examples = WORDS("trivialaugment", "trivialaugment=bins=5,filter=linear,value=128"),
    .args = {BINS_ARG, POLICY_ARGS(SAMPLE_NEAREST)},
    .mode = DRAWS_STAGES,
    .lower = lower_trivialaugment,
};

enum { AUTO_POLICY, AUTO_FILTER };
enum { POLICY_IMAGENET, POLICY_CIFAR10, POLICY_SVHN, POLICY_COUNT };
enum { SUBPOLICIES = 25, AUTO_BINS = 10 };

/* What Cubuk and others found by search, in "AutoAugment: Learning Augmentation Strategies from
 * Data". */
static const struct learnt_step {
    uint8_t op, tenths, bin; /* the second is its probability */
} learnt[POLICY_COUNT][SUBPOLICIES][2] = {
    [POLICY_IMAGENET] =
        {{{OP_POSTERIZE, 4, 8}, {OP_ROTATE, 6, 9}}, {{OP_SOLARIZE, 6, 5}, {OP_AUTOCONTRAST, 6}},
         {{OP_EQUALIZE, 8}, {OP_EQUALIZE, 6}},      {{OP_POSTERIZE, 6, 7}, {OP_POSTERIZE, 6, 6}},
         {{OP_EQUALIZE, 4}, {OP_SOLARIZE, 2, 4}},   {{OP_EQUALIZE, 4}, {OP_ROTATE, 8, 8}},
         {{OP_SOLARIZE, 6, 3}, {OP_EQUALIZE, 6}},   {{OP_POSTERIZE, 8, 5}, {OP_EQUALIZE, 10}},
         {{OP_ROTATE, 2, 3}, {OP_SOLARIZE, 6, 8}},  {{OP_EQUALIZE, 6}, {OP_POSTERIZE, 4, 6}},
         {{OP_ROTATE, 8, 8}, {OP_COLOR, 4, 0}},     {{OP_ROTATE, 4, 9}, {OP_EQUALIZE, 6}},
         {{OP_EQUALIZE, 0}, {OP_EQUALIZE, 8}},      {{OP_INVERT, 6}, {OP_EQUALIZE, 10}},
         {{OP_COLOR, 6, 4}, {OP_CONTRAST, 10, 8}},  {{OP_ROTATE, 8, 8}, {OP_COLOR, 10, 2}},
         {{OP_COLOR, 8, 8}, {OP_SOLARIZE, 8, 7}},   {{OP_SHARPNESS, 4, 7}, {OP_INVERT, 6}},
         {{OP_SHEAR_X, 6, 5}, {OP_EQUALIZE, 10}},   {{OP_COLOR, 4, 0}, {OP_EQUALIZE, 6}},
         {{OP_EQUALIZE, 4}, {OP_SOLARIZE, 2, 4}},   {{OP_SOLARIZE, 6, 5}, {OP_AUTOCONTRAST, 6}},
         {{OP_INVERT, 6}, {OP_EQUALIZE, 10}},       {{OP_COLOR, 6, 4}, {OP_CONTRAST, 10, 8}},
         {{OP_EQUALIZE, 8}, {OP_EQUALIZE, 6}}},
    [POLICY_CIFAR10] = {{{OP_INVERT, 1}, {OP_CONTRAST, 2, 6}},
                        {{OP_ROTATE, 7, 2}, {OP_TRANSLATE_X, 3, 9}},
                        {{OP_SHARPNESS, 8, 1}, {OP_SHARPNESS, 9, 3}},
                        {{OP_SHEAR_Y, 5, 8}, {OP_TRANSLATE_Y, 7, 9}},
                        {{OP_AUTOCONTRAST, 5}, {OP_EQUALIZE, 9}},
                        {{OP_SHEAR_Y, 2, 7}, {OP_POSTERIZE, 3, 7}},
                        {{OP_COLOR, 4, 3}, {OP_BRIGHTNESS, 6, 7}},
                        {{OP_SHARPNESS, 3, 9}, {OP_BRIGHTNESS, 7, 9}},
                        {{OP_EQUALIZE, 6}, {OP_EQUALIZE, 5}},
                        {{OP_CONTRAST, 6, 7}, {OP_SHARPNESS, 6, 5}},
                        {{OP_COLOR, 7, 7}, {OP_TRANSLATE_X, 5, 8}},
                        {{OP_EQUALIZE, 3}, {OP_AUTOCONTRAST, 4}},
                        {{OP_TRANSLATE_Y, 4, 3}, {OP_SHARPNESS, 2, 6}},
                        {{OP_BRIGHTNESS, 9, 6}, {OP_COLOR, 2, 8}},
                        {{OP_SOLARIZE, 5, 2}, {OP_INVERT, 0}},
                        {{OP_EQUALIZE, 2}, {OP_AUTOCONTRAST, 6}},
                        {{OP_EQUALIZE, 2}, {OP_EQUALIZE, 6}},
                        {{OP_COLOR, 9, 9}, {OP_EQUALIZE, 6}},
                        {{OP_AUTOCONTRAST, 8}, {OP_SOLARIZE, 2, 8}},
                        {{OP_BRIGHTNESS, 1, 3}, {OP_COLOR, 7, 0}},
                        {{OP_SOLARIZE, 4, 5}, {OP_AUTOCONTRAST, 9}},
                        {{OP_TRANSLATE_Y, 9, 9}, {OP_TRANSLATE_Y, 7, 9}},
                        {{OP_AUTOCONTRAST, 9}, {OP_SOLARIZE, 8, 3}},
                        {{OP_EQUALIZE, 8}, {OP_INVERT, 1}},
                        {{OP_TRANSLATE_Y, 7, 9}, {OP_AUTOCONTRAST, 9}}},
    [POLICY_SVHN] =
        {{{OP_SHEAR_X, 9, 4}, {OP_INVERT, 2}},          {{OP_SHEAR_Y, 9, 8}, {OP_INVERT, 7}},
         {{OP_EQUALIZE, 6}, {OP_SOLARIZE, 6, 6}},       {{OP_INVERT, 9}, {OP_EQUALIZE, 6}},
         {{OP_EQUALIZE, 6}, {OP_ROTATE, 9, 3}},         {{OP_SHEAR_X, 9, 4}, {OP_AUTOCONTRAST, 8}},
         {{OP_SHEAR_Y, 9, 8}, {OP_INVERT, 4}},          {{OP_SHEAR_Y, 9, 5}, {OP_SOLARIZE, 2, 6}},
         {{OP_INVERT, 9}, {OP_AUTOCONTRAST, 8}},        {{OP_EQUALIZE, 6}, {OP_ROTATE, 9, 3}},
         {{OP_SHEAR_X, 9, 4}, {OP_SOLARIZE, 3, 3}},     {{OP_SHEAR_Y, 8, 8}, {OP_INVERT, 7}},
         {{OP_EQUALIZE, 9}, {OP_TRANSLATE_Y, 6, 6}},    {{OP_INVERT, 9}, {OP_EQUALIZE, 6}},
         {{OP_CONTRAST, 3, 3}, {OP_ROTATE, 8, 4}},      {{OP_INVERT, 8}, {OP_TRANSLATE_Y, 0, 2}},
         {{OP_SHEAR_Y, 7, 6}, {OP_SOLARIZE, 4, 8}},     {{OP_INVERT, 6}, {OP_ROTATE, 8, 4}},
         {{OP_SHEAR_Y, 3, 7}, {OP_TRANSLATE_X, 9, 3}},  {{OP_SHEAR_X, 1, 6}, {OP_INVERT, 6}},
         {{OP_SOLARIZE, 7, 2}, {OP_TRANSLATE_Y, 6, 7}}, {{OP_SHEAR_Y, 8, 4}, {OP_INVERT, 8}},
         {{OP_SHEAR_X, 7, 9}, {OP_TRANSLATE_Y, 8, 3}},  {{OP_SHEAR_Y, 8, 5}, {OP_AUTOCONTRAST, 7}},
         {{OP_SHEAR_X, 7, 2}, {OP_INVERT, 1}}},
};

static void lower_autoaugment(image_plan *plan, const stage_arg *args)
{
    policy_space space = usual_space(AUTO_BINS);
    const struct learnt_step *steps =
        learnt[arg_int(args[AUTO_POLICY])][draw_below(plan, SUBPOLICIES)];
    for (int i = 0; i < 2; i++)
        if (draw_below(plan, 10) < steps[i].tenths)
            plan_binned_operation(plan, &space, steps[i].op, steps[i].bin,
                                  SAMPLING_FROM(&args[AUTO_FILTER]));
}

const stage_def stage_autoaugment = {
    .name = "autoaugment",
    .summary = "AutoAugment: apply one of 25 learnt pairs of operations",
    .reference = "torchvision's AutoAugment",
    .tolerance = SAME_DRAWS,
    .examples =
        WORDS("autoaugment=imagenet", "autoaugment=cifar10 or svhn,filter=linear,value=128"),
    .positional = 1,
    .args = {{"policy", "the data set that they were learnt on", ARG_CHOICE,
              .choices = WORDS("imagenet", "cifar10", "svhn")},
             POLICY_ARGS(SAMPLE_NEAREST)},
    .mode = DRAWS_STAGES,
    .lower = lower_autoaugment,
};

enum { AUGMIX_SEVERITY, AUGMIX_WIDTH, AUGMIX_DEPTH, AUGMIX_ALPHA, AUGMIX_ALL_OPS, AUGMIX_FILTER };
enum { MOST_CHAINS = 16, ENHANCEMENTS = OP_POSTERIZE - OP_BRIGHTNESS };

/* The first part is the image itself. */
static void lower_chain(image_plan *plan, const stage_arg *args, int part)
{
    static const policy_space space = {AUTO_BINS, 0.3f, 30, 0.9f, .share = 1.0 / 3, 4, 0};
    int depth = part == 0                  ? 0
                : args[AUGMIX_DEPTH].given ? arg_int(args[AUGMIX_DEPTH])
                                           : 1 + draw_below(plan, 3);
    int left_out = arg_int(args[AUGMIX_ALL_OPS]) ? 0 : ENHANCEMENTS;
    for (int i = 0; i < depth; i++) {
        int op = OP_SHEAR_X + draw_below(plan, OP_INVERT - OP_SHEAR_X - left_out);
        plan_binned_operation(plan, &space, (policy_op)(op + (op >= OP_BRIGHTNESS ? left_out : 0)),
                              draw_below(plan, arg_int(args[AUGMIX_SEVERITY])),
                              SAMPLING_FROM(&args[AUGMIX_FILTER]));
    }
}

/* Dirichlet's distribution, of weights that add up to `total`. */
static void draw_weights(image_plan *plan, double alpha, double total, double *weights, int count)
{
    double largest = -INFINITY, sum = 0;
    for (int i = 0; i < count; i++)
        largest = fmax(largest, weights[i] = draw_log_gamma(plan, alpha));
    for (int i = 0; i < count; i++)
        sum += weights[i] = portable_exp(weights[i] - largest);
    for (int i = 0; i < count; i++)
        weights[i] = (float)(total * weights[i] / sum);
}

static void lower_augmix(image_plan *plan, const stage_arg *args)
{
    if (plan->follows)
        plan_reject(plan, "it blends copies that have moved, which masks, boxes and other pictures "
                          "cannot follow");
    double weights[MOST_CHAINS + 1];
    int chains = arg_int(args[AUGMIX_WIDTH]);
    draw_weights(plan, args[AUGMIX_ALPHA].number, 1, weights, 2);
    draw_weights(plan, args[AUGMIX_ALPHA].number, weights[1], weights + 1, chains);
    plan_blend(plan, list_arg(weights, chains + 1), lower_chain, args);
}

const stage_def stage_augmix = {
    .name = "augmix",
    .summary = "AugMix: blend the image with several chains of random operations",
    .reference = "torchvision's AugMix",
    .tolerance = "one level more than its stages, given the same random parameters",
    .examples = WORDS("augmix", "augmix=10,width=2,depth=1,alpha=0.2,all_ops=0,filter=nearest"),
    .positional = 1,
    .args = {{"severity", "how many of the 10 magnitudes are drawn from", ARG_NUMBER,
              WHOLE(1, AUTO_BINS), .fallback.number = 3},
             {"width", "how many chains", ARG_NUMBER, WHOLE(1, MOST_CHAINS), .fallback.number = 3},
             {"depth", "the operations in each; drawn from 1 to 3 for each if not given",
              ARG_NUMBER, WHOLE(1, 8), .presence = OPTIONAL},
             {"alpha", "of the distribution of the weights", ARG_NUMBER, .min = FLT_MIN, .max = 1e6,
              .fallback.number = 1},
             SWITCH_ARG("all_ops", "0 leaves out brightness, saturation, contrast and sharpness",
                        1),
             POLICY_ARGS(SAMPLE_LINEAR)},
    .mode = DRAWS_STAGES,
    .lower = lower_augmix,
};
