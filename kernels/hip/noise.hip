/* Gaussian noise, a chunk at a time, and smooth fields of it. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

template <typename T> KERNEL void add_noise(JOB_LIST list)
{
    __shared__ tile_memory<> source, result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    pixel_tile from = load_tile(source.bytes, step.src, rect);
    pixel_tile to = tile_like(result.bytes, rect.width, rect.height, step.src.shape);
    const noise_params noise = step.noise;
    int stride = step.src.shape.channels == 1 ? noise.channels : 1, top = step.y + rect.y;
    int first = (step.x + rect.x) * noise.channels + step.first_channel;
    await_tile();

    for_each_cell(to.row_stride / CHUNK_BYTES, rect.height, [&](int column, int y) {
        constexpr int COUNT = CHUNK_BYTES / sizeof(T);
        uint64_t key = noise_row_key(&noise, top + y);
        uint32_t words[4];
        float values[COUNT];
        read_words<4>(words, tile_row(from, y) + column * CHUNK_BYTES);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] =
                noise_add(&noise, key, first + (column * COUNT + i) * stride,
                          sizeof(T) == 1 ? (float)byte_of(words, i) : bits_float(words[i % 4]));
        auto word = [&](int i) {
            return sizeof(T) == 1 ? pack_rounded(values + 4 * i) : float_bits(values[i]);
        };
        tile_row<uint4>(to, y)[column] = make_uint4(word(0), word(1), word(2), word(3));
    });
    store_tile<T>(job, rect, to, source.bytes);
}

void plan_noise(gpu_job *job)
{
    job->kernel = job->step.src.shape.type == TYPE_U8 ? add_noise<uint8_t> : add_noise<float>;
    plan_plain_tiles(job);
}

enum { FIELD_SPAN = 16, FIELD_SPANS = 8 }; /* a thread's pixels share their points of the lattice */

KERNEL void make_field(JOB_LIST list)
{
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    const field_params field = step.field;
    for_each_cell(ceil_div(rect.width, FIELD_SPAN), rect.height, [&](int span, int y) {
        int x = rect.x + span * FIELD_SPAN;
        field_span(&field, step.x + x, step.y + rect.y + y,
                   imin(FIELD_SPAN, rect.x + rect.width - x),
                   (float *)view_at(&step.dst, x, rect.y + y, 0));
    });
}

void plan_field(gpu_job *job)
{
    job->kernel = make_field;
    job->tile_width = FIELD_SPAN * FIELD_SPANS;
    job->tile_height = BLOCK_THREADS / FIELD_SPANS;
}
