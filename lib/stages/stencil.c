/* Filters with a weight for each place in their window. */
#include "kernels/stencil.h"

#include "lib/stages/stages.h"

enum { MAX_PLACES = MAX_STENCIL * MAX_STENCIL };

enum { CONV_SIZE, CONV_WEIGHTS, CONV_BORDER };

static void lower_conv(image_plan *plan, const stage_arg *args)
{
    float weights[MAX_PLACES], sum = 0;
    for (int i = 0; i < arg_length(args[CONV_WEIGHTS]); i++)
        sum += weights[i] = (float)arg_item(args[CONV_WEIGHTS], i);
    plan_value source = plan_current(plan);
    emit_stencil(plan, window_of(plan, args[CONV_SIZE], &args[CONV_BORDER]),
                 (stencil_params){STENCIL_SUM}, weights);
    if (fabsf(sum - 1) > 0x1p-9f) /* or else opaque stays opaque, and edges blur as in `gauss` */
        restore_alpha(plan, source);
}

static arg_conflict check_conv(const stage_arg *args)
{
    stage_arg size = args[CONV_SIZE];
    if (size.is_range || arg_length(args[CONV_WEIGHTS]) != arg_width(size) * arg_height(size))
        return (arg_conflict){"weights needs a number for each place in the window, row by row",
                              CONV_WEIGHTS};
    return (arg_conflict){0};
}

const stage_def stage_conv = {
    .name = "conv",
    .summary = "take a weighted sum of a window, which is not mirrored",
    .reference = "OpenCV's filter2D",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("conv=3,-0.1:-0.2:0.1:-0.3:1.9:-0.2:0.1:-0.2:-0.1",
                      "conv=5,0:1:2:1:0:1:0:-3:0:1:2:-3:0.5:-3:2:1:0:-2:0:1:0:1:-2:1:0,border=wrap",
                      "conv=4x2,0.5:0.25:0:-1:1:0.125:0:0.125,border=constant,value=200:0:31",
                      "conv=1x7,0.1:0.1:0.1:0.2:0.3:0.1:0.1,border=replicate"),
    .positional = 2,
    .args = {{"size", "the window", ARG_SIZE, WHOLE(1, MAX_STENCIL), .presence = REQUIRED},
             {"weights", "row by row", ARG_LIST, ANY_NUMBER, .presence = REQUIRED},
             BORDER_ARGS(BORDER_REFLECT101)},
    .lower = lower_conv,
    .check = check_conv,
};

/* Size 1 is three taps that do not smooth, as in OpenCV. */
static int derivative_side(int size)
{
    return imax(size, 3);
}

/* Sobel's taps along one axis: `order` differences of neighbours, and sums for the rest. */
static void derivative_taps(float *taps, int size, int order)
{
    int side = derivative_side(size);
    double row[MAX_STENCIL] = {1};
    for (int done = 0; done < side - 1; done++)
        for (int i = done + 1; i >= 0; i--)
            row[i] = (i > 0 ? row[i - 1] : 0) + (done < order ? -row[i] : row[i]);
    for (int i = 0; i < side; i++)
        taps[i] = (float)(size == 1 && order == 0 ? i == 1 : row[i]);
}

static void add_derivative(float *weights, int size, int dx, int dy)
{
    int side = derivative_side(size);
    float across[MAX_STENCIL], down[MAX_STENCIL];
    derivative_taps(across, size, dx);
    derivative_taps(down, size, dy);
    for (int i = 0; i < side * side; i++)
        weights[i] += across[i % side] * down[i / side];
}

/* Also widens a storage type, since a derivative is never rounded back to one. */
static window_params derivative_window(image_plan *plan, int size, const stage_arg *border)
{
    element_type type = plan_shape(plan).type;
    if (type != TYPE_U8 && type != TYPE_F32)
        emit_linear(plan, type == TYPE_I8 ? TYPE_U8 : TYPE_F32, 1, -type_black(type));
    return window_of(plan, number_arg(derivative_side(size)), border);
}

