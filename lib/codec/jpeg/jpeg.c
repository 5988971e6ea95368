/* JPEG through libjpeg-turbo, which can leave out the columns and rows that nobody needs. */
#include "lib/codec/jpeg/jpeg.h"

#include <stdlib.h>

#include "lib/codec/jpeg/ahead.h"

enum { ROWS_AT_ONCE = 16, UPSAMPLING_MARGIN = 2, INKS = 4 };

typedef struct {
    struct jpeg_decompress_struct jpeg;
    jpeg_trap trap;
    jpeg_entropy entropy;
    JOCTET *icc;
    const uint8_t *end_marker; /* or NULL */
} jpeg_state;

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "\xff\xd8\xff");
}

static void read_metadata(encoded_image *image)
{
    jpeg_state *state = image->state;
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    state->end_marker = jpeg_find_end(jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer);
    image->length = state->end_marker ? (size_t)(state->end_marker + 2 - image->bytes) : 0;
    jpeg_read_segments(image, jpeg);
    unsigned icc_size;
    if (jpeg_read_icc_profile(jpeg, &state->icc, &icc_size))
        image->metadata.colors = (color_tag){state->icc, icc_size};
    if (state->trap.bad_profile)
        image->warning = WARNING_BAD_PROFILE;
}

static size_t block_count(const struct jpeg_decompress_struct *jpeg)
{
    size_t count = 0;
    for (int c = 0; c < jpeg->num_components; c++)
        count += (size_t)jpeg->comp_info[c].width_in_blocks * jpeg->comp_info[c].height_in_blocks;
    return count;
}

/* A block takes a Huffman code for its DC, and in a sequential file another to end it. Arithmetic
 * coding has no such floor, but is never whole without its end marker. */
static bool check_length(const encoded_image *image, roccv_error *error)
{
    const jpeg_state *state = image->state;
    if (state->jpeg.arith_code)
        return state->end_marker || codec_check_canvas(image, error);
    size_t least_bits = block_count(&state->jpeg) * (state->jpeg.progressive_mode ? 1 : 2);
    return codec_check_length(image, least_bits / 8, error);
}

/* Each file gets a new decompressor. A reused one would keep its tables, and decode a file that
 * relies on the standard Huffman tables with those of the file before. */
static bool open_jpeg(encoded_image *image, roccv_error *error)
{
    jpeg_state *state = image->state;
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    jpeg->err = jpeg_set_trap(&state->trap, error);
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
    if (!jpeg_check_scan_count(jpeg, error))
        return false;
    read_metadata(image);

    image->metadata.model = jpeg->out_color_space == JCS_GRAYSCALE ? MODEL_GRAY
                            : jpeg->out_color_space == JCS_CMYK    ? MODEL_CMYK
                                                                   : MODEL_RGB;
    if (image->metadata.model == MODEL_GRAY && image->options->color == ROCCV_COLOR_RGB)
        jpeg->out_color_space = JCS_RGB;
    return codec_set_shape(image, jpeg->image_width, jpeg->image_height,
                           jpeg->out_color_space == JCS_GRAYSCALE ? 1 : 3, TYPE_U8, error) &&
           check_length(image, error);
}

/* A scan is copied without its stuffing. With several, every coefficient is kept until the last. */
static size_t working_bytes(const encoded_image *image)
{
    struct jpeg_decompress_struct *jpeg = &((jpeg_state *)image->state)->jpeg;
    return image->size + (jpeg_has_multiple_scans(jpeg) ? block_count(jpeg) * sizeof(JBLOCK) : 0);
}

static void scale_down(encoded_image *image, int factor)
{
    ((jpeg_state *)image->state)->jpeg.scale_denom = (unsigned)factor;
}

/* A progressive file's blocks may be smoothed into each other. And before 3.0, libjpeg-turbo leaves
 * the last columns unwritten where it both crops and reduces a sampling such as 4x2. */
static bool can_be_cut_across(const struct jpeg_decompress_struct *jpeg)
{
    bool is_usual = jpeg->max_h_samp_factor <= 2 && jpeg->max_v_samp_factor <= 2;
    return !jpeg->progressive_mode && (is_usual || jpeg->scale_denom == 1);
}

static int block_width(const struct jpeg_decompress_struct *jpeg)
{
    return DCTSIZE / (int)jpeg->scale_denom;
}

/* A crop starts on a block, and its edge columns are wrong where chroma is interpolated across
 * them. */
