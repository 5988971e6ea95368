/* Running a batch. Its steps become jobs in one table, which is uploaded once, and the jobs that
 * share a wave and a kernel are one launch, whatever their sizes. */
#include <algorithm>

#include "kernels/hip/queue.h"

enum { PREPARING_BLOCKS = 8 }; /* for each job, along the grid's second axis */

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
    default: return false;
    }
}

/* The jobs of one launch. */
struct job_group {
    uint32_t wave;
    gpu_kernel kernel, first_pass, prepare;
    uint32_t id; /* its place before sorting */
    uint32_t first_entry, job_count, tile_count;
    bool has_tables;
    bool tables_wait; /* for what an earlier wave counts */
};

/* What the host remembers of a job until the groups and the workspace have their places. */
struct group_member {
    uint32_t group, rank, first_tile;
    size_t workspace_offset, table_bytes;
};

/* The table is the jobs, then their entries by group, then their operations and constants. */
struct batch {
    gpu_queue *queue;
    gpu_job *jobs;
    job_entry *entries;
    group_member *members;
    job_group *groups;
    uint32_t job_count, group_count, recent_group;
    size_t table_bytes, workspace_bytes;
};

template <typename T> static const T *on_device(const batch *b, const T *staged)
{
    return (const T *)(b->queue->uploaded.data + ((const uint8_t *)staged - b->queue->staged.data));
}

static gpu_failure begin_batch(batch *b, gpu_queue *queue, const image_step *steps, size_t count)
{
    size_t fixed = align_up(count * (sizeof(gpu_job) + sizeof(job_entry)), CHUNK_BYTES);
    size_t bytes = fixed;
    for (size_t i = 0; i < count; i++)
        bytes += align_up(steps[i].op_count * sizeof(point_op), CHUNK_BYTES) +
                 align_up(steps[i].constant_bytes, CHUNK_BYTES);
    TRY(reserve(&queue->staged, bytes));
    TRY(reserve(&queue->uploaded, bytes));
    TRY(reserve(&queue->members, count * sizeof(group_member)));
    TRY(reserve(&queue->groups, count * sizeof(job_group)));

    *b = {};
    b->queue = queue;
    b->jobs = (gpu_job *)queue->staged.data;
    b->entries = (job_entry *)(b->jobs + count);
    b->members = (group_member *)queue->members.data;
    b->groups = (job_group *)queue->groups.data;
    b->table_bytes = fixed;
    return NULL;
}

/* Returns where the copy will be on the device. */
static const void *append(batch *b, const void *data, size_t bytes)
{
    uint8_t *copy = b->queue->staged.data + b->table_bytes;
    if (bytes > 0)
        memcpy(copy, data, bytes);
    b->table_bytes += align_up(bytes, CHUNK_BYTES);
    return on_device(b, copy);
}