static bool reformat_derivative(const stage_arg *args, result_format *format)
{
    (void)args;
    format->type = TYPE_F32;
    format->drops_alpha = true;
    return true;
}

#define DERIVATIVE_SIZE_ARG                                                                     \
    {                                                                                           \
        "size", "the window's side; 1 is 3 without smoothing", ARG_NUMBER, ODD(1, MAX_STENCIL), \
            .fallback.number = 3                                                                \
    }

enum { SOBEL_DX, SOBEL_DY, SOBEL_SIZE, SOBEL_BORDER };

static void lower_sobel(image_plan *plan, const stage_arg *args)
{
    int dx = arg_int(args[SOBEL_DX]), dy = arg_int(args[SOBEL_DY]);
    int size = arg_int(args[SOBEL_SIZE]);
    window_params window = derivative_window(plan, size, &args[SOBEL_BORDER]);
    float weights[2 * MAX_PLACES] = {0};
    if (dx + dy == 0) {
        add_derivative(weights, size, 1, 0);
        add_derivative(weights + window.width * window.height, size, 0, 1);
        emit_stencil(plan, window, (stencil_params){STENCIL_MAGNITUDE}, weights);
    } else if (size <= 5) { /* up to here, one pass costs less than two with fewer taps */
        add_derivative(weights, size, dx, dy);
        emit_stencil(plan, window, (stencil_params){STENCIL_DERIVATIVE}, weights);
    } else {
        derivative_taps(weights, size, dx);
        derivative_taps(weights + size, size, dy);
        if (plan_shape(plan).type == TYPE_U8)
            emit_linear(plan, TYPE_F32, 1, 0);
        emit_filter(plan, window, weights, weights + size);
    }
}

static arg_conflict check_sobel(const stage_arg *args)
{
    stage_arg dx = args[SOBEL_DX], dy = args[SOBEL_DY];
    if ((dx.given || dy.given) && dx.number + dy.number == 0)
        return (arg_conflict){"dx or dy must be above 0; give neither for the gradient's magnitude",
                              dx.given ? SOBEL_DX : SOBEL_DY};
    for (int i = SOBEL_DX; i <= SOBEL_DY; i++)
        if (fmax(args[i].number, args[i].second) >= derivative_side(arg_int(args[SOBEL_SIZE])))
            return (arg_conflict){"a derivative of this order needs a larger size", i};
    return (arg_conflict){0};
}

const stage_def stage_sobel = {
    .name = "sobel",
    .summary = "take a derivative, or with no dx or dy the gradient's magnitude; gives f32",
    .reference = "OpenCV's Sobel",
    .tolerance = "as for floats, times the sum of the weights' sizes",
    .examples = WORDS("sobel", "sobel=1,0", "sobel=0..2,1,1..9,border=replicate",
                      "sobel=size=5,border=constant,value=40"),
    .positional = 3,
    .args = {{"dx", "the order across", ARG_NUMBER, WHOLE(0, MAX_STENCIL - 1),
              .presence = OPTIONAL},
             {"dy", "the order down", ARG_NUMBER, WHOLE(0, MAX_STENCIL - 1), .presence = OPTIONAL},
             DERIVATIVE_SIZE_ARG,
             BORDER_ARGS(BORDER_REFLECT101)},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_sobel,
    .check = check_sobel,
    .reformat = reformat_derivative,
};

static void lower_laplacian(image_plan *plan, const stage_arg *args)
{
    int size = arg_int(args[0]);
    float weights[MAX_PLACES] = {0};
    add_derivative(weights, size, 2, 0);
    add_derivative(weights, size, 0, 2);
    emit_stencil(plan, derivative_window(plan, size, &args[1]),
                 (stencil_params){STENCIL_DERIVATIVE}, weights);
}

