/* Typed arrays that only grow, as a byte_buffer does. The macros take a pointer to one, and may
 * evaluate it and a count more than once. */
#pragma once

#include <stdlib.h>

#include "lib/base/buffer.h"

/* Zeroed, it is empty. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type can have none
#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

// NOLINTNEXTLINE(bugprone-sizeof-expression): items may well be pointers
#define ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `total` items. `items` may move, and is not NULL afterwards. */
#define array_reserve(array, total, error)                       \
    (array_has_room((array)->items, (array)->capacity, total) || \
     array_grow(array, total, ITEM_SIZE(array), error))

/* New items have no particular value. */
#define array_resize(array, total, error) \
    (array_reserve(array, total, error) && ((array)->count = (total), true))

/* Gives it at least `total` items, of which the new ones are zeroed. */
#define array_extend(array, total, error) \
    ((size_t)(total) <= (array)->count || array_add_zeros(array, total, ITEM_SIZE(array), error))

#define array_append(array, error, ...)                 \
    (array_reserve(array, (array)->count + 1, error) && \
     ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

/* Replaces its items with `total` others. */
#define array_assign(array, others, total, error) \
    (array_resize(array, total, error) &&         \
     ((total) == 0 || memcpy((array)->items, others, (total)*ITEM_SIZE(array))))

#define array_sort(array, compare)                                                             \
    ((array)->count ? qsort((void *)(array)->items, (array)->count, ITEM_SIZE(array), compare) \
                    : (void)0)

/* An item of a sorted array that equals `*key`, or NULL. */
#define array_find(array, compare, ...)                                                      \
    ((__typeof__((array)->items))((array)->count                                             \
                                      ? bsearch(__VA_ARGS__, (array)->items, (array)->count, \
                                                ITEM_SIZE(array), compare)                   \
                                      : NULL))

#define array_free(array) \
    (free((void *)(array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* `item` points to each in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): it is declared here
#define FOR_EACH(item, array)                                \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         item && item < (array)->items + (array)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* For the macros above. */
static inline bool array_has_room(const void *items, size_t capacity, size_t total)
{
    return items && total <= capacity;
}

bool array_grow(void *array, size_t total, size_t item_size, roccv_error *error);
bool array_add_zeros(void *array, size_t total, size_t item_size, roccv_error *error);
