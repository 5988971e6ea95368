/* JPEG through libjpeg-turbo, which can leave out the columns and rows that nobody needs. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

#include <jerror.h>

#include "lib/io/codec.h"
#include "lib/io/codecs/jpeg_scan.h"
#include "lib/io/exif.h"

enum { ROWS_AT_ONCE = 16, UPSAMPLING_MARGIN = 2, DOTS_PER_INCH = 1, DOTS_PER_CENTIMETRE = 2 };

/* libjpeg reports by calling back, and must not be returned to after an error. */
typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    roccv_error *error;
    bool ran_out; /* of bytes; that is harmless if only the end marker is missing */
} jpeg_trap;

typedef struct {
    struct jpeg_decompress_struct jpeg;
    jpeg_trap trap;
    JOCTET *icc;
} jpeg_state;

static void on_error(j_common_ptr jpeg)
{
    jpeg_trap *trap = (jpeg_trap *)jpeg->err;
    int code = jpeg->err->msg_code, parameter = jpeg->err->msg_parm.i[0];
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    if (code == JERR_OUT_OF_MEMORY)
        (void)FAIL_NO_MEMORY(trap->error);
    else if (trap->ran_out)
        (void)FAIL_TRUNCATED(trap->error);
    else if (code == JERR_BAD_PRECISION)
        error_set(trap->error, ROCCV_BAD_INPUT, "%d-bit JPEG is not supported", parameter);
    else if (code == JERR_SOF_UNSUPPORTED)
        error_set(trap->error, ROCCV_BAD_INPUT, "lossless and hierarchical JPEG are not supported");
    else if (code == JERR_IMAGE_TOO_BIG)
        error_set(trap->error, ROCCV_BAD_INPUT, "too large: the limit is %d pixels a side",
                  parameter);
    else if (code == JWRN_HIT_MARKER)
        error_set(trap->error, ROCCV_BAD_INPUT, "damaged or truncated JPEG: its data ends early");
    else
        error_set(trap->error, ROCCV_BAD_INPUT, "damaged JPEG: %s", cause);
    longjmp(trap->escape, 1);
}

/* libjpeg only warns where it makes pixels up. Its other warnings are about harmless oddities. */
static void on_message(j_common_ptr jpeg, int level)
{
    (void)level;
    switch (jpeg->err->msg_code) {
    case JWRN_JPEG_EOF: ((jpeg_trap *)jpeg->err)->ran_out = true; break;
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_ARITH_BAD_CODE:
    case JWRN_MUST_RESYNC: on_error(jpeg); break;
    default: break;
    }
}

static struct jpeg_error_mgr *set_trap(jpeg_trap *trap, roccv_error *error)
{
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = on_error;
    trap->manager.emit_message = on_message;
    trap->error = error;
    return &trap->manager;
}

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "\xff\xd8\xff");
}

static void read_metadata(encoded_image *image)
{
    jpeg_state *state = image->state;
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    if (jpeg->density_unit == DOTS_PER_INCH || jpeg->density_unit == DOTS_PER_CENTIMETRE) {
        double scale = jpeg->density_unit == DOTS_PER_INCH ? 1 : CENTIMETRES_PER_INCH;
        image->metadata.dpi_x = jpeg->X_density * scale;
        image->metadata.dpi_y = jpeg->Y_density * scale;
    }
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
        const uint8_t *data = marker->data;
        size_t size = marker->data_length;
        if (HAS_SIGNATURE(data, size, 0, "Exif\0\0") && image->orientation == 0)
            exif_read(image, data, size);
        if (HAS_SIGNATURE(data, size, 0, "MPF\0") && exif_picture_count(data + 4, size - 4) > 1)
            image->warning = WARNING_FIRST_FRAME;
    }
    unsigned icc_size;
    if (jpeg_read_icc_profile(jpeg, &state->icc, &icc_size)) {
        image->metadata.icc = state->icc;
        image->metadata.icc_size = icc_size;
    }
}

/* Each file gets a new decompressor. A reused one would keep its tables, and decode a file that
 * relies on the standard Huffman tables with those of the file before. */
