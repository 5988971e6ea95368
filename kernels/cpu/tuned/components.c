/* Components, by union and find on the runs of rows. A run's parent is always an earlier run, so a
 * component's root is its first. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/vector.h"
#include "kernels/edges.h"

enum { LABELS_AT_ONCE = VECTOR_BYTES / sizeof(int32_t) };

typedef struct {
    uint16_t start, end;
} run;

typedef struct {
    run *runs;
    uint32_t *parents;
    uint32_t *values;     /* by root: its area, and then its label */
    uint32_t *row_starts; /* among the runs, and the end of the last row */
    int32_t *row;
} run_forest;

static run_forest lay_out(image_shape shape, workspace_cursor *cursor)
{
    size_t most = (size_t)ceil_div(shape.width, 2) * shape.height;
    run_forest forest;
    forest.runs = workspace_take(cursor, most * sizeof(run));
    forest.parents = workspace_take(cursor, most * sizeof(uint32_t));
    forest.values = workspace_take(cursor, most * sizeof(uint32_t));
    forest.row_starts = workspace_take(cursor, (shape.height + 1) * sizeof(uint32_t));
    forest.row = workspace_take(cursor, (shape.width + LABELS_AT_ONCE) * sizeof(int32_t));
    return forest;
}

size_t LEVELED(components_workspace)(const image_step *step)
{
    workspace_cursor cursor = {0};
    lay_out(step->src.shape, &cursor);
    return cursor.next;
}

INLINE uint32_t find_root(uint32_t *parents, uint32_t node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

/* Joins each run of a row to those that it touches in the row above, which ends where it begins. */
static void join_rows(const run_forest *forest, uint32_t above, uint32_t first, uint32_t end,
                      int reach)
{
    const run *runs = forest->runs;
    uint32_t *parents = forest->parents;
    for (uint32_t own = first; own < end; own++) {
        uint32_t root = own;
        while (above < first && runs[above].end + reach <= runs[own].start)
            above++;
        for (uint32_t other = above; other < first && runs[other].start < runs[own].end + reach;
             other++) {
            uint32_t its = find_root(parents, other), earlier = its < root ? its : root;
            parents[its] = parents[root] = earlier;
            root = earlier;
        }
        parents[own] = root;
    }
}

/* Leaves each run its root for a parent. */
static void find_components(const image_step *step, const run_forest *forest)
{
    components_params params = step->components;
    uint32_t *starts = forest->row_starts, count = starts[0] = 0;
    for (int y = 0; y < step->src.shape.height; y++) {
        count += (uint32_t)find_edges(view_row(&step->src, y), step->src.shape.width, params.low,
                                      params.high, &forest->runs[count].start) /
                 2;
        starts[y + 1] = count;
        join_rows(forest, starts[imax(y - 1, 0)], starts[y], count, params.joins_corners);
    }
    for (uint32_t i = 0; i < count; i++) {
        forest->values[i] = 0;
        forest->parents[i] = forest->parents[forest->parents[i]];
        forest->values[forest->parents[i]] +=
            (uint32_t)(forest->runs[i].end - forest->runs[i].start);
    }
}

/* Goes past `end`, where the next stretch then begins. */
INLINE void fill_labels(int32_t *row, int start, int end, int32_t label)
{
    do
        vector_store(row + start, (byte_vector)vector_of(label));
    while ((start += LABELS_AT_ONCE) < end);
}

static void write_labels(const image_step *step, const run_forest *forest)
{
    uint32_t count = 0, *values = forest->values;
    for (int y = 0; y < step->dst.shape.height; y++) {
        int x = 0;
        for (uint32_t i = forest->row_starts[y]; i < forest->row_starts[y + 1]; i++) {
            bool is_new = forest->parents[i] == i && values[i] >= step->components.least_area;
            count += is_new;
            values[i] = is_new ? count : 0;
            fill_labels(forest->row, x, forest->runs[i].start, 0);
            fill_labels(forest->row, forest->runs[i].start, x = forest->runs[i].end,
                        (int32_t)values[forest->parents[i]]);
        }
        fill_labels(forest->row, x, step->dst.shape.width, 0);
        memcpy(view_row(&step->dst, y), forest->row, shape_row_bytes(step->dst.shape));
    }
    *(uint32_t *)step->counters = count;
}

static void cover_specks(const image_step *step, const run_forest *forest)
{
    for (int y = 0; y < step->dst.shape.height; y++) {
        uint8_t *row =
            memcpy(view_row(&step->dst, y), view_row(&step->src, y), (size_t)step->dst.shape.width);
        for (uint32_t i = forest->row_starts[y]; i < forest->row_starts[y + 1]; i++)
            if (forest->values[forest->parents[i]] < step->components.least_area)
                memset(row + forest->runs[i].start, step->components.speck_level,
                       (size_t)(forest->runs[i].end - forest->runs[i].start));
    }
}

void LEVELED(components)(const image_step *step, void *workspace)
{
    run_forest forest = lay_out(step->src.shape, &(workspace_cursor){(uintptr_t)workspace});
    find_components(step, &forest);
    (step->dst.shape.type == TYPE_U8 ? cover_specks : write_labels)(step, &forest);
}

size_t LEVELED(component_rows_workspace)(const image_step *step)
{
    return (step->src.shape.width + 1) * (sizeof(uint16_t) + 1);
}

/* Neighbours in a row never have different labels, so a run of any is a run of one. */
void LEVELED(component_rows)(const image_step *step, void *workspace)
{
    int width = step->src.shape.width;
    uint16_t *edges = workspace;
    uint8_t *restrict is_labelled = (uint8_t *)(edges + width + 1);
    component_row *rows = (component_row *)step->dst.data;
    for (uint32_t i = 0; i < *(const uint32_t *)step->data; i++)
        rows[i] = component_of_nothing();
    for (int y = 0; y < step->src.shape.height; y++) {
        const uint32_t *labels = (const uint32_t *)view_row(&step->src, y);
        for (int x = 0; x < width; x++)
            is_labelled[x] = labels[x] != 0;
        for (int i = 0, count = find_edges(is_labelled, width, 1, 1, edges); i < count; i += 2)
            component_add_run(&rows[labels[edges[i]] - 1], y, edges[i], edges[i + 1]);
    }
}
