/* Erosion and dilation by any element.
 *
 * An element is a set of runs, each within one row. The extreme of a run of n + k is that of k + 1
 * neighbouring runs of n, so a row of the result is worked out as by Horner's rule: fold the rows
 * of the longest runs, spread that sideways by the difference to the next length, fold in the rows
 * of that length, and so on down to 1. Each run is read once, and spreading takes logarithmic time.
 *
 * A tall rectangle does not even read each of its rows: see fold_column(). */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/sweep.h"

enum {
    TILE_BYTES = 32 << 10,
    FOLD_VECTORS = 4,
    FOLD_BYTES = FOLD_VECTORS * VECTOR_BYTES,
    NO_RUN = -1
};

/* The last fold of a row waits for memory, and has time to take more rows than the others. */
enum { ROWS_IN_A_FOLD = 5, ROWS_IN_THE_LAST = 9, TALLEST_DIRECT = 9 };

typedef struct {
    uint8_t x, y;
    int16_t next; /* of the same length */
} element_run;

typedef struct {
    row_sweep sweep;
    int pixel_bytes;
    element_run *runs;
    int16_t first_run[MAX_WINDOW + 1]; /* by length */
    const uint8_t **rows;              /* of the next fold */
    uint8_t *folded;
    uint8_t *latest; /* for fold_column() */
} morphology_job;

static morphology_job lay_out(const image_step *step, workspace_cursor *memory)
{
    window_params window = step->window;
    morphology_job job = {.pixel_bytes = shape_pixel_bytes(step->src.shape)};
    size_t most_runs = (size_t)window.height * ceil_div(window.width, 2);
    job.sweep = sweep_lay_out(step, TILE_BYTES / job.pixel_bytes, window.height, 1, memory);
    job.runs = workspace_take(memory, most_runs * sizeof *job.runs);
    job.rows = workspace_take(memory, (most_runs + ROWS_IN_THE_LAST) * sizeof *job.rows);
    job.folded = workspace_take(memory, job.sweep.stride);
    job.latest = workspace_take(memory, job.sweep.stride);
    return job;
}

