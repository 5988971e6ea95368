/* Overlays: the patches that cross a tile are laid on it where it was loaded. */
#include "kernels/hip/load.h"
#include "kernels/hip/store.h"

/* `rect` is the tile's place in the whole result. */
template <typename T>
DEVICE void lay_image(const image_step &step, const overlay_patch *patch, const pixel_tile &tile,
                      image_rect rect)
{
    image_rect part = rect_overlap(patch->rect, rect);
    if (rect_is_empty(part))
        return;
    overlay_format format = overlay_format_of(step.src.shape, &step.other, &step.overlay);
    format.type = sizeof(T) == 1 ? TYPE_U8 : TYPE_F32;
    overlay_source corner =
        overlay_source_at(patch, &step.other, &step.overlay.mask, part.x, part.y);
    int over_step = format.over_channels * (int)sizeof(T);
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

/* Likewise. A row goes to a group of threads, which visit only what the patch covers of it. */
template <typename T>
DEVICE void lay_color(const image_step &step, const overlay_patch *patch, const pixel_tile &tile,
                      image_rect rect)
{
    constexpr int GROUP = per_vendor(16, 64);
    image_rect part = rect_overlap(patch->rect, rect);
    if (rect_is_empty(part))
        return;
    overlay_format format = {TYPE_OF<T>, 0, MAX_CHANNELS, step.src.shape.alpha, false};
    await_tile();
    with_channels(step.src.shape.channels, [&](auto channels) {
        format.channels = decltype(channels)::value;
        for_each_cell(GROUP, part.height, [&](int lane, int y) {
            image_rect row = patch_within(patch, {part.x, part.y + y, part.width, 1});
            for (int x = row.x + lane; x < row.x + row.width; x += GROUP)
                overlay_color(
                    format, step.overlay.white,
                    (uint8_t *)(tile_row<T>(tile, row.y - rect.y) + (x - rect.x) * format.channels),
                    patch, x, row.y);
        });
    });
}

template <typename T, bool LAYS_IMAGE> KERNEL void overlay(JOB_LIST list)
{
    __shared__ tile_memory<> memory, spare;
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    const image_step &step = job.step;
    pixel_tile tile = load_tile(memory.bytes, step.src, rect);
    const overlay_patch *patches = constants_of<overlay_patch>(step);
#pragma unroll 1
    for (int i = 0; i < step.overlay.patch_count; i++)
        if (LAYS_IMAGE)
            lay_image<T>(step, &patches[i], tile, rect_moved(rect, step.x, step.y));
        else
            lay_color<T>(step, &patches[i], tile, rect_moved(rect, step.x, step.y));
    store_tile<T>(job, rect, tile, spare.bytes);
}

void plan_overlay(gpu_job *job)
{
    bool has_bytes = job->step.src.shape.type == TYPE_U8;
    if (job->step.other.data)
        job->kernel = has_bytes ? overlay<uint8_t, true> : overlay<float, true>;
    else
        job->kernel = has_bytes ? overlay<uint8_t, false> : overlay<float, false>;
    plan_plain_tiles(job);
}
