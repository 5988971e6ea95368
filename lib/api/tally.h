/* The last sink of a job over files: it counts the results into a report, and tells the observer.
 */
#pragma once

#include "lib/engine/job.h"

/* Set the first four, and zero the rest. */
typedef struct {
    const engine_job *job;
    const roccv_observer *observer;
    roccv_report *report;
    size_t input_count; /* 0 if it is not known */
    size_t results;

    size_t last_failed, last_left_out, last_decoded; /* one past those inputs */
    double batch_began;
    ARRAY(double) batch_seconds;
} job_tally;

/* The first batch is timed from now. */
void tally_begin(job_tally *tally, sink_list *sinks);

/* Fills in the times of the report's batches, whether or not the job has stopped. */
void tally_end(job_tally *tally);
