/* Running trials in memory that is as awkward as the steps' contract allows. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/checkasm/checkasm.h"

enum { GUARD_BYTES = 64, GUARD_VALUE = 0xa5, GPU_WORD = 16 };

/* Memory on the host, with a twin on the GPU if that is the contender. */
typedef struct {
    uint8_t *host, *device;
    size_t bytes;
} block;

typedef struct {
    image_plan plan;
    block input, output, scratch, counters;
    byte_buffer sides; /* of blocks */
    image_view input_on_host, output_on_host;
} job;

void require(const char *failure)
{
    if (failure) {
        fprintf(stderr, "checkasm: %s\n", failure);
        exit(2);
    }
}

void *allocate(size_t bytes)
{
    /* Unlike aligned_alloc, it takes any size, so a sanitizer sees the first byte too far. */
    void *memory = memalign(PLAN_ALIGNMENT, bytes ? bytes : 1);
    require(memory ? NULL : "out of memory");
    return memory;
}

static block block_filled(const contender *who, size_t bytes, int value)
{
    block b = {.bytes = who->gpu ? align_up(bytes + !bytes, GPU_WORD) : bytes};
    b.device = b.host = memset(allocate(b.bytes), value, b.bytes);
    if (who->gpu)
        require(who->gpu->allocate(0, b.bytes, false, (void **)&b.device));
    return b;
}

static void block_move(const contender *who, const block *b, gpu_activity direction)
{
    bool up = direction == GPU_UPLOAD;
    if (who->gpu)
        require(who->gpu->transfer(who->queue, direction, up ? b->device : b->host,
                                   up ? b->host : b->device, b->bytes));
}

static void block_free(const contender *who, block *b)
{
    if (who->gpu)
        who->gpu->release(0, b->device, false);
    free(b->host);
}

static image_view on_device(image_view view, const block *b)
{
    view.data = b->device + (view.data - b->host);
    return view;
}

/* An image in a new block, between guards: packed and aligned, or askew with gaps between rows. */
static image_view place(const contender *who, block *b, image_shape shape, size_t guard, dice *d)
{
    int element = type_size(shape.type);
    bool askew = roll(d, 2);
    size_t offset = guard + (size_t)(askew ? roll(d, 17) * element : 0);
    image_view view = view_packed(NULL, shape);
    view.row_stride += askew ? roll(d, 9) * element : 0;
    view.plane_stride = view.row_stride * shape.height + (askew ? roll(d, 9) * element : 0);

    size_t extent = (size_t)(view.plane_stride * (shape_planes(shape) - 1) +
                             view.row_stride * (shape.height - 1)) +
                    shape_row_bytes(shape);
    *b = block_filled(who, offset + extent + guard, GUARD_VALUE);
    view.data = b->host + offset;
    return askew && roll(d, 4) == 0 ? view_upside_down(view) : view;
}

/* With `erase`, leaves guard bytes in place of what it has copied. */
static void copy_image(const image_view *to, const image_view *from, bool erase)
{
    for (int plane = 0; plane < shape_planes(from->shape); plane++)
        for (int y = 0; y < from->shape.height; y++) {
            memcpy(view_at(to, 0, y, plane), view_at(from, 0, y, plane),
                   shape_row_bytes(from->shape));
            if (erase)
                memset(view_at(from, 0, y, plane), GUARD_VALUE, shape_row_bytes(from->shape));
        }
}

static bool is_all_guard(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bytes[i] != GUARD_VALUE)
            return false;
    return true;
}

static void copy_side_images(const contender *who, job *j)
{
    for (int i = 1; i < plan_node_count(&j->plan); i++) {
        plan_node *node = plan_node_at(&j->plan, i);
        if (!node->side)
            continue;
        block b = block_filled(who, shape_bytes(node->shape), GUARD_VALUE);
        memcpy(b.host, node->side_pixels, shape_bytes(node->shape));
        block_move(who, &b, GPU_UPLOAD);
        node->side_pixels = b.device;
        roccv_error error;
        require(buffer_append(&j->sides, &b, sizeof b, &error) ? NULL : error.message);
    }
}

