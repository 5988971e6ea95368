/* Running a batch. Its steps become jobs in one table, and the jobs that share a wave and a kernel
 * are one launch, whatever their sizes. */
#include <algorithm>
#include <utility>

#include "kernels/hip/queue.h"

enum {
    TAPS_BLOCKS = 8,        /* for each job */
    MOST_GRID_SIDE = 65535, /* along the second and third axes */
    TILES_A_PROCESSOR = 4,  /* that keep it busy */
    KEPT_BYTES = 512 << 10
};

/* The jobs of one launch. */
struct job_group {
    uint32_t wave;
    gpu_kernel kernel;
    const gpu_kernel *earlier_passes;
    uint32_t id; /* its place before sorting */
    uint32_t first_job, job_count, tile_count;
    uint32_t tiles_across, tiles_down; /* of every job; the second is 0 unless they make a grid */
    bool has_taps, has_tables;
    bool tables_wait; /* for what an earlier wave counts */
};

/* A job, until the groups and the workspace have their places. */
struct group_member {
    gpu_job job;
    uint32_t group, rank, first_tile;
    size_t workspace_offset, table_bytes; /* if its table is not kept, that comes first */
};

struct batch {
    gpu_queue *queue;
    job_list list;
    table_place table;
    group_member *members;
    job_group *groups;
    uint32_t job_count, group_count, recent_group;
    size_t table_bytes, workspace_bytes;
    bool lacks_taps, lacks_tables; /* that can be made before the first wave */
};

static gpu_failure begin_batch(batch *b, size_t count)
{
    gpu_queue *queue = b->queue;
    TRY(reserve(&queue->members, count * sizeof(group_member)));
    TRY(reserve(&queue->groups, count * sizeof(job_group)));
    TRY(reserve(&queue->kept.memory, KEPT_BYTES));
    if (queue->kept.is_full)
        forget_kept(&queue->kept);
    b->members = (group_member *)queue->members.data;
    b->groups = (job_group *)queue->groups.data;
    return NULL;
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
    job_group *group = &b->groups[b->recent_group = b->group_count];
    *group = {};
    group->wave = job->step.wave;
    group->kernel = job->kernel;
    group->earlier_passes = job->earlier_passes;
    group->id = b->group_count++;
    return group;
}

static void add_tiles(job_group *group, const gpu_job *job)
{
    uint32_t down = ceil_div(tiled_shape(job->step).height, job->tile_height);
    bool is_alike = group->job_count == 0 ||
                    (job->tiles_across == group->tiles_across && down == group->tiles_down);
    group->job_count++;
    group->tile_count += job->tiles_across * down;
    group->tiles_across = job->tiles_across;
    group->tiles_down = is_alike && std::max(down, group->job_count) <= MOST_GRID_SIDE ? down : 0;
}

/* Returns the workspace that it takes. */
static size_t add_table(batch *b, job_group *group, gpu_job *job)
{
    const image_step &step = job->step;
    const image_shape &shape = step.dst.shape;
    size_t bytes = (size_t)TABLE_ENTRIES * shape.channels * type_size(shape.type);
    bool waits = std::any_of(step.ops + job->mixed_ops, step.ops + step.op_count,
                             [](const point_op &op) { return op.data != NULL; });
    job->fills_table = true;
    job->table_wave = waits ? step.wave : 0;
    job->table = waits ? NULL : keep_table(&b->queue->kept, *job, bytes, &job->fills_table);
    group->has_tables = true;
    group->tables_wait |= waits;
    b->lacks_tables |= job->fills_table && !waits;
    return job->table ? 0 : bytes;
}

static size_t op_bytes(const image_step &step)
{
    return step.op_count * sizeof(point_op);
}

