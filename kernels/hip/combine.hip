/* Combining two images, a word at a time. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

enum { COMBINED_BYTES = per_vendor(TILE_BYTES, 15 << 9) }; /* of each of three tiles */

template <typename T>
DEVICE uint32_t combine_words(int code, const combine_params &params, uint32_t x, uint32_t other)
{
    float results[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        results[i] = combine(code, &params, (float)byte_of(&x, i), (float)byte_of(&other, i));
    return sizeof(T) == 1 ? pack_rounded(results)
                          : float_bits(combine(code, &params, bits_float(x), bits_float(other)));
}

template <typename T> KERNEL void combine_images(JOB_LIST list)
{
    __shared__ tile_memory<> first; /* which is also the store's spare */
    __shared__ tile_memory<COMBINED_BYTES> second, result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const combine_params params = job.step.combine;
    pixel_tile x = load_tile(first.bytes, job.step.src, rect);
    pixel_tile other = load_tile(second.bytes, job.step.other, rect);
    pixel_tile to = tile_like(result.bytes, rect.width, rect.height, job.step.src.shape);
    await_tile();

    for_each_cell(to.row_stride / CHUNK_BYTES, rect.height, [&](int column, int y) {
        uint32_t a[4], b[4];
        read_words<4>(a, tile_row(x, y) + column * CHUNK_BYTES);
        read_words<4>(b, tile_row(other, y) + column * CHUNK_BYTES);
#pragma unroll
        for (int code = 0; code < COMBINE_CODE_COUNT; code++) {
            auto word = [&](int i) { return combine_words<T>(code, params, a[i], b[i]); };
            if (code == params.code)
                tile_row<uint4>(to, y)[column] = make_uint4(word(0), word(1), word(2), word(3));
        }
    });
    store_tile<T>(job, rect, to, first.bytes);
}

void plan_combine(gpu_job *job)
{
    bool bytes = job->step.src.shape.type == TYPE_U8;
    job->kernel = bytes ? combine_images<uint8_t> : combine_images<float>;
    plan_plain_tiles(job, COMBINED_BYTES);
}
