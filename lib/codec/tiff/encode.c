/* Writing TIFF, through libtiff. */
#ifdef ROCCV_HAVE_TIFF
#include "lib/codec/tiff/tiff.h"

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
    if (shape.type == TYPE_F32)
        TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
    else
        TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 64);
    uint16_t fourth =
        metadata->model == MODEL_BANDS ? EXTRASAMPLE_UNSPECIFIED : EXTRASAMPLE_UNASSALPHA;
    if (shape.channels == 4)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &fourth);
    if (metadata->orientation > 1)
        TIFFSetField(tiff, TIFFTAG_ORIENTATION, metadata->orientation);
    if (metadata->colors.icc)
        TIFFSetField(tiff, TIFFTAG_ICCPROFILE, (uint32_t)metadata->colors.icc_size,
                     metadata->colors.icc);
    if (metadata->dpi_x > 0) {
        TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT,
                     metadata->is_only_aspect ? RESUNIT_NONE : RESUNIT_INCH);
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

bool tiff_encode(const encode_request *request, byte_buffer *file, roccv_error *error)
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
