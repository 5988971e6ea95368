#include "lib/base/array.h"

#include "lib/base/error.h"

/* An array is copied to and from this, since pointers of two types may not alias. */
typedef ARRAY(uint8_t) any_array;

bool array_grow(void *array, size_t total, size_t item_size, roccv_error *error)
{
    any_array any;
    memcpy(&any, array, sizeof any);
    byte_buffer bytes = {any.items, any.count * item_size, any.capacity * item_size};
    if (total > PTRDIFF_MAX / item_size)
        return FAIL_NO_MEMORY(error);
    if (!buffer_reserve(&bytes, total * item_size, error))
        return false;
    memcpy(array, &(any_array){bytes.data, any.count, bytes.capacity / item_size}, sizeof any);
    return true;
}

bool array_add_zeros(void *array, size_t total, size_t item_size, roccv_error *error)
{
    any_array any;
    if (!array_grow(array, total, item_size, error))
        return false;
    memcpy(&any, array, sizeof any);
    memset(any.items + any.count * item_size, 0, (total - any.count) * item_size);
    any.count = total;
    memcpy(array, &any, sizeof any);
    return true;
}
