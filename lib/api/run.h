/* A whole job over files, for the parts of the library that add a sink of their own to it. */
#pragma once

#include "lib/engine/job.h"

/* Like roccv_run(). `own` may be zeroed; else it sees each result just before the observer. */
bool run_job(const roccv_job *request, result_sink own, roccv_report *report, roccv_error *error);