const stage_def stage_laplacian = {
    .name = "laplacian",
    .summary = "add the second derivatives across and down; gives f32",
    .reference = "OpenCV's Laplacian",
    .tolerance = "as for floats, times the sum of the weights' sizes",
    .examples = WORDS("laplacian", "laplacian=1..7,border=reflect"),
    .positional = 1,
    .args = {DERIVATIVE_SIZE_ARG, BORDER_ARGS(BORDER_REFLECT101)},
    .mode = TAKES_ANY_TYPE,
    .lower = lower_laplacian,
    .reformat = reformat_derivative,
};

static void lower_sharpness(image_plan *plan, const stage_arg *args)
{
    const float rim = 1.0f / 13, weights[] = {rim, rim, rim, rim, 5.0f / 13, rim, rim, rim, rim};
    stencil_params sharpen = {STENCIL_SHARPEN, (float)(1 - args[0].number), plan_white(plan)};
    if (plan_shape(plan).width > 2 && plan_shape(plan).height > 2)
        emit_stencil(plan, (window_params){3, 3, {BORDER_REPLICATE}}, sharpen, weights);
}

const stage_def stage_sharpness = {
    .name = "sharpness",
    .summary = "scale each pixel's distance from a blurred copy; the outermost pixels stay",
    .reference = "torchvision's adjust_sharpness",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("sharpness=2", "sharpness=0..5"),
    .positional = 1,
    .args = {{"factor", "0 is blurred, 1 no change", ARG_NUMBER, FROM_ZERO, .presence = REQUIRED}},
    .lower = lower_sharpness,
};

enum { BILATERAL_SIZE, BILATERAL_COLOR, BILATERAL_SPACE, BILATERAL_BORDER };

/* A bell of this width is 2^(factor * distance^2). The factor is finite, so that 0 gives 1. */
static float bell_factor(stage_arg sigma)
{
    return (float)fmax(-0.5 / LN_2 / (sigma.number * sigma.number), -1e30);
}

static void lower_bilateral(image_plan *plan, const stage_arg *args)
{
    window_params window = window_of(plan, args[BILATERAL_SIZE], &args[BILATERAL_BORDER]);
    int rx = window.width / 2, ry = window.height / 2;
    float constants[MAX_PLACES], *constant = constants, space = bell_factor(args[BILATERAL_SPACE]);
    for (int y = -ry; y <= ry; y++)
        for (int x = -rx; x <= rx; x++) {
            bool in_ellipse = x * x * ry * ry + y * y * rx * rx <= rx * rx * ry * ry;
            *constant++ = in_ellipse ? (float)(x * x + y * y) * space : BILATERAL_SKIP;
        }

    bool planar = plan_shape(plan).planar; /* the channels have to meet */
    if (planar)
        emit_layout(plan, false);
    emit_stencil(plan, window,
                 (stencil_params){STENCIL_BILATERAL, bell_factor(args[BILATERAL_COLOR])},
                 constants);
    if (planar)
        emit_layout(plan, true);
}

const stage_def stage_bilateral = {
    .name = "bilateral",
    .summary = "blur without crossing edges: take a mean of the pixels that are near and alike",
    .reference = "OpenCV's bilateralFilter",
    .tolerance = ONE_LEVEL,
    .examples = WORDS("bilateral=5,50,3", "bilateral=3..9,0.2..90,0.5..4,border=wrap",
                      "bilateral=13x3,0.3,9,border=constant,value=1"),
    .positional = 3,
    .args = {{"size", "the window, of which the circle inside counts", ARG_SIZE,
              ODD(3, MAX_STENCIL), .presence = REQUIRED},
             {"color", "the standard deviation of the colours' summed differences", ARG_NUMBER,
              ABOVE_ZERO, .presence = REQUIRED},
             {"space", "the standard deviation in pixels", ARG_NUMBER, ABOVE_ZERO,
              .presence = REQUIRED},
             BORDER_ARGS(BORDER_REFLECT101)},
    .lower = lower_bilateral,
};
