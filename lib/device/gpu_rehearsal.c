#include "lib/device/gpu_rehearsal.h"

#include "lib/device/cpu_executor.h"
#include "lib/device/gpu_views.h"

/* A copy of an item's plan. Binding changes a plan, and the item's own is bound for the launch. */
typedef struct {
    image_plan plan; /* which owns only its nodes and operations, and has no findings */
    ARRAY(image_step) steps;
    uint8_t *counters;
} plan_copy;

typedef struct {
    gpu_executor aside;
    gpu_buffer finite_input;
    plan_copy on_gpu, on_cpu;
    cpu_executor cpu;
    byte_buffer input, output, fetched, partners[MAX_PARTNERS];
} rehearsal;

static void copy_free(plan_copy *copy)
{
    array_free(&copy->plan.nodes);
    array_free(&copy->plan.ops);
    array_free(&copy->steps);
}

static void rehearsal_close(rehearsal *r)
{
    gpu_executor_close(&r->aside);
    gpu_buffer_free(r->aside.gpu, &r->finite_input);
    copy_free(&r->on_gpu);
    copy_free(&r->on_cpu);
    cpu_executor_free(&r->cpu);
    buffer_free(&r->input);
    buffer_free(&r->output);
    buffer_free(&r->fetched);
    for (int i = 0; i < MAX_PARTNERS; i++)
        buffer_free(&r->partners[i]);
}

static bool copy_plan(plan_copy *copy, const image_plan *plan, roccv_error *error)
{
    image_plan own = copy->plan;
    copy->plan = *plan;
    copy->plan.nodes = own.nodes;
    copy->plan.ops = own.ops;
    copy->plan.findings.count = 0;
    return array_assign(&copy->plan.nodes, plan->nodes.items, plan->nodes.count, error) &&
           array_assign(&copy->plan.ops, plan->ops.items, plan->ops.count, error) &&
           array_resize(&copy->steps, plan->step_count, error);
}

/* Gives the CPU the item's plan, and its pixels as `input`. */
static bool bring_to_host(rehearsal *r, const gpu_item *item, image_view *input, roccv_error *error)
{
    *input = item->input;
    if (!copy_plan(&r->on_cpu, item->plan, error))
        return false;
    for (int i = 1; i < plan_node_count(item->plan); i++) {
        plan_node *node = plan_node_at(&r->on_cpu.plan, i);
        node->side_pixels = node->side ? node->side->pixels.data : NULL;
    }
    for (int i = 0; i < item->plan->partner_count; i++)
        if (!gpu_fetch(&r->aside, &r->on_cpu.plan.partners[i].pixels, &r->partners[i], error))
            return false;
    return rect_is_empty(shape_rect(input->shape)) || gpu_fetch(&r->aside, input, &r->input, error);
}

static void bind_copy(plan_copy *copy, image_view input, image_view output, uint8_t *memory)
{
    copy->counters = memory;
    plan_bind(&copy->plan, &(plan_memory){input, output, memory + copy->plan.counter_bytes, memory},
              copy->steps.items);
}

/* Points `view` into `memory`, laid out and aligned as before, since kernels have paths for each.
 */
static bool relocate(const rehearsal *r, image_view *view, gpu_buffer *memory, roccv_error *error)
{
    view_extent extent = extent_of(*view);
    size_t skew = (uintptr_t)extent.data % PLAN_ALIGNMENT;
    if (!gpu_buffer_reserve(r->aside.gpu, memory, skew + extent.bytes, error))
        return false;
    *view = view_moved_to(*view, memory->data + skew);
    return true;
}

static bool upload(rehearsal *r, image_view to, image_view from, roccv_error *error)
{
    return gpu_transfer(&r->aside, GPU_UPLOAD, extent_of(to).data, extent_of(from).data,
                        extent_of(from).bytes, error) &&
           gpu_wait(&r->aside, 0, error);
}

/* Devices may rightly differ on NaN and infinity, as in a median, so no step is given either. */
static bool set_up(rehearsal *r, const gpu_item *item, image_view output, roccv_error *error)
{
    const gpu_device *gpu = r->aside.gpu;
    size_t counter_bytes = item->plan->counter_bytes;
    size_t bytes = counter_bytes + item->plan->scratch_bytes;
    image_view input = item->input, input_on_host;
    if (!bring_to_host(r, item, &input_on_host, error) ||
        (view_make_finite(&input_on_host) &&
         !(relocate(r, &input, &r->finite_input, error) && upload(r, input, input_on_host, error))))
        return false;
    if (!copy_plan(&r->on_gpu, item->plan, error) ||
        !buffer_allocate(&r->cpu.scratch, bytes + 1, error) ||
        !buffer_allocate(&r->output, extent_of(output).bytes, error) ||
        !gpu_buffer_reserve(gpu, &r->aside.scratch, bytes, error) ||
        !relocate(r, &output, &r->aside.output, error))
        return false;
    bind_copy(&r->on_cpu, input_on_host, view_moved_to(output, r->output.data),
              r->cpu.scratch.data);
    bind_copy(&r->on_gpu, input, output, r->aside.scratch.data);
    memset(r->on_cpu.counters, 0, counter_bytes);
    return gpu_check(gpu->backend->zero(r->aside.queue, r->on_gpu.counters, counter_bytes), error);
}

