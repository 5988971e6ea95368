/* TIFF through libtiff. Grey, RGB and palettes are read at full depth; libtiff turns the other
 * colour spaces into 8-bit RGB. */
#include "lib/io/codec.h"

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "II*\0") || HAS_SIGNATURE(bytes, size, 0, "MM\0*") ||
           HAS_SIGNATURE(bytes, size, 0, "II+\0") || HAS_SIGNATURE(bytes, size, 0, "MM\0+");
}

#ifdef ROCCV_HAVE_TIFF
#include "kernels/element.h"
#include "lib/io/codecs/tiff_memory.h"

typedef struct {
    tiff_memory file;
    uint16_t photometric, bits, samples;
    bool separate, premultiplied, needs_conversion;
} tiff_state;

static uint16_t short_field(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static void read_metadata(encoded_image *image, TIFF *tiff)
{
    uint32_t icc_size;
    void *icc;
    if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &icc_size, &icc)) {
        image->metadata.icc = icc;
        image->metadata.icc_size = icc_size;
    }
    float x, y;
    uint16_t unit = short_field(tiff, TIFFTAG_RESOLUTIONUNIT);
    if (unit != RESUNIT_NONE && TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &x) &&
        TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &y)) {
        double scale = unit == RESUNIT_CENTIMETER ? CENTIMETRES_PER_INCH : 1;
        image->metadata.dpi_x = x * scale;
        image->metadata.dpi_y = y * scale;
    }
    image->orientation = short_field(tiff, TIFFTAG_ORIENTATION);
    if (!TIFFLastDirectory(tiff))
        image->warning = WARNING_FIRST_FRAME;
}

static bool read_palette(encoded_image *image, const tiff_state *state, roccv_error *error)
{
    uint16_t *map[3];
    if (state->bits > 8 ||
        !TIFFGetField(state->file.tiff, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]))
        return FAIL(error, ROCCV_BAD_INPUT, "a TIFF palette of %d bits is not supported",
                    state->bits);
    for (int i = 0; i < 1 << state->bits; i++)
        for (int c = 0; c < 3; c++)
            image->palette[i][c] = (uint8_t)(map[c][i] >> 8);
    image->palette_channels = 3;
    return true;
}

/* Of the samples beyond the colours, only a first that is alpha is kept. OpenCV writes RGBA
 * without saying what the fourth sample is. */
static int count_channels(tiff_state *state)
{
    if (state->photometric == PHOTOMETRIC_PALETTE)
        return 1;
    int colors = state->photometric == PHOTOMETRIC_RGB ? 3 : 1;
    uint16_t extra_count = 0, *extras = NULL;
    TIFFGetField(state->file.tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    state->premultiplied = extra_count > 0 && extras[0] == EXTRASAMPLE_ASSOCALPHA;
    bool has_alpha =
        extra_count > 0 ? extras[0] != EXTRASAMPLE_UNSPECIFIED : colors == 3 && state->samples == 4;
    return colors + has_alpha;
}

static bool open_tiff(encoded_image *image, roccv_error *error)
{
    tiff_state *state = image->state;
    if (!tiff_open_bytes(&state->file, image->bytes, image->size, error))
        return false;
    TIFF *tiff = state->file.tiff;
    state->photometric = short_field(tiff, TIFFTAG_PHOTOMETRIC);
    state->bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE);
    state->samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL);
    state->separate = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    state->needs_conversion = state->photometric > PHOTOMETRIC_PALETTE;
    read_metadata(image, tiff);

    uint16_t format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
    bool is_float = format == SAMPLEFORMAT_IEEEFP, is_signed = format == SAMPLEFORMAT_INT;
    if (is_float ? state->bits != 32 : is_signed || state->bits < 1 || state->bits > 16)
        return FAIL(error, ROCCV_BAD_INPUT, "a TIFF of %d-bit %s samples is not supported",
                    state->bits,
                    is_float    ? "float"
                    : is_signed ? "signed"
                                : "unsigned");
    if (state->photometric == PHOTOMETRIC_PALETTE && !read_palette(image, state, error))
        return false;

    int channels = state->needs_conversion ? 3 : count_channels(state);
    int type = state->needs_conversion || state->bits <= 8 ? TYPE_U8
               : is_float                                  ? TYPE_F32
                                                           : TYPE_U16;
    if (!state->needs_conversion && channels > state->samples)
        return FAIL(error, ROCCV_BAD_INPUT, "damaged TIFF: it has too few samples for its colours");
    if (!state->needs_conversion && state->samples > channels)
        image->warning = "it has bands beyond its colours and alpha, which are not read";
    if (is_float && image->options->depth == ROCCV_DEPTH_U8)
        image->warning =
            "its float samples are taken as 0..1 and cut to 8 bits; --dtype keep keeps them";
    uint32_t width = 0, height = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    return codec_set_shape(image, width, height, channels, type, error);
}

