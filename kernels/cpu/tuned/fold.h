/* Folding several rows into one, element by element: the inner loop of morphology and of the box.
 */
#pragma once

#include "kernels/cpu/tuned/sweep.h"

#define fold_rows LEVELED(fold_rows)

typedef enum { FOLD_MIN_U8, FOLD_MAX_U8, FOLD_MIN_F32, FOLD_MAX_F32, FOLD_SUM_U16 } fold_code;

/* `bytes` is SWEEP_BYTES or more. If it is a multiple of that, the rows may begin at or after `to`
 * in the same memory. As many bytes are prefetched from `upcoming`. */
void fold_rows(fold_code code, uint8_t *to, const uint8_t *const *rows, int count, int bytes,
               const uint8_t *upcoming);

INLINE int whole_folds(int bytes)
{
    return (int)align_up((size_t)bytes, SWEEP_BYTES);
}
