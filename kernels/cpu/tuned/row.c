#include "kernels/cpu/tuned/row.h"

#include "kernels/cpu/tuned/block.h"

INLINE void copy_element(void *to, int to_index, const void *from, int from_index, int size)
{
    if (size == 1)
        ((uint8_t *)to)[to_index] = ((const uint8_t *)from)[from_index];
    else if (size == 2)
        ((uint16_t *)to)[to_index] = ((const uint16_t *)from)[from_index];
    else
        memcpy((uint32_t *)to + to_index, (const uint32_t *)from + from_index, sizeof(uint32_t));
}

INLINE void exchange(void *pixels, void *plane, int index, int channel, int channels, int size,
                     bool split)
{
    if (channel < channels && split)
        copy_element(plane, index, pixels, index * channels + channel, size);
    else if (channel < channels)
        copy_element(pixels, index * channels + channel, plane, index, size);
}

/* The planes are parameters of their own, as only those can be `restrict`. */
INLINE void exchange_block(void *restrict pixels, void *restrict first, void *restrict second,
                           void *restrict third, void *restrict fourth, int channels, int size,
                           bool split)
{
    for (int i = 0; i < BLOCK; i++) {
        exchange(pixels, first, i, 0, channels, size, split);
        exchange(pixels, second, i, 1, channels, size, split);
        exchange(pixels, third, i, 2, channels, size, split);
        exchange(pixels, fourth, i, 3, channels, size, split);
    }
}

INLINE void exchange_row(uint8_t *pixels, row_planes planes, int count, int channels, int size,
                         bool split)
{
    for (int x = 0; x < count; x = next_block(x, count)) {
        row_planes at = {planes.data + x * size, planes.stride};
        exchange_block(pixels + x * channels * size, at.data, plane_of(at, 1),
                       channels > 2 ? plane_of(at, 2) : NULL, channels > 3 ? plane_of(at, 3) : NULL,
                       channels, size, split);
    }
}

INLINE void exchange_sized(uint8_t *pixels, row_planes planes, int count, int channels, int size,
                           bool split)
{
    switch (channels) {
    case 2: exchange_row(pixels, planes, count, 2, size, split); break;
    case 3: exchange_row(pixels, planes, count, 3, size, split); break;
    default: exchange_row(pixels, planes, count, 4, size, split); break;
    }
}

INLINE void exchange_any(uint8_t *pixels, row_planes planes, int count, int channels, int size,
                         bool split)
{
    switch (size) {
    case 1: exchange_sized(pixels, planes, count, channels, 1, split); break;
    case 2: exchange_sized(pixels, planes, count, channels, 2, split); break;
    default: exchange_sized(pixels, planes, count, channels, 4, split); break;
    }
}

void row_split(row_planes to, const uint8_t *from, int count, int channels, int size)
{
    exchange_any((uint8_t *)from, to, count, channels, size, true);
}

void row_merge(uint8_t *to, row_planes from, int count, int channels, int size)
{
    exchange_any(to, from, count, channels, size, false);
}

void row_mirror_open(mirror_shuffle *shuffle, int pixel_bytes)
{
    uint8_t picks[VECTOR_BYTES] = {0};
    int whole_bytes = WINDOW_BYTES / pixel_bytes * pixel_bytes;
    for (int window = 0; window < VECTOR_BYTES; window += WINDOW_BYTES)
        for (int pixel = 0; pixel < whole_bytes; pixel += pixel_bytes)
            for (int i = 0; i < pixel_bytes; i++)
                picks[window + WINDOW_BYTES - pixel_bytes - pixel + i] = (uint8_t)(pixel + i);
    *shuffle = (mirror_shuffle){vector_load(picks), pixel_bytes, whole_bytes};
}

