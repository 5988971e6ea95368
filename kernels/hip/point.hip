/* Point operations: the store alone, and the tables that it looks bytes up in. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

KERNEL void fill_table(JOB_LIST list)
{
    const gpu_job &job = block_job(list);
    const image_step &step = job.step;
    int entry = (int)(blockIdx.y * BLOCK_THREADS + threadIdx.x);
    int c = entry / TABLE_ENTRIES, byte = entry % TABLE_ENTRIES;
    if (!job.fills_table || job.table_wave != list.wave || c >= step.dst.shape.channels)
        return;
    float value = (float)(step.src.shape.type == TYPE_I8 ? (int8_t)byte : byte);
    value = point_chain_channel(ops_of(step) + job.mixed_ops, step.op_count - job.mixed_ops, value,
                                step.first_channel + c);
    element_store(job.table, entry, step.dst.shape.type, value);
}

gpu_kernel table_kernel()
{
    return fill_table;
}

template <int CHANNELS> KERNEL void point_bytes(JOB_LIST list)
{
    __shared__ tile_memory<> source, spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    store_bytes<CHANNELS, true>(job, rect, load_tile(source.bytes, job.step.src, rect),
                                spare.bytes);
}

KERNEL void point_pixels(JOB_LIST list)
{
    __shared__ tile_memory<> source, spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    store_pixels<true>(job, rect, load_tile(source.bytes, job.step.src, rect), spare.bytes);
}

void plan_point(gpu_job *job)
{
    const image_step &step = job->step;
    plan_plain_tiles(job);
    if (plan_byte_matrix(job) || plan_aligned(job))
        return;
    if (job->bytewise && !job->mixed_ops)
        job->kernel =
            by_channels(step.src.shape.channels, point_bytes<1>, point_bytes<3>, point_bytes<4>);
    else if (!plan_chain(job))
        job->kernel = point_pixels;
}
