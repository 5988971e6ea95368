/* Timelines in Chrome's trace event format, which Perfetto opens. */
#pragma once

#include <stdio.h>

#include "lib/roccv.h"

/* Zeroed, it is empty. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
    int jobs;
    double seconds; /* where the last job ended */
    bool failed;
} trace_file;

/* Adds a job's spans after those so far, as a process with a track for each thread and queue. */
void trace_add(trace_file *trace, const char *title, const roccv_report *report);

/* Writes and frees the trace, and returns the exit status. "-" is standard output. */
int trace_write(trace_file *trace, const char *path);
