#include "lib/device/cpu_executor.h"

#include <stdatomic.h>

#include "lib/base/threads.h"

/* A strip must repay starting a thread, and the rows and taps that it computes over again. */
enum { LEAST_STRIP_BYTES = 1 << 20, LEAST_STRIP_ROWS = 32 };

static int strip_count(const image_step *step, int threads)
{
    size_t bytes = shape_bytes(step->src.shape) + shape_bytes(step->dst.shape);
    int worthwhile = imin((int)(bytes / LEAST_STRIP_BYTES), step_height(step) / LEAST_STRIP_ROWS);
    return iclamp(worthwhile, 1, threads);
}

static image_step strip_of(const image_step *step, int strip, int strips)
{
    int first = step_height(step) * strip / strips, end = step_height(step) * (strip + 1) / strips;
    return step_strip(*step, first, end - first);
}

typedef struct {
    const cpu_executor *executor;
    const image_step *step;
    int strips;
    size_t workspace_bytes; /* of each */
} divided_step;

static void run_strip(void *context, size_t index, int thread)
{
    const divided_step *divided = context;
    image_step strip = strip_of(divided->step, (int)index, divided->strips);
    cpu_run(divided->executor->level, &strip,
            divided->executor->workspace.data + divided->workspace_bytes * thread);
}

static bool run_step(cpu_executor *executor, const image_step *step, int threads,
                     roccv_error *error)
{
    int strips = strip_count(step, threads);
    size_t most = 0;
    for (int i = 0; i < strips; i++) {
        image_step strip = strip_of(step, i, strips);
        size_t bytes = align_up(cpu_workspace_bytes(executor->level, &strip), PLAN_ALIGNMENT);
        most = bytes > most ? bytes : most;
    }
    if (!buffer_allocate(&executor->workspace, most * strips, error))
        return false;

    if (strips == 1)
        cpu_run(executor->level, step, executor->workspace.data);
    else
        threads_share((size_t)strips, strips, run_strip,
                      &(divided_step){executor, step, strips, most});
    return true;
}

bool cpu_execute(cpu_executor *executor, image_plan *plan, image_view input, image_view output,
                 int threads, roccv_error *error)
{
    if (!buffer_allocate(&executor->scratch, plan->scratch_bytes + plan->counter_bytes, error) ||
        !array_resize(&executor->steps, plan->step_count, error))
        return false;
    uint8_t *scratch = executor->scratch.data, *counters = scratch + plan->scratch_bytes;
    memset(counters, 0, plan->counter_bytes);
    image_step *steps = executor->steps.items;
    plan_memory memory = {input, output, scratch, counters};
    plan_bind(plan, &memory, steps);
    plan_locate_findings(plan, &memory);

    for (int i = 0; i < plan->step_count; i++) {
        if (!run_step(executor, &steps[i], threads, error))
            return false;
        timeline_lap(executor->times, WORK_STAGE + wave_stage(steps[i].wave));
    }
    return true;
}

typedef struct {
    const image_step *steps;
    size_t count;
    atomic_size_t next;
    atomic_bool lacks_memory;
} host_steps;

static void run_host_steps(void *context, size_t item, int thread)
{
    (void)item, (void)thread;
    host_steps *all = context;
    cpu_executor executor = {cpu_best_level()};
    for (size_t i; (i = all->next++) < all->count;)
        if (!run_step(&executor, &all->steps[i], 1, &(roccv_error){0}))
            all->lacks_memory = true;
    cpu_executor_free(&executor);
}

bool cpu_run_for_gpu(const gpu_host *host, const image_step *steps, size_t count)
{
    host_steps all = {steps, count};
    int threads = iclamp(host->threads, 1, (int)count);
    threads_share((size_t)threads, threads, run_host_steps, &all);
    return !all.lacks_memory;
}

void cpu_executor_free(cpu_executor *executor)
{
    buffer_release(&executor->scratch);
    array_free(&executor->steps);
    buffer_release(&executor->workspace);
}
