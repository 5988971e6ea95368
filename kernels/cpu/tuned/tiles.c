/* Blending the tone curves of neighbouring tiles. Between the centres of four tiles lies a cell,
 * whose four curves make one table: a single look-up gives a pixel all that it blends. */
#include "kernels/cpu/tuned/block.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/split.h"

/* What the four curves make of a level, a byte each: the upper two and then the lower. */
typedef uint32_t corners;

enum { CORNERS = sizeof(corners) };

typedef struct {
    int start, end; /* in the step's view */
    tile_pair columns;
    lookup_table tables[MAX_CHANNELS];
} tone_cell;

typedef struct {
    const image_step *step;
    int channels; /* those that have curves */
    int cell_count;
    tone_cell *cells; /* of one row of cells */
    float *along;     /* of each pixel of a row */
    corners *levels;  /* likewise */
    split_row row;
} tiles_job;

static tiles_job lay_out(const image_step *step, workspace_cursor *memory)
{
    int width = step->dst.shape.width;
    tiles_job job = {step,
                     imin(step->tone.channels - step->first_channel, step->src.shape.channels)};
    job.cells = workspace_take(memory, sizeof(tone_cell) * (step->tone.columns + 1));
    job.along = workspace_take(memory, sizeof(float) * whole_blocks(width));
    job.levels = workspace_take(memory, sizeof(corners) * (whole_blocks(width) + BLOCK));
    job.row = split_lay_out(&step->src, width, memory);
    return job;
}

size_t LEVELED(tone_tiles_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

static bool same_tiles(tile_pair a, tile_pair b)
{
    return a.before == b.before && a.after == b.after;
}

static void find_cells(tiles_job *job)
{
    const image_step *step = job->step;
    int width = step->dst.shape.width;
    tone_cell *cell = job->cells;
    for (int x = 0; x < width; x++) {
        tile_pair columns = tone_tiles(step->x + x, step->tone.tile_width, step->tone.columns);
        if (x == 0 || !same_tiles(columns, cell->columns)) {
            cell = &job->cells[job->cell_count++];
            cell->start = x;
            cell->columns = columns;
        }
        cell->end = x + 1;
        job->along[x] = columns.along;
    }
    memset(job->along + width, 0, sizeof(float) * (whole_blocks(width) - width));
}

static void build_table(lookup_table *table, const image_step *step, int channel, tile_pair columns,
                        tile_pair rows)
{
    corners entries[TONE_LEVELS] = {0};
    for (int corner = 0; corner < CORNERS; corner++) {
        const uint8_t *curve =
            (const uint8_t *)step->data + tone_table(&step->tone, channel,
                                                     corner % 2 ? columns.after : columns.before,
                                                     corner / 2 ? rows.after : rows.before);
        for (int level = 0; level < TONE_LEVELS; level++)
            entries[level] |= (corners)curve[level] << 8 * corner;
    }
    lookup_open(table, entries, sizeof(corners));
}

INLINE float blend_across(corners levels, int row, float along)
{
    int pair = (int)(levels >> 16 * row & 0xffff);
    return tone_blend((float)(pair & 255), (float)(pair >> 8), along);
}

static void blend_row(uint8_t *restrict to, const corners *restrict levels,
                      const float *restrict along, float down, int count)
{
    for (int x = 0; x < count; x += BLOCK) {
        float blended[BLOCK];
        for (int i = 0; i < BLOCK; i++)
            blended[i] = tone_blend(blend_across(levels[x + i], 0, along[x + i]),
                                    blend_across(levels[x + i], 1, along[x + i]), down);
        float_block block;
        memcpy(&block, blended, sizeof block);
        block_store_u8(to + x, &block);
    }
}

static void remap_plane(const tiles_job *job, int channel, float down)
{
    uint8_t *plane = plane_of(job->row.planes, channel);
    /* In order, since a narrow cell writes into the next. */
    for (const tone_cell *cell = job->cells; cell < job->cells + job->cell_count; cell++)
        lookup_row(&cell->tables[channel], job->levels + cell->start, plane + cell->start,
                   imax(cell->end - cell->start, BLOCK));
    blend_row(plane, job->levels, job->along, down, job->step->dst.shape.width);
}

void LEVELED(tone_tiles)(const image_step *step, void *workspace)
{
    tiles_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    find_cells(&job);
    row_store store;
    store_open(&store, step);

    tile_pair above = {-1, -1};
    for (int y = 0; y < step->dst.shape.height; y++) {
        tile_pair rows = tone_tiles(step->y + y, step->tone.tile_height, step->tone.rows);
        split_load(&job.row, 0, y, step->dst.shape.width);
        for (int c = 0; c < job.channels; c++) {
            for (int i = 0; i < job.cell_count && !same_tiles(rows, above); i++)
                build_table(&job.cells[i].tables[c], step, step->first_channel + c,
                            job.cells[i].columns, rows);
            remap_plane(&job, c, rows.along);
        }
        split_store(&job.row, &store, 0, y);
        above = rows;
    }
    store_close(&store);
}
