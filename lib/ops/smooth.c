/* Smoothing filters. */
#include "lib/ops/ops.h"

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
    window_params window = {arg_width(args[GAUSS_SIZE]), arg_height(args[GAUSS_SIZE]),
                            border_of(plan, &args[GAUSS_BORDER])};
    float across[MAX_WINDOW], down[MAX_WINDOW];
    gaussian_weights(across, window.width, args[GAUSS_SIGMA]);
    gaussian_weights(down, window.height, args[GAUSS_SIGMA]);
    emit_filter(plan, window, across, down);
}

const stage_def stage_gauss = {
    .name = "gauss",
    .summary = "Gaussian blur",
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
