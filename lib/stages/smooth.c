/* Smoothing filters, and the threshold that compares an image with its own smoothed self. */
#include "lib/stages/stages.h"

enum { GAUSS_SIZE, GAUSS_SIGMA, GAUSS_BORDER };

static void gaussian_weights(float *weights, int size, stage_arg given_sigma)
{
    double sigma = given_sigma.given ? given_sigma.number : 0.15 * size + 0.35;
    int radius = size / 2;
    double bell[MAX_WINDOW / 2 + 1] = {1}, total = 1;
    for (int i = 1; i <= radius; i++) {
        bell[i] = portable_exp(-0.5 * (i / sigma) * (i / sigma));
        total += 2 * bell[i];
    }
    /* Weights too small to matter become zero, since subnormal products are slow on some CPUs. */
    for (int i = 0; i <= radius; i++)
        weights[radius - i] = weights[radius + i] = bell[i] < 1e-12 ? 0 : (float)(bell[i] / total);
}

static void lower_gauss(image_plan *plan, const stage_arg *args)
{
    window_params window = window_of(plan, args[GAUSS_SIZE], &args[GAUSS_BORDER]);
    float across[MAX_WINDOW], down[MAX_WINDOW];
    gaussian_weights(across, window.width, args[GAUSS_SIGMA]);
    gaussian_weights(down, window.height, args[GAUSS_SIGMA]);
    emit_filter(plan, window, across, down);
}

const stage_def stage_gauss = {
    .name = "gauss",
    .summary = "Gaussian blur",
    .reference = "torchvision's gaussian_blur",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("gauss=3", "gauss=5,sigma=0.1..2,border=replicate", "gauss=7x1,border=wrap",
                      "gauss=1..23,border=reflect", "gauss=3x9,border=constant,value=200:0:31",
                      "gauss=3,border=constant,value=9"),
    .positional = 1,
    .args = {{"size", "the window", ARG_SIZE, ODD(1, MAX_WINDOW), .presence = REQUIRED},
             {"sigma", "the standard deviation; 0.15 * size + 0.35 if not given", ARG_NUMBER,
              ABOVE_ZERO, .presence = OPTIONAL},
             BORDER_ARGS(BORDER_REFLECT101)},
    .lower = lower_gauss,
};

static void emit_box(image_plan *plan, window_params window)
{
    if (plan_shape(plan).type == TYPE_U8) {
        emit_window(plan, PRIMITIVE_BOX, window);
        return;
    }
    /* A running sum of floats would depend on where it began, so they are summed afresh. */
    float across[MAX_WINDOW], down[MAX_WINDOW];
    for (int i = 0; i < MAX_WINDOW; i++) {
        across[i] = 1.0f / (float)window.width;
        down[i] = 1.0f / (float)window.height;
    }
    emit_filter(plan, window, across, down);
}

static void lower_blur(image_plan *plan, const stage_arg *args)
{
    emit_box(plan, window_of(plan, args[0], &args[1]));
}

const stage_def stage_blur = {
    .name = "blur",
    .summary = "take the mean of a window",
    .reference = "OpenCV's blur",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("blur=3", "blur=5,border=replicate", "blur=1..19", "blur=2x7,border=wrap",
                      "blur=45x4,border=constant,value=255", "blur=3x33,border=reflect"),
    .positional = 1,
    .args = {{"size", "the window", ARG_SIZE, WHOLE(1, MAX_WINDOW), .presence = REQUIRED},
             BORDER_ARGS(BORDER_REFLECT101)},
    .lower = lower_blur,
};

static void lower_median(image_plan *plan, const stage_arg *args)
{
    emit_window(plan, PRIMITIVE_MEDIAN,
                (window_params){arg_width(args[0]), arg_height(args[0]), {BORDER_REPLICATE}});
}

