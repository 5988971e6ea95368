/* Overlays: the patches that cross a tile are laid on it where it was loaded. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

/* `rect` is the tile's place in the whole result. */
template <typename T>
DEVICE void lay_patch(const image_step &step, const overlay_patch *patch, const pixel_tile &tile,
                      image_rect rect)
{
    image_rect part = rect_overlap(patch->rect, rect);
    if (rect_is_empty(part))
        return;
    overlay_format format = overlay_format_of(step.src.shape, &step.other, &step.overlay);
    format.type = sizeof(T) == 1 ? TYPE_U8 : TYPE_F32;
    overlay_source corner =
        overlay_source_at(patch, &step.other, &step.overlay.mask, part.x, part.y);
    int over_step = step.other.data ? format.over_channels * (int)sizeof(T) : 0;
    ptrdiff_t over_stride = step.other.row_stride, mask_stride = step.overlay.mask.row_stride;
    float white = step.overlay.white;

    await_tile();
    with_channels(format.channels, [&](auto channels) {
        format.channels = decltype(channels)::value;
        for_each_cell(part.width, part.height, [&](int x, int y) {
            T *pixel =
                tile_row<T>(tile, part.y - rect.y + y) + (part.x - rect.x + x) * format.channels;
            const uint8_t *mask =
                format.has_mask ? in_global(corner.mask) + y * mask_stride + x * sizeof(T) : NULL;
            overlay_pixel(format, white, (uint8_t *)pixel,
                          in_global(corner.over) + y * over_stride + x * over_step,
                          AS_GLOBAL(mask));
        });
    });
}

template <typename T> KERNEL void overlay(JOB_LIST list)
{
    __shared__ tile_memory<> memory, spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    pixel_tile tile = load_tile(memory.bytes, step.src, rect);
    const overlay_patch *patches = constants_of<overlay_patch>(step);
#pragma unroll 1
    for (uint32_t i = 0; i < step.constant_bytes / sizeof *patches; i++)
        lay_patch<T>(step, &patches[i], tile, rect_moved(rect, step.x, step.y));
    store_tile<T>(job, rect, tile, spare.bytes);
}

void plan_overlay(gpu_job *job)
{
    job->kernel = job->step.src.shape.type == TYPE_U8 ? overlay<uint8_t> : overlay<float>;
    plan_plain_tiles(job);
}
