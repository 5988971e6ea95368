/* Dividing a step into tiles, and finding room for their rows. */
#include "kernels/cpu/tuned/sweep.h"

row_sweep sweep_lay_out(const image_step *step, int widest, int ring_rows, int spare_rows,
                        workspace_cursor *memory)
{
    int width = step->dst.shape.width,
        tile = whole_blocks(ceil_div(width, ceil_div(width, widest)));
    /* A row may be read whole from as far in as the window is wide. */
    int bytes = (tile + 2 * step->window.width) * shape_pixel_bytes(step->src.shape) + SWEEP_BYTES;
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    row_sweep sweep = {step, tile, (ceil_div(bytes, CACHE_LINE) | 1) * CACHE_LINE, ring_rows};
    sweep.ring = workspace_take(memory, (size_t)sweep.stride * ring_rows);
    sweep.spares = workspace_take(memory, (size_t)sweep.stride * spare_rows);
    return sweep;
}

void sweep_run(row_sweep *sweep, void (*make_tile)(const void *job), const void *job)
{
    const image_step *step = sweep->step;
    bordered_image source = bordered_open(step->src, &step->window.border);
    row_store store;
    store_open(&store, step);
    sweep->source = &source;
    sweep->store = &store;
    for (sweep->x = 0; sweep->x < step->dst.shape.width; sweep->x += sweep->tile) {
        sweep->count = imin(sweep->tile, step->dst.shape.width - sweep->x);
        sweep->bytes = imax(sweep->count * shape_pixel_bytes(step->src.shape), SWEEP_BYTES);
        make_tile(job);
    }
    sweep->source = NULL;
    sweep->store = NULL;
    store_close(&store);
}
