#include "kernels/ref/ref.h"

#include "kernels/ref/primitives.h"

static const struct {
    void (*run)(const image_step *step, void *workspace);
    size_t (*workspace_bytes)(const image_step *step);
} primitives[PRIMITIVE_COUNT] = {
    [PRIMITIVE_POINT] = {ref_point, NULL},
    [PRIMITIVE_TRANSPOSE] = {ref_transpose, NULL},
    [PRIMITIVE_PAD] = {ref_pad, NULL},
    [PRIMITIVE_RESAMPLE] = {ref_resample, ref_resample_workspace},
    [PRIMITIVE_FILTER] = {ref_filter, ref_filter_workspace},
    [PRIMITIVE_LUMA_SUM] = {ref_luma_sum, NULL},
};

size_t ref_workspace_bytes(const image_step *step)
{
    size_t (*measure)(const image_step *) = primitives[step->primitive].workspace_bytes;
    return measure ? measure(step) : 0;
}

void ref_run(const image_step *step, void *workspace)
{
    primitives[step->primitive].run(step, workspace);
}
