/* The JPEG codec. A plain file is opened by our own parser, and decoded by our own kernels where
 * they can. libjpeg-turbo takes the other files, and those that the kernels refuse. */
#include "lib/codec/jpeg/jpeg.h"

#include "lib/codec/jpeg/libjpeg.h"

enum { UPSAMPLING_MARGIN = 2 };

typedef struct {
    bool is_plain;
    int divisor;
    int across, down; /* the blocks of an MCU's largest component */
    size_t blocks;
    bool is_progressive, has_several_scans;
    byte_buffer icc;
    libjpeg_reader libjpeg;
    jpeg_layout layout;
} jpeg_state;

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "\xff\xd8\xff");
}

static bool set_shape(encoded_image *image, int64_t width, int64_t height, roccv_error *error)
{
    bool is_gray = image->metadata.model == MODEL_GRAY && image->options->color != ROCCV_COLOR_RGB;
    return codec_set_shape(image, width, height, is_gray ? 1 : 3, TYPE_U8, error);
}

static bool open_plain(encoded_image *image, roccv_error *error)
{
    jpeg_state *state = image->state;
    const jpeg_frame *frame = &state->layout.frame;
    size_t mcus = (size_t)jpeg_mcus_across(frame) * jpeg_mcus_down(frame);
    state->across = frame->across;
    state->down = frame->down;
    state->blocks =
        (size_t)ceil_div(frame->width, JPEG_BLOCK) * ceil_div(frame->height, JPEG_BLOCK) +
        mcus * (frame->components - 1);
    state->is_progressive = state->has_several_scans = jpeg_is_progressive(&state->layout);
    image->length = state->layout.length;
    image->metadata.model = frame->components == 1 ? MODEL_GRAY : MODEL_RGB;
    return set_shape(image, frame->width, frame->height, error);
}

static bool open_other(encoded_image *image, roccv_error *error)
{
    jpeg_state *state = image->state;
    struct jpeg_decompress_struct *jpeg = &state->libjpeg.jpeg;
    if (!libjpeg_open(&state->libjpeg, image, error))
        return false;
    state->across = jpeg->max_h_samp_factor;
    state->down = jpeg->max_v_samp_factor;
    state->blocks = libjpeg_block_count(&state->libjpeg);
    state->is_progressive = jpeg->progressive_mode;
    state->has_several_scans = jpeg_has_multiple_scans(jpeg);
    const uint8_t *end = jpeg_find_end(
        &(jpeg_segment){MARKER_SCAN, jpeg->src->next_input_byte,
                        .end = jpeg->src->next_input_byte + jpeg->src->bytes_in_buffer});
    image->length = end ? (size_t)(end - image->bytes) : 0;
    image->metadata.model = jpeg->out_color_space == JCS_GRAYSCALE ? MODEL_GRAY
                            : jpeg->out_color_space == JCS_CMYK    ? MODEL_CMYK
                                                                   : MODEL_RGB;
    return set_shape(image, jpeg->image_width, jpeg->image_height, error);
}

/* A block takes a Huffman code for its DC, and in a sequential file another to end it. Arithmetic
 * coding has no such floor, but is never whole without its end marker. */
static bool check_length(const encoded_image *image, roccv_error *error)
{
    const jpeg_state *state = image->state;
    if (state->libjpeg.jpeg.arith_code)
        return image->length > 0 || codec_check_canvas(image, error);
    return codec_check_length(image, state->blocks * (state->is_progressive ? 1 : 2) / 8, error);
}

static bool open_jpeg(encoded_image *image, roccv_error *error)
{
    jpeg_state *state = image->state;
    state->divisor = 1;
    state->is_plain = jpeg_read_layout(&state->layout, image->bytes, image->size);
    return (state->is_plain ? open_plain : open_other)(image, error) &&
           check_length(image, error) && jpeg_read_segments(image, &state->icc, error);
}

/* A scan is copied without its stuffing. With several, every coefficient is kept until the last. */
static size_t working_bytes(const encoded_image *image)
{
    const jpeg_state *state = image->state;
    return image->size + (state->has_several_scans ? state->blocks * sizeof(JBLOCK) : 0);
}

static void scale_down(encoded_image *image, int factor)
{
    ((jpeg_state *)image->state)->divisor = factor;
}

/* The blocks of an unfinished progression are smoothed into each other. And before 3.0,
 * libjpeg-turbo leaves the last columns unwritten where it both crops and reduces a sampling such
 * as 4x2. */
static bool can_be_cut_across(const jpeg_state *state)
{
    bool is_usual = state->across <= 2 && state->down <= 2;
    return state->is_plain || (!state->is_progressive && (is_usual || state->divisor == 1));
}

/* A crop starts on a block, and its edge columns are wrong where chroma is interpolated across
 * them. */
static image_rect cover_blocks(const encoded_image *image, image_rect wanted)
{
    const jpeg_state *state = image->state;
    int block = JPEG_BLOCK / state->divisor * state->across, width = image->shape.width;
    int margin = !can_be_cut_across(state) ? width : state->across > 1 ? UPSAMPLING_MARGIN : 0;
    int left = imax(wanted.x - margin, 0) / block * block;
    int right = imin(wanted.x + wanted.width + margin, width);
    return (image_rect){left, wanted.y, right - left, wanted.height};
}

static const jpeg_layout *plain_layout(const encoded_image *image)
{
    const jpeg_state *state = image->state;
    return state->is_plain && state->divisor == 1 ? &state->layout : NULL;
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    jpeg_state *state = image->state;
    const jpeg_layout *layout = plain_layout(image);
    if (layout && !state->is_progressive && jpeg_decode_baseline(image, layout, cover, view))
        return true;
    return (!state->is_plain || libjpeg_open(&state->libjpeg, image, error)) &&
           libjpeg_decode(&state->libjpeg, image, state->divisor, cover, view, error);
}

static void close_jpeg(encoded_image *image)
{
    jpeg_state *state = image->state;
    libjpeg_close(&state->libjpeg);
    buffer_free(&state->icc);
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
    .plain_layout = plain_layout,
    .close = close_jpeg,
    .encode = jpeg_encode,
    .encodes_gray = true,
    .encodes_icc = true,
    .encodes_exif = true,
    .encodes_xmp = true,
    .options = 1 << OPTION_CHROMA | 1 << OPTION_PROGRESSIVE,
    .is_lossy = true,
    .is_always_lossy = true,
};
