#include "lib/sample/mask_classes.h"

#include "kernels/element.h"
#include "lib/base/error.h"

/* An object that was anti-aliased, or saved as a JPEG, has some pixels this close to its own level.
 */
enum { SOFT_EDGE_LEVELS = 16 };

static bool read_class(const image_view *mask, int x, int y, float *number, roccv_error *error)
{
    int channels = mask->shape.channels, colors = channels < 3 ? 1 : 3;
    *number = view_load(mask, x, y, 0);
    if (!(*number >= 0 && *number <= UINT16_MAX && *number == floorf(*number)))
        return FAIL(
            error, ROCCV_BAD_INPUT,
            "it holds %.7g at x=%d, y=%d, but class numbers must be whole, from 0 to 65535; "
            "renumber them",
            *number, x, y);
    for (int c = 1; c < colors; c++)
        if (view_load(mask, x, y, c) != *number)
            return FAIL(
                error, ROCCV_BAD_INPUT,
                "it is RGB, and coloured at x=%d, y=%d, but a mask holds class numbers: save "
                "it as grey or with a palette",
                x, y);
    /* An alpha that varies may be where the object is. */
    return channels == colors || view_load(mask, x, y, colors) == view_load(mask, 0, 0, colors) ||
           FAIL(error, ROCCV_BAD_INPUT,
                "its alpha varies, but a mask holds class numbers: save it as grey or with a "
                "palette");
}

bool classes_extract(image_view *mask, byte_buffer *memory, roccv_error *error)
{
    image_shape shape = classes_shape(mask->shape);
    element_type type = shape.type;
    if (mask->shape.channels == 1 && mask->shape.type == type)
        return true;
    if (!buffer_allocate(memory, shape_bytes(shape), error))
        return false;
    image_view classes = view_packed(memory->data, shape);
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++) {
            float number;
            if (!read_class(mask, x, y, &number, error))
                return false;
            element_store(view_row(&classes, y), x, type, number);
        }
    *mask = classes;
    return true;
}

bool classes_narrow(image_view *classes, byte_buffer *memory, roccv_error *error)
{
    image_shape shape = {classes->shape.width, classes->shape.height, 1, TYPE_U8};
    const uint16_t *wide = (const uint16_t *)classes->data;
    if (!buffer_allocate(memory, shape_bytes(shape), error))
        return false;
    for (size_t i = 0; i < memory->size; i++) {
        if (wide[i] > UINT8_MAX)
            return FAIL(error, ROCCV_BAD_INPUT,
                        "it holds the class %d, which this format has too few bits for; write png",
                        wide[i]);
        memory->data[i] = (uint8_t)wide[i];
    }
    *classes = view_packed(memory->data, shape);
    return true;
}

bool classes_may_include(const image_view *mask, int number)
{
    size_t count = (size_t)mask->shape.width * (size_t)mask->shape.height, others = 0;
    bool is_there = false;
    int highest_other = 0;
    for (size_t i = 0; i < count; i++) {
        int each = mask->shape.type == TYPE_U8 ? mask->data[i] : ((const uint16_t *)mask->data)[i];
        is_there |= each == number;
        others += each != number && each != 0;
        highest_other = imax(highest_other, each == number ? 0 : each);
    }
    bool has_soft_edges = highest_other >= number - SOFT_EDGE_LEVELS && others < count / 2;
    return is_there && (others == 0 || has_soft_edges || highest_other > number);
}
