/* From pixels to the bits of a scan, with the arithmetic of kernels/jpeg.h. Each block's codes are
 * measured first, so that all can then be written at once. */
#include "kernels/hip/encode.h"

struct block_place {
    int component, x, y; /* of its first sample */
    /* It only fills its MCU, beyond the image. libjpeg gives it the DC before, and nothing else. */
    bool is_filler;
};

DEVICE block_place place_of(const encoder_job &job, int block)
{
    int mcu = block / job.mcu_blocks, in_mcu = block % job.mcu_blocks;
    int x = mcu % job.mcus_across, y = mcu / job.mcus_across;
    if (in_mcu < job.luma_blocks && job.luma_blocks > 1) {
        x = 2 * x + in_mcu % 2;
        y = 2 * y + in_mcu / 2;
    }
    return {imax(in_mcu - job.luma_blocks + 1, 0), x * JPEG_BLOCK, y * JPEG_BLOCK,
            x * JPEG_BLOCK >= job.pixels.shape.width || y * JPEG_BLOCK >= job.pixels.shape.height};
}

DEVICE const uint8_t *pixel_at(const image_view &pixels, int x, int y)
{
    return in_global(view_row(&pixels, imin(y, pixels.shape.height - 1))) +
           imin(x, pixels.shape.width - 1) * pixels.shape.channels;
}

DEVICE int sample_at(const image_view &pixels, int component, int x, int y)
{
    if (component == JPEG_LUMA) {
        const uint8_t *pixel = pixel_at(pixels, x, y);
        return pixels.shape.channels == 1 ? *pixel : jpeg_luma(pixel[0], pixel[1], pixel[2]);
    }
    int top = 2 * imin(y, (pixels.shape.height - 1) / 2), sum = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const uint8_t *pixel = pixel_at(pixels, 2 * x + i % 2, top + i / 2);
        sum += component == JPEG_BLUE ? jpeg_blue_chroma(pixel[0], pixel[1], pixel[2])
                                      : jpeg_red_chroma(pixel[0], pixel[1], pixel[2]);
    }
    return jpeg_downsample(sum, x);
}

/* A thread takes a row of a block, and then a column. A warp has the same block of several MCUs, so
 * that its lanes do the same work. */
CODEC_KERNEL void quantize(encoder_list list)
{
    __shared__ int32_t rows[TRANSFORMED_BLOCKS][JPEG_BLOCK][JPEG_BLOCK + 1];
    __shared__ uint4 ordered[TRANSFORMED_BLOCKS][JPEG_BLOCK];
    uint32_t number;
    const encoder_job &job = find_job(list, &number);
    int own = (int)threadIdx.x / JPEG_BLOCK, line = (int)threadIdx.x % JPEG_BLOCK;
    int mcu = (int)number / job.mcu_blocks * TRANSFORMED_BLOCKS + own;
    int block = mcu * job.mcu_blocks + (int)number % job.mcu_blocks;
    block_place place = place_of(job, block);

    int32_t v[JPEG_BLOCK];
#pragma unroll 2
    for (int i = 0; i < JPEG_BLOCK; i++)
        rows[own][line][i] =
            place.is_filler
                ? 0
                : sample_at(job.pixels, place.component, place.x + i, place.y + line) - 128;
    dct_forward(rows[own][line], 1, true);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++)
        v[i] = rows[own][i][line];
    dct_forward(v, 1, false);
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++) {
        auto by = in_global(job.tables)->quantizers[place.component > 0][i * JPEG_BLOCK + line];
        ((int16_t *)ordered[own])[by.place] =
            (int16_t)jpeg_count_steps(v[i], by.step, by.reciprocal);
    }
    __syncthreads();
    if (block < job.block_count)
        ((uint4 *)in_global(job.coefficients))[(size_t)block * JPEG_BLOCK + line] =
            ordered[own][line];
}

/* A DC is coded as a difference from the last of its component. */
DEVICE int dc_difference(const encoder_job &job, int block, block_place place)
{
    const int16_t *coefficients = in_global(job.coefficients);
    int before = block - job.mcu_blocks;
    if (place.component == JPEG_LUMA) {
        before = block % job.mcu_blocks > 0 ? block - 1 : before + job.luma_blocks - 1;
        while (before > 0 && place_of(job, before).is_filler)
            before--;
    }
    return place.is_filler
               ? 0
               : coefficients[(size_t)block * JPEG_COEFFICIENTS] -
                     (before < 0 ? 0 : coefficients[(size_t)before * JPEG_COEFFICIENTS]);
}

typedef uint32_t code_tables[HUFFMAN_TABLES][HUFFMAN_SYMBOLS];

DEVICE void load_codes(code_tables codes, const encoder_job &job)
{
    static_assert((int)CODEC_THREADS == HUFFMAN_SYMBOLS, "a thread has an entry of each table");
#pragma unroll
    for (int table = 0; table < HUFFMAN_TABLES; table++)
        codes[table][threadIdx.x] = in_global(job.tables)->codes[table][threadIdx.x];
    __syncthreads();
}

