/* 3x3 matrices, by rows. */
#pragma once

#include <stdbool.h>

/* Returns false if the matrix is singular, or only rounding keeps it from being so. */
bool matrix_invert(double inverse[9], const double matrix[9]);