kernel_use use_of_step(const image_step *step, uint64_t kernels)
{
    _Static_assert(POINT_CODE_COUNT <= 32, "an operation has a bit, below the rest");
    uint32_t operations = 0;
    for (int i = 0; i < step->op_count; i++)
        operations |= 1u << step->ops[i].code;
    image_shape from = step->src.shape, to = step->dst.shape;
    uint64_t form = step->primitive;
    const uint8_t digits[] = {from.type, from.channels, to.type, to.channels,
                              from.planar | to.planar << 1 | step->mirror << 2};
    for (size_t i = 0; i < COUNT_OF(digits); i++)
        form = form << 4 | digits[i];
    return (kernel_use){kernels, form << 32 | operations};
}

static bool note_kernels(void *context, size_t step, uint64_t kernels)
{
    (void)step;
    *(uint64_t *)context = kernels;
    return true;
}

static image_view written_by(const rehearsal *r, const plan_copy *copy, int index)
{
    const image_step *step = &copy->steps.items[index];
    if (step->primitive == PRIMITIVE_COMPONENT_ROWS) {
        uint32_t rows = *(const uint32_t *)r->on_cpu.steps.items[index].data;
        return rows == 0 ? step->src
                         : view_packed(step->dst.data,
                                       (image_shape){sizeof(component_row), (int)rows, 1, TYPE_U8});
    }
    image_shape counters = {(int)copy->plan.counter_bytes, 1, 1, TYPE_U8};
    return step_traits(step)->reduces ? view_packed(copy->counters, counters) : step->dst;
}

static bool compare_step(rehearsal *r, int index, uint64_t *kernels, bool *agrees,
                         roccv_error *error)
{
    const image_step *step = &r->on_cpu.steps.items[index];
    image_view got = written_by(r, &r->on_gpu, index), expected = written_by(r, &r->on_cpu, index);
    if (!gpu_check(r->aside.gpu->backend->launch(r->aside.queue, &r->on_gpu.steps.items[index], 1,
                                                 &(gpu_gate){note_kernels, kernels}),
                   error) ||
        !gpu_fetch(&r->aside, &got, &r->fetched, error) ||
        !buffer_allocate(&r->cpu.workspace, cpu_workspace_bytes(r->cpu.level, step), error))
        return false;
    cpu_run(r->cpu.level, step, r->cpu.workspace.data);
    *agrees = views_agree(&got, &expected);
    return !view_make_finite(&expected) ||
           upload(r, written_by(r, &r->on_gpu, index), expected, error);
}

bool gpu_rehearse(gpu_executor *executor, const gpu_item *item, roccv_error *error)
{
    rehearsal r = {.cpu.level = cpu_best_level()};
    bool ok = gpu_step_aside(executor, &r.aside, error);
    bool goes_on = ok && !(item->is_void && *item->is_void);
    ok = goes_on ? set_up(&r, item, gpu_output_of(executor, item), error) : ok;
    for (int i = 0; ok && goes_on && i < item->plan->step_count; i++) {
        uint64_t kernels = 0;
        ok = compare_step(&r, i, &kernels, &goes_on, error);
        if (ok)
            verdict_record(&executor->verdicts, executor->gpu,
                           use_of_step(&r.on_gpu.steps.items[i], kernels), goes_on);
    }
    rehearsal_close(&r);
    return ok;
}

/* Findings may lie anywhere in a plan's memory. */
static bool put_for_findings(rehearsal *r, const gpu_item *item, roccv_error *error)
{
    const image_plan *plan = item->plan;
    const uint8_t *scratch = r->cpu.scratch.data;
    return plan->findings.count == 0 ||
           (gpu_transfer(&r->aside, GPU_UPLOAD, item->memory.scratch, scratch, plan->scratch_bytes,
                         error) &&
            gpu_transfer(&r->aside, GPU_UPLOAD, item->memory.counters,
                         scratch + plan->scratch_bytes, plan->counter_bytes, error));
}

bool gpu_stand_in(gpu_executor *executor, const gpu_item *items, size_t count, roccv_error *error)
{
    rehearsal r = {.cpu = {cpu_best_level()}};
    bool ok = gpu_step_aside(executor, &r.aside, error);
    for (const gpu_item *item = items; ok && item < items + count; item++) {
        image_shape shape = item->plan->result;
        image_view input;
        ok = bring_to_host(&r, item, &input, error) &&
             buffer_allocate(&r.output, shape_bytes(shape), error) &&
             cpu_execute(&r.cpu, &r.on_cpu.plan, input, view_packed(r.output.data, shape), 1,
                         error) &&
             put_for_findings(&r, item, error) &&
             gpu_put(&r.aside, gpu_output_of(executor, item), r.output.data, error);
    }
    rehearsal_close(&r);
    return ok;
}