static gpu_failure add_job(batch *b, const image_step &step, int wanted_tiles)
{
    group_member *member = &b->members[b->job_count++];
    gpu_job *job = &member->job;
    if (!plan_job(job, step, wanted_tiles))
        return "a stage of this pipeline has no GPU kernel";

    job_group *group = group_of(b, job);
    member->group = group->id;
    member->rank = group->job_count;
    member->first_tile = group->tile_count;
    add_tiles(group, job);
    bool has_table = job->bytewise && job->mixed_ops < step.op_count;
    member->table_bytes = has_table ? add_table(b, group, job) : 0;
    if (job->has_taps)
        job->workspace = keep_taps(&b->queue->kept, *job, &job->fills_taps);
    group->has_taps |= job->has_taps;
    b->lacks_taps |= job->fills_taps;

    member->workspace_offset = b->workspace_bytes;
    b->workspace_bytes +=
        member->table_bytes + (job->workspace ? 0 : align_up(job->workspace_bytes, CHUNK_BYTES));
    b->table_bytes += op_bytes(step) + align_up(step.constant_bytes, CHUNK_BYTES);
    return NULL;
}

/* Returns how far from the job the copy is. */
static uint32_t append(uint8_t **end, const gpu_job *job, const void *data, size_t bytes)
{
    uint8_t *copy = std::exchange(*end, *end + align_up(bytes, CHUNK_BYTES));
    if (bytes > 0)
        memcpy(copy, data, bytes);
    return (uint32_t)(copy - (const uint8_t *)job);
}

static void write_job(const batch *b, const group_member &member, gpu_job *job, uint8_t **end)
{
    const image_step &step = member.job.step;
    uint8_t *memory = b->queue->workspace.data + member.workspace_offset;
    *job = member.job;
    job->table = member.table_bytes ? memory : member.job.table;
    job->workspace = member.job.workspace ? member.job.workspace : memory + member.table_bytes;
    job->ops_at = append(end, job, step.ops, op_bytes(step));
    job->constants_at = append(end, job, step.constants, step.constant_bytes);
    job->step.ops = NULL;
    job->step.constants = NULL;
}

/* Leaves the groups, and their jobs, in the order of their waves. */
static gpu_failure write_table(batch *b)
{
    size_t fixed = align_up(b->job_count * (sizeof(gpu_job) + sizeof(uint32_t)), CHUNK_BYTES);
    b->table = {b->list.carried, NULL};
    if ((b->table_bytes += fixed) > sizeof b->list.carried)
        TRY(place_table(b->queue, b->table_bytes, &b->table));
    b->list.table = b->table.uploaded;
    b->list.first_tiles_at = b->job_count * sizeof(gpu_job);

    job_group *begin = b->groups, *end = begin + b->group_count;
    auto by_wave = [](const job_group &x, const job_group &y) {
        return x.wave != y.wave ? x.wave < y.wave : x.id < y.id;
    };
    std::sort(begin, end, by_wave);
    for (job_group *group = begin + 1; group < end; group++)
        group->first_job = group[-1].first_job + group[-1].job_count;

    std::sort(begin, end, [](const job_group &x, const job_group &y) { return x.id < y.id; });
    uint8_t *table = b->table.staged, *rest = table + fixed;
    for (const group_member *member = b->members; member < b->members + b->job_count; member++) {
        uint32_t place = b->groups[member->group].first_job + member->rank;
        ((uint32_t *)(table + b->list.first_tiles_at))[place] = member->first_tile;
        write_job(b, *member, (gpu_job *)table + place, &rest);
    }
    std::sort(begin, end, by_wave);
    return NULL;
}

/* `searched` and `wave` are as in a job_list. */
static gpu_failure run(batch *b, gpu_kernel kernel, dim3 grid, uint32_t first_job,
                       uint32_t searched = 0, uint32_t wave = 0)
{
    b->list.first_job = first_job;
    b->list.searched = (int)searched;
    b->list.wave = wave;
    launch_kernel(kernel, grid, BLOCK_THREADS, b->queue->stream, b->queue->overlaps, b->list);
    return failure_of(hipGetLastError());
}

