/* Any bytes, as a profile or as a PNG's chunks, give a table of the promised size, or are refused.
 */
#include "lib/codec/color/profile.h"
#include "tests/fuzz/fuzz.h"

static void convert(const image_metadata *metadata)
{
    roccv_error error = {0};
    color_profile *profile = profile_acquire(metadata, &error);
    if (profile && profile->kind == PROFILE_OTHER && profile_prepare(profile, &error)) {
        int inputs = profile->params.inputs;
        insist(inputs == 1 || inputs == 3 || inputs == 4, "a table is for grey, RGB or inks");
        uint8_t full[MAX_CHANNELS] = {255, 255, 255, 255}, rgb[3];
        profile_pixel(&profile->params, inputs, (const float *)profile->table.pixels.data, full,
                      (image_shape){.type = TYPE_U8}, rgb,
                      (image_shape){.channels = 3, .type = TYPE_U8});
    }
    insist(error.status != ROCCV_MACHINE_FAILED, error.message);
    profile_release(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (color_model model = MODEL_GRAY; size > 0 && model <= MODEL_CMYK; model++)
        convert(&(image_metadata){model, {data, size}});
    image_metadata png = {MODEL_RGB};
    if (size >= sizeof png.colors.png) {
        memcpy(png.colors.png, data + size - sizeof png.colors.png, sizeof png.colors.png);
        convert(&png);
    }
    return 0;
}
