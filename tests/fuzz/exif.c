/* Whatever EXIF holds, the orientation that comes of it is one of the eight, or none; and it
 * can be rewritten. */
#include "lib/codec/exif.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    encoded_image image = {0};
    exif_read(&image, data, size);
    xmp_read(&image, data, size);
    insist(image.orientation >= 0 && image.orientation <= 8, "the orientation is in range");
    insist(isfinite(image.metadata.dpi_x) && isfinite(image.metadata.dpi_y), "dpi is finite");
    for (uint32_t i = 0; exif_listed_picture(data, size, i, &(listed_picture){0}); i++)
        insist(i < size, "the list of pictures ends");

    byte_buffer once = {0}, twice = {0};
    metadata_edit edit = {KEEP_EXIF | KEEP_XMP | (size % 2 ? KEEP_GPS : 0), 1, 3, 2};
    roccv_error error;
    insist(exif_rewrite((byte_span){data, size}, edit, &once, &error) &&
               exif_rewrite((byte_span){once.data, once.size}, edit, &twice, &error),
           "any EXIF can be rewritten");
    insist(once.size == twice.size, "what is written can be read back");
    once.size = 0;
    insist(xmp_rewrite((byte_span){data, size}, edit, &once, &error) && once.size <= size,
           "XMP only shrinks");
    buffer_free(&once);
    buffer_free(&twice);
    return 0;
}
