/* From a JPEG's coefficients to the pixels of a region, with the arithmetic of kernels/jpeg.h. */
#include "kernels/hip/bytes.h"
#include "kernels/hip/decode.h"

/* A block's DC is coded as a difference from the last of its component. Restarts are ignored here,
 * and sums wrap, as libjpeg's do. Each thread takes a run of MCUs. */
CODEC_KERNEL void sum_differences(decoder_list list)
{
    const decoder_job &job = *constant_record(list.jobs + blockIdx.x);
    if (job.scan_count > 1)
        return;
    int luma_blocks = job.luma_blocks, mcu_blocks = job.mcu_blocks;
    int count = (job.mcus.y + job.mcus.height) * job.mcus_across;
    int share = ceil_div(count, CODEC_THREADS), first = imin((int)threadIdx.x * share, count);
    int16_t *begin = in_global(job.dc) + first * mcu_blocks;
    int16_t *end = begin + imin(share, count - first) * mcu_blocks;

    uint32_t luma = 0, blue = 0, red = 0, total;
    auto add_run = [&](auto add) {
        for (int16_t *mcu = begin; mcu < end; mcu += mcu_blocks) {
            for (int i = 0; i < luma_blocks; i++)
                add(luma, mcu[i]);
            if (mcu_blocks > 1) {
                add(blue, mcu[luma_blocks]);
                add(red, mcu[luma_blocks + 1]);
            }
        }
    };
    add_run([](uint32_t &sum, int16_t dc) { sum += dc; });
    luma = sum_before<CODEC_THREADS>(luma, &total);
    blue = sum_before<CODEC_THREADS>(blue, &total);
    red = sum_before<CODEC_THREADS>(red, &total);
    add_run([](uint32_t &sum, int16_t &dc) { dc = (int16_t)(sum += dc); });
}

DEVICE int dc_of(const decoder_job &job, int mcu, int block)
{
    const int16_t *sums = in_global(job.dc);
    int interval = job.restart_interval, restart = interval ? mcu - mcu % interval : 0;
    int last_of_component = imax(block, job.luma_blocks - 1);
    int before = restart ? sums[(restart - 1) * job.mcu_blocks + last_of_component] : 0;
    return (int16_t)(sums[mcu * job.mcu_blocks + block] - before);
}

/* The samples of one component of the job's `mcus`. */
struct sample_plane {
    uint8_t *data;
    int stride;
};

DEVICE sample_plane plane_of(const decoder_job &job, int component)
{
    size_t chroma_bytes = (size_t)job.mcus.width * job.mcus.height * JPEG_COEFFICIENTS;
    return {in_global(job.planes) +
                (component ? job.luma_blocks + component - 1 : 0) * chroma_bytes,
            job.mcus.width * JPEG_BLOCK * (component ? 1 : job.frame.across)};
}

/* Whether all of a block's values are from -LIMIT up to LIMIT, which is a power of two. */
template <uint32_t LIMIT> DEVICE bool is_within(const int32_t *block)
{
    uint32_t all = 0;
#pragma unroll
    for (int i = 0; i < JPEG_COEFFICIENTS; i++)
        all |= (uint32_t)block[i] + LIMIT;
    return all < 2 * LIMIT;
}

/* The first two limits follow from the last, and keep the products small. */
DEVICE bool inverse_transform(int32_t *block)
{
    if (!is_within<1 << 12>(block))
        return false;
#pragma unroll
    for (int i = 0; FOR_AMD && i < JPEG_COEFFICIENTS; i++)
        block[i] = of_bits(block[i], 13);
#pragma unroll
    for (int x = 0; x < JPEG_BLOCK; x++)
        dct_inverse(block + x, JPEG_BLOCK, true);
    if (!is_within<1 << 14>(block))
        return false;
#pragma unroll
    for (int y = 0; y < JPEG_BLOCK; y++)
        dct_inverse(block + y * JPEG_BLOCK, 1, false);
    return is_within<JPEG_SAMPLE_LIMIT>(block);
}

