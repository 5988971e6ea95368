/* Warping. A block guesses from its corners which part of the source it needs, and loads that. Any
 * pixel that proves the guess wrong, or touches the border, is sampled from the image itself. */
#include "kernels/hip/warp.h"

enum {
    /* Holds what the largest tile of RGB covers at any angle. */
    FOOTPRINT_BYTES = per_vendor(20 << 10, 39 << 9),
    WIDEST_TILE = 64,
    TALLEST_TILE = 32,
    SMALLEST_TILE = 128 /* pixels */
};

struct loaded_source {
    pixel_tile tile;
    int x, y;               /* where it begins in the image */
    unsigned columns, rows; /* of the places at which a whole window begins; 0 for none */
};

/* As much of the footprint as is inside the image, and fits. */
DEVICE loaded_source load_footprint(uint8_t *memory, const image_step &step, image_rect rect,
                                    int taps)
{
    const image_shape &shape = step.src.shape;
    image_rect wanted = footprint(step, find_corners(step, rect, taps), taps);
    int x = iclamp(wanted.x, 0, shape.width), y = iclamp(wanted.y, 0, shape.height);
    int width = iclamp(wanted.x + wanted.width, 0, shape.width) - x;
    int height = imin(iclamp(wanted.y + wanted.height, 0, shape.height) - y,
                      FOOTPRINT_BYTES / loaded_row_bytes(width, shape));
    if (width < taps || height < taps)
        return {{memory, 0, 0, 0, 0}, 0, 0, 0, 0};
    return {load_tile(memory, step.src, {x, y, width, height}), x, y, (unsigned)(width - taps + 1),
            (unsigned)(height - taps + 1)};
}

/* Returns whether the window is loaded. Its `first` pixel is safe to read from even if not. */
DEVICE bool find_window(const loaded_source &source, warp_position position, int taps,
                        int pixel_bytes, const uint8_t **first)
{
    unsigned x = warp_first(position.x, taps) - source.x;
    unsigned y = warp_first(position.y, taps) - source.y;
    bool loaded = x < source.columns && y < source.rows;
    *first = source.tile.data + (loaded ? y * source.tile.row_stride + x * pixel_bytes : 0);
    return loaded;
}

template <typename T, int TAPS>
DEVICE void sample_image(T *pixel, const image_step &step, warp_position position)
{
#pragma unroll 1
    for (int c = 0; c < step.src.shape.channels; c++)
        pixel[c] = (T)warp_sample(&step.src, &step.window.border, position, c, TAPS, TYPE_OF<T>);
}

/* Gives a constant border's value to the pixels that sample nothing else, and returns their bits.
 */
template <int CHANNELS>
DEVICE int fill_misses(pixel_group *group, const warp_position *positions, const image_step &step)
{
    const image_shape shape = step.src.shape;
    const image_border border = step.window.border;
    int filled = 0;
#pragma unroll
    for (int i = 0; i < GROUP_PIXELS; i++) {
        bool misses = warp_misses(shape, border.mode, positions[i], WARP_LINEAR);
        filled |= misses << i;
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
            group->at[i][c] = misses ? (uint32_t)border.value[c] : group->at[i][c];
    }
    return filled;
}

/* A thread keeps to one column of groups. `locate(i, y)` places pixel i of its group in row y. */
template <int CHANNELS, typename Locate>
DEVICE void warp_groups(const image_step &step, const loaded_source &source, const pixel_tile &to,
                        int index, image_rect rect, Locate locate)
{
    constexpr int COLUMNS = WIDEST_TILE / GROUP_PIXELS;
#pragma unroll 1
    for (int y = (int)threadIdx.x / COLUMNS; y < rect.height; y += BLOCK_THREADS / COLUMNS) {
        pixel_group group;
        warp_position positions[GROUP_PIXELS];
        int missing = 0;
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++) {
            warp_position position = positions[i] = locate(i, rect.y + y);
            const uint8_t *first;
            missing |= !find_window(source, position, WARP_LINEAR, CHANNELS, &first) << i;
            sample_linear<CHANNELS>(group.at[i], first, source.tile.row_stride, position);
        }
        if (missing)
            missing &= ~fill_misses<CHANNELS>(&group, positions, step);
        write_group<CHANNELS, 1>(to, index, y, group);

#pragma unroll 1
        for (int x = index * GROUP_PIXELS; missing && x < rect.width; x++, missing >>= 1)
            if (missing & 1)
                sample_image<uint8_t, WARP_LINEAR>(
                    tile_row(to, y) + x * CHANNELS, step,
                    warp_locate(&step, rect.x + x, rect.y + y, WARP_LINEAR));
    }
}

/* `rect` is in the whole result. */
template <int CHANNELS>
DEVICE void warp_linear_bytes(const image_step &step, const loaded_source &source,
                              const pixel_tile &to, image_rect rect)
{
    int index = (int)threadIdx.x % (WIDEST_TILE / GROUP_PIXELS), x = rect.x + index * GROUP_PIXELS;
    int last = rect.x + rect.width - 1;
    if (x > last)
        return;
    const warp_params warp = step.warp;
    if (warp.kind == WARP_AFFINE) {
        warp_position columns[GROUP_PIXELS];
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++)
            columns[i] = affine_column_terms(warp.matrix, imin(x + i, last));
        warp_groups<CHANNELS>(step, source, to, index, rect, [&](int i, int y) {
            return affine_position(columns[i], affine_row_terms(warp.matrix, y, WARP_LINEAR),
                                   WARP_LINEAR);
        });
    } else if (warp.kind == WARP_PERSPECTIVE) {
        warp_groups<CHANNELS>(step, source, to, index, rect, [&](int i, int y) {
            return perspective_position(warp.matrix, x + i, y, WARP_LINEAR);
        });
    } else {
        const image_view map = step.other;
        warp_groups<CHANNELS>(step, source, to, index, rect, [&](int i, int y) {
            return map_position(&warp, in_global(map_entry(&map, imin(x + i, last), y)), x + i, y,
                                WARP_LINEAR);
        });
    }
}

