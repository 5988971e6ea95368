/* A file in the format of FUZZED_CODEC is decoded, or refused as a bad input. */
#include "lib/codec/codec.h"
#include "lib/roccv/compare.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (codec_for_bytes(data, size) != &FUZZED_CODEC)
        return 0;
    roccv_decode_options options = {.color = (roccv_color)(size % (ROCCV_COLOR_INDEX + 1)),
                                    .depth = (roccv_depth)(data[size - 1] % (ROCCV_DEPTH_KEEP + 1)),
                                    .max_pixels = FUZZ_MAX_PIXELS};
    roccv_error error = {0};
    roccv_images *images = roccv_images_open(as_file(data, size), &options, &error);
    for (size_t i = 0; images && i < roccv_images_count(images) && i < 4; i++) {
        roccv_images_read(images, i, &(roccv_image){0}, &error);
        roccv_array array;
        if (roccv_images_read_array(images, i, &array, &error))
            insist(roccv_compare(&(roccv_array_pair){array, array, array.type}).beyond == 0,
                   "an array equals itself");
    }
    insist(error.status != ROCCV_MACHINE_FAILED, error.message);
    roccv_images_close(images);
    return 0;
}
