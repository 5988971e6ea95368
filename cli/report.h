/* What a finished job says of itself. */
#pragma once

#include "lib/roccv.h"

/* One line on stderr. */
void print_summary(const roccv_report *report);

/* The timing report. Returns the exit status. */
int write_report(const char *path, const roccv_job *job, const roccv_report *report);
