/* How the stages that warp read between pixels. */
#pragma once

#include "kernels/warp.h"
#include "lib/stages/stages.h"

enum { SAMPLE_NEAREST, SAMPLE_LINEAR, SAMPLE_CUBIC };
enum { SAMPLING_FILTER, SAMPLING_BORDER, SAMPLING_VALUE, SAMPLING_MATCH };
enum { SAMPLING_OPENCV, SAMPLING_PILLOW };

#define SAMPLING_FILTER_ARG(usual)                                                     \
    {                                                                                  \
        "filter", "how the image is read between its pixels", ARG_CHOICE,              \
            .choices = WORDS("nearest", "linear", "cubic"), .fallback.number = (usual) \
    }

/* Four arguments, in the order above. */
#define SAMPLING_ARGS                                                                          \
    SAMPLING_FILTER_ARG(SAMPLE_LINEAR), BORDER_ARGS(BORDER_CONSTANT),                          \
    {                                                                                          \
        "match",                                                                               \
            "pillow has a sharper cubic, and does not blend a constant border into the image", \
            ARG_CHOICE, .choices = WORDS("opencv", "pillow")                                   \
    }

#define ANY_DOUBLE .numbers = NUMBERS_DOUBLE, ANY_NUMBER

static inline double tangent(double degrees)
{
    return portable_sinpi(degrees / 180) / portable_sinpi(degrees / 180 + 0.5);
}

/* `sampling` points to SAMPLING_ARGS. */
static inline window_params sampling_of(const image_plan *plan, const stage_arg *sampling)
{
    int taps = 1 << arg_int(sampling[SAMPLING_FILTER]);
    image_border border = border_of(plan, &sampling[SAMPLING_BORDER]);
    if (arg_int(sampling[SAMPLING_MATCH]) == SAMPLING_PILLOW)
        border.mode = BORDER_PILLOW;
    return (window_params){taps, taps, border};
}

/* `first` is where they are among the arguments. */
static inline arg_conflict check_sampling(const stage_arg *args, int first)
{
    bool is_sound = arg_int(args[first + SAMPLING_MATCH]) != SAMPLING_PILLOW ||
                    arg_int(args[first + SAMPLING_BORDER]) == BORDER_CONSTANT;
    return (arg_conflict){is_sound ? NULL : "Pillow has only a constant border",
                          first + SAMPLING_BORDER};
}

/* For plan_stage(): passes them on, as the arguments from `first`. */
#define PASS_SAMPLING(first, sampling)                                         \
    [first] = keyed((sampling)[SAMPLING_FILTER]), (sampling)[SAMPLING_BORDER], \
    (sampling)[SAMPLING_VALUE], (sampling)[SAMPLING_MATCH]

/* The arguments of the stages that others apply. */
enum { ROTATE_DEGREES, ROTATE_EXPAND, ROTATE_CENTER, ROTATE_SHIFT, ROTATE_FILTER };
enum { MATRIX_VALUES, MATRIX_SIZE, MATRIX_INVERSE, MATRIX_FILTER };
enum { SHEAR_X, SHEAR_Y, SHEAR_SLOPE, SHEAR_CENTER, SHEAR_FILTER };
enum { TRANSLATE_X, TRANSLATE_Y, TRANSLATE_RELATIVE, TRANSLATE_FILTER };
