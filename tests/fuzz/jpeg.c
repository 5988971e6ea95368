/* A JPEG that we accept has the header, profile and pixels that libjpeg-turbo alone would give. */
#include "lib/codec/jpeg/jpeg.h"
#include "lib/codec/jpeg/trap.h"
#include "tests/fuzz/decodes.h"

static void ignore_message(j_common_ptr jpeg, int level)
{
    (void)jpeg;
    (void)level;
}

static void check_layout(const jpeg_layout *layout, const struct jpeg_decompress_struct *jpeg,
                         const uint8_t *data)
{
    const jpeg_frame *frame = &layout->frame;
    insist(frame->width == (int)jpeg->image_width && frame->height == (int)jpeg->image_height &&
               frame->components == jpeg->num_components &&
               jpeg->jpeg_color_space == (frame->components == 1 ? JCS_GRAYSCALE : JCS_YCbCr) &&
               jpeg_is_progressive(layout) == (bool)jpeg->progressive_mode && !jpeg->arith_code,
           "the frame is libjpeg's");
    insist(data + layout->scans->offset == jpeg->src->next_input_byte &&
               layout->scans->restart_interval == jpeg->restart_interval,
           "the first scan is libjpeg's");
    insist(layout->scans[layout->scan_count - 1].offset + 2 <= layout->length &&
               load_be16(data + layout->length - 2) == (0xff00 | MARKER_END),
           "an end marker follows the scans");
}

static void check_profile(struct jpeg_decompress_struct *jpeg, const uint8_t *data, size_t size)
{
    encoded_image image = {data, size};
    byte_buffer ours = {0};
    JOCTET *icc = NULL;
    unsigned icc_size = 0;
    jpeg_read_icc_profile(jpeg, &icc, &icc_size);
    insist(jpeg_read_segments(&image, &ours, &(roccv_error){0}) && ours.size == icc_size &&
               (icc_size == 0 || memcmp(icc, ours.data, icc_size) == 0),
           "the profile is libjpeg's");
    buffer_free(&ours);
    free(icc);
}

static void check_rows(struct jpeg_decompress_struct *jpeg, const decoded_input *ours)
{
    image_rect wanted = ours->wanted;
    jpeg->out_color_space = ours->view.shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_start_decompress(jpeg);
    JSAMPARRAY row =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 3 * jpeg->output_width, 1);
    for (int y = -wanted.y; y < wanted.height; y++) {
        jpeg_read_scanlines(jpeg, row, 1);
        insist(y < 0 || memcmp(*row + wanted.x * ours->view.shape.channels,
                               view_row(&ours->view, y), shape_row_bytes(ours->view.shape)) == 0,
               "the pixels are libjpeg-turbo's");
    }
}

/* Padding before a stuffed 0xff makes libjpeg-turbo decode that MCU again, over the coefficients
 * of its first attempt. We give the pixels of the file without the padding. */
static bool has_padded_stuffing(const uint8_t *data, size_t size)
{
    return memmem(data, size, "\xff\xff", sizeof "\xff\xff") != NULL;
}

/* It may fail on what follows the pixels, which we never read. */
static void check_against_libjpeg(const uint8_t *data, size_t size, const decoded_input *ours)
{
    jpeg_layout layout;
    bool is_plain = jpeg_read_layout(&layout, data, size);
    volatile bool has_header = false;
    jpeg_trap trap = {0};
    struct jpeg_decompress_struct jpeg = {.err = jpeg_set_trap(&trap, &(roccv_error){0})};
    trap.manager.emit_message = ignore_message;
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, data, size);
    jpeg_save_markers(&jpeg, MARKER_APP2, 0xffff);
    if (!setjmp(trap.escape)) {
        jpeg_read_header(&jpeg, TRUE);
        has_header = true;
        if (is_plain)
            check_layout(&layout, &jpeg, data);
        if (ours->view.data)
            check_profile(&jpeg, data, size);
        if (ours->view.data && ours->info.metadata.model != MODEL_CMYK &&
            !has_padded_stuffing(data, size))
            check_rows(&jpeg, ours);
    }
    insist(has_header || !is_plain, "libjpeg accepts the header of a plain file");
    jpeg_destroy_decompress(&jpeg);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (codec_for_bytes(data, size) != &jpeg_codec)
        return 0;
    decoded_input ours = decode_at_every_level(data, size);
    check_against_libjpeg(data, size, &ours);
    free(ours.memory);
    return 0;
}
