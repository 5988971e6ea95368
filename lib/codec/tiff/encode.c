/* Writing TIFF, through libtiff. */
#ifdef ROCCV_HAVE_TIFF
#include "lib/codec/tiff/tiff.h"

static void write_palette(TIFF *tiff, image_palette palette)
{
    uint16_t map[3][256] = {0};
    for (int i = 0; i < palette.size; i++)
        for (int c = 0; c < 3; c++)
            map[c][i] = palette.colors[i][c] * 257;
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
    TIFFSetField(tiff, TIFFTAG_COLORMAP, map[0], map[1], map[2]);
}

static void write_fields(TIFF *tiff, const encode_request *request)
{
    image_shape shape = request->pixels.shape;
    const image_metadata *metadata = &request->metadata;
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, shape.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, shape.height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, shape.channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, request->has_one_bit ? 1 : 8 * type_size(shape.type));
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                 shape.channels == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION,
                 request->has_one_bit ? COMPRESSION_CCITTFAX4 : COMPRESSION_LZW);
    if (shape.type == TYPE_F32)
        TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
    else if (request->palette.size > 0)
        write_palette(tiff, request->palette);
    else if (!request->has_one_bit)
        TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, request->has_one_bit ? shape.height : 64);
    uint16_t fourth =
        metadata->model == MODEL_BANDS ? EXTRASAMPLE_UNSPECIFIED : EXTRASAMPLE_UNASSALPHA;
    if (shape.channels == 4)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &fourth);
    if (metadata->orientation > 1)
        TIFFSetField(tiff, TIFFTAG_ORIENTATION, metadata->orientation);
    if (metadata->colors.icc)
        TIFFSetField(tiff, TIFFTAG_ICCPROFILE, (uint32_t)metadata->colors.icc_size,
                     metadata->colors.icc);
    if (metadata->xmp.size > 0)
        TIFFSetField(tiff, TIFFTAG_XMLPACKET, (uint32_t)metadata->xmp.size, metadata->xmp.data);
    if (metadata->dpi_x > 0) {
        TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT,
                     metadata->is_only_aspect ? RESUNIT_NONE : RESUNIT_INCH);
        TIFFSetField(tiff, TIFFTAG_XRESOLUTION, metadata->dpi_x);
        TIFFSetField(tiff, TIFFTAG_YRESOLUTION, metadata->dpi_y);
    }
}

static bool write_rows(tiff_memory *memory, const encode_request *request, roccv_error *error)
{
    const image_view *pixels = &request->pixels;
    byte_buffer row = {0}; /* the predictor works in place, so it gets a copy */
    bool written = buffer_allocate(&row, shape_row_bytes(pixels->shape), error);
    for (int y = 0; written && y < pixels->shape.height; y++) {
        if (request->has_one_bit)
            codec_pack_bits(row.data, view_row(pixels, y), pixels->shape.width);
        else
            memcpy(row.data, view_row(pixels, y), row.size);
        written = TIFFWriteScanline(memory->tiff, row.data, (uint32_t)y, 0) == 1 ||
                  tiff_fail(memory, error);
    }
    buffer_free(&row);
    return written && (TIFFFlush(memory->tiff) || tiff_fail(memory, error));
}

bool tiff_encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    tiff_memory memory;
    if (!tiff_open_buffer(&memory, file, error))
        return false;
    write_fields(memory.tiff, request);
    bool encoded = write_rows(&memory, request, error);
    tiff_close(&memory);
    return encoded;
}
#endif