static image_rect cover_blocks(const encoded_image *image, image_rect wanted)
{
    const struct jpeg_decompress_struct *jpeg = &((const jpeg_state *)image->state)->jpeg;
    int block = block_width(jpeg) * jpeg->max_h_samp_factor, width = image->shape.width;
    int margin = !can_be_cut_across(jpeg)      ? width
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
static bool has_all_scans(const jpeg_state *state, roccv_error *error)
{
    const struct jpeg_decompress_struct *jpeg = &state->jpeg;
    bool is_whole = !jpeg->arith_code, has_components = true;
    for (int c = 0; c < jpeg->num_components; c++) {
        has_components &= jpeg->comp_info[c].quant_table != NULL;
        for (int k = 0; jpeg->progressive_mode && k < DCTSIZE2; k++)
            is_whole &= jpeg->coef_bits[c][k] == 0;
    }
    if (state->trap.ran_out)
        return (is_whole && has_components) || FAIL_TRUNCATED(error);
    return has_components || FAIL(error, ROCCV_BAD_INPUT, JPEG_ENDS_EARLY);
}

static void start_decoding(jpeg_state *state, byte_buffer *scratch)
{
    if (state->jpeg.arith_code)
        jpeg_start_decompress(&state->jpeg);
    else
        entropy_start(&state->jpeg, &state->entropy, scratch);
}

/* Damage is often found only at a scan's end, so a file is read to there whatever the region. */
static bool finish_decoding(jpeg_state *state, roccv_error *error)
{
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    if (jpeg->arith_code) {
        JSAMPARRAY spare = make_spare_row(jpeg);
        while (jpeg->output_scanline < jpeg->output_height)
            jpeg_read_scanlines(jpeg, spare, 1);
        while (!jpeg_input_complete(jpeg))
            jpeg_consume_input(jpeg);
    } else {
        entropy_check_rest(jpeg);
    }
    return has_all_scans(state, error);
}

static void crop_columns(jpeg_state *state, image_rect cover)
{
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    JDIMENSION left = (JDIMENSION)cover.x, width = (JDIMENSION)cover.width;
    jpeg_crop_scanline(jpeg, &left, &width);
    int mcu_width = block_width(jpeg) * (jpeg->comps_in_scan > 1 ? jpeg->max_h_samp_factor : 1);
    state->entropy.first_column = (size_t)(cover.x / mcu_width);
    state->entropy.last_column = (size_t)((cover.x + cover.width - 1) / mcu_width);
}

typedef struct {
    jpeg_state *state;
    image_rect cover;
    const image_view *view;
} jpeg_region;

static bool begin_region(const jpeg_region *region, byte_buffer *scratch)
{
    if (setjmp(region->state->trap.escape))
        return false;
    start_decoding(region->state, scratch);
    crop_columns(region->state, region->cover);
    return true;
}

static bool read_region(void *context)
{
    const jpeg_region *region = context;
    struct jpeg_decompress_struct *jpeg = &region->state->jpeg;
    if (setjmp(region->state->trap.escape))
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
    struct jpeg_decompress_struct *jpeg = &region->state->jpeg;
    size_t pixels = (size_t)region->cover.width * region->cover.height;
    return !jpeg->arith_code && !jpeg_has_multiple_scans(jpeg) &&
           pixels * jpeg->scale_denom * jpeg->scale_denom >= LEAST_PIXELS;
}

/* Chroma is interpolated from the rows of MCUs above and below too. */
static bool read_region_on_two_threads(jpeg_region *region)
{
    struct jpeg_decompress_struct *jpeg = &region->state->jpeg;
    int mcu_height = block_width(jpeg) * (jpeg->comps_in_scan > 1 ? jpeg->max_v_samp_factor : 1);
    int first_row = imax(region->cover.y / mcu_height - 1, 0);
    int last_row = (region->cover.y + region->cover.height - 1) / mcu_height + 1;
    return jpeg_read_ahead(jpeg, &region->state->entropy, (size_t)first_row, (size_t)last_row,
                           read_region, region);
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    jpeg_state *state = image->state;
    jpeg_region region = {state, cover, view};
    state->trap.error = error;
    if (!begin_region(&region, image->scratch) ||
        !(image->threads > 1 && is_worth_two_threads(&region) ? read_region_on_two_threads(&region)
                                                              : read_region(&region)))
        return false;
    if (setjmp(state->trap.escape))
        return false;
    return finish_decoding(state, error);
}

static bool check_stream(jpeg_state *state, const byte_buffer *tables, const byte_buffer *stream,
                         byte_buffer *scratch)
{
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    if (setjmp(state->trap.escape))
        return false;
    jpeg_create_decompress(jpeg);
    if (tables->size > 0) {
        jpeg_mem_src(jpeg, tables->data, tables->size);
        jpeg_read_header(jpeg, FALSE);
    }
    jpeg_mem_src(jpeg, stream->data, stream->size);
    jpeg_read_header(jpeg, TRUE);
    if (!jpeg_check_scan_count(jpeg, state->trap.error))
        return false;
    start_decoding(state, scratch);
    return finish_decoding(state, state->trap.error);
}

bool jpeg_check(byte_buffer tables, byte_buffer stream, byte_buffer *scratch, roccv_error *error)
{
    jpeg_state state = {0};
    state.jpeg.err = jpeg_set_trap(&state.trap, error);
    bool is_sound = check_stream(&state, &tables, &stream, scratch);
    jpeg_destroy_decompress(&state.jpeg);
    return is_sound;
}

static bool find_scan(const encoded_image *image, jpeg_scan *scan)
{
    const jpeg_state *state = image->state;
    return jpeg_describe_scan(image, &state->jpeg, state->end_marker, scan);
}

static void close_jpeg(encoded_image *image)
{
    jpeg_state *state = image->state;
    jpeg_destroy_decompress(&state->jpeg);
    free(state->icc);
}

const image_codec jpeg_codec = {
    .name = "jpeg",
    .extensions = EXTENSIONS(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    .recognise = recognise,
    .concatenates = true,
    .state_size = sizeof(jpeg_state),
    .open = open_jpeg,
    .working_bytes = working_bytes,
    .scale_down = scale_down,
    .cover = cover_blocks,
    .decode = decode,
    .find_scan = find_scan,
    .close = close_jpeg,
    .encode = jpeg_encode,
    .encodes_gray = true,
    .encodes_icc = true,
    .is_lossy = true,
    .is_always_lossy = true,
};
