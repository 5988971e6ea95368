/* What `contours` shares with the stages that go on from it. */
#pragma once

#include "lib/plan/plan.h"

/* The last of its columns is the points. */
extern const measure_layout contour_measures;

/* For lengths and angles, whose last digits mean nothing. */
static inline double to_millionths(double number)
{
    return rint(number * 1e6) / 1e6 + 0.0;
}