/* Sample `index` of a row, in the units of `type`. libtiff has put whole words in our byte order.
 */
static float load_sample(const tiff_state *state, const uint8_t *row, size_t index, int type)
{
    if (state->bits == 8 * type_size(type))
        return element_load(row, (ptrdiff_t)index, type);
    uint32_t sample = load_packed(row, index, state->bits);
    if (state->photometric != PHOTOMETRIC_PALETTE)
        sample = sample * (uint32_t)type_white(type) / (uint32_t)imax((1 << state->bits) - 1, 1);
    return (float)sample;
}

/* Copies one strip or tile to its place. If the planes are separate, it holds only `plane`. */
static void copy_block(const tiff_state *state, const uint8_t *block, size_t row_bytes, int plane,
                       const image_view *place)
{
    image_shape shape = place->shape;
    int stride = state->separate ? 1 : state->samples, count = state->separate ? 1 : shape.channels;
    bool inverted = state->photometric == PHOTOMETRIC_MINISWHITE;
    bool as_stored =
        stride == shape.channels && state->bits == 8 * type_size(shape.type) && !inverted;
    for (int y = 0; y < shape.height; y++, block += row_bytes) {
        if (as_stored) {
            memcpy(view_row(place, y), block, shape_row_bytes(shape));
            continue;
        }
        for (int x = 0; x < shape.width; x++)
            for (int c = 0; c < count; c++) {
                float sample = load_sample(state, block, (size_t)x * stride + c, shape.type);
                view_store(place, x, y, plane + c,
                           inverted && plane + c == 0 ? type_white(shape.type) - sample : sample);
            }
    }
}

static bool read_blocks(encoded_image *image, const image_view *view, roccv_error *error)
{
    tiff_state *state = image->state;
    TIFF *tiff = state->file.tiff;
    bool tiled = TIFFIsTiled(tiff);
    uint32_t width = (uint32_t)view->shape.width, height = (uint32_t)view->shape.height;
    uint32_t block_width = width, block_height = height;
    TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &block_width);
    TIFFGetField(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &block_height);
    if (!tiled && block_height > height)
        block_height = height;
    tmsize_t size = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    size_t row_bytes = (size_t)(tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff));
    if (size <= 0 || (uint64_t)size / sizeof(float[4]) > image->options->max_pixels ||
        block_width > UINT16_MAX + 1 || block_height > UINT16_MAX + 1)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "damaged TIFF: its strips or tiles have an absurd size");
    if (!buffer_allocate(image->scratch, (size_t)size, error))
        return false;

    /* A short fax strip leaves the rest of its block unwritten. */
    uint8_t *block = memset(image->scratch->data, 0, (size_t)size);
    for (int plane = 0; plane < (state->separate ? view->shape.channels : 1); plane++)
        for (uint32_t y = 0; y < height; y += block_height)
            for (uint32_t x = 0; x < width; x += block_width) {
                if ((tiled ? TIFFReadTile(tiff, block, x, y, 0, (uint16_t)plane)
                           : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, (uint16_t)plane),
                                                  block, size)) < 0)
                    return tiff_fail(&state->file, error);
                image_rect rect = {(int)x, (int)y, imin((int)block_width, (int)(width - x)),
                                   imin((int)block_height, (int)(height - y))};
                image_view place = view_crop(*view, rect);
                copy_block(state, block, row_bytes, plane, &place);
            }
    return true;
}