/* A thread to a block, which stays in its registers. */
CODEC_KERNEL void transform(decoder_list list)
{
    __shared__ int32_t steps[3][JPEG_COEFFICIENTS + 4]; /* padded, to lie in different banks */
    uint32_t number;
    const decoder_job &job = find_job(list, &number);
    int thread = (int)threadIdx.x;
    if (thread < job.frame.components * JPEG_COEFFICIENTS)
        steps[thread / JPEG_COEFFICIENTS][thread % JPEG_COEFFICIENTS] =
            job.frame.steps[thread / JPEG_COEFFICIENTS][thread % JPEG_COEFFICIENTS];
    __syncthreads();

    uint32_t index = number * CODEC_THREADS + thread, mcu = index / job.mcu_blocks;
    int in_mcu = (int)(index % job.mcu_blocks), component = imax(in_mcu - job.luma_blocks + 1, 0);
    int x = (int)(mcu % job.mcus.width), y = (int)(mcu / job.mcus.width);
    if (y >= job.mcus.height)
        return;

    const uint4 *chunks = (const uint4 *)(job.coefficients + (size_t)index * JPEG_COEFFICIENTS);
    uint32_t pairs[JPEG_COEFFICIENTS / 2];
#pragma unroll
    for (int i = 0; i < JPEG_COEFFICIENTS / 2; i += 4) {
        uint4 chunk = __ldg(chunks + i / 4);
        pairs[i] = chunk.x, pairs[i + 1] = chunk.y, pairs[i + 2] = chunk.z, pairs[i + 3] = chunk.w;
    }
    int32_t block[JPEG_COEFFICIENTS];
    block[0] = dc_of(job, (job.mcus.y + y) * job.mcus_across + job.mcus.x + x, in_mcu) *
               steps[component][0];
#pragma unroll
    for (int i = 1; i < JPEG_COEFFICIENTS; i++) {
        int place = jpeg_zigzag(i % JPEG_BLOCK, i / JPEG_BLOCK);
        block[i] = afresh(
            small_product((int16_t)(pairs[place / 2] >> place % 2 * 16), steps[component][place]));
    }
    if (!inverse_transform(block))
        refuse(job);

    if (component == 0) {
        x = x * job.frame.across + in_mcu % job.frame.across;
        y = y * job.frame.down + in_mcu / job.frame.across;
    }
    sample_plane plane = plane_of(job, component);
    uint8_t *to = plane.data + ((size_t)y * plane.stride + x) * JPEG_BLOCK;
#pragma unroll
    for (int i = 0; i < JPEG_COEFFICIENTS; i += JPEG_BLOCK, to += plane.stride) {
        auto word = [](const int32_t *v) {
            return pack_clamped(v[0] + 128, v[1] + 128, v[2] + 128, v[3] + 128);
        };
        *(uint2 *)to = make_uint2(word(block + i), word(block + i + 4));
    }
}

/* Row `y` is counted from the top of the job's `mcus`. */
DEVICE void read_eight(int *samples, sample_plane plane, int x, int y)
{
    uint2 bytes = __ldg((const uint2 *)(plane.data + (size_t)y * plane.stride + x));
    uint32_t words[] = {bytes.x, bytes.y};
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++)
        samples[i] = (int)byte_of(words, i);
}

/* The four samples from `x` on, and one on either side, of a row that ends after `width`. */
DEVICE void read_six(int *samples, sample_plane plane, int x, int y, int width)
{
    const uint8_t *row = plane.data + (size_t)y * plane.stride;
    uint32_t word = __ldg((const uint32_t *)(row + x));
    samples[0] = __ldg(row + imax(x - 1, 0));
    samples[5] = __ldg(row + imin(x + 4, width - 1));
#pragma unroll
    for (int i = 0; i < 4; i++)
        samples[i + 1] = x + i < width ? (int)byte_of(&word, i) : samples[5];
}

