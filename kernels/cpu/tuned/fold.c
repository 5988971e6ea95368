/* One loop for every fold, a few vectors at a time. */
#include "kernels/cpu/tuned/fold.h"

enum { VECTORS = 4, SPAN = VECTORS * VECTOR_BYTES };

typedef uint16_t short_vector __attribute__((vector_size(VECTOR_BYTES)));

INLINE int type_of(fold_code code)
{
    return code == FOLD_MIN_F32 || code == FOLD_MAX_F32 ? TYPE_F32 : TYPE_U8;
}

INLINE byte_vector fold_pair(fold_code code, byte_vector a, byte_vector b)
{
    if (code == FOLD_SUM_U16)
        return (byte_vector)((short_vector)a + (short_vector)b);
    return vector_extreme(a, b, type_of(code), code == FOLD_MAX_U8 || code == FOLD_MAX_F32);
}

INLINE void fold_coded(fold_code code, uint8_t *to, const uint8_t *const *rows, int count,
                       int bytes, const uint8_t *upcoming)
{
    for (int i = 0; i < bytes; i = next_span(i, SPAN, bytes)) {
        prefetch(upcoming + i, SPAN);
        byte_vector folded[VECTORS];
        for (int j = 0; j < VECTORS; j++)
            folded[j] = vector_load(rows[0] + i + j * VECTOR_BYTES);
        for (int row = 1; row < count; row++)
            for (int j = 0; j < VECTORS; j++)
                folded[j] =
                    fold_pair(code, folded[j], vector_load(rows[row] + i + j * VECTOR_BYTES));
        for (int j = 0; j < VECTORS; j++)
            vector_store(to + i + j * VECTOR_BYTES, vector_rank_result(folded[j], type_of(code)));
    }
}

void fold_rows(fold_code code, uint8_t *to, const uint8_t *const *rows, int count, int bytes,
               const uint8_t *upcoming)
{
    switch (code) {
    case FOLD_MIN_U8: fold_coded(FOLD_MIN_U8, to, rows, count, bytes, upcoming); break;
    case FOLD_MAX_U8: fold_coded(FOLD_MAX_U8, to, rows, count, bytes, upcoming); break;
    case FOLD_MIN_F32: fold_coded(FOLD_MIN_F32, to, rows, count, bytes, upcoming); break;
    case FOLD_MAX_F32: fold_coded(FOLD_MAX_F32, to, rows, count, bytes, upcoming); break;
    case FOLD_SUM_U16: fold_coded(FOLD_SUM_U16, to, rows, count, bytes, upcoming); break;
    }
}