static gpu_failure run_tiles(batch *b, gpu_kernel kernel, const job_group *group)
{
    dim3 grid(group->tiles_across, group->tiles_down, group->job_count);
    return group->tiles_down
               ? run(b, kernel, grid, group->first_job)
               : run(b, kernel, dim3(group->tile_count), group->first_job, group->job_count);
}

/* The first group to read taps or tables has them made for all. */
static gpu_failure run_group(batch *b, const job_group *group)
{
    if (!group->kernel)
        return run_on_host(b->queue, (gpu_job *)b->table.staged + group->first_job,
                           group->job_count);
    if (group->has_taps && std::exchange(b->lacks_taps, false))
        TRY(run(b, taps_kernel(), dim3(b->job_count, TAPS_BLOCKS), 0));
    if (group->has_tables && std::exchange(b->lacks_tables, false))
        TRY(run(b, table_kernel(), dim3(b->job_count, TABLE_BLOCKS), 0));
    if (group->tables_wait)
        TRY(run(b, table_kernel(), dim3(group->job_count, TABLE_BLOCKS), group->first_job, 0,
                group->wave));
    for (const gpu_kernel *pass = group->earlier_passes; pass && *pass; pass++)
        TRY(run_tiles(b, *pass, group));
    return run_tiles(b, group->kernel, group);
}

static gpu_failure run_groups(batch *b)
{
    gpu_queue *queue = b->queue;
    int stage = wave_stage(b->groups[0].wave);
    TRY(begin_span(queue, GPU_KERNELS, stage));
    if (b->table.uploaded)
        TRY(send_table(queue, b->table, b->table_bytes));
    for (const job_group *group = b->groups; group < b->groups + b->group_count; group++) {
        if (wave_stage(group->wave) != stage) {
            stage = wave_stage(group->wave);
            TRY(end_span(queue));
            TRY(begin_span(queue, GPU_KERNELS, stage));
        }
        TRY(run_group(b, group));
    }
    return end_span(queue);
}

/* Where the module is loaded differs from run to run, but not how far apart its kernels are. */
static uint64_t kernels_of(const gpu_job &job)
{
    constexpr uint64_t MIXER = 0x9e3779b97f4a7c15;
    uint64_t number = job.table || job.fills_table;
    return number * MIXER + (job.kernel ? (uintptr_t)job.kernel - (uintptr_t)launch_steps : 0);
}

/* For each job, given that a wave has one of each image, or of each plane. */
static int wanted_tiles(const gpu_queue *queue, const image_step *steps, size_t count)
{
    int side_by_side = 1;
    for (size_t i = 1; i < count; i++)
        side_by_side += steps[i].wave <= steps[0].wave;
    return ceil_div(queue->processors * TILES_A_PROCESSOR, side_by_side);
}

static gpu_failure run_steps(batch *b, const image_step *steps, size_t count, const gpu_gate *gate,
                             bool *has_run)
{
    TRY(begin_launches(b->queue));
    TRY(begin_batch(b, count));
    int tiles = wanted_tiles(b->queue, steps, count);
    for (size_t i = 0; i < count; i++) {
        TRY(add_job(b, steps[i], tiles));
        if (gate && !gate->admits(gate->context, i, kernels_of(b->members[i].job)))
            return NULL;
    }
    TRY(reserve(&b->queue->workspace, b->workspace_bytes + 1));
    TRY(write_table(b));
    TRY(run_groups(b));
    *has_run = true;
    return NULL;
}

gpu_failure launch_steps(gpu_queue *queue, const image_step *steps, size_t count,
                         const gpu_gate *gate)
{
    if (count == 0)
        return NULL;
    batch b = {};
    b.queue = queue;
    bool has_run = false;
    gpu_failure failure = run_steps(&b, steps, count, gate, &has_run);
    if (!has_run) /* some places were never filled */
        forget_kept(&queue->kept);
    return failure;
}
