/* A byte_matrix over interleaved pixels: alone, and on the way to and from NV12. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

/* A byte_matrix in registers, with its weights in pairs. */
struct packed_matrix {
    uint32_t weights[MAX_CHANNELS][2], offset[MAX_CHANNELS];
    int shift;
};

DEVICE packed_matrix load_matrix(const byte_matrix &matrix)
{
    packed_matrix packed;
    static_assert(sizeof packed == sizeof matrix, "the same bytes");
    memcpy(&packed, __builtin_assume_aligned(&matrix, alignof(packed_matrix)), sizeof packed);
    return packed;
}

/* Channel `c` of a pixel that is packed in a word, before it is clamped. */
DEVICE int weigh(const packed_matrix &matrix, int c, uint32_t pixel)
{
    uint32_t sum = add_products<false>(matrix.offset[c], matrix.weights[c][0], pixel);
    return (int)add_products<true>(sum, matrix.weights[c][1], pixel) >> matrix.shift;
}

/* A group, with each pixel in the low bytes of a word. What lies above them has no weight. */
template <int CHANNELS>
DEVICE void read_packed(uint32_t *pixels, const pixel_tile &tile, int index, int y)
{
    uint32_t words[CHANNELS];
    read_words<CHANNELS>(words, tile_row(tile, y) + index * GROUP_PIXELS * CHANNELS);
#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++) {
        int word = i * CHANNELS / 4;
        pixels[i] =
            __funnelshift_r(words[word], words[imin(word + 1, CHANNELS - 1)], i * CHANNELS % 4 * 8);
    }
}

template <int CHANNELS>
DEVICE void write_weighed(const pixel_tile &tile, int index, int y, const packed_matrix &matrix,
                          const uint32_t *pixels)
{
    auto element = [&](int i) { return weigh(matrix, i % CHANNELS, pixels[i / CHANNELS]); };
#pragma unroll
    for (int i = 0; i < CHANNELS; i++)
        tile_row<uint32_t>(tile, y)[index * CHANNELS + i] = pack_clamped(
            element(4 * i), element(4 * i + 1), element(4 * i + 2), element(4 * i + 3));
}

KERNEL void weigh_channels(JOB_LIST list)
{
    __shared__ tile_memory<> source, result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    int channels_in = job.step.src.shape.channels, channels_out = job.step.dst.shape.channels;
    pixel_tile from = load_tile(source.bytes, job.step.src, rect);
    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, channels_out);
    const packed_matrix matrix = load_matrix(job.step.matrix);
    await_tile();
    with_channels(channels_in, [&](auto in) {
        with_channels(channels_out, [&](auto out) {
            for_each_cell(ceil_div(rect.width, GROUP_PIXELS), rect.height, [&](int index, int y) {
                uint32_t pixels[GROUP_PIXELS];
                read_packed<decltype(in)::value>(pixels, from, index, y);
                write_weighed<decltype(out)::value>(to, index, y, matrix, pixels);
            });
        });
    });
    store_bytes<ANY_CHANNELS>(job, rect, to, source.bytes);
}

bool plan_byte_matrix(gpu_job *job)
{
    if (!job->bytewise || job->mixed_ops != 1 ||
        !starts_with_byte_matrix(job->step.src.shape, job->step.ops, 1))
        return false;
    job->step.matrix = byte_matrix_of(job->step.ops);
    job->kernel = weigh_channels;
    int result_stride = tile_stride(job->tile_width, job->step.dst.shape.channels);
    job->tile_height = imin(job->tile_height, TILE_BYTES / result_stride);
    return true;
}

