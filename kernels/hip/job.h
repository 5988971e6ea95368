/* A job: a step, and how its work is cut into tiles. One block of threads does one tile. */
#pragma once

#include "kernels/hip/hints.h"
#include "kernels/hip/overlap.h"
#include "kernels/step.h"

#define KERNEL static __global__ __launch_bounds__(BLOCK_THREADS)

/* For one that mostly waits for memory: on NVIDIA it gets 64 registers, so that more blocks fit. */
#if FOR_AMD
#define DENSE_KERNEL_IF(condition) KERNEL
#else
#define DENSE_KERNEL_IF(condition) \
    static __global__ __launch_bounds__(BLOCK_THREADS, (condition) ? 8 : 0)
#endif
#define DENSE_KERNEL DENSE_KERNEL_IF(true)

enum {
    BLOCK_THREADS = per_vendor(128, 512),
    TABLE_ENTRIES = 256,
    CHUNK_BYTES = 16,      /* what a thread loads or stores at once */
    TILE_BYTES = 12 << 10, /* of shared memory: small enough for several blocks to overlap */
    /* Of a kernel's only tile. AMD's many waves each pay for finding and placing it. */
    SOLE_TILE_BYTES = per_vendor(TILE_BYTES, 30 << 10),
    PLAIN_ROW_BYTES = 1536,          /* the most in a row of a tile that needs no neighbours */
    TABLE_BLOCKS = per_vendor(8, 2), /* that fill a table, a thread to an entry */
    CARRIED_BYTES = 1280             /* three jobs or so; every launch pays for them */
};

/* The jobs of one launch. Their table is the jobs, the number of each one's first tile, and then
 * operations and constants. A small one travels as the kernel's argument, which both vendors keep
 * in global memory. */
struct job_list {
    const uint8_t *table; /* or NULL, if it is `carried` */
    uint32_t first_tiles_at, first_job;
    int searched;  /* so many jobs, for a block's tile; or 0, if the grid has a layer for each */
    uint32_t wave; /* for table_kernel() */
    alignas(CHUNK_BYTES) uint8_t carried[CARRIED_BYTES];
};

/* As a kernel's parameter, which is then not copied for having its address taken. */
#define JOB_LIST const __grid_constant__ job_list

typedef void (*gpu_kernel)(job_list list);

struct gpu_job {
    image_step step; /* a kernel finds what it points to with ops_of() and constants_of() */

    /* Set by the primitive's planner. */
    gpu_kernel kernel; /* NULL if the host runs the step */
    /* NULL, or a list that ends so. They run before `kernel` on the same tiles, and depend only on
     * it. */
    const gpu_kernel *earlier_passes;
    int tile_width, tile_height;
    int least_height; /* small work gets tiles of some multiple of this; by default, of 4 */
    size_t workspace_bytes;
    bool has_taps;     /* in `workspace` */
    bool ends_in_srgb; /* see aligned.hip */

    /* Set before the planner runs. */
    bool bytewise;     /* the source, and the result of each of the first `mixed_ops`, are bytes */
    uint8_t mixed_ops; /* the operations up to the last one that mixes channels */

    bool fills_taps, fills_table;  /* or else it shares another job's, or has none */
    uint32_t table_wave;           /* its own, if the table needs an earlier one's counts; or 0 */
    uint32_t ops_at, constants_at; /* from the job */
    uint32_t tiles_across;
    uint8_t *workspace;
    uint8_t *table; /* or NULL; if `bytewise`, the other operations: 256 results for each channel */
};

/* Fills in all that is above `fills_taps`, and `tiles_across`; or returns false. */
bool plan_job(gpu_job *job, const image_step &step, int wanted_tiles);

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
void plan_bilateral(gpu_job *job);
void plan_warp(gpu_job *job);
void plan_profile(gpu_job *job);
void plan_field(gpu_job *job);
void plan_gray_sums(gpu_job *job);
void plan_components(gpu_job *job);
void plan_component_rows(gpu_job *job);
void plan_hog_cells(gpu_job *job);
void plan_hog_blocks(gpu_job *job);

/* For plan_point(), which has chosen plain tiles. Each returns whether it takes the job: the first
 * where the only operation that mixes channels comes to a byte_matrix. */
bool plan_byte_matrix(gpu_job *job);
bool plan_aligned(gpu_job *job);
bool plan_chain(gpu_job *job);

/* These fill `table` and the taps, with a column of blocks to a job. */
gpu_kernel table_kernel();
gpu_kernel taps_kernel();

/* The image that the tiles cover. A reduction has no `dst`. */
INLINE const image_shape &tiled_shape(const image_step &step)
{
    return step.dst.shape.width == 0 ? step.src.shape : step.dst.shape;
}

static inline void plan_one_block(gpu_job *job, gpu_kernel kernel)
{
    job->kernel = kernel;
    job->tile_width = tiled_shape(job->step).width;
    job->tile_height = job->least_height = tiled_shape(job->step).height;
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

DEVICE const uint8_t *table_of(const job_list &list)
{
    const uint8_t *carried = first_argument(list) + offsetof(job_list, carried);
    return in_constant(in_global(list.table ? list.table : carried));
}

DEVICE const gpu_job &job_at(const job_list &list, uint32_t index)
{
    return *constant_record((const gpu_job *)table_of(list) + list.first_job + index);
}

/* These two are for the step that is in a job, and not for a copy of it. */
DEVICE const point_op *ops_of(const image_step &step)
{
    const gpu_job *job = (const gpu_job *)&step;
    return (const point_op *)((const uint8_t *)job + job->ops_at);
}

template <typename T> DEVICE const T *constants_of(const image_step &step)
{
    const gpu_job *job = (const gpu_job *)&step;
    return (const T *)((const uint8_t *)job + job->constants_at);
}

/* Every kernel begins with one of the next two. This is for a column of blocks to a job. */
DEVICE const gpu_job &block_job(const job_list &list)
{
    await_earlier_kernels();
    return job_at(list, blockIdx.x);
}

enum tile_order {
    FORWARDS,
    BACKWARDS /* so that the cache then holds what a next pass wants first */
};

/* This block's job, and its part of the result as it is before any mirroring. */
template <tile_order ORDER = FORWARDS>
DEVICE const gpu_job &find_tile(const job_list &list, image_rect *rect)
{
    await_earlier_kernels();
    uint32_t column = blockIdx.x, row = blockIdx.y, index = blockIdx.z;
    if (ORDER == BACKWARDS) {
        column = gridDim.x - 1 - column;
        row = gridDim.y - 1 - row;
        index = gridDim.z - 1 - index;
    }
    if (list.searched) {
        const uint32_t *firsts =
            (const uint32_t *)(table_of(list) + list.first_tiles_at) + list.first_job;
        for (int count = list.searched; count > 1; count -= count / 2)
            index += firsts[index + count / 2] <= column ? count / 2 : 0;
        uint32_t tile = column - firsts[index], across = job_at(list, index).tiles_across;
        row = tile / across;
        column = tile % across;
    }
    const gpu_job &job = job_at(list, index);
    const image_shape &shape = tiled_shape(job.step);
    int x = (int)column * job.tile_width, y = (int)row * job.tile_height;
    int width = imin(job.tile_width, shape.width - x);
    *rect = {job.step.mirror ? shape.width - x - width : x, y, width,
             imin(job.tile_height, shape.height - y)};
    return job;
}
