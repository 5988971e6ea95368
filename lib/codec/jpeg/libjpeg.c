#include "lib/codec/jpeg/libjpeg.h"

#include "lib/codec/jpeg/ahead.h"
#include "lib/codec/jpeg/markers.h"

enum { ROWS_AT_ONCE = 16, INKS = 4 };

/* A scan of a few bytes can cost a pass over every block. Encoders write about ten, and libjpeg's
 * tools take no script of more than this many. */
static bool check_scan_count(struct jpeg_decompress_struct *jpeg, roccv_error *error)
{
    enum { MOST_SCANS = 100 };
    const uint8_t *data = jpeg->src->next_input_byte;
    jpeg_segment segment = {MARKER_SCAN, data, .end = data + jpeg->src->bytes_in_buffer};
    size_t count = 1;
    while (jpeg_has_multiple_scans(jpeg) && jpeg_next_segment(&segment) &&
           segment.marker != MARKER_END)
        count += segment.marker == MARKER_SCAN;
    return count <= MOST_SCANS ||
           FAIL(error, ROCCV_BAD_INPUT, "a JPEG of %zu scans is not supported: the limit is %d",
                count, MOST_SCANS);
}

bool libjpeg_open(libjpeg_reader *reader, const encoded_image *image, roccv_error *error)
{
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    jpeg->err = jpeg_set_trap(&reader->trap, error);
    if (setjmp(reader->trap.escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, image->bytes, image->size);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return FAIL(error, ROCCV_BAD_INPUT, "a JPEG with %d components is not supported",
                    jpeg->num_components);
    return check_scan_count(jpeg, error);
}

void libjpeg_close(libjpeg_reader *reader)
{
    jpeg_destroy_decompress(&reader->jpeg);
}

size_t libjpeg_block_count(const libjpeg_reader *reader)
{
    const struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    size_t count = 0;
    for (int c = 0; c < jpeg->num_components; c++)
        count += (size_t)jpeg->comp_info[c].width_in_blocks * jpeg->comp_info[c].height_in_blocks;
    return count;
}

static int block_width(const struct jpeg_decompress_struct *jpeg)
{
    return DCTSIZE / (int)jpeg->scale_denom;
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

static JSAMPARRAY make_spare_row(struct jpeg_decompress_struct *jpeg)
{
    return jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * INKS, 1);
}

/* Inks are stored inverted, whether or not an Adobe marker says so. */
static void read_cmyk_rows(struct jpeg_decompress_struct *jpeg, const image_view *view)
{
    JSAMPARRAY spare = make_spare_row(jpeg);
    for (int y = 0; y < view->shape.height; y++) {
        jpeg_read_scanlines(jpeg, spare, 1);
        const uint8_t *paper = *spare;
        uint8_t *row = view_row(view, y);
        if (view->shape.channels == INKS)
            for (int i = 0; i < INKS * view->shape.width; i++)
                row[i] = (uint8_t)~paper[i];
        else
            for (int x = 0; x < view->shape.width; x++, paper += INKS)
                for (int c = 0; c < 3; c++)
                    *row++ = (uint8_t)((paper[c] * paper[3] + 127) / 255);
    }
}

/* A progression may stop short on purpose, and then has its end marker. Without one, it may have
 * been cut between two scans; and an arithmetic decoder never complains of a cut. */
static bool has_all_scans(const libjpeg_reader *reader, roccv_error *error)
{
    const struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    bool is_whole = !jpeg->arith_code, has_components = true;
    for (int c = 0; c < jpeg->num_components; c++) {
        has_components &= jpeg->comp_info[c].quant_table != NULL;
        for (int k = 0; jpeg->progressive_mode && k < DCTSIZE2; k++)
            is_whole &= jpeg->coef_bits[c][k] == 0;
    }
    if (reader->trap.ran_out)
        return (is_whole && has_components) || FAIL_TRUNCATED(error);
    return has_components || FAIL(error, ROCCV_BAD_INPUT, JPEG_ENDS_EARLY);
}

static void start_decoding(libjpeg_reader *reader, byte_buffer *scratch)
{
    if (reader->jpeg.arith_code)
        jpeg_start_decompress(&reader->jpeg);
    else
        entropy_start(&reader->jpeg, &reader->entropy, scratch);
}

/* Damage is often found only at a scan's end, so a file is read to there whatever the region. */
static bool finish_decoding(libjpeg_reader *reader, roccv_error *error)
{
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    if (jpeg->arith_code) {
        JSAMPARRAY spare = make_spare_row(jpeg);
        while (jpeg->output_scanline < jpeg->output_height)
            jpeg_read_scanlines(jpeg, spare, 1);
        while (!jpeg_input_complete(jpeg))
            jpeg_consume_input(jpeg);
    } else {
        entropy_check_rest(jpeg);
    }
    return has_all_scans(reader, error);
}

static void crop_columns(libjpeg_reader *reader, image_rect cover)
{
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    JDIMENSION left = (JDIMENSION)cover.x, width = (JDIMENSION)cover.width;
    jpeg_crop_scanline(jpeg, &left, &width);
    int mcu_width = block_width(jpeg) * (jpeg->comps_in_scan > 1 ? jpeg->max_h_samp_factor : 1);
    reader->entropy.first_column = (size_t)(cover.x / mcu_width);
    reader->entropy.last_column = (size_t)((cover.x + cover.width - 1) / mcu_width);
}

typedef struct {
    libjpeg_reader *reader;
    image_rect cover;
    const image_view *view;
} jpeg_region;

static bool begin_region(const jpeg_region *region, byte_buffer *scratch)
{
    if (setjmp(region->reader->trap.escape))
        return false;
    start_decoding(region->reader, scratch);
    crop_columns(region->reader, region->cover);
    return true;
}

static bool read_region(void *context)
{
    const jpeg_region *region = context;
    struct jpeg_decompress_struct *jpeg = &region->reader->jpeg;
    if (setjmp(region->reader->trap.escape))
        return false;
    jpeg_skip_scanlines(jpeg, (JDIMENSION)region->cover.y);
    if (jpeg->out_color_space == JCS_CMYK)
        read_cmyk_rows(jpeg, region->view);
    else
        read_rows(jpeg, region->view);
    return true;
}

static bool is_worth_two_threads(const jpeg_region *region)
{
    enum { LEAST_PIXELS = 1 << 21 };
    struct jpeg_decompress_struct *jpeg = &region->reader->jpeg;
    size_t pixels = (size_t)region->cover.width * region->cover.height;
    return !jpeg->arith_code && !jpeg_has_multiple_scans(jpeg) &&
           pixels * jpeg->scale_denom * jpeg->scale_denom >= LEAST_PIXELS;
}

/* Chroma is interpolated from the rows of MCUs above and below too. */
static bool read_region_on_two_threads(jpeg_region *region)
{
    struct jpeg_decompress_struct *jpeg = &region->reader->jpeg;
    int mcu_height = block_width(jpeg) * (jpeg->comps_in_scan > 1 ? jpeg->max_v_samp_factor : 1);
    int first_row = imax(region->cover.y / mcu_height - 1, 0);
    int last_row = (region->cover.y + region->cover.height - 1) / mcu_height + 1;
    return jpeg_read_ahead(jpeg, &region->reader->entropy, (size_t)first_row, (size_t)last_row,
                           read_region, region);
}

bool libjpeg_decode(libjpeg_reader *reader, const encoded_image *image, int divisor,
                    image_rect cover, const image_view *view, roccv_error *error)
{
    jpeg_region region = {reader, cover, view};
    reader->jpeg.scale_denom = (unsigned)divisor;
    if (reader->jpeg.out_color_space == JCS_GRAYSCALE && view->shape.channels > 1)
        reader->jpeg.out_color_space = JCS_RGB;
    reader->trap.error = error;
    if (!begin_region(&region, image->scratch) ||
        !(image->threads > 1 && is_worth_two_threads(&region) ? read_region_on_two_threads(&region)
                                                              : read_region(&region)))
        return false;
    if (setjmp(reader->trap.escape))
        return false;
    return finish_decoding(reader, error);
}

static bool check_stream(libjpeg_reader *reader, const byte_buffer *tables,
                         const byte_buffer *stream, byte_buffer *scratch)
{
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    if (setjmp(reader->trap.escape))
        return false;
    jpeg_create_decompress(jpeg);
    if (tables->size > 0) {
        jpeg_mem_src(jpeg, tables->data, tables->size);
        jpeg_read_header(jpeg, FALSE);
    }
    jpeg_mem_src(jpeg, stream->data, stream->size);
    jpeg_read_header(jpeg, TRUE);
    if (!check_scan_count(jpeg, reader->trap.error))
        return false;
    start_decoding(reader, scratch);
    return finish_decoding(reader, reader->trap.error);
}

bool libjpeg_check(byte_buffer tables, byte_buffer stream, byte_buffer *scratch, roccv_error *error)
{
    libjpeg_reader reader = {0};
    reader.jpeg.err = jpeg_set_trap(&reader.trap, error);
    bool is_sound = check_stream(&reader, &tables, &stream, scratch);
    libjpeg_close(&reader);
    return is_sound;
}
