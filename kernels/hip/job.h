/* A job: a step, and how its work is cut into tiles. One block of threads does one tile. */
#pragma once

#include "kernels/hip/hints.h"
#include "kernels/step.h"

#define KERNEL static __global__ __launch_bounds__(BLOCK_THREADS)

enum {
    BLOCK_THREADS = per_vendor(128, 512),
    TABLE_ENTRIES = 256,
    CHUNK_BYTES = 16,      /* what a thread loads or stores at once */
    TILE_BYTES = 12 << 10, /* of shared memory: small enough for several blocks to overlap */
    /* Of a kernel's only tile. AMD's many waves each pay for finding and placing it. */
    SOLE_TILE_BYTES = per_vendor(TILE_BYTES, 30 << 10),
    PLAIN_ROW_BYTES = 1536 /* the most in a row of a tile that needs no neighbours */
};

struct gpu_job;

struct job_entry {
    uint32_t first_tile, job;
};

/* The jobs of one launch. */
struct job_list {
    const gpu_job *jobs;
    const job_entry *entries;
    int count;
};

typedef void (*gpu_kernel)(job_list list);

struct gpu_job {
    image_step step; /* its operations and constants are on the device */

    /* Set by the primitive's planner. */
    gpu_kernel kernel;
    gpu_kernel first_pass; /* or NULL; fills `workspace` just before `kernel`, on the same tiles */
    gpu_kernel prepare;    /* or NULL; fills `workspace` before the first wave, in a few blocks */
    int tile_width, tile_height;
    size_t workspace_bytes;

    /* Set before the planner runs. */
    bool bytewise;     /* the source, and the result of each of the first `mixed_ops`, are bytes */
    uint8_t mixed_ops; /* the operations up to the last one that mixes channels */

    uint32_t tiles_across;
    uint8_t *workspace;
    uint8_t *table; /* or NULL; if `bytewise`, the other operations: 256 results for each channel */
};

/* The planners, each beside its kernels. */
void plan_point(gpu_job *job);
void plan_transpose(gpu_job *job);
void plan_pad(gpu_job *job);
void plan_resample(gpu_job *job);
void plan_filter(gpu_job *job);
void plan_luma_sum(gpu_job *job);
void plan_box(gpu_job *job);
void plan_median(gpu_job *job);
void plan_extreme(gpu_job *job);
void plan_combine(gpu_job *job);
void plan_overlay(gpu_job *job);
void plan_histogram(gpu_job *job);
void plan_tone_curves(gpu_job *job);
void plan_tone_tiles(gpu_job *job);
void plan_threshold_curve(gpu_job *job);
void plan_counts(gpu_job *job);
void plan_range(gpu_job *job);
void plan_noise(gpu_job *job);
void plan_fill(gpu_job *job);
void plan_to_nv12(gpu_job *job);
void plan_from_nv12(gpu_job *job);
void plan_jpeg(gpu_job *job);
void plan_stencil(gpu_job *job);
void plan_warp(gpu_job *job);
void plan_profile(gpu_job *job);
void plan_field(gpu_job *job);

/* For plan_point(), which has chosen plain tiles. Each returns whether it takes the job: the first
 * where the only operation that mixes channels comes to a byte_matrix. */
bool plan_byte_matrix(gpu_job *job);
bool plan_chain(gpu_job *job);

/* Fills `table`, a block to a job. */
gpu_kernel table_kernel();

/* The image that the tiles cover. A reduction has no `dst`. */
INLINE const image_shape &tiled_shape(const image_step &step)
{
    return step.dst.shape.width == 0 ? step.src.shape : step.dst.shape;
}

/* The size of equal parts of at most `most`, rounded up to a power of two that divides `most`. */
INLINE int even_part(int size, int most, int multiple)
{
    return size <= most ? size : (int)align_up(ceil_div(size, ceil_div(size, most)), multiple);
}

/* The same for a tile's width. Multiples of 16 pixels keep aligned rows aligned in every tile. */
INLINE int even_width(int width, int most)
{
    int multiple = most >= 256 ? 32 : most >= 16 ? 16 : 4;
    return even_part(width, imax(most & -multiple, multiple), multiple);
}

static inline gpu_kernel by_channels(int channels, gpu_kernel one, gpu_kernel three,
                                     gpu_kernel four)
{
    return channels == 1 ? one : channels == 3 ? three : four;
}

/* For kernels that are launched with a block to a job. */
DEVICE const gpu_job &block_job(job_list list)
{
    return *constant_record(list.jobs + in_constant(list.entries)[blockIdx.x].job);
}

/* This block's job, and its part of the result as it is before any mirroring. */
DEVICE const gpu_job &find_tile(job_list list, image_rect *rect)
{
    const job_entry *entry = in_constant(list.entries);
    for (int count = list.count; count > 1; count -= count / 2)
        entry += entry[count / 2].first_tile <= blockIdx.x ? count / 2 : 0;

    const gpu_job &job = *constant_record(list.jobs + entry->job);
    const image_shape &shape = tiled_shape(job.step);
    uint32_t index = blockIdx.x - entry->first_tile;
    int x = (int)(index % job.tiles_across) * job.tile_width;
    int y = (int)(index / job.tiles_across) * job.tile_height;
    int width = imin(job.tile_width, shape.width - x);
    *rect = {job.step.mirror ? shape.width - x - width : x, y, width,
             imin(job.tile_height, shape.height - y)};
    return job;
}
