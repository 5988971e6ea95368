/* TIFF through libtiff: finding the page, and what its samples are. */
#include "lib/codec/codec.h"

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "II*\0") || HAS_SIGNATURE(bytes, size, 0, "MM\0*") ||
           HAS_SIGNATURE(bytes, size, 0, "II+\0") || HAS_SIGNATURE(bytes, size, 0, "MM\0+");
}

#ifdef ROCCV_HAVE_TIFF
#include "lib/codec/exif.h"
#include "lib/codec/tiff/tiff.h"

enum { PHOTOMETRIC_LINEAR_RAW = 34892 };

/* Previews, the smaller levels of a pyramid and masks are no pages. */
static bool is_page(TIFF *tiff)
{
    uint32_t kind = 0;
    TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &kind);
    return !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

/* A raw file begins with a preview, and keeps what the sensor saw in a directory below that. */
static bool is_raw(const encoded_image *image, TIFF *tiff)
{
    uint16_t photometric = tiff_short(tiff, TIFFTAG_PHOTOMETRIC), count = 0;
    void *values;
    return TIFFGetField(tiff, TIFFTAG_DNGVERSION, &values) ||
           (!is_page(tiff) && TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &values)) ||
           photometric == PHOTOMETRIC_CFA || photometric == PHOTOMETRIC_LINEAR_RAW ||
           HAS_SIGNATURE(image->bytes, image->size, 8, "CR\2");
}

/* Goes to the page that is wanted; or, if there is none, stays where it is. A directory that cannot
 * be read counts as a page, so that it fails by name. */
static bool find_page(encoded_image *image, tiff_memory *file, roccv_error *error)
{
    TIFF *tiff = file->tiff;
    if (TIFFLastDirectory(tiff))
        return true;
    uint64_t found = TIFFCurrentDirOffset(tiff);
    int wanted = imax(image->page, 1);
    image->metadata.quirks |= is_page(tiff) ? 0 : QUIRK_PREVIEW_FIRST;
    for (bool is_read = true; is_read && (image->page == EVERY_PAGE || image->pages <= wanted);) {
        if (is_page(tiff) && ++image->pages == wanted)
            found = TIFFCurrentDirOffset(tiff);
        bool has_next = !TIFFLastDirectory(tiff);
        is_read = has_next && TIFFReadDirectory(tiff);
        if (has_next && !is_read && ++image->pages == image->page)
            return tiff_fail(file, error);
    }
    return TIFFSetSubDirectory(tiff, found) || tiff_fail(file, error);
}

/* A TIFF does not say where it ends, so another is looked for after its pixels. EXIF begins as a
 * TIFF does, but does not open as one. */
static void find_next_file(encoded_image *image, TIFF *tiff)
{
    enum { SIGNATURE_BYTES = 4, MOST_TRIES = 8 };
    uint32_t last = tiff_block_count(tiff) - 1;
    uint64_t at = TIFFGetStrileOffset(tiff, last) + TIFFGetStrileByteCount(tiff, last);
    for (int i = 0; i < MOST_TRIES && at > 0 && at < image->size && !image->length; i++, at++) {
        const uint8_t *next =
            memmem(image->bytes + at, image->size - at, image->bytes, SIGNATURE_BYTES);
        if (!next)
            return;
        at = (size_t)(next - image->bytes);
        tiff_memory other;
        if (tiff_open_bytes(&other, next, image->size - at, &(roccv_error){0}))
            image->length = at;
        tiff_close(&other);
    }
}

static void read_metadata(encoded_image *image, TIFF *tiff)
{
    uint32_t size;
    void *bytes;
    if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &size, &bytes))
        image->metadata.colors = (color_tag){bytes, size};
    float x, y;
    uint16_t unit = tiff_short(tiff, TIFFTAG_RESOLUTIONUNIT), orientation;
    if (TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &x) && TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &y))
        codec_set_resolution(
            image, x, y, unit == RESUNIT_CENTIMETER ? CENTIMETRES_PER_INCH : unit != RESUNIT_NONE);
    if (TIFFGetField(tiff, TIFFTAG_ORIENTATION, &orientation))
        image->orientation = orientation;
    image->metadata.exif = (byte_span){image->bytes, image->size};
    if (TIFFGetField(tiff, TIFFTAG_XMLPACKET, &size, &bytes))
        xmp_read(image, bytes, size);
}