void row_mirror(const mirror_shuffle *shuffle, uint8_t *to, const uint8_t *from, int count)
{
    byte_vector picks = shuffle->picks;
    int bytes = count * shuffle->pixel_bytes, whole = shuffle->whole_bytes, done = 0;
    const int forwards[] = {0, whole}, backwards[] = {0, -whole};
    int reach = (WINDOWS - 1) * whole + WINDOW_BYTES;
    for (; done + reach <= bytes; done += WINDOWS * whole)
        vector_store_windows(to + bytes - done - WINDOW_BYTES, backwards,
                             vector_pick(vector_load_windows(from + done, forwards), picks));

    /* What is left is too near the ends for whole windows, so it goes through a buffer. */
    for (int excess = WINDOW_BYTES - whole; done < bytes; done += whole) {
        int start = imin(done, bytes - whole);
        uint8_t mirrored[VECTOR_BYTES];
        byte_vector pixels = vector_load_windows(from + start - excess, (const int[]){0, 0});
        vector_store(mirrored, vector_pick(pixels, picks + (uint8_t)excess));
        memcpy(to + bytes - start - whole, mirrored + excess, (size_t)whole);
    }
}

INLINE void block_to_floats(float *restrict to, const void *restrict from, int type)
{
    if (type == TYPE_U8) {
        for (int i = 0; i < BLOCK; i += LANES)
            vector_store(to + i, (byte_vector)vector_load_u8((const uint8_t *)from + i));
        return;
    }
#ifdef X86
    if (type == TYPE_F16) {
        for (int i = 0; i < BLOCK / 8; i++)
            _mm256_storeu_ps(to + 8 * i,
                             _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from + i)));
        return;
    }
#endif
    for (int i = 0; i < BLOCK; i++)
        to[i] = element_load(from, i, type);
}

INLINE void block_from_floats(void *restrict to, const float *restrict from, int type)
{
    if (type == TYPE_U8) {
        float_block block;
        for (int i = 0; i < BLOCK_VECTORS; i++)
            block.part[i] = (float_vector)vector_load(from + i * LANES);
        block_store_u8(to, &block);
        return;
    }
#ifdef X86
    if (type == TYPE_F16) {
        for (int i = 0; i < BLOCK / 8; i++) {
            /* The instruction would keep a NaN's payload, which float_to_half() drops. */
            __m256 values = _mm256_loadu_ps(from + 8 * i);
            __m256 payload = _mm256_and_ps(_mm256_cmp_ps(values, values, _CMP_UNORD_Q),
                                           _mm256_set1_ps(bits_float(0x003fe000)));
            _mm_storeu_si128((__m128i *)to + i, _mm256_cvtps_ph(_mm256_andnot_ps(payload, values),
                                                                _MM_FROUND_TO_NEAREST_INT));
        }
        return;
    }
#endif
    for (int i = 0; i < BLOCK; i++)
        element_store(to, i, type, from[i]);
}

INLINE void convert_row(float *floats, uint8_t *elements, int count, int type, bool to_floats)
{
    for (int i = 0; i < count; i = next_block(i, count))
        if (to_floats)
            block_to_floats(floats + i, elements + i * type_size(type), type);
        else
            block_from_floats(elements + i * type_size(type), floats + i, type);
}

INLINE void convert_any(float *floats, uint8_t *elements, int count, int type, bool to_floats)
{
    switch (type) {
    case TYPE_U8: convert_row(floats, elements, count, TYPE_U8, to_floats); break;
    case TYPE_I8: convert_row(floats, elements, count, TYPE_I8, to_floats); break;
    case TYPE_U16: convert_row(floats, elements, count, TYPE_U16, to_floats); break;
    case TYPE_F16: convert_row(floats, elements, count, TYPE_F16, to_floats); break;
    case TYPE_BF16: convert_row(floats, elements, count, TYPE_BF16, to_floats); break;
    default:
        if (elements != (uint8_t *)floats)
            convert_row(floats, elements, count, TYPE_F32, to_floats);
        break;
    }
}

void row_to_floats(float *to, const void *from, int count, int type)
{
    convert_any(to, (uint8_t *)from, count, type, true);
}

void row_from_floats(void *to, const float *from, int count, int type)
{
    convert_any((float *)from, to, count, type, false);
}
