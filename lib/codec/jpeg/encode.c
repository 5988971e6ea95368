/* Writing JPEG, through libjpeg-turbo. It writes the headers even where a GPU has made the scan. */
#include "lib/codec/encode.h"
#include "lib/codec/jpeg/jpeg.h"
#include "lib/codec/jpeg/trap.h"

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

static void set_up(struct jpeg_compress_struct *jpeg, int channels, int quality)
{
    jpeg_create_compress(jpeg);
    jpeg->input_components = channels;
    jpeg->in_color_space = channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
}

/* The last headers are written on the way to the first row. */
static bool finish_with_scan(jpeg_writer *writer, byte_span scan)
{
    jpeg_write_scanlines(&writer->jpeg, NULL, 0);
    finish_file(&writer->jpeg);
    byte_buffer *file = writer->file;
    if (!buffer_reserve(file, file->size + 2 * scan.size, writer->trap.error))
        return false;
    file->size += jpeg_stuff(file->data + file->size, scan.data, scan.size);
    return buffer_append(file, (const uint8_t[]){0xff, MARKER_END}, 2, writer->trap.error);
}

static bool write_metadata(jpeg_writer *writer, const char *name, size_t name_size, byte_span block)
{
    enum { MOST_BYTES = UINT16_MAX - 2 };
    if (block.size == 0)
        return true;
    if (name_size + block.size > MOST_BYTES)
        return FAIL(writer->trap.error, ROCCV_BAD_INPUT,
                    "%zu bytes of metadata are too many for JPEG; keep less, or write PNG or WebP",
                    block.size);
    jpeg_write_m_header(&writer->jpeg, JPEG_APP0 + 1, (unsigned)(name_size + block.size));
    for (size_t i = 0; i < name_size + block.size; i++)
        jpeg_write_m_byte(&writer->jpeg, i < name_size ? name[i] : block.data[i - name_size]);
    return true;
}

static void choose_coding(struct jpeg_compress_struct *jpeg, const encoding_choice *choice)
{
    int chroma = encoding_value(choice, OPTION_CHROMA, 420);
    if (jpeg->num_components > 1) {
        jpeg->comp_info->h_samp_factor = chroma == 444 ? 1 : 2;
        jpeg->comp_info->v_samp_factor = chroma == 420 ? 2 : 1;
    }
    if (encoding_value(choice, OPTION_PROGRESSIVE, 0))
        jpeg_simple_progression(jpeg);
}

static bool compress(jpeg_writer *writer, const encode_request *request)
{
    struct jpeg_compress_struct *jpeg = &writer->jpeg;
    if (setjmp(writer->trap.escape))
        return false;
    const image_view *pixels = &request->pixels;
    const image_metadata *metadata = &request->metadata;
    set_up(jpeg, pixels->shape.channels, codec_quality(&jpeg_codec, &request->choice));
    choose_coding(jpeg, &request->choice);
    jpeg->dest = &writer->destination;
    jpeg->image_width = (JDIMENSION)pixels->shape.width;
    jpeg->image_height = (JDIMENSION)pixels->shape.height;
    if (metadata->dpi_x > 0) {
        jpeg->density_unit = metadata->is_only_aspect ? JFIF_NO_UNIT : JFIF_INCH;
        jpeg->X_density = (UINT16)lround(metadata->dpi_x);
        jpeg->Y_density = (UINT16)lround(metadata->dpi_y);
    }

    jpeg_start_compress(jpeg, TRUE);
    if (!write_metadata(writer, JPEG_EXIF_NAME, sizeof JPEG_EXIF_NAME - 1, metadata->exif) ||
        !write_metadata(writer, JPEG_XMP_NAME, sizeof JPEG_XMP_NAME - 1, metadata->xmp))
        return false;
    if (metadata->colors.icc)
        jpeg_write_icc_profile(jpeg, metadata->colors.icc, (unsigned)metadata->colors.icc_size);
    if (request->scan.data)
        return finish_with_scan(writer, request->scan);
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

static void copy_table(huffman_table *to, const JHUFF_TBL *from)
{
    memcpy(to->counts, from->bits + 1, sizeof to->counts);
    memcpy(to->symbols, from->huffval, sizeof to->symbols);
}

/* MozJPEG has the same interface, and other defaults. */
static bool read_coding(jpeg_writer *writer, int quality, jpeg_coding *coding)
{
    struct jpeg_compress_struct *jpeg = &writer->jpeg;
    if (setjmp(writer->trap.escape))
        return false;
    set_up(jpeg, JPEG_COMPONENTS, quality);
    for (int kind = 0; kind < 2; kind++) {
        for (int i = 0; i < JPEG_COEFFICIENTS; i++)
            coding->steps[kind][i] = (uint8_t)jpeg->quant_tbl_ptrs[kind]->quantval[i];
        copy_table(&coding->tables[2 * kind], jpeg->dc_huff_tbl_ptrs[kind]);
        copy_table(&coding->tables[2 * kind + 1], jpeg->ac_huff_tbl_ptrs[kind]);
    }
    return !jpeg->optimize_coding && !jpeg->scan_info;
}

bool encode_find_jpeg_coding(int quality, jpeg_coding *coding)
{
    roccv_error ignored;
    jpeg_writer writer = {0};
    writer.jpeg.err = jpeg_set_trap(&writer.trap, &ignored);
    bool is_found = read_coding(&writer, quality, coding);
    jpeg_destroy_compress(&writer.jpeg);
    return is_found;
}
