/* Colour profiles. The table is read a pixel at a time, and sRGB's curve is computed in vectors. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

INLINE void look_up(const image_step *step, int inputs, int type, const uint8_t *from, int count,
                    float *restrict light)
{
    profile_params params = step->profile;
    const float *table = (const float *)step->other.data;
    int from_channels = step->src.shape.channels, channels = step->dst.shape.channels;
    for (int i = 0; i < count; i++) {
        float pixel[MAX_CHANNELS] = {0};
        for (int c = 0; c < inputs; c++)
            pixel[c] = element_load(from, i * from_channels + c, type);
        /* Of one channel, the second and third are written over by the next pixel. */
        profile_light(&params, inputs, table, pixel, type, light + i * channels);
    }
}

static void look_up_any(const image_step *step, const uint8_t *from, int count, float *light)
{
    int inputs = step->profile.inputs, type = step->src.shape.type;
    if (type == TYPE_U8 && inputs == 3)
        look_up(step, 3, TYPE_U8, from, count, light);
    else if (type == TYPE_U8 && inputs == 4)
        look_up(step, 4, TYPE_U8, from, count, light);
    else
        look_up(step, inputs, type, from, count, light);
}

void LEVELED(profile)(const image_step *step, void *workspace)
{
    (void)workspace;
    image_shape shape = step->dst.shape;
    int from_type = step->src.shape.type;
    float white = type_white(shape.type);
    _Alignas(CACHE_LINE) float values[MAX_CHANNELS * CHUNK] = {0};
    piece_buffer levels;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x += CHUNK) {
            int count = imin(CHUNK, shape.width - x), elements = count * shape.channels;
            const uint8_t *from = view_at(&step->src, x, y, 0);
            look_up_any(step, from, count, values);
            for (int i = 0; i < whole_blocks(elements); i++)
                values[i] = profile_encode_srgb(values[i]) * white;
            for (int i = 3; shape.channels == MAX_CHANNELS && i < elements; i += MAX_CHANNELS)
                values[i] = profile_alpha(element_load(from, i, from_type), from_type, shape.type);
            row_from_floats(levels.bytes, values, imax(elements, BLOCK), shape.type);
            memcpy(view_at(&step->dst, x, y, 0), levels.bytes,
                   (size_t)elements * type_size(shape.type));
        }
}