static bool open_jpeg(encoded_image *image, roccv_error *error)
{
    jpeg_state *state = image->state;
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    jpeg->err = set_trap(&state->trap, error);
    if (setjmp(state->trap.escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, image->bytes, image->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_save_markers(jpeg, JPEG_APP0 + 2, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return FAIL(error, ROCCV_BAD_INPUT, "a JPEG with %d components is not supported",
                    jpeg->num_components);
    read_metadata(image);

    if (jpeg->out_color_space == JCS_GRAYSCALE && image->options->color == ROCCV_COLOR_RGB)
        jpeg->out_color_space = JCS_RGB;
    return codec_set_shape(image, jpeg->image_width, jpeg->image_height,
                           jpeg->out_color_space == JCS_GRAYSCALE ? 1 : 3, TYPE_U8, error);
}

static void reduce(encoded_image *image, int factor)
{
    ((jpeg_state *)image->state)->jpeg.scale_denom = (unsigned)factor;
}

/* A crop starts on a block, and its edge columns are wrong where chroma is interpolated across
 * them. A progressive file keeps its width, since its blocks may be smoothed into each other. */
static image_rect cover_blocks(const encoded_image *image, image_rect wanted)
{
    const struct jpeg_decompress_struct *jpeg = &((const jpeg_state *)image->state)->jpeg;
    int block = DCTSIZE / (int)jpeg->scale_denom * jpeg->max_h_samp_factor,
        width = image->shape.width;
    int margin = jpeg->progressive_mode        ? width
                 : jpeg->max_h_samp_factor > 1 ? UPSAMPLING_MARGIN
                                               : 0;
    int left = imax(wanted.x - margin, 0) / block * block;
    int right = imin(wanted.x + wanted.width + margin, width);
    return (image_rect){left, wanted.y, right - left, wanted.height};
}

static void read_rows(struct jpeg_decompress_struct *jpeg, const image_view *view)
{
    for (int y = 0; y < view->shape.height;) {
        JSAMPROW rows[ROWS_AT_ONCE];
        int count = imin(ROWS_AT_ONCE, view->shape.height - y);
        for (int i = 0; i < count; i++)
            rows[i] = view_row(view, y + i);
        y += (int)jpeg_read_scanlines(jpeg, rows, (JDIMENSION)count);
    }
}

/* Inks are stored inverted, whether or not an Adobe marker says so. */
static void read_cmyk_rows(struct jpeg_decompress_struct *jpeg, JSAMPROW inks,
                           const image_view *view)
{
    for (int y = 0; y < view->shape.height; y++) {
        jpeg_read_scanlines(jpeg, &inks, 1);
        uint8_t *rgb = view_row(view, y);
        for (int x = 0; x < view->shape.width; x++)
            for (int c = 0; c < 3; c++)
                rgb[3 * x + c] = (uint8_t)((inks[4 * x + c] * inks[4 * x + 3] + 127) / 255);
    }
}

/* Compressed data never holds a marker's bytes, so they can be searched for. */
static bool end_marker_is_ahead(const encoded_image *image,
                                const struct jpeg_decompress_struct *jpeg)
{
    return HAS_SIGNATURE(image->bytes, image->size, image->size - 2, "\xff\xd9") ||
           jpeg->unread_marker == JPEG_EOI || jpeg_input_complete((j_decompress_ptr)jpeg) ||
           memmem(jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer, "\xff\xd9", 2);
}

/* For a file that ran out with no complaint. It may have been cut between two scans; and an
 * arithmetic decoder never complains. */
static bool has_all_scans(const struct jpeg_decompress_struct *jpeg)
{
    for (int c = 0; c < jpeg->num_components; c++) {
        if (!jpeg->comp_info[c].quant_table)
            return false;
        for (int k = 0; jpeg->progressive_mode && k < DCTSIZE2; k++)
            if (jpeg->coef_bits[c][k] != 0)
                return false;
    }
    return !jpeg->arith_code;
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    jpeg_state *state = image->state;
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    if (!buffer_allocate(image->scratch, (size_t)cover.width * 4, error))
        return false;
    state->trap.error = error;
    if (setjmp(state->trap.escape))
        return false;

    JSAMPROW spare_row = image->scratch->data;
    JDIMENSION left = (JDIMENSION)cover.x, width = (JDIMENSION)cover.width;
    jpeg_start_decompress(jpeg);
    jpeg_crop_scanline(jpeg, &left, &width);
    jpeg_skip_scanlines(jpeg, (JDIMENSION)cover.y);
    if (jpeg->out_color_space == JCS_CMYK)
        read_cmyk_rows(jpeg, spare_row, view);
    else
        read_rows(jpeg, view);

    /* Whether a file is truncated must not depend on the region. */
    if (state->trap.ran_out || !end_marker_is_ahead(image, jpeg))
        while (jpeg->output_scanline < jpeg->output_height)
            jpeg_read_scanlines(jpeg, &spare_row, 1);
    return !state->trap.ran_out || has_all_scans(jpeg) || FAIL_TRUNCATED(error);
}

static bool find_scan(const encoded_image *image, jpeg_scan *scan)
{
    return jpeg_describe_scan(image, &((const jpeg_state *)image->state)->jpeg, scan);
}

static void close_jpeg(encoded_image *image)
{
    jpeg_state *state = image->state;
    jpeg_destroy_decompress(&state->jpeg);
    free(state->icc);
}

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
        longjmp(writer->trap.escape, 1);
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
    jpeg_set_quality(jpeg, request->quality, TRUE);
    if (metadata->dpi_x > 0) {
        jpeg->density_unit = DOTS_PER_INCH;
        jpeg->X_density = (UINT16)lround(metadata->dpi_x);
        jpeg->Y_density = (UINT16)lround(metadata->dpi_y);
    }

    jpeg_start_compress(jpeg, TRUE);
    if (metadata->icc)
        jpeg_write_icc_profile(jpeg, metadata->icc, (unsigned)metadata->icc_size);
    for (int y = 0; y < pixels->shape.height; y++)
        jpeg_write_scanlines(jpeg, &(JSAMPROW){view_row(pixels, y)}, 1);
    jpeg_finish_compress(jpeg);
    return true;
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    jpeg_writer writer = {
        .destination = {.init_destination = start_file,
                        .empty_output_buffer = grow_file,
                        .term_destination = finish_file},
        .file = file,
    };
    writer.jpeg.err = set_trap(&writer.trap, error);
    bool encoded = compress(&writer, request);
    jpeg_destroy_compress(&writer.jpeg);
    return encoded;
}

const image_codec jpeg_codec = {
    .name = "jpeg",
    .extensions = EXTENSIONS(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    .recognise = recognise,
    .state_size = sizeof(jpeg_state),
    .open = open_jpeg,
    .reduce = reduce,
    .cover = cover_blocks,
    .decode = decode,
    .find_scan = find_scan,
    .close = close_jpeg,
    .encode = encode,
    .encodes_gray = true,
};
