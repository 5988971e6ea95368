#include "lib/stages/box_tree.h"

#include <math.h>
#include <string.h>

enum { LEAF_BOXES = 16, CLASS_AXIS = BOX_AXES - 1, EDGES = 2 * BOX_AXES };

static box_bounds bounds_of(const box_tree *tree, const roccv_box *box)
{
    double class = tree->per_class ? (double)box->category : 0;
    return (box_bounds){{box->left, box->top, class}, {box->right, box->bottom, class}};
}

static bool bounds_meet(const box_bounds *a, const box_bounds *b)
{
    return a->low[0] < b->high[0] && b->low[0] < a->high[0] && a->low[1] < b->high[1] &&
           b->low[1] < a->high[1] && a->low[CLASS_AXIS] <= b->high[CLASS_AXIS] &&
           b->low[CLASS_AXIS] <= a->high[CLASS_AXIS];
}

static double edge_of(const box_entry *entry, int edge)
{
    return edge < BOX_AXES ? entry->bounds.low[edge] : entry->bounds.high[edge - BOX_AXES];
}

static int by_edge(const void *left, const void *right, void *edge)
{
    double a = edge_of(left, *(int *)edge), b = edge_of(right, *(int *)edge);
    return (a > b) - (a < b);
}

/* Finds the bounds of some entries, and returns the edge that best tells them apart. */
static int survey(const box_entry *entries, size_t count, box_bounds *bounds)
{
    double least[EDGES], most[EDGES];
    int widest = 0;
    for (int edge = 0; edge < EDGES; edge++) {
        least[edge] = INFINITY;
        most[edge] = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            double value = edge_of(&entries[i], edge);
            least[edge] = value < least[edge] ? value : least[edge];
            most[edge] = value > most[edge] ? value : most[edge];
        }
        if (most[edge] - least[edge] > most[widest] - least[widest])
            widest = edge;
    }
    memcpy(bounds->low, least, sizeof bounds->low);
    memcpy(bounds->high, most + BOX_AXES, sizeof bounds->high);
    return most[CLASS_AXIS] > least[CLASS_AXIS] ? CLASS_AXIS : widest;
}

static void build_node(box_tree *tree, size_t node, box_entry *entries, size_t count)
{
    int edge = survey(entries, count, &tree->nodes.items[node]);
    if (count <= LEAF_BOXES)
        return;
    qsort_r(entries, count, sizeof *entries, by_edge, &edge);
    build_node(tree, 2 * node, entries, count / 2);
    build_node(tree, 2 * node + 1, entries + count / 2, count - count / 2);
}

bool box_tree_build(box_tree *tree, const roccv_box *boxes, size_t count, bool per_class,
                    roccv_error *error)
{
    *tree = (box_tree){.per_class = per_class};
    size_t leaves = 1;
    while (leaves * LEAF_BOXES < count)
        leaves *= 2;
    if (!array_resize(&tree->entries, count, error) ||
        !array_resize(&tree->nodes, 2 * leaves, error))
        return false;
    for (size_t i = 0; i < count; i++)
        tree->entries.items[i] = (box_entry){bounds_of(tree, &boxes[i]), i};
    build_node(tree, 1, tree->entries.items, count);
    return true;
}

typedef struct {
    const box_tree *tree;
    box_bounds bounds;
    box_visitor *visit;
    void *context;
} box_search;

static void search_node(const box_search *search, size_t node, const box_entry *entries,
                        size_t count)
{
    if (!bounds_meet(&search->tree->nodes.items[node], &search->bounds))
        return;
    if (count > LEAF_BOXES) {
        search_node(search, 2 * node, entries, count / 2);
        search_node(search, 2 * node + 1, entries + count / 2, count - count / 2);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (bounds_meet(&entries[i].bounds, &search->bounds))
            search->visit(search->context, entries[i].index);
}

void box_tree_visit(const box_tree *tree, const roccv_box *box, box_visitor *visit, void *context)
{
    search_node(&(box_search){tree, bounds_of(tree, box), visit, context}, 1, tree->entries.items,
                tree->entries.count);
}

void box_tree_free(box_tree *tree)
{
    array_free(&tree->entries);
    array_free(&tree->nodes);
}
