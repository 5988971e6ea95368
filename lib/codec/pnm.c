/* PBM, PGM and PPM, in text and binary. stb reads neither text, bitmaps nor odd maxima, and
 * libnetpbm keeps its errors in globals. */
#include <ctype.h>
#include <stdatomic.h>
#include <unistd.h>

#include "lib/codec/bands.h"
#include "lib/codec/codec.h"

typedef struct {
    const uint8_t *at, *end;
    bool is_text, is_bitmap;
    int64_t maximum;
} pnm_state;

static bool recognise(const uint8_t *bytes, size_t size)
{
    return size > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6' &&
           (isspace(bytes[2]) || bytes[2] == '#');
}

static bool is_comment(uint8_t byte, bool follows_comment)
{
    return byte == '#' || (follows_comment && byte != '\n' && byte != '\r');
}

static bool take_number(pnm_state *pnm, int max_digits, int64_t *number, roccv_error *error)
{
    for (bool in_comment = false; pnm->at < pnm->end; pnm->at++) {
        in_comment = is_comment(*pnm->at, in_comment);
        if (!in_comment && !isspace(*pnm->at))
            break;
    }
    if (pnm->at == pnm->end)
        return FAIL_TRUNCATED(error);
    if (!isdigit(*pnm->at))
        return FAIL(error, ROCCV_BAD_INPUT, "damaged PNM: a number is missing");
    for (*number = 0; max_digits-- > 0 && pnm->at < pnm->end && isdigit(*pnm->at); pnm->at++)
        *number = *number * 10 + (*pnm->at - '0');
    return true;
}

enum { MAX_DIGITS = 18 };

static int sample_bits(const pnm_state *pnm)
{
    return pnm->is_bitmap ? 1 : pnm->maximum > 255 ? 16 : 8;
}

static size_t binary_row_bytes(const encoded_image *image)
{
    return (size_t)ceil_div(image->shape.width * image->shape.channels * sample_bits(image->state),
                            8);
}

/* Text is all digits, blanks and comments, so a second image begins at the first letter. */
static size_t text_length(const encoded_image *image, const uint8_t *at)
{
    const uint8_t *end = image->bytes + image->size;
    for (bool in_comment = false; at < end && (in_comment || *at != 'P'); at++)
        in_comment = is_comment(*at, in_comment);
    return (size_t)(at - image->bytes);
}

static bool open_pnm(encoded_image *image, roccv_error *error)
{
    pnm_state *pnm = image->state;
    int variant = image->bytes[1] - '1';
    *pnm =
        (pnm_state){image->bytes + 2, image->bytes + image->size, variant < 3, variant % 3 == 0, 1};
    int64_t width, height;
    if (!take_number(pnm, MAX_DIGITS, &width, error) ||
        !take_number(pnm, MAX_DIGITS, &height, error) ||
        (!pnm->is_bitmap && !take_number(pnm, MAX_DIGITS, &pnm->maximum, error)))
        return false;
    if (pnm->maximum < 1 || pnm->maximum > 65535)
        return FAIL(error, ROCCV_BAD_INPUT, "damaged PNM: its maximum is not 1 to 65535");
    if (!codec_set_shape(image, width, height, variant % 3 == 2 ? 3 : 1,
                         pnm->maximum > 255 ? TYPE_U16 : TYPE_U8, error))
        return false;
    image->is_unscaled =
        codec_wants_numbers(image) && pnm->maximum != UINT8_MAX && pnm->maximum != UINT16_MAX;
    if (pnm->is_bitmap && codec_wants_numbers(image))
        codec_set_gray_palette(image, 2, true);
    if (pnm->is_text) {
        image->length = text_length(image, pnm->at);
        return codec_check_length(image, (uint64_t)(width * height) * image->shape.channels, error);
    }

    /* One blank ends the header; but a header written as text on Windows ends with two. */
    size_t needed = binary_row_bytes(image) * height, left = (size_t)(pnm->end - pnm->at);
    if (left <= needed)
        return FAIL_TRUNCATED(error);
    pnm->at += left == needed + 2 && memcmp(pnm->at, "\r\n", 2) == 0 ? 2 : 1;
    image->length = (size_t)(pnm->at - image->bytes) + needed;
    return true;
}

static bool decode_row(const encoded_image *image, pnm_state *pnm, uint8_t *row, roccv_error *error)
{
    int bits = sample_bits(pnm), count = image->shape.width * image->shape.channels;
    int64_t white = bits == 16 ? 65535 : 255;
    if (!pnm->is_text && pnm->maximum == 255) {
        memcpy(row, pnm->at, (size_t)count);
        return true;
    }
    for (int i = 0; i < count; i++) {
        int64_t sample = pnm->is_text ? 0 : load_packed(pnm->at, i, bits);
        if (pnm->is_text && !take_number(pnm, pnm->is_bitmap ? 1 : MAX_DIGITS, &sample, error))
            return false;
        if (sample > pnm->maximum)
            return FAIL(error, ROCCV_BAD_INPUT, "damaged PNM: a sample is above its maximum");
        if (!codec_wants_numbers(image))
            sample = pnm->is_bitmap ? white * !sample
                                    : lrint((double)sample / (double)pnm->maximum * (double)white);
        if (bits == 16)
            ((uint16_t *)row)[i] = (uint16_t)sample;
        else
            row[i] = (uint8_t)sample;
    }
    return true;
}

static bool decode_rows(const encoded_image *image, pnm_state pnm, image_view view,
                        roccv_error *error)
{
    for (int y = 0; y < view.shape.height; y++) {
        if (!decode_row(image, &pnm, view_row(&view, y), error))
            return false;
        pnm.at += pnm.is_text ? 0 : binary_row_bytes(image);
    }
    return true;
}

typedef struct {
    const encoded_image *image;
    const image_view *view;
    roccv_error *error;
    atomic_bool has_failed;
} binary_rows;

/* Binary samples can be wrong in only one way, so it does not matter which band tells of it. */
static void decode_band(void *context, image_rect band)
{
    binary_rows *rows = context;
    pnm_state pnm = *(const pnm_state *)rows->image->state;
    pnm.at += band.y * binary_row_bytes(rows->image);
    roccv_error error;
    if (!decode_rows(rows->image, pnm, view_crop(*rows->view, band), &error) &&
        !atomic_exchange(&rows->has_failed, true))
        *rows->error = error;
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    (void)cover;
    const pnm_state *pnm = image->state;
    if (pnm->is_text)
        return decode_rows(image, *pnm, *view, error);
    binary_rows rows = {image, view, error};
    share_bands(view->shape, image->threads, decode_band, &rows);
    return !rows.has_failed;
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    image_shape shape = request->pixels.shape;
    bool is_wide = shape.type == TYPE_U16;
    if (!buffer_print(file, error, "P%d\n%d %d\n%d\n", shape.channels == 1 ? 5 : 6, shape.width,
                      shape.height, is_wide ? 65535 : 255))
        return false;
    size_t size = shape_bytes(shape);
    uint8_t *samples = buffer_extend(file, size, error);
    if (samples && is_wide)
        swab(request->pixels.data, samples, (ssize_t)size);
    else if (samples)
        memcpy(samples, request->pixels.data, size);
    return samples != NULL;
}

const image_codec pnm_codec = {
    .name = "pnm",
    .extensions = EXTENSIONS(".ppm", ".pgm", ".pbm", ".pnm"),
    .recognise = recognise,
    .concatenates = true,
    .state_size = sizeof(pnm_state),
    .open = open_pnm,
    .decode = decode,
    .encode = encode,
    .encodes_gray = true,
    .encodes_u16 = true,
};
