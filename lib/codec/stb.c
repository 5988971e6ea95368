#include "lib/codec/stb.h"

typedef struct {
    byte_buffer *file;
    roccv_error *error;
    bool failed;
} stb_output;

static void write_bytes(void *context, void *bytes, int size)
{
    stb_output *output = context;
    output->failed |= !buffer_append(output->file, bytes, (size_t)size, output->error);
}

bool stb_encode(stb_writer *writer, const image_view *pixels, byte_buffer *file, roccv_error *error)
{
    image_shape shape = pixels->shape;
    if (shape_bytes(shape) > STB_MAX_BYTES)
        return FAIL(error, ROCCV_BAD_INPUT, "too large: BMP and TGA are limited to 1 GiB");
    stb_output output = {file, error, false};
    writer(write_bytes, &output, shape.width, shape.height, shape.channels, pixels->data);
    return !output.failed;
}
