/* Reading ahead of the workers. While storage is quick, each worker reads for itself, into memory
 * that its cache holds. Once it proves slow, readers take the tasks first and wait for it together.
 * Call all but the last with the schedule's lock held. */
#pragma once

#include "lib/engine/schedule.h"

/* Takes note of how long a task has waited for storage. */
void read_ahead_note(job_schedule *schedule, const job_task *task);

/* A task has been started, so there is room for another. */
void read_ahead_make_room(job_schedule *schedule);

/* Waits for the readers to end. Their tasks stay for the next workers. */
void read_ahead_stop(job_schedule *schedule);
