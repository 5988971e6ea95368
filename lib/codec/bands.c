#include "lib/codec/bands.h"

#include "lib/base/threads.h"

/* Threads that first touch the same huge page would each clear one. */
enum { BAND_BYTES = 8 << 20 };

typedef struct {
    image_shape shape;
    int rows;
    band_work *work;
    void *context;
} banded_image;

static void do_band(void *context, size_t index, int thread)
{
    (void)thread;
    const banded_image *image = context;
    int y = (int)index * image->rows;
    image->work(image->context,
                (image_rect){0, y, image->shape.width, imin(image->rows, image->shape.height - y)});
}

void share_bands(image_shape shape, int threads, band_work *work, void *context)
{
    int rows = ceil_div(shape.height, (int)(shape_bytes(shape) / BAND_BYTES) + 1);
    threads_share((size_t)ceil_div(shape.height, rows), threads, do_band,
                  &(banded_image){shape, rows, work, context});
}
