/* Gaussian noise, a piece of a row at a time. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

/* To the elements of `count` pixels from (x, y), in whole blocks. */
static void add_noise(const image_step *step, float *restrict values, int x, int y, int count)
{
    noise_params noise = step->noise;
    uint64_t key = noise_row_key(&noise, step->y + y);
    int channels = step->src.shape.channels, stride = noise.channels / channels;
    int first = (step->x + x) * noise.channels + step->first_channel;
    for (int i = 0; i < whole_blocks(count * channels); i++)
        values[i] = noise_add(&noise, key, first + i * stride, values[i]);
}

void LEVELED(noise)(const image_step *step, void *workspace)
{
    (void)workspace;
    image_shape shape = step->src.shape;
    row_store store;
    store_open(&store, step);
    _Alignas(CACHE_LINE) float values[MAX_CHANNELS * CHUNK] = {0};
    piece_buffer spare = {0};
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x += CHUNK) {
            int count = imin(CHUNK, shape.width - x), elements = count * shape.channels;
            const uint8_t *from = view_at(&step->src, x, y, 0);
            if (elements < BLOCK)
                from = memcpy(spare.bytes, from, (size_t)elements * type_size(shape.type));
            uint8_t *to = store_target(&store, spare.bytes, x, y, count);
            row_to_floats(values, from, imax(elements, BLOCK), shape.type);
            add_noise(step, values, x, y, count);
            row_from_floats(to, values, imax(elements, BLOCK), shape.type);
            store_row(&store, to, x, y, count);
        }
    store_close(&store);
}

/* The reference's loop, but built where fmaf() and floorf() are instructions. */
void LEVELED(field)(const image_step *step, void *workspace)
{
    (void)workspace;
    field_params field = step->field;
    for (int y = 0; y < step->dst.shape.height; y++)
        field_span(&field, step->x, step->y + y, step->dst.shape.width,
                   (float *)view_row(&step->dst, y));
}
