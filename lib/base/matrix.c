#include "lib/base/matrix.h"

#include <math.h>

bool matrix_invert(double inverse[9], const double matrix[9])
{
    double determinant = 0, magnitude = 0;
    for (int i = 0; i < 9; i++) {
        int row = i % 3, column = i / 3, left = (column + 1) % 3, right = (column + 2) % 3;
        const double *upper = matrix + (row + 1) % 3 * 3, *lower = matrix + (row + 2) % 3 * 3;
        double plus = upper[left] * lower[right], minus = upper[right] * lower[left];
        inverse[i] = plus - minus;
        if (row == 2) {
            determinant += matrix[6 + column] * inverse[i];
            magnitude += fabs(matrix[6 + column]) * (fabs(plus) + fabs(minus));
        }
    }
    if (fabs(determinant) <= 1e-14 * magnitude)
        return false;
    for (int i = 0; i < 9; i++)
        inverse[i] /= determinant;
    return true;
}

void matrix_multiply(double product[9], const double left[9], const double right[9])
{
    for (int i = 0; i < 9; i++) {
        const double *row = left + i / 3 * 3, *column = right + i % 3;
        product[i] = row[0] * column[0] + row[1] * column[3] + row[2] * column[6];
    }
}

void matrix_apply(double result[3], const double matrix[9], const double vector[3])
{
    for (int i = 0; i < 3; i++, matrix += 3)
        result[i] = matrix[0] * vector[0] + matrix[1] * vector[1] + matrix[2] * vector[2];
}

void matrix_then(double matrix[9], const double next[9])
{
    double product[9];
    matrix_multiply(product, next, matrix);
    for (int i = 0; i < 9; i++)
        matrix[i] = product[i];
}
