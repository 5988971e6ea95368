/* Running a job in front of the user: a progress bar, the inputs that fail, and Ctrl-C. */
#pragma once

#include "lib/roccv.h"

/* Zeroed, it is roccv_run(). */
typedef struct {
    bool (*run)(const roccv_job *job, void *context, roccv_report *report, roccv_error *error);
    void *context;
    bool is_recorded; /* the options come from a manifest, where a default may look as if it was
                         typed */
} job_runner;

/* Runs the job, with its own observer still called. Returns the exit status, having said what
 * went wrong. `*completed` tells whether the job ran to its end. If a signal interrupts it, the
 * unfinished outputs are removed and the program dies of that signal. */
int run_with_progress(roccv_job job, job_runner runner, bool quiet, roccv_report *report,
                      bool *completed);
