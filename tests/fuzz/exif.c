/* Whatever EXIF holds, the orientation that comes of it is one of the eight, or none. */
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
    return 0;
}