/* Entries have 16 bits, but many programs fill them with numbers up to 255. */
static bool read_palette(encoded_image *image, const tiff_state *state, roccv_error *error)
{
    uint16_t *map[3], all = 0;
    if (state->bits > 8 || state->format != SAMPLEFORMAT_UINT ||
        !TIFFGetField(state->file.tiff, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]))
        return FAIL(error, ROCCV_BAD_INPUT, "a TIFF palette of %d bits is not supported",
                    state->bits);
    int count = 1 << state->bits;
    for (int i = 0; i < count; i++)
        all |= map[0][i] | map[1][i] | map[2][i];
    image->metadata.quirks |= all > UINT8_MAX ? 0 : QUIRK_BYTE_PALETTE;
    for (int i = 0; i < count; i++)
        for (int c = 0; c < 3; c++)
            image->palette[i][c] = (uint8_t)(map[c][i] >> (all > UINT8_MAX ? 8 : 0));
    return true;
}

static int count_colors(const tiff_state *state)
{
    switch (state->photometric) {
    case PHOTOMETRIC_SEPARATED: return TIFF_INKS;
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_CIELAB: return 3;
    default: return 1;
    }
}

/* Whether the sample after the colours is. OpenCV writes RGBA without saying what that one is. */
static bool find_alpha(tiff_state *state)
{
    uint16_t count = 0, *extras = NULL;
    TIFFGetField(state->file.tiff, TIFFTAG_EXTRASAMPLES, &count, &extras);
    state->premultiplied = count > 0 && extras[0] == EXTRASAMPLE_ASSOCALPHA;
    return count > 0 ? extras[0] != EXTRASAMPLE_UNSPECIFIED
                     : state->photometric == PHOTOMETRIC_RGB && state->samples == 4;
}

/* Unless the user has asked for colours, every band is read. */
static bool count_channels(encoded_image *image, tiff_state *state, int *channels,
                           roccv_error *error)
{
    int colors = count_colors(state), samples = state->samples;
    bool has_alpha = find_alpha(state) && colors < TIFF_INKS;
    if (colors + has_alpha > samples)
        return FAIL(error, ROCCV_BAD_INPUT, "damaged TIFF: it has too few samples for its colours");
    bool is_plain = state->photometric <= PHOTOMETRIC_RGB;
    *channels = is_plain && !has_alpha && samples >= 3 ? 3 : imin(colors, 3) + has_alpha;
    state->premultiplied &= has_alpha;
    image->metadata.quirks |= samples > colors + has_alpha ? QUIRK_BANDS : 0;
    if (samples == colors + has_alpha || !codec_wants_bands(image))
        return true;
    if (samples == 2 || samples > MAX_CHANNELS || !is_plain)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "it has %d bands, and an image has 1, 3 or 4; --color rgb or gray leaves out "
                    "those beyond its colours",
                    samples);
    *channels = samples;
    state->premultiplied = false;
    image->metadata.model = MODEL_BANDS;
    return true;
}

/* No type of ours holds signed or 32-bit numbers as they are, but a float does. */
static bool choose_type(const encoded_image *image, tiff_state *state, int *type,
                        roccv_error *error)
{
    int bits = state->bits;
    bool is_float = state->format == SAMPLEFORMAT_IEEEFP,
         is_signed = state->format == SAMPLEFORMAT_INT;
    bool is_known = bits == 32  ? state->format <= SAMPLEFORMAT_IEEEFP
                    : is_signed ? bits == 8 || bits == 16
                                : state->format == SAMPLEFORMAT_UINT && bits >= 1 && bits <= 16;
    bool is_wide = !is_float && (is_signed || bits == 32);
    if (!is_known || ((is_float || is_wide) && state->photometric > PHOTOMETRIC_RGB &&
                      !tiff_is_left_to_libtiff(state)))
        return FAIL(error, ROCCV_BAD_INPUT, "a TIFF of %d-bit %s samples is not supported", bits,
                    is_float    ? "float"
                    : is_signed ? "signed"
                                : "unsigned");
    state->as_numbers = codec_wants_numbers(image) || state->photometric == PHOTOMETRIC_PALETTE ||
                        (is_wide && image->options->depth == ROCCV_DEPTH_KEEP);
    if (is_wide && bits == 32 && !state->as_numbers)
        return FAIL(
            error, ROCCV_BAD_INPUT,
            "its 32-bit numbers have no black or white; --dtype keep reads them as they are");
    *type = is_float || (is_wide && state->as_numbers) ? TYPE_F32 : bits > 8 ? TYPE_U16 : TYPE_U8;
    return true;
}