/* The input has no guards, so that a sanitizer sees a read past either end. */
static void prepare(const contender *who, job *j, const trial *t, dice *d, image_step *steps)
{
    image_view needed = view_crop(t->input, j->plan.input_region);
    image_view input = place(who, &j->input, needed.shape, 0, d);
    copy_image(&input, &needed, false);
    j->input_on_host = input;
    j->output_on_host = place(who, &j->output, j->plan.result, GUARD_BYTES, d);
    j->scratch = block_filled(who, j->plan.scratch_bytes + GUARD_BYTES, GUARD_VALUE);
    j->counters = block_filled(who, j->plan.counter_bytes, 0);

    const block *all[] = {&j->input, &j->output, &j->scratch, &j->counters};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        block_move(who, all[i], GPU_UPLOAD);
    copy_side_images(who, j);
    plan_memory memory = {on_device(input, &j->input), on_device(j->output_on_host, &j->output),
                          j->scratch.device, j->counters.device};
    plan_bind(&j->plan, &memory, steps);
}

static content_hash measure(job *j)
{
    roccv_error error;
    plan_locate_findings(&j->plan, &(plan_memory){j->input_on_host, j->output_on_host,
                                                  j->scratch.host, j->counters.host});
    FOR_EACH (finding, &j->plan.findings)
        require(plan_report(&j->plan, finding, &error) ? NULL : error.message);
    return measures_hash(&j->plan.measures);
}

static outcome collect(const contender *who, job *j)
{
    content_hash measures = measure(j);
    image_view result = view_packed(allocate(shape_bytes(j->plan.result)), j->plan.result);
    copy_image(&result, &j->output_on_host, true);
    if (!is_all_guard(j->output.host, j->output.bytes) ||
        !is_all_guard(j->scratch.host + j->plan.scratch_bytes, GUARD_BYTES)) {
        free(result.data);
        result.data = NULL;
    }
    block *all[] = {&j->input, &j->output, &j->scratch, &j->counters};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        block_free(who, all[i]);
    for (int i = 0; i < j->plan.side_count; i++)
        block_free(who, (block *)j->sides.data + i);
    buffer_free(&j->sides);
    plan_free(&j->plan);
    return (outcome){result.data, measures};
}

/* In strips, sometimes, as the engine shares a large image between threads. */
static void run_on_cpu(const contender *who, const image_step *step, dice *d)
{
    int height = step_height(step);
    int rows =
        who->level == PLAN_LITERAL || roll(d, 3) ? height : imax(1 + roll(d, height), height / 4);
    for (int y = 0; y < height; y += rows) {
        image_step strip = step_strip(*step, y, imin(rows, height - y));
        size_t bytes = cpu_workspace_bytes(who->cpu, &strip);
        void *workspace = memset(allocate(bytes), GUARD_VALUE, bytes);
        cpu_run(who->cpu, &strip, workspace);
        free(workspace);
    }
}

void run_batch(const contender *who, const roccv_pipeline *pipeline, const trial *trials, int count,
               dice *d, outcome *results)
{
    plan_options options = {
        .pipeline = pipeline, .level = who->level, .samples_boxes = true, .takes_measures = true};
    job *jobs = memset(allocate(count * sizeof *jobs), 0, count * sizeof *jobs);
    byte_buffer steps = {0};
    roccv_error error;
    for (int i = 0; i < count; i++) {
        const trial *t = &trials[i];
        options.to_srgb = t->to_srgb;
        bool planned =
            plan_image(&jobs[i].plan, &options, t->input.shape, t->orientation, t->key, &error);
        image_step *own =
            planned ? buffer_extend(&steps, jobs[i].plan.step_count * sizeof *own, &error) : NULL;
        require(own ? NULL : error.message);
        prepare(who, &jobs[i], t, d, own);
    }

    size_t step_count = steps.size / sizeof(image_step);
    if (who->gpu) {
        gpu_failure failure =
            who->gpu->launch(who->queue, (image_step *)steps.data, step_count, NULL);
        if (failure) /* The results will differ, and the other pipelines still get their turn. */
            printf("  the launch failed: %s\n", failure);
        for (int i = 0; i < count; i++) {
            block_move(who, &jobs[i].output, GPU_DOWNLOAD);
            block_move(who, &jobs[i].scratch, GPU_DOWNLOAD);
            block_move(who, &jobs[i].counters, GPU_DOWNLOAD);
        }
        require(who->gpu->wait(who->queue, &(const gpu_span *){NULL}, &(size_t){0}));
    } else {
        for (size_t i = 0; i < step_count; i++)
            run_on_cpu(who, (image_step *)steps.data + i, d);
    }

    for (int i = 0; i < count; i++)
        results[i] = collect(who, &jobs[i]);
    buffer_free(&steps);
    free(jobs);
}
