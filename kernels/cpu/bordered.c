#include "kernels/cpu/bordered.h"

#include "kernels/element.h"

bordered_image bordered_open(image_view view, const image_border *border)
{
    _Alignas(float) uint8_t constant[MAX_PIXEL_BYTES] = {0};
    for (int c = 0; c < view.shape.channels; c++)
        element_store(constant, c, view.shape.type, border->value[c]);
    bordered_image image = {view, border->mode};
    memcpy(image.constant, constant, sizeof constant);
    return image;
}

INLINE void copy_sized(uint8_t *to, const uint8_t *from, int direction, int count, ptrdiff_t size)
{
    for (int i = 0; i < count; i++)
        memcpy(to + i * size, from + i * direction * size, size);
}

/* Walks backwards through `from` if `direction` is -1, and stands still if it is 0. */
static void copy_pixels(uint8_t *to, const uint8_t *from, int direction, int count, int size)
{
    switch (size) {
    case 1: copy_sized(to, from, direction, count, 1); break;
    case 3: copy_sized(to, from, direction, count, 3); break;
    case 4: copy_sized(to, from, direction, count, 4); break;
    case 12: copy_sized(to, from, direction, count, 12); break;
    default: copy_sized(to, from, direction, count, size); break;
    }
}

static void repeat_pixel(uint8_t *to, const uint8_t *pixel, int count, int size)
{
    int done = imin(count, 16);
    copy_pixels(to, pixel, 0, done, size);
    for (; done < count; done *= 2)
        memcpy(to + (size_t)done * size, to, (size_t)imin(done, count - done) * size);
}

/* Copies the pixels from `x` that lie in one straight run of `row`, and says how many they were. */
static int copy_run(const bordered_image *image, uint8_t *to, const uint8_t *row, int x, int count)
{
    int width = image->view.shape.width, size = shape_pixel_bytes(image->view.shape);
    int index = border_index(x, width, image->mode);
    const uint8_t *from = index < 0 ? image->constant : row + (size_t)index * size;

    if (index == x && x >= 0) {
        count = imin(count, width - x);
        memcpy(to, from, (size_t)count * size);
    } else if (image->mode == BORDER_CONSTANT || image->mode == BORDER_REPLICATE || width == 1) {
        count = x < 0 ? imin(count, -x) : count;
        repeat_pixel(to, from, count, size);
    } else if (count > 1 && border_index(x + 1, width, image->mode) == index - 1) {
        count = imin(count, index + 1);
        copy_pixels(to, from, -1, count, size);
    } else {
        bool goes_on = count > 1 && border_index(x + 1, width, image->mode) == index + 1;
        count = goes_on ? imin(count, width - index) : 1;
        memcpy(to, from, (size_t)count * size);
    }
    return count;
}

void bordered_fill(const bordered_image *image, uint8_t *to, int count)
{
    repeat_pixel(to, image->constant, count, shape_pixel_bytes(image->view.shape));
}

void bordered_copy(const bordered_image *image, uint8_t *to, int x, int y, int count)
{
    int size = shape_pixel_bytes(image->view.shape);
    y = border_index(y, image->view.shape.height, image->mode);
    if (y < 0) {
        bordered_fill(image, to, count);
        return;
    }
    const uint8_t *row = view_row(&image->view, y);
    for (int done = 0; done < count;)
        done += copy_run(image, to + (size_t)done * size, row, x + done, count - done);
}

const uint8_t *bordered_span(const bordered_image *image, uint8_t *spare, int x, int y, int count)
{
    image_shape shape = image->view.shape;
    if (x >= 0 && x + count <= shape.width && y >= 0 && y < shape.height)
        return view_at(&image->view, x, y, 0);
    bordered_copy(image, spare, x, y, count);
    return spare;
}
