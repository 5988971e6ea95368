/* One element of an array of any type. */
#pragma once

#include "lib/roccv/compare.h"

static inline bool number_is_float(int type)
{
    return type_is_float(type) || type == ROCCV_F64;
}

/* Counts and wide integers have no black and white. */
static inline bool number_is_light(int type)
{
    return type < TYPE_U32 || type == ROCCV_F64;
}

/* Its value as one of `type`: see roccv_array_pair. */
long double number_at(const roccv_array *array, uint64_t index, int type);

/* How many steps of their type lie between two finite values. */
uint64_t number_steps_between(long double a, long double b, int type);
