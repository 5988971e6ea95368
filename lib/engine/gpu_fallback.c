/* Going on when a GPU is short of memory, or wrong. Every batch size and device gives the same
 * bytes, so the tasks that were not committed are simply done again. */
#include "lib/engine/job.h"

enum { BATCH_DIVISOR = 4 };

void job_run_on_gpu_or_fall_back(job_state *job, const gpu_device *gpu)
{
    roccv_report *report = job->report;
    job_run_on_gpu(job, gpu);
    while (report->on_gpu && !job->lost_results && job_has_stopped(job) &&
           (job->gpu_is_wrong || job->error->lacks_memory)) {
        bool leaves_gpu = job->gpu_is_wrong || job->engine.batch == 1;
        if (leaves_gpu && job->engine.device.kind == ROCCV_DEVICE_GPU)
            return;
        report->gpu_trouble = *job->error;
        job_rewind(job, job->committed);
        report->on_gpu = !leaves_gpu;
        if (leaves_gpu) {
            job_run_on_cpu(job);
        } else {
            job->engine.batch = ceil_div(job->engine.batch, BATCH_DIVISOR);
            job_run_on_gpu(job, gpu);
        }
    }
}
