/* 3x3 matrices, by rows. */
#pragma once

#include <stdbool.h>

/* Returns false if the matrix is singular, or only rounding keeps it from being so. */
bool matrix_invert(double inverse[9], const double matrix[9]);

/* The result is apart from the factors. */
void matrix_multiply(double product[9], const double left[9], const double right[9]);
void matrix_apply(double result[3], const double matrix[9], const double vector[3]);

/* Makes `matrix` do what it did, and then what `next` does. */
void matrix_then(double matrix[9], const double next[9]);
