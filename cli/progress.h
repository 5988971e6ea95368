/* Running a job in front of the user: a progress bar, the inputs that fail, and Ctrl-C. */
#pragma once

#include "lib/roccv.h"

/* roccv_run(), with the job's own observer still called. Returns the exit status, having said what
 * went wrong. `*completed` tells whether the job ran to its end. If a signal interrupts it, the
 * unfinished outputs are removed and the program dies of that signal. */
int run_with_progress(roccv_job job, bool quiet, roccv_report *report, bool *completed);