template <typename T, int TAPS, int CHANNELS>
DEVICE void warp_pixels(const image_step &step, const loaded_source &source, const pixel_tile &to,
                        image_rect rect)
{
    int channels = CHANNELS ? CHANNELS : step.src.shape.channels;
    border_mode border = step.window.border.mode;
    for_each_cell(rect.width, rect.height, [&](int x, int y) {
        warp_position position = warp_locate(&step, rect.x + x, rect.y + y, TAPS);
        T *pixel = tile_row<T>(to, y) + x * channels;
        const uint8_t *first;
        if (!find_window(source, position, TAPS, channels * (int)sizeof(T), &first)) {
            sample_image<T, TAPS>(pixel, step, position);
            return;
        }
#pragma unroll CHANNELS ? CHANNELS : 1
        for (int c = 0; c < channels; c++) {
            float sum = weigh_window<TAPS>(position, border, [&](int right, int down) {
                return exact_float(
                    ((const T *)(first + down * source.tile.row_stride))[right * channels + c]);
            });
            pixel[c] =
                TAPS == WARP_NEAREST ? ((const T *)first)[c] : (T)warp_round(sum, TAPS, TYPE_OF<T>);
        }
    });
}

/* Linear sampling has a kernel for each number of CHANNELS. */
template <typename T, int CHANNELS> DENSE_KERNEL_IF(sizeof(T) > 1) void warp_tile(JOB_LIST list)
{
    __shared__ tile_memory<FOOTPRINT_BYTES> memory;
    constexpr int BYTE_TILE = WIDEST_TILE * TALLEST_TILE * MAX_CHANNELS;
    __shared__ tile_memory<per_vendor(TILE_BYTES, sizeof(T) == 1 ? BYTE_TILE : TILE_BYTES)> result;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    int taps = CHANNELS == ANY_CHANNELS ? step.window.width : (int)WARP_LINEAR;
    loaded_source source = load_footprint(memory.bytes, step, rect, taps);
    pixel_tile to =
        interleaved_tile(result.bytes, rect.width, rect.height, shape_pixel_bytes(step.src.shape));
    image_rect place = rect_moved(rect, step.x, step.y);
    await_tile();

    if constexpr (CHANNELS != ANY_CHANNELS && sizeof(T) == 1)
        warp_linear_bytes<CHANNELS>(step, source, to, place);
    else if constexpr (CHANNELS != ANY_CHANNELS)
        warp_pixels<T, WARP_LINEAR, CHANNELS>(step, source, to, place);
    else if (taps == WARP_NEAREST)
        warp_pixels<T, WARP_NEAREST, ANY_CHANNELS>(step, source, to, place);
    else
        warp_pixels<T, WARP_CUBIC, ANY_CHANNELS>(step, source, to, place);
    store_tile<T, CHANNELS>(job, rect, to, memory.bytes);
}

/* Judged in the middle of the result. A map is on the device, and taken to keep the scale. */
static bool tile_fits(const image_step &step, int width, int height)
{
    const image_shape &shape = step.src.shape;
    image_rect middle = {(step.dst.shape.width - width) / 2, (step.dst.shape.height - height) / 2,
                         width, height};
    image_rect needed = {0, 0, width + height / 2, height + width / 2};
    if (step.warp.kind < WARP_MAP) {
        int taps = step.window.width;
        position_range corners = corner_range(step, middle, 0, taps);
        for (int corner = 1; corner < 4; corner++)
            corners = joined(corners, corner_range(step, middle, corner, taps));
        needed = footprint(step, corners, taps);
    }
    int row_bytes = loaded_row_bytes(imin(needed.width, shape.width), shape);
    return imin(needed.height, shape.height) <= FOOTPRINT_BYTES / row_bytes &&
           height * tile_row_bytes(width, shape) <= TILE_BYTES;
}

template <typename T> static gpu_kernel warp_kernel(const image_step &step)
{
    if (step.window.width != WARP_LINEAR)
        return warp_tile<T, ANY_CHANNELS>;
    return by_channels(step.src.shape.channels, warp_tile<T, 1>, warp_tile<T, 3>, warp_tile<T, 4>);
}

void plan_warp(gpu_job *job)
{
    if (plan_affine_bytes(job) || plan_warp_of_floats(job))
        return;
    const image_step &step = job->step;
    job->kernel =
        step.src.shape.type == TYPE_U8 ? warp_kernel<uint8_t>(step) : warp_kernel<float>(step);

    /* Where even a small tile covers too much, most of what it could load would go unused. */
    int width = imin(step.dst.shape.width, WIDEST_TILE);
    int height = imin(step.dst.shape.height, TALLEST_TILE);
    while (width * height > SMALLEST_TILE && !tile_fits(step, width, height)) {
        if (width > 2 * height || (width > height && step.src.shape.type != TYPE_U8))
            width = (int)align_up(width / 2, GROUP_PIXELS);
        else
            height /= 2;
    }
    job->tile_width = width;
    job->tile_height = height;
}
