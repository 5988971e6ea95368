/* From a step to a job: its kernel, and the size of its tiles. */
#include "kernels/hip/job.h"

/* Sets the job's kernel and tiles, or returns false. */
static bool plan_primitive(gpu_job *job)
{
    switch (job->step.primitive) {
    case PRIMITIVE_POINT: plan_point(job); return true;
    case PRIMITIVE_TRANSPOSE: plan_transpose(job); return true;
    case PRIMITIVE_PAD: plan_pad(job); return true;
    case PRIMITIVE_RESAMPLE: plan_resample(job); return true;
    case PRIMITIVE_FILTER: plan_filter(job); return true;
    case PRIMITIVE_LUMA_SUM: plan_luma_sum(job); return true;
    case PRIMITIVE_BOX: plan_box(job); return true;
    case PRIMITIVE_MEDIAN: plan_median(job); return true;
    case PRIMITIVE_ERODE:
    case PRIMITIVE_DILATE: plan_extreme(job); return true;
    case PRIMITIVE_COMBINE: plan_combine(job); return true;
    case PRIMITIVE_OVERLAY: plan_overlay(job); return true;
    case PRIMITIVE_HISTOGRAM: plan_histogram(job); return true;
    case PRIMITIVE_TONE_CURVES: plan_tone_curves(job); return true;
    case PRIMITIVE_TONE_TILES: plan_tone_tiles(job); return true;
    case PRIMITIVE_THRESHOLD_CURVE: plan_threshold_curve(job); return true;
    case PRIMITIVE_COUNTS: plan_counts(job); return true;
    case PRIMITIVE_RANGE: plan_range(job); return true;
    case PRIMITIVE_NOISE: plan_noise(job); return true;
    case PRIMITIVE_FILL: plan_fill(job); return true;
    case PRIMITIVE_TO_NV12: plan_to_nv12(job); return true;
    case PRIMITIVE_FROM_NV12: plan_from_nv12(job); return true;
    case PRIMITIVE_JPEG: plan_jpeg(job); return true;
    case PRIMITIVE_STENCIL: plan_stencil(job); return true;
    case PRIMITIVE_WARP: plan_warp(job); return true;
    case PRIMITIVE_PROFILE: plan_profile(job); return true;
    case PRIMITIVE_FIELD: plan_field(job); return true;
    case PRIMITIVE_GRAY_SUMS: plan_gray_sums(job); return true;
    case PRIMITIVE_COMPONENTS: plan_components(job); return true;
    case PRIMITIVE_COMPONENT_ROWS: plan_component_rows(job); return true;
    case PRIMITIVE_HOG_CELLS: plan_hog_cells(job); return true;
    case PRIMITIVE_HOG_BLOCKS: plan_hog_blocks(job); return true;
    case PRIMITIVE_INPAINT: plan_one_block(job, NULL); return true;
    default: return false;
    }
}

static void classify_ops(gpu_job *job)
{
    const image_step &step = job->step;
    bool all_u8 = step_made_type(&step) == TYPE_U8;
    job->bytewise = type_size(step_made_type(&step)) == 1;
    for (int i = 0; i < step.op_count; i++) {
        all_u8 &= step.ops[i].type == TYPE_U8;
        if (step.ops[i].code >= POINT_FIRST_MIXING) {
            job->mixed_ops = (uint8_t)(i + 1);
            job->bytewise = all_u8;
        }
    }
}

/* Planners size tiles for a full GPU. Small work would leave most of it idle behind a few long
 * blocks. */
static void shrink_tiles(gpu_job *job, int wanted)
{
    const image_shape &shape = tiled_shape(job->step);
    int least = job->least_height, across = ceil_div(shape.width, job->tile_width);
    int rows = ceil_div(ceil_div(shape.height, ceil_div(wanted, across)), least) * least;
    job->tile_height = imin(job->tile_height, rows);
}

bool plan_job(gpu_job *job, const image_step &step, int wanted_tiles)
{
    job->step = step;
    memset(&job->kernel, 0, sizeof *job - offsetof(gpu_job, kernel));
    job->least_height = 4;
    classify_ops(job);
    if (!plan_primitive(job))
        return false;
    if (wanted_tiles > 1)
        shrink_tiles(job, wanted_tiles);
    job->tiles_across = ceil_div(tiled_shape(job->step).width, job->tile_width);
    return true;
}
