/* Makes a sequential source look indexed. A thread of its own reads it into a queue, which holds a
 * sample until it is committed, and tells the schedule of each. */
#pragma once

#include "lib/engine/schedule.h"

typedef struct source_feed source_feed;

/* Takes the place of the job's source. With `holds_back`, the job gets nothing until the source has
 * ended. */
source_feed *feed_open(job_schedule *schedule, bool holds_back, roccv_error *error);

/* Interrupts the source if it has not ended. `feed` may be NULL. */
void feed_close(source_feed *feed);
