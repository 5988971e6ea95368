/* The area, box and sums of each label. A thread goes down a column, and a block gathers the labels
 * of its tile in shared memory, so that a large component is added to once for each tile. */
#include "kernels/hip/tile.h"

enum { SLOTS = 256, COLUMN_HEIGHT = 64, ROWS_AT_ONCE = 8 };

/* Sums are from the tile's corner. */
struct label_part {
    uint32_t area, sum_x, sum_y, left, top, right, bottom;
};

template <typename Whole> DEVICE void add_extent(Whole *whole, const label_part &part)
{
    atomicAdd(&whole->area, part.area);
    atomicMin(&whole->left, part.left);
    atomicMin(&whole->top, part.top);
    atomicMax(&whole->right, part.right);
    atomicMax(&whole->bottom, part.bottom);
}

DEVICE component_row *rows_of(const image_step &step)
{
    return in_global((component_row *)step.dst.data);
}

DEVICE void add_to_row(component_row *row, const label_part &part, image_rect tile)
{
    add_extent(row, part);
    atomicAdd((unsigned long long *)&row->sum_x, part.sum_x + 1ull * part.area * tile.x);
    atomicAdd((unsigned long long *)&row->sum_y, part.sum_y + 1ull * part.area * tile.y);
}

KERNEL void clear_rows(JOB_LIST list)
{
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    uint32_t tile = rect.y / job.tile_height * job.tiles_across + rect.x / job.tile_width;
    uint32_t tiles = ceil_div(job.step.src.shape.height, job.tile_height) * job.tiles_across;
    uint32_t count = *(const uint32_t *)in_constant(job.step.data);
    for (uint32_t i = tile * BLOCK_THREADS + threadIdx.x; i < count; i += tiles * BLOCK_THREADS)
        rows_of(job.step)[i] = component_of_nothing();
}

/* Calls body(label, part) on each stretch of the thread's column that holds only that label. */
template <typename Body>
DEVICE void for_each_part(const image_view &labels, image_rect tile, Body body)
{
    uint32_t column = threadIdx.x, x = tile.x + column, label = 0;
    label_part part = {};
    auto end_part = [&] {
        part.sum_x = part.area * column;
        if (label)
            body(label, part);
    };
    for (int first = 0; first < tile.height && (int)column < tile.width; first += ROWS_AT_ONCE) {
        uint32_t read[ROWS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++)
            read[i] = first + i < tile.height
                          ? __ldg((const uint32_t *)view_row(&labels, tile.y + first + i) + x)
                          : 0;
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            uint32_t row = first + i, y = tile.y + row;
            if (read[i] && read[i] != label) {
                end_part();
                label = read[i];
                part = {0, 0, 0, x, y, x, y};
            }
            part.area += read[i] != 0;
            part.sum_y += read[i] ? row : 0;
            part.bottom = read[i] ? y : part.bottom;
        }
    }
    end_part();
}

KERNEL void fill_rows(JOB_LIST list)
{
    __shared__ uint32_t owners[SLOTS];
    __shared__ label_part parts[SLOTS];
    image_rect tile;
    const image_step &step = find_tile(list, &tile).step;
    for (int slot = (int)threadIdx.x; slot < SLOTS; slot += BLOCK_THREADS) {
        owners[slot] = 0;
        parts[slot] = {0, 0, 0, UINT32_MAX, UINT32_MAX, 0, 0};
    }
    __syncthreads();
    for_each_part(step.src, tile, [&](uint32_t label, const label_part &) {
        atomicMax(&owners[label % SLOTS], ~label); /* the earliest is the likeliest to be large */
    });
    __syncthreads();
    for_each_part(step.src, tile, [&](uint32_t label, const label_part &part) {
        if (owners[label % SLOTS] != ~label)
            return add_to_row(rows_of(step) + label - 1, part, tile);
        label_part *own = &parts[label % SLOTS];
        add_extent(own, part);
        atomicAdd(&own->sum_x, part.sum_x);
        atomicAdd(&own->sum_y, part.sum_y);
    });
    __syncthreads();
    for (int slot = (int)threadIdx.x; slot < SLOTS; slot += BLOCK_THREADS)
        if (owners[slot])
            add_to_row(rows_of(step) + ~owners[slot] - 1, parts[slot], tile);
}

void plan_component_rows(gpu_job *job)
{
    static const gpu_kernel clearing[] = {clear_rows, NULL};
    job->step.dst.shape = job->step.src.shape; /* for the tiles to cover */
    job->earlier_passes = clearing;
    job->kernel = fill_rows;
    job->tile_width = BLOCK_THREADS;
    job->tile_height = COLUMN_HEIGHT;
    job->least_height = ROWS_AT_ONCE;
}
