#include "lib/base/statistics.h"

#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double percentile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return 0;
    qsort(values, count, sizeof *values, ascending);
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place, above = below + (below + 1 < count);
    return values[below] + (values[above] - values[below]) * (place - (double)below);
}