static void divide_by_alpha(const image_view *view)
{
    int last = view->shape.channels - 1, type = view->shape.type;
    for (int y = 0; y < view->shape.height; y++)
        for (int x = 0; x < view->shape.width; x++) {
            float alpha = view_load(view, x, y, last);
            for (int c = 0; c < last && alpha > 0; c++)
                view_store(view, x, y, c, view_load(view, x, y, c) * type_white(type) / alpha);
        }
}

/* Asking for the file's own orientation leaves the rows as they are stored. */
static bool read_converted(encoded_image *image, const image_view *view, roccv_error *error)
{
    tiff_state *state = image->state;
    uint32_t width = (uint32_t)view->shape.width, height = (uint32_t)view->shape.height;
    if (!buffer_allocate(image->scratch, sizeof(uint32_t) * width * height, error))
        return false;
    if (!TIFFReadRGBAImageOriented(state->file.tiff, width, height,
                                   (uint32_t *)image->scratch->data, image->orientation, 1))
        return tiff_fail(&state->file, error);
    const uint8_t *rgba = image->scratch->data;
    for (int y = 0; y < view->shape.height; y++)
        for (int x = 0; x < view->shape.width; x++, rgba += 4)
            memcpy(view_at(view, x, y, 0), rgba, 3);
    return true;
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    (void)cover;
    const tiff_state *state = image->state;
    if (state->needs_conversion)
        return read_converted(image, view, error);
    if (!read_blocks(image, view, error))
        return false;
    if (state->premultiplied)
        divide_by_alpha(view);
    return true;
}

static void close_tiff(encoded_image *image)
{
    tiff_close(&((tiff_state *)image->state)->file);
}

static void write_fields(TIFF *tiff, image_shape shape, const image_metadata *metadata)
{
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, shape.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, shape.height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, shape.channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * type_size(shape.type));
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                 shape.channels == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 64);
    if (shape.channels == 4)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
    if (metadata->icc)
        TIFFSetField(tiff, TIFFTAG_ICCPROFILE, (uint32_t)metadata->icc_size, metadata->icc);
    if (metadata->dpi_x > 0) {
        TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
        TIFFSetField(tiff, TIFFTAG_XRESOLUTION, metadata->dpi_x);
        TIFFSetField(tiff, TIFFTAG_YRESOLUTION, metadata->dpi_y);
    }
}

static bool write_rows(tiff_memory *memory, const image_view *pixels, roccv_error *error)
{
    byte_buffer row = {0}; /* the predictor works in place, so it gets a copy */
    bool written = buffer_allocate(&row, shape_row_bytes(pixels->shape), error);
    for (int y = 0; written && y < pixels->shape.height; y++) {
        memcpy(row.data, view_row(pixels, y), row.size);
        written = TIFFWriteScanline(memory->tiff, row.data, (uint32_t)y, 0) == 1 ||
                  tiff_fail(memory, error);
    }
    buffer_free(&row);
    return written && (TIFFFlush(memory->tiff) || tiff_fail(memory, error));
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    tiff_memory memory;
    if (!tiff_open_buffer(&memory, file, error))
        return false;
    write_fields(memory.tiff, request->pixels.shape, &request->metadata);
    bool encoded = write_rows(&memory, &request->pixels, error);
    tiff_close(&memory);
    return encoded;
}
#endif

const image_codec tiff_codec = {
    .name = "tiff",
    .extensions = EXTENSIONS(".tiff", ".tif"),
    .recognise = recognise,
#ifdef ROCCV_HAVE_TIFF
    .state_size = sizeof(tiff_state),
    .open = open_tiff,
    .decode = decode,
    .close = close_tiff,
    .encode = encode,
    .encodes_gray = true,
    .encodes_alpha = true,
    .encodes_u16 = true,
#else
    .refusal = "this roccv was built without TIFF; install libtiff 4.5 or later and build it again",
#endif
};