const stage_def stage_median = {
    .name = "median",
    .summary = "take the median of a window",
    .reference = "OpenCV's medianBlur",
    .tolerance = EXACT,
    .examples = WORDS("median=3", "median=5", "median=1..11", "median=19x3", "median=1x17"),
    .positional = 1,
    .args = {{"size", "the window", ARG_SIZE, ODD(1, MAX_WINDOW), .presence = REQUIRED}},
    .lower = lower_median,
};

enum { ADAPTIVE_SIZE, ADAPTIVE_C, ADAPTIVE_METHOD, ADAPTIVE_INVERT, ADAPTIVE_MAX };
enum { METHOD_MEAN, METHOD_GAUSSIAN };

/* Without a sigma, OpenCV has fixed weights for its small windows. */
static void opencv_gaussian_weights(float *weights, int size)
{
    static const uint16_t in_256ths[][9] = {{256},
                                            {64, 128, 64},
                                            {16, 64, 96, 64, 16},
                                            {8, 28, 56, 72, 56, 28, 8},
                                            {4, 13, 30, 51, 60, 51, 30, 13, 4}};
    if (size / 2 >= (int)COUNT_OF(in_256ths)) {
        gaussian_weights(weights, size, (stage_arg){0});
        return;
    }
    const uint16_t *row = in_256ths[size / 2];
    for (int i = 0; i < size; i++)
        weights[i] = (float)row[i] / 256;
}

static void lower_adaptive(image_plan *plan, const stage_arg *args)
{
    emit_gray(plan);
    plan_value gray = plan_current(plan);

    window_params window = {
        arg_width(args[ADAPTIVE_SIZE]), arg_height(args[ADAPTIVE_SIZE]), {BORDER_REPLICATE}};
    float c = arg_float(args[ADAPTIVE_C]), on = plan_pixel_value(plan, args[ADAPTIVE_MAX].number);
    combine_params comparison = arg_int(args[ADAPTIVE_INVERT])
                                    ? (combine_params){COMBINE_COMPARE, -floorf(c), 0, on}
                                    : (combine_params){COMBINE_COMPARE, -ceilf(c), on, 0};
    bool takes_mean = arg_int(args[ADAPTIVE_METHOD]) == METHOD_MEAN;
    if (takes_mean && plan_shape(plan).type == TYPE_U8) {
        emit_box_comparison(plan, window, comparison);
        return;
    }

    if (takes_mean) {
        emit_box(plan, window);
    } else {
        float across[MAX_WINDOW], down[MAX_WINDOW];
        opencv_gaussian_weights(across, window.width);
        opencv_gaussian_weights(down, window.height);
        emit_filter(plan, window, across, down);
    }
    plan_value mean = plan_current(plan);
    plan_resume(plan, gray);
    emit_combine(plan, mean, comparison);
}

static bool reformat_adaptive(const stage_arg *args, result_format *format)
{
    (void)args;
    format->thresholded = format->drops_alpha = true;
    format->channels = 1;
    return true;
}

const stage_def stage_adaptive = {
    .name = "adaptive",
    .summary = "threshold each pixel against the mean around it; colour turns grey first",
    .reference = "OpenCV's adaptiveThreshold",
    .tolerance = "exact; with method=gaussian, but for one pixel in 10,000",
    .examples = WORDS("adaptive=7,5", "adaptive=3..15,-3..3,method=gaussian,invert=1,max=200",
                      "adaptive=31x3,0.5"),
    .positional = 2,
    .args = {{"size", "the window", ARG_SIZE, ODD(3, MAX_WINDOW), .presence = REQUIRED},
             {"c", "a pixel is set if it is above the mean less this", ARG_NUMBER, .min = -255,
              .max = 255, .presence = REQUIRED},
             {"method", "how the mean is weighted", ARG_CHOICE,
              .choices = WORDS("mean", "gaussian")},
             SWITCH_ARG("invert", "1 sets the other pixels", 0),
             {"max", "the value of a pixel that is set", ARG_NUMBER, .min = 0, .max = 255,
              .fallback.number = 255}},
    .mode = TAKES_U8,
    .lower = lower_adaptive,
    .reformat = reformat_adaptive,
};
