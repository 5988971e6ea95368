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
