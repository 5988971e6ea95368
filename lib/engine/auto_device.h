/* Choosing a device as a job goes. Every device and batch size gives the same bytes, so under
 * --device auto a job begins on the CPU, and leaves it once its tasks show that starting a GPU
 * would repay; and the tasks that a GPU in trouble has not committed are simply done again. */
#pragma once

#include "lib/engine/schedule.h"

/* Runs the whole job. `gpu` is open if the job's device is one, and is otherwise chosen by `rank`
 * if need be. Fills in the report's `on_gpu` and `gpu_trouble`. */
void auto_device_run(job_schedule *schedule, gpu_device *gpu, int rank, roccv_report *report);

/* Learns from a task that the CPU has computed. Call it with the lock, which it may let go. */
void auto_device_note(job_schedule *schedule, task_worker *worker, const job_task *task,
                      double movable_seconds);