/* The chroma of a group's two pairs, with their first kind in the low halves. */
DEVICE uint2 sum_chroma(const packed_matrix &matrix, const uint32_t *pixels)
{
    auto sum = [&](uint32_t left, uint32_t right) {
        uint32_t own = pack_clamped(weigh(matrix, 1, left), weigh(matrix, 1, right),
                                    weigh(matrix, 2, left), weigh(matrix, 2, right));
        return (own & 0xff00ff) + (own >> 8 & 0xff00ff);
    };
    return make_uint2(sum(pixels[0], pixels[1]), sum(pixels[2], pixels[3]));
}

/* Tiles cover the source, and each makes both its luma and its chroma. */
KERNEL void to_nv12(JOB_LIST list)
{
    __shared__ tile_memory<> source, result;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    pixel_tile from = load_tile(source.bytes, step.src, rect);
    pixel_tile luma = interleaved_tile(result.bytes, rect.width, rect.height, 1);
    pixel_tile chroma = tile_rows(luma, rect.height, rect.height / 2);
    const packed_matrix matrix = load_matrix(step.matrix);
    await_tile();
    for_each_cell(ceil_div(rect.width, GROUP_PIXELS), chroma.height, [&](int index, int y) {
        uint32_t left = 0, right = 0;
#pragma unroll
        for (int row = 0; row < 2; row++) {
            uint32_t pixels[GROUP_PIXELS];
            read_packed<3>(pixels, from, index, 2 * y + row);
            write_weighed<1>(luma, index, 2 * y + row, matrix, pixels);
            uint2 sums = sum_chroma(matrix, pixels);
            left += sums.x;
            right += sums.y;
        }
        tile_row<uint32_t>(chroma, y)[index] = pack_bytes(nv12_mean(left), nv12_mean(left >> 16),
                                                          nv12_mean(right), nv12_mean(right >> 16));
    });
    __syncthreads();
    write_tile(step.dst, rect.x, rect.y, luma);
    write_tile(step.dst, rect.x, step.src.shape.height + rect.y / 2, chroma);
}

void plan_to_nv12(gpu_job *job)
{
    job->step.dst.shape.height = job->step.src.shape.height;
    job->kernel = to_nv12;
    plan_plain_tiles(job);
    job->tile_height &= -2;
}

KERNEL void from_nv12(JOB_LIST list)
{
    __shared__ tile_memory<> source, result;
    image_rect rect;
    const image_step &step = find_tile(list, &rect).step;
    image_rect shared = {rect.x, step.dst.shape.height + rect.y / 2, rect.width, rect.height / 2};
    pixel_tile luma = load_tile(source.bytes, step.src, rect);
    pixel_tile chroma = load_tile(source.bytes + TILE_BYTES / 3 * 2, step.src, shared);
    pixel_tile to = interleaved_tile(result.bytes, rect.width, rect.height, 3);
    const packed_matrix matrix = load_matrix(step.matrix);
    await_tile();
    for_each_cell(ceil_div(rect.width, GROUP_PIXELS), rect.height, [&](int index, int y) {
        uint32_t own, pairs;
        read_words<1>(&own, tile_row(luma, y) + index * GROUP_PIXELS);
        read_words<1>(&pairs, tile_row(chroma, y / 2) + index * GROUP_PIXELS);
        uint32_t pixels[] = {__byte_perm(own, pairs, 0x540), __byte_perm(own, pairs, 0x541),
                             __byte_perm(own, pairs, 0x762), __byte_perm(own, pairs, 0x763)};
        write_weighed<3>(to, index, y, matrix, pixels);
    });
    __syncthreads();
    write_tile(step.dst, rect.x, rect.y, to);
}

/* Luma has two thirds of the source's memory, and chroma the rest. */
void plan_from_nv12(gpu_job *job)
{
    job->kernel = from_nv12;
    plan_plain_tiles(job);
    int loaded = (TILE_BYTES - 6 * CHUNK_BYTES) / 3 * 2 /
                 loaded_row_bytes(job->tile_width, job->step.src.shape);
    job->tile_height = imin(loaded, TILE_BYTES / tile_stride(job->tile_width, 3)) & -2;
}