size_t LEVELED(morphology_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

static void find_runs(morphology_job *job, const image_step *step)
{
    const uint8_t *element = step->constants;
    int width = step->window.width, count = 0;
    for (int length = 0; length <= width; length++)
        job->first_run[length] = NO_RUN;
    for (int y = 0; y < step->window.height; y++)
        for (int x = 0, start = 0; x <= width; x++) {
            if (x < width && (!step->constant_bytes || element[y * width + x]))
                continue;
            if (x > start) {
                job->runs[count] = (element_run){start, y, job->first_run[x - start]};
                job->first_run[x - start] = count++;
            }
            start = x + 1;
        }
}

INLINE void fold_typed(row_target to, const uint8_t *const *rows, int count, int bytes, int type,
                       bool greater)
{
    for (int i = 0; i < bytes; i = next_span(i, FOLD_BYTES, bytes)) {
        byte_vector folded[FOLD_VECTORS];
        for (int j = 0; j < FOLD_VECTORS; j++)
            folded[j] = vector_load(rows[0] + i + j * VECTOR_BYTES);
        for (int row = 1; row < count; row++)
            for (int j = 0; j < FOLD_VECTORS; j++)
                folded[j] = vector_extreme(folded[j], vector_load(rows[row] + i + j * VECTOR_BYTES),
                                           type, greater);
        for (int j = 0; j < FOLD_VECTORS; j++)
            target_put(to, i + j * VECTOR_BYTES, vector_rank_result(folded[j], type));
    }
}

/* The extreme of several rows, element by element. */
static void fold_rows(const image_step *step, const row_target *to, const uint8_t *const *rows,
                      int count, int bytes)
{
    bool is_u8 = step->src.shape.type == TYPE_U8, dilates = step->primitive == PRIMITIVE_DILATE;
    if (is_u8 && dilates)
        fold_typed(*to, rows, count, bytes, TYPE_U8, true);
    else if (is_u8)
        fold_typed(*to, rows, count, bytes, TYPE_U8, false);
    else if (dilates)
        fold_typed(*to, rows, count, bytes, TYPE_F32, true);
    else
        fold_typed(*to, rows, count, bytes, TYPE_F32, false);
}

/* Of rows with their border. No span is made twice, so the rows may begin in `to` itself. */
static void fold_padded(const morphology_job *job, uint8_t *to, const uint8_t *const *rows,
                        int count)
{
    const image_step *step = job->sweep.step;
    size_t bytes = (size_t)(job->sweep.count + step->window.width - 1) * job->pixel_bytes;
    fold_rows(step, &(row_target){to, to}, rows, count, (int)align_up(bytes, FOLD_BYTES));
}

/* Each of these takes the `count` rows that wait in `job->rows`, and says how many then do. */
static int add_runs(const morphology_job *job, int count, int length, int y)
{
    for (int i = job->first_run[length]; i != NO_RUN; i = job->runs[i].next)
        job->rows[count++] =
            sweep_row(&job->sweep, y + job->runs[i].y) + job->runs[i].x * job->pixel_bytes;
    return count;
}

/* From runs of `length` to runs of `shorter`. */
static int spread(const morphology_job *job, int count, int length, int shorter)
{
    for (int reach = 1, total = length - shorter + 1, shifts; reach < total; reach *= shifts) {
        int left = ceil_div(total, reach);
        shifts = left <= ROWS_IN_THE_LAST ? left
                                          : imin(ceil_div(left, ROWS_IN_THE_LAST), ROWS_IN_A_FOLD);
        if (count * shifts > ROWS_IN_THE_LAST) {
            fold_padded(job, job->folded, job->rows, count);
            job->rows[0] = job->folded;
            count = 1;
        }
        for (int i = count; i < count * shifts; i++)
            job->rows[i] =
                job->rows[i % count] + imin(i / count * reach, total - reach) * job->pixel_bytes;
        count *= shifts;
    }
    return count;
}

/* The method of van Herk, Gil and Werman. Rows come in groups as tall as the window, which
 * therefore holds the end of one group and the beginning of the next. `latest` is the fold of that
 * beginning, and once a group is whole, each of its rows is replaced by the fold from there to its
 * end. */
static int fold_column(const morphology_job *job, int newest)
{
    const row_sweep *sweep = &job->sweep;
    int height = sweep->ring_rows, place = newest % height;
    const uint8_t *pair[2] = {sweep_row(sweep, place), job->latest};
    if (place < height - 1) {
        fold_padded(job, job->latest, pair, place ? 2 : 1);
        job->rows[0] = sweep_row(sweep, place + 1);
        job->rows[1] = job->latest;
        return 2;
    }
    for (int y = height - 2; y >= 0; y--) {
        pair[0] = sweep_row(sweep, y);
        pair[1] = sweep_row(sweep, y + 1);
        fold_padded(job, sweep_row(sweep, y), pair, 2);
    }
    job->rows[0] = sweep_row(sweep, 0);
    return 1;
}

static int fold_element(const morphology_job *job, int y)
{
    int count = 0, previous = 0;
    for (int length = job->sweep.step->window.width; length > 0; length--) {
        if (job->first_run[length] == NO_RUN)
            continue;
        if (count)
            count = spread(job, count, previous, length);
        count = add_runs(job, count, length, y);
        previous = length;
    }
    return spread(job, count, previous, 1);
}

static void make_tile(const void *context)
{
    const morphology_job *job = context;
    const row_sweep *sweep = &job->sweep;
    const image_step *step = sweep->step;
    int height = step->window.height;
    bool is_tall_rectangle = !step->constant_bytes && height > TALLEST_DIRECT;

    for (int y = 0; y < height - 1; y++)
        sweep_load(sweep, y);
    for (int y = 0; y < step->dst.shape.height; y++) {
        sweep_load(sweep, y + height - 1);
        row_target to = sweep_target(sweep, y, 0, y + height);
        int count = is_tall_rectangle
                        ? spread(job, fold_column(job, y + height - 1), step->window.width, 1)
                        : fold_element(job, y);
        fold_rows(step, &to, job->rows, count, sweep->bytes);
        sweep_store(sweep, to, y);
    }
}

void LEVELED(morphology)(const image_step *step, void *workspace)
{
    morphology_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    find_runs(&job, step);
    sweep_run(&job.sweep, make_tile, &job);
}
