/* --device auto. Both devices give the same bytes, so a job begins on the CPU. Once its tasks show
 * that a GPU would repay, a thread starts one while the workers go on, and then calls them off. */
#pragma once

#include "lib/engine/job.h"

/* Runs tasks on the CPU. Returns true if it has left the rest for `gpu`, which it has opened. */
bool scout_run(job_state *job, gpu_device *gpu);

/* Learns from a task that the CPU has computed. Call it with the job's lock held. */
void scout_note(gpu_scout *scout, const job_task *task);
