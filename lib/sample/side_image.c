#include "lib/sample/side_image.h"

#include <stdatomic.h>

uint64_t side_image_new_serial(void)
{
    static atomic_uint_fast64_t serials;
    return ++serials;
}
