/* --device auto. Both devices give the same bytes, so a job begins on the CPU, and leaves it once
 * its tasks show that starting a GPU would repay. */
#pragma once

#include "lib/engine/job.h"

/* Runs tasks on the CPU. Returns true if it has left the rest for `gpu`, which it has opened. */
bool auto_device_run(job_state *job, gpu_device *gpu);

/* Learns from a task that the CPU has computed. Call it with the job's lock, which it may let go.
 */
void auto_device_note(job_worker *worker, const job_task *task);