/* Images mostly have the same steps, so the search begins after the last find. */
static job_group *group_of(batch *b, const gpu_job *job)
{
    for (uint32_t tried = 0; tried < b->group_count; tried++) {
        b->recent_group = b->recent_group + 1 < b->group_count ? b->recent_group + 1 : 0;
        job_group *group = &b->groups[b->recent_group];
        if (group->wave == job->step.wave && group->kernel == job->kernel)
            return group;
    }
    uint32_t id = b->recent_group = b->group_count++;
    b->groups[id] = {job->step.wave, job->kernel, job->first_pass, job->prepare, id, 0, 0, 0,
                     false,          false};
    return &b->groups[id];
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

static gpu_failure add_job(batch *b, const image_step &step)
{
    gpu_job *job = &b->jobs[b->job_count];
    job->step = step;
    memset(&job->kernel, 0, sizeof *job - offsetof(gpu_job, kernel));
    classify_ops(job);
    if (!plan_primitive(job))
        return "a stage of this pipeline has no GPU kernel";
    job->step.ops = (const point_op *)append(b, step.ops, step.op_count * sizeof(point_op));
    job->step.constants = append(b, step.constants, step.constant_bytes);

    job_group *group = group_of(b, job);
    group_member *member = &b->members[b->job_count++];
    *member = {group->id, group->job_count++, group->tile_count, b->workspace_bytes, 0};
    const image_shape &shape = tiled_shape(job->step);
    job->tiles_across = ceil_div(shape.width, job->tile_width);
    group->tile_count += job->tiles_across * ceil_div(shape.height, job->tile_height);

    if (job->bytewise && job->mixed_ops < step.op_count) {
        member->table_bytes = (size_t)TABLE_ENTRIES * shape.channels * type_size(shape.type);
        group->has_tables = true;
        for (int i = job->mixed_ops; i < step.op_count; i++)
            group->tables_wait |= step.ops[i].data != NULL;
    }
    b->workspace_bytes += member->table_bytes + align_up(job->workspace_bytes, CHUNK_BYTES);
    return NULL;
}

/* Leaves the groups, and their entries, in the order of their waves. */
static void place_jobs(batch *b)
{
    job_group *begin = b->groups, *end = begin + b->group_count;
    auto by_wave = [](const job_group &x, const job_group &y) {
        return x.wave != y.wave ? x.wave < y.wave : x.id < y.id;
    };
    std::sort(begin, end, by_wave);
    for (job_group *group = begin + 1; group < end; group++)
        group->first_entry = group[-1].first_entry + group[-1].job_count;

    std::sort(begin, end, [](const job_group &x, const job_group &y) { return x.id < y.id; });
    for (uint32_t i = 0; i < b->job_count; i++) {
        const group_member &member = b->members[i];
        uint8_t *memory = b->queue->workspace.data + member.workspace_offset;
        b->entries[b->groups[member.group].first_entry + member.rank] = {member.first_tile, i};
        b->jobs[i].table = member.table_bytes ? memory : NULL;
        b->jobs[i].workspace = memory + member.table_bytes;
    }
    std::sort(begin, end, by_wave);
}

/* Runs `kernel` on the jobs of groups `first` to `last`: with `blocks`, or with one for each. */
static gpu_failure run(const batch *b, gpu_kernel kernel, const job_group *first,
                       const job_group *last, uint32_t blocks = 0, uint32_t layers = 1)
{
    uint32_t count = last->first_entry + last->job_count - first->first_entry;
    job_list list = {on_device(b, b->jobs), on_device(b, b->entries + first->first_entry),
                     (int)count};
    hipLaunchKernelGGL(kernel, dim3(blocks ? blocks : count, layers), dim3(BLOCK_THREADS), 0,
                       b->queue->stream, list);
    return failure_of(hipGetLastError());
}

/* The first group to need a kind of preparation does it for all. */
static gpu_failure prepare_from(const batch *b, job_group *first)
{
    gpu_kernel prepare = first->prepare;
    const job_group *last = first;
    for (job_group *group = first; group < b->groups + b->group_count; group++)
        if (group->prepare == prepare) {
            group->prepare = NULL;
            last = group;
        }
    return run(b, prepare, first, last, 0, PREPARING_BLOCKS);
}

/* Likewise for tables, up to the first that needs a wave which has yet to run. */
static gpu_failure fill_tables_from(const batch *b, job_group *first)
{
    const job_group *last = first;
    for (job_group *group = first; group < b->groups + b->group_count; group++) {
        if (group->tables_wait && group->wave > first->wave)
            break;
        last = group->has_tables ? group : last;
        group->has_tables = false;
    }
    return run(b, table_kernel(), first, last);
}

static gpu_failure run_groups(const batch *b)
{
    gpu_queue *queue = b->queue;
    int stage = wave_stage(b->groups[0].wave);
    TRY(begin_span(queue, GPU_KERNELS, stage));
    TRY(hipMemcpyAsync(queue->uploaded.data, queue->staged.data, b->table_bytes,
                       hipMemcpyHostToDevice, queue->stream));
    for (job_group *group = b->groups; group < b->groups + b->group_count; group++) {
        if (wave_stage(group->wave) != stage) {
            stage = wave_stage(group->wave);
            TRY(end_span(queue));
            TRY(begin_span(queue, GPU_KERNELS, stage));
        }
        if (group->prepare)
            TRY(prepare_from(b, group));
        if (group->has_tables)
            TRY(fill_tables_from(b, group));
        if (group->first_pass)
            TRY(run(b, group->first_pass, group, group, group->tile_count));
        TRY(run(b, group->kernel, group, group, group->tile_count));
    }
    return end_span(queue);
}

/* Where the module is loaded differs from run to run, but not how far apart its kernels are. */
static uint64_t kernels_of(const gpu_job &job, const group_member &member)
{
    constexpr uint64_t MIXER = 0x9e3779b97f4a7c15;
    uint64_t number = member.table_bytes > 0;
    for (gpu_kernel kernel : {job.kernel, job.first_pass, job.prepare})
        number = number * MIXER + (kernel ? (uintptr_t)kernel - (uintptr_t)launch_steps : 0);
    return number;
}

gpu_failure launch_steps(gpu_queue *queue, const image_step *steps, size_t count,
                         const gpu_gate *gate)
{
    if (count == 0)
        return NULL;
    batch b;
    TRY(begin_launches(queue));
    TRY(begin_batch(&b, queue, steps, count));
    for (size_t i = 0; i < count; i++) {
        TRY(add_job(&b, steps[i]));
        if (gate && !gate->admits(gate->context, i, kernels_of(b.jobs[i], b.members[i])))
            return NULL;
    }
    TRY(reserve(&queue->workspace, b.workspace_bytes + 1));
    place_jobs(&b);
    return run_groups(&b);
}
