/* Random colour profiles, which no stage's example would bring. */
#include <stdlib.h>

#include "kernels/random.h"
#include "lib/codec/color/profile.h"
#include "tests/checkasm/checkasm.h"

static float roll_between(dice *d, float low, float high)
{
    return low + (high - low) * random_unit(random_bits(d->key, d->count++));
}

static void fill_table(color_profile *profile, dice *d)
{
    const profile_params *params = &profile->params;
    int count = 3;
    for (int axis = 0; axis < params->inputs; axis++)
        count *= params->grid_points;
    image_shape shape = {count ? count : 3 * CURVE_POINTS, 1, 1, TYPE_F32};
    float *table = allocate(shape_bytes(shape));
    for (int i = 0; i < shape.width; i++)
        table[i] = !count  ? roll_between(d, 0, 1)
                   : i % 3 ? roll_between(d, -60, 60)
                           : roll_between(d, 0, 100);
    profile->table = (side_image){.pixels = view_packed(table, shape),
                                  .memory = {(uint8_t *)table, shape_bytes(shape)}};
}

srgb_conversion conversion_make(image_shape *input, dice *d)
{
    static const uint8_t types[] = {TYPE_U8, TYPE_U8, TYPE_U16, TYPE_F32}, channels[] = {1, 3, 4};
    input->type = types[roll(d, COUNT_OF(types))];
    input->planar = false;
    bool has_inks = input->channels == 4 && !input->alpha;
    int inputs = has_inks ? 4 : input->channels == 1 || roll(d, 4) == 0 ? 1 : 3;

    color_profile *profile = allocate(sizeof *profile);
    *profile =
        (color_profile){PROFILE_OTHER, {inputs, has_inks || roll(d, 2) ? 2 + roll(d, 6) : 0}};
    for (int i = 0; i < 9; i++)
        profile->params.matrix[i] = roll_between(d, -0.3f, 0.9f);
    fill_table(profile, d);

    image_shape wanted = {.channels = channels[roll(d, COUNT_OF(channels))],
                          .type = types[roll(d, COUNT_OF(types))]};
    wanted.alpha = wanted.channels == 4;
    return (srgb_conversion){profile, wanted, {roll(d, 3), {10, 200, 90}}};
}

void conversion_free(srgb_conversion *conversion)
{
    if (conversion->profile)
        free(conversion->profile->table.memory.data);
    free((void *)conversion->profile);
    conversion->profile = NULL;
}
