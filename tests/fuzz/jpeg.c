/* Whatever a JPEG's headers hold, a scan that is offered to a GPU is one that it can lay out. */
#include "lib/codec/decoder.h"
#include "tests/fuzz/fuzz.h"

static void check_scan(const jpeg_scan *scan, const uint8_t *data, size_t size)
{
    size_t end = (size_t)scan->offset + scan->bytes;
    insist(scan->bytes >= 2 && end <= size, "the scan lies in the file");
    insist(data[end - 2] == 0xff && data[end - 1] == 0xd9, "the scan has an end marker");
    insist(scan->width > 0 && scan->height > 0 && scan->width * scan->height <= FUZZ_MAX_PIXELS,
           "the size is within the limit");
    insist(scan->components == 1 || scan->components == 3, "it is grey or colour");
    int most = scan->components == 1 ? 1 : 2;
    insist(imin(scan->across, scan->down) >= 1 && imax(scan->across, scan->down) <= most,
           "an MCU has 1 or 2 luma blocks each way");
    insist(scan->restart_interval >= 0 && scan->restart_interval <= UINT16_MAX,
           "the restart interval has 16 bits");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    roccv_decode_options options = {.color = size % 2 ? ROCCV_COLOR_RGB : ROCCV_COLOR_KEEP,
                                    .max_pixels = FUZZ_MAX_PIXELS};
    roccv_error error = {0};
    image_decoder decoder = {options};
    jpeg_scan scan;
    image_info info;
    if (size > 0 && data[0] == 0xff && decoder_open(&decoder, data, size, &info, &error) &&
        decoder_find_scan(&decoder, info.shape, &scan))
        check_scan(&scan, data, size);
    insist(error.status != ROCCV_MACHINE_FAILED, error.message);
    decoder_release(&decoder);
    return 0;
}