static bool read_layout(encoded_image *image, tiff_state *state, int *channels, int *type,
                        roccv_error *error)
{
    if (!choose_type(image, state, type, error))
        return false;
    if (tiff_is_left_to_libtiff(state)) {
        *channels = 3;
        *type = TYPE_U8;
        return true;
    }
    if (!count_channels(image, state, channels, error))
        return false;
    if (state->photometric == PHOTOMETRIC_SEPARATED)
        image->metadata.model = MODEL_CMYK;
    if (state->photometric == PHOTOMETRIC_CIELAB) { /* which is read as sRGB */
        image->metadata.colors = (color_tag){0};
        image->metadata.quirks |= QUIRK_LAB;
    }
    if (state->photometric == PHOTOMETRIC_PALETTE) {
        *channels = *channels == 2 && !codec_wants_numbers(image) ? 4 : 1;
        image->palette_channels = *channels == 1 ? 3 : 0;
        return read_palette(image, state, error);
    }
    image->is_unscaled = codec_wants_numbers(image) &&
                         (state->bits % 8 != 0 || state->photometric == PHOTOMETRIC_MINISWHITE);
    if (*channels == 1 && state->bits < 8 && state->as_numbers)
        codec_set_gray_palette(image, 1 << state->bits,
                               state->photometric == PHOTOMETRIC_MINISWHITE);
    return true;
}

static bool open_tiff(encoded_image *image, roccv_error *error)
{
    tiff_state *state = image->state;
    if (!tiff_open_bytes(&state->file, image->bytes, image->size, error))
        return false;
    TIFF *tiff = state->file.tiff;
    if (is_raw(image, tiff))
        return FAIL(
            error, ROCCV_BAD_INPUT,
            "it is a camera's raw file, which is not supported; develop it to TIFF or JPEG first");
    if (!find_page(image, &state->file, error))
        return false;
    state->photometric = tiff_short(tiff, TIFFTAG_PHOTOMETRIC);
    state->bits = tiff_short(tiff, TIFFTAG_BITSPERSAMPLE);
    state->samples = tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL);
    state->format = tiff_short(tiff, TIFFTAG_SAMPLEFORMAT);
    state->format = state->format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : state->format;
    state->separate = tiff_short(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    read_metadata(image, tiff);
    if (image->page == 0)
        find_next_file(image, tiff);

    int channels, type;
    uint32_t width = 0, height = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    return read_layout(image, state, &channels, &type, error) &&
           codec_set_shape(image, width, height, channels, type, error) &&
           tiff_check_sizes(image, error);
}

static void close_tiff(encoded_image *image)
{
    tiff_state *state = image->state;
    tiff_close(&state->file);
    buffer_free(&state->stored);
}
#endif

const image_codec tiff_codec = {
    .name = "tiff",
    .extensions = EXTENSIONS(".tiff", ".tif"),
    .recognise = recognise,
#ifdef ROCCV_HAVE_TIFF
    .has_pages = true,
    .state_size = sizeof(tiff_state),
    .open = open_tiff,
    .working_bytes = tiff_working_bytes,
    .decode = tiff_decode,
    .close = close_tiff,
    .encode = tiff_encode,
    .encodes_gray = true,
    .encodes_alpha = true,
    .encodes_u16 = true,
    .encodes_icc = true,
    .encodes_palette = true,
    .encodes_xmp = true,
    .options = 1 << OPTION_BITS,
    .encodes_measurements = true,
#else
    .is_left_out = true,
    .refusal = "this roccv was built without TIFF; install libtiff and build it again",
#endif
};
