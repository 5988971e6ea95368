/* Summaries of timings. */
#pragma once

#include <stddef.h>

/* The value that `fraction` of them lie below, interpolated; 0 if there are none. Sorts them. */
double percentile(double *values, size_t count, double fraction);