/* One chroma component of eight pixels, `x` into the region on row `y` of the image. */
DEVICE void upsample(int *samples, const decoder_job &job, int component, int x, int y)
{
    const jpeg_frame &frame = job.frame;
    sample_plane plane = plane_of(job, component);
    int top = job.mcus.y * JPEG_BLOCK, own_row = (frame.down == 2 ? y >> 1 : y) - top;
    int other_row = jpeg_neighbour(y, (frame.height + 1) >> 1) - top;
    int other[JPEG_BLOCK];
    if (frame.across == 1) {
        read_eight(samples, plane, x, own_row);
        if (frame.down == 1)
            return;
        read_eight(other, plane, x, other_row);
#pragma unroll
        for (int i = 0; i < JPEG_BLOCK; i++)
            samples[i] = jpeg_upsample_once(samples[i], other[i], y);
        return;
    }

    int own[6], width = (job.region.width + 1) >> 1;
    bool repeats = jpeg_repeats_chroma((frame.width + 1) >> 1), both = frame.down == 2 && !repeats;
    read_six(own, plane, x >> 1, own_row, width);
    if (both) {
        read_six(other, plane, x >> 1, other_row, width);
#pragma unroll
        for (int i = 0; i < 6; i++)
            own[i] = jpeg_upsample_down(own[i], other[i]);
    }
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++) {
        int nearest = own[i / 2 + 1], beside = own[i / 2 + i % 2 * 2];
        samples[i] = both      ? jpeg_upsample_across(nearest, beside, i)
                     : repeats ? nearest
                               : jpeg_upsample_once(nearest, beside, i);
    }
}

/* Eight pixels, as far as the aligned row has room for them. */
DEVICE void paint_eight(const decoder_job &job, int x, int y)
{
    int image_y = job.region.y + y, luma[JPEG_BLOCK], blue[JPEG_BLOCK], red[JPEG_BLOCK];
    read_eight(luma, plane_of(job, 0), x, image_y - job.mcus.y * job.frame.down * JPEG_BLOCK);
    uint8_t *row = in_global(view_row(&job.pixels, y));
    auto pack = [](const int *v) {
        return make_uint2(pack_clamped(v[0], v[1], v[2], v[3]),
                          pack_clamped(v[4], v[5], v[6], v[7]));
    };
    if (job.pixels.shape.channels == 1) {
        *(uint2 *)(row + x) = pack(luma);
        return;
    }

#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++)
        blue[i] = red[i] = 128;
    if (job.frame.components == 3) {
        upsample(blue, job, 1, x, image_y);
        upsample(red, job, 2, x, image_y);
    }
    int rgb[3 * JPEG_BLOCK];
#pragma unroll
    for (int i = 0; i < JPEG_BLOCK; i++) {
        rgb[3 * i] = luma[i] + jpeg_red_offset(red[i]);
        rgb[3 * i + 1] = luma[i] + jpeg_green_offset(blue[i], red[i]);
        rgb[3 * i + 2] = luma[i] + jpeg_blue_offset(blue[i]);
    }
#pragma unroll
    for (int i = 0; i < 3 * JPEG_BLOCK; i += 8)
        if (3 * x + i < job.pixels.row_stride)
            *(uint2 *)(row + 3 * x + i) = pack(rgb + i);
}

CODEC_KERNEL void paint(decoder_list list)
{
    constexpr int ACROSS = PAINTED_COLUMNS / JPEG_BLOCK, DOWN = CODEC_THREADS / ACROSS;
    uint32_t number;
    const decoder_job &job = find_job(list, &number);
    int tiles_across = ceil_div(job.region.width, PAINTED_COLUMNS), thread = (int)threadIdx.x;
    int x = (int)number % tiles_across * PAINTED_COLUMNS + thread % ACROSS * JPEG_BLOCK;
    int top = (int)number / tiles_across * PAINTED_ROWS;
    int bottom = x < job.region.width ? imin(top + PAINTED_ROWS, job.region.height) : top;
#pragma unroll 1
    for (int y = top + thread / ACROSS; y < bottom; y += DOWN)
        paint_eight(job, x, y);
}

void sum_dc(decoder_list list, hipStream_t stream)
{
    hipLaunchKernelGGL(sum_differences, dim3(list.count), dim3(CODEC_THREADS), 0, stream, list);
}

void transform_blocks(decoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(transform, dim3(blocks), dim3(CODEC_THREADS), 0, stream, list);
}

void paint_pixels(decoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(paint, dim3(blocks), dim3(CODEC_THREADS), 0, stream, list);
}
