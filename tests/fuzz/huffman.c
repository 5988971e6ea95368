/* A JPEG that our Huffman decoder accepts has the pixels that libjpeg-turbo's would give. */
#include "lib/codec/decoder.h"
#include "lib/codec/jpeg/trap.h"
#include "tests/fuzz/fuzz.h"

static void ignore_message(j_common_ptr jpeg, int level)
{
    (void)jpeg;
    (void)level;
}

static void check_rows(struct jpeg_decompress_struct *jpeg, const image_view *ours)
{
    jpeg_read_header(jpeg, TRUE);
    jpeg_start_decompress(jpeg);
    size_t row_bytes = shape_row_bytes(ours->shape);
    JSAMPARRAY row =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, (JDIMENSION)row_bytes, 1);
    for (int y = 0; y < ours->shape.height; y++) {
        jpeg_read_scanlines(jpeg, row, 1);
        insist(memcmp(*row, view_row(ours, y), row_bytes) == 0, "the pixels are libjpeg-turbo's");
    }
}

/* It may fail on what follows the pixels, which we never read. */
static void check_against_libjpeg(const uint8_t *data, size_t size, const image_view *ours)
{
    jpeg_trap trap = {0};
    struct jpeg_decompress_struct jpeg = {.err = jpeg_set_trap(&trap, &(roccv_error){0})};
    trap.manager.emit_message = ignore_message;
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, data, size);
    if (!setjmp(trap.escape))
        check_rows(&jpeg, ours);
    jpeg_destroy_decompress(&jpeg);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    roccv_error error = {0};
    image_decoder decoder = {{ROCCV_COLOR_KEEP, .max_pixels = FUZZ_MAX_PIXELS}};
    image_info info;
    byte_buffer pixels = {0};
    if (size > 0 && data[0] == 0xff && decoder_open(&decoder, data, size, &info, &error) &&
        strcmp(info.format, "jpeg") == 0 &&
        buffer_allocate(&pixels, shape_bytes(info.shape), &error)) {
        image_view view = view_packed(pixels.data, info.shape);
        if (decoder_decode(&decoder, shape_rect(info.shape), &view, &error) &&
            info.metadata.model != MODEL_CMYK)
            check_against_libjpeg(data, size, &view);
    }
    insist(error.status != ROCCV_MACHINE_FAILED, error.message);
    buffer_free(&pixels);
    decoder_release(&decoder);
    return 0;
}
