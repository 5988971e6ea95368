#include "lib/base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/element.h"

const char *const roccv_number_names[] = {"u8",  "i8",  "u16", "f16", "bf16", "f32", "u32",
                                          "i32", "i16", "i64", "u64", "f64",  NULL};

int roccv_number_size(int type)
{
    return type <= TYPE_I32 ? type_size(type) : type == ROCCV_I16 ? 2 : 8;
}

static long double stored_at(const roccv_array *array, uint64_t index)
{
    union {
        int16_t i16;
        int32_t i32;
        uint32_t u32;
        int64_t i64;
        uint64_t u64;
        double f64;
        float f32;
    } element = {.u64 = 0};
    size_t size = (size_t)roccv_number_size(array->type);
    memcpy(&element, array->data + index * size, size);
    switch (array->type) {
    case ROCCV_I16: return element.i16;
    case TYPE_I32: return element.i32;
    case TYPE_U32: return element.u32;
    case ROCCV_I64: return element.i64;
    case ROCCV_U64: return element.u64;
    case ROCCV_F64: return element.f64;
    case TYPE_F32: return element.f32;
    case TYPE_F16: return half_to_float((uint16_t)element.u32);
    case TYPE_BF16: return bfloat_to_float((uint16_t)element.u32);
    case TYPE_I8: return (int8_t)element.u32;
    default: return element.u32;
    }
}

/* Rounding twice could go the wrong way at a tie, unless the first rounds to an odd last bit. */
static float narrowed_to_odd(long double value)
{
    float near = (float)value;
    uint32_t bits = float_bits(near) - (fabsl(near) > fabsl(value));
    return isfinite(near) && near != value ? bits_float(bits | 1) : near;
}

long double number_at(const roccv_array *array, uint64_t index, int type)
{
    long double value = stored_at(array, index);
    int from = array->type;
    if (from == type)
        return value;
    if (from == TYPE_U16 && type == TYPE_U8)
        return floorl(value / 256);
    float black = type_black(from), range = type_white(from) - black;
    if (number_is_light(from) && type == ROCCV_F64)
        value = (value - black) / range;
    else if (number_is_light(from) && number_is_light(type) && range != type_white(type))
        value = ((float)value - black) * (type_white(type) / range);
    /* An integer type does not saturate, which could hide a difference. */
    return !number_is_float(type) ? rintl(value)
           : type == ROCCV_F64    ? (double)value
           : type == TYPE_F32     ? (float)value
                                  : round_to_type(narrowed_to_odd(value), type);
}

/* Floats in order, with both zeros as 0. */
static long double rank_of(long double value, int type)
{
    double wide = fabs((double)value);
    uint64_t bits = type == TYPE_F16    ? float_to_half((float)wide)
                    : type == TYPE_BF16 ? float_to_bfloat((float)wide)
                                        : float_bits((float)wide);
    if (type == ROCCV_F64)
        memcpy(&bits, &wide, sizeof bits);
    return copysignl((long double)bits, value);
}

uint64_t number_steps_between(long double a, long double b, int type)
{
    long double steps = fabsl(number_is_float(type) ? rank_of(a, type) - rank_of(b, type) : a - b);
    return steps < UINT64_MAX ? (uint64_t)steps : UINT64_MAX;
}

uint64_t roccv_array_bytes(const roccv_array *array)
{
    uint64_t bytes = (uint64_t)roccv_number_size(array->type);
    for (int i = 0; i < array->rank; i++)
        if (__builtin_mul_overflow(bytes, (uint64_t)array->axes[i], &bytes))
            return UINT64_MAX;
    return bytes;
}

roccv_array_form roccv_form_of(const roccv_array *array)
{
    int rank = array->rank;
    const int64_t *axes = array->axes, *last = axes + imax(rank - 3, 0);
    if (rank == 2)
        return (roccv_array_form){true, false, 1, 0, 1, axes[0], axes[1]};
    if ((rank == 3 || rank == 4) && (last[2] <= MAX_CHANNELS || last[0] <= MAX_CHANNELS)) {
        bool planar = last[2] > MAX_CHANNELS;
        int64_t rows = rank == 4 ? axes[0] : 1, channels = last[planar ? 0 : 2];
        return (roccv_array_form){true,
                                  planar,
                                  (int)channels,
                                  rank == 4 ? rows : 0,
                                  planar ? rows * channels : rows,
                                  last[planar],
                                  last[planar + 1]};
    }
    roccv_array_form form = {.channels = 1,
                             .planes = 1,
                             .height = rank > 1 ? axes[rank - 2] : 1,
                             .width = rank > 0 ? axes[rank - 1] : 1};
    for (int i = 0; i < rank - 2; i++)
        form.planes *= axes[i];
    return form;
}

roccv_words roccv_array_text(const roccv_array *array)
{
    roccv_array_form form = roccv_form_of(array);
    const char *type = roccv_number_names[array->type];
    roccv_words words;
    char *at = words.text;
    if (form.is_image && form.rows > 0)
        at += sprintf(at, "%" PRId64 " row%s of ", form.rows, form.rows == 1 ? "" : "s");
    if (form.is_image) {
        sprintf(at, "%" PRId64 "x%" PRId64 "x%d %s%s", form.width, form.height, form.channels, type,
                form.is_planar ? " chw" : "");
        return words;
    }
    *at++ = '(';
    for (int i = 0; i < array->rank; i++)
        at += sprintf(at, "%s%" PRId64, i > 0 ? ", " : "", array->axes[i]);
    sprintf(at, ") %s", type);
    return words;
}

bool roccv_arrays_match(const roccv_array *a, const roccv_array *b)
{
    if (a->rank == b->rank && memcmp(a->axes, b->axes, (size_t)a->rank * sizeof *a->axes) == 0)
        return true;
    roccv_array_form left = roccv_form_of(a), right = roccv_form_of(b);
    return left.is_image && right.is_image && left.planes == right.planes &&
           left.height == right.height && left.width == right.width &&
           left.channels == right.channels &&
           (left.is_planar == right.is_planar || left.channels == 1);
}

roccv_pixel_place roccv_place_in(roccv_array_form form, uint64_t index)
{
    int64_t inner = form.is_planar ? 1 : form.channels, pixel = (int64_t)index / inner;
    int64_t plane = pixel / form.width / form.height, per_row = form.channels / inner;
    return (roccv_pixel_place){form.is_image ? plane / per_row : 0, pixel % form.width,
                               pixel / form.width % form.height,
                               (int)(form.is_planar ? plane % per_row : (int64_t)index % inner)};
}
