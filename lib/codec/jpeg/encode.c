/* Writing JPEG, through libjpeg-turbo. */
#include "lib/codec/exif.h"
#include "lib/codec/jpeg/jpeg.h"

typedef struct {
    struct jpeg_compress_struct jpeg;
    struct jpeg_destination_mgr destination;
    jpeg_trap trap;
    byte_buffer *file;
} jpeg_writer;

static boolean grow_file(j_compress_ptr jpeg)
{
    enum { STEP = 1 << 16 };
    jpeg_writer *writer = (jpeg_writer *)jpeg;
    jpeg->dest->next_output_byte = buffer_extend(writer->file, STEP, writer->trap.error);
    jpeg->dest->free_in_buffer = STEP;
    if (!jpeg->dest->next_output_byte)
        jpeg_escape(&writer->trap);
    return TRUE;
}

static void start_file(j_compress_ptr jpeg)
{
    grow_file(jpeg);
}

static void finish_file(j_compress_ptr jpeg)
{
    ((jpeg_writer *)jpeg)->file->size -= jpeg->dest->free_in_buffer;
}

static bool compress(jpeg_writer *writer, const encode_request *request)
{
    struct jpeg_compress_struct *jpeg = &writer->jpeg;
    if (setjmp(writer->trap.escape))
        return false;
    const image_view *pixels = &request->pixels;
    const image_metadata *metadata = &request->metadata;
    jpeg_create_compress(jpeg);
    jpeg->dest = &writer->destination;
    jpeg->image_width = (JDIMENSION)pixels->shape.width;
    jpeg->image_height = (JDIMENSION)pixels->shape.height;
    jpeg->input_components = pixels->shape.channels;
    jpeg->in_color_space = pixels->shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, codec_quality(request), TRUE);
    if (metadata->dpi_x > 0) {
        jpeg->density_unit = metadata->is_only_aspect ? JFIF_NO_UNIT : JFIF_INCH;
        jpeg->X_density = (UINT16)lround(metadata->dpi_x);
        jpeg->Y_density = (UINT16)lround(metadata->dpi_y);
    }

    jpeg_start_compress(jpeg, TRUE);
    if (metadata->orientation > 1) {
        exif_segment exif = exif_of_orientation(metadata->orientation);
        jpeg_write_marker(jpeg, JPEG_APP0 + 1, (const JOCTET *)&exif, sizeof exif);
    }
    if (metadata->colors.icc)
        jpeg_write_icc_profile(jpeg, metadata->colors.icc, (unsigned)metadata->colors.icc_size);
    for (int y = 0; y < pixels->shape.height; y++)
        jpeg_write_scanlines(jpeg, &(JSAMPROW){view_row(pixels, y)}, 1);
    jpeg_finish_compress(jpeg);
    return true;
}

bool jpeg_encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    jpeg_writer writer = {
        .destination = {.init_destination = start_file,
                        .empty_output_buffer = grow_file,
                        .term_destination = finish_file},
        .file = file,
    };
    writer.jpeg.err = jpeg_set_trap(&writer.trap, error);
    bool encoded = compress(&writer, request);
    jpeg_destroy_compress(&writer.jpeg);
    return encoded;
}
