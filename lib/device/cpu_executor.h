/* Takes one image through its whole plan, on one core while it is in that core's cache. */
#pragma once

#include "kernels/backend.h"
#include "kernels/cpu/cpu.h"
#include "lib/device/timeline.h"

/* One for each thread. Set the first two fields and zero the rest. */
typedef struct {
    cpu_level level;
    timeline *times;
    ARRAY(image_step) steps;
    byte_buffer scratch, workspace;
} cpu_executor;

/* `input` is a view of the plan's input region. Large steps are shared between `threads`, for
 * when there are fewer images left than cores. The plan's findings are then good until the next. */
bool cpu_execute(cpu_executor *executor, image_plan *plan, image_view input, image_view output,
                 int threads, roccv_error *error);

/* What a GPU's queue asks of the host. */
bool cpu_run_for_gpu(const gpu_host *host, const image_step *steps, size_t count);

void cpu_executor_free(cpu_executor *executor);