/* Calls put(bits, count) for each symbol with its value. A negative value is stored less one. */
template <typename Put>
DEVICE void code_block(const encoder_job &job, const code_tables codes, int block, Put put)
{
    auto put_symbol = [&](int table, int zeros, int value) {
        int value_bits = 32 - __clz(value < 0 ? -value : value);
        uint32_t entry = codes[table][zeros * 16 + value_bits];
        put(entry >> 8 << value_bits | ((value - (value < 0)) & ((1 << value_bits) - 1)),
            (int)(entry & 255) + value_bits);
    };
    block_place place = place_of(job, block);
    int dc_table = place.component == JPEG_LUMA ? HUFFMAN_LUMA_DC : HUFFMAN_CHROMA_DC, zeros = -1;
    put_symbol(dc_table, 0, dc_difference(job, block, place));
    const uint2 *quads = (const uint2 *)in_global(job.coefficients) + (size_t)block * 16;
#pragma unroll 1
    for (int i = 0; i < JPEG_COEFFICIENTS / 4; i++) {
        uint2 quad = __ldg(quads + i);
        uint64_t values = (uint64_t)quad.y << 32 | (i == 0 ? quad.x & 0xffff0000 : quad.x);
        int left = 4;
        for (; values != 0; values >>= 16, left--, zeros++) {
            if ((int16_t)values == 0)
                continue;
            for (; zeros > HUFFMAN_LONGEST_RUN; zeros -= HUFFMAN_LONGEST_RUN + 1)
                put_symbol(dc_table + 1, HUFFMAN_LONGEST_RUN, 0);
            put_symbol(dc_table + 1, zeros, (int16_t)values);
            zeros = -1;
        }
        zeros += left;
    }
    if (zeros > 0)
        put_symbol(dc_table + 1, 0, 0);
}

CODEC_KERNEL void measure(encoder_list list)
{
    __shared__ code_tables codes;
    uint32_t number;
    const encoder_job &job = find_job(list, &number);
    load_codes(codes, job);
    int block = (int)(number * CODEC_THREADS + threadIdx.x);
    if (block >= job.block_count)
        return;
    uint32_t total = 0;
    code_block(job, codes, block, [&](uint32_t, int count) { total += count; });
    in_global(job.bits)[block] = total;
}

/* Gives each block its first bit, and the scan its words, which it zeroes. The scans lie end to end
 * in any order, so that one transfer takes them all. */
CODEC_KERNEL void place_scan(encoder_list list)
{
    __shared__ uint32_t first_word;
    const encoder_job &job = *constant_record(list.jobs + blockIdx.x);
    uint32_t *bits = in_global(job.bits), total = 0;
    for (int first = 0; first < job.block_count; first += CODEC_THREADS) {
        int block = first + (int)threadIdx.x;
        uint32_t more,
            before = sum_before<CODEC_THREADS>(block < job.block_count ? bits[block] : 0, &more);
        if (block < job.block_count)
            bits[block] = total + before;
        total += more;
    }
    uint32_t words = (total + 31) / 32;
    if (threadIdx.x == 0) {
        first_word = atomicAdd(in_global(job.word_count), words);
        *in_global(job.scan) = {first_word, (total + 7) / 8};
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < words; i += CODEC_THREADS)
        in_global(job.words)[first_word + i] = 0;
}

/* The last block fills its byte with ones. */
CODEC_KERNEL void write_scan(encoder_list list)
{
    __shared__ code_tables codes;
    uint32_t number;
    const encoder_job &job = find_job(list, &number);
    load_codes(codes, job);
    int block = (int)(number * CODEC_THREADS + threadIdx.x);
    if (block >= job.block_count)
        return;
    uint32_t first_bit = in_global(job.bits)[block];
    uint32_t *word = in_global(job.words) + in_global(job.scan)->first_word + first_bit / 32;
    uint64_t held = 0;
    int count = (int)(first_bit % 32);
    auto put = [&](uint32_t bits, int more) {
        held = held << more | bits;
        count += more;
        if (count >= 32)
            atomicOr(in_global(word++), __byte_perm((uint32_t)(held >> (count -= 32)), 0, 0x0123));
    };
    code_block(job, codes, block, put);
    if (block == job.block_count - 1)
        put((1 << (-count & 7)) - 1, -count & 7);
    if (count > 0)
        put(0, 32 - count);
}

void quantize_blocks(encoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(quantize, dim3(blocks), dim3(CODEC_THREADS), 0, stream, list);
}

void measure_codes(encoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(measure, dim3(blocks), dim3(CODEC_THREADS), 0, stream, list);
}

void place_codes(encoder_list list, hipStream_t stream)
{
    hipLaunchKernelGGL(place_scan, dim3(list.count), dim3(CODEC_THREADS), 0, stream, list);
}

void write_codes(encoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(write_scan, dim3(blocks), dim3(CODEC_THREADS), 0, stream, list);
}
