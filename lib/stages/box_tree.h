/* Finding the boxes that overlap one, without looking at them all. */
#pragma once

#include "lib/base/array.h"

/* Boxes of different classes lie apart along a third axis, if classes count. */
enum { BOX_AXES = 3 };

typedef struct {
    double low[BOX_AXES], high[BOX_AXES];
} box_bounds;

typedef struct {
    box_bounds bounds;
    size_t index;
} box_entry;

/* A k-d tree. Node n holds a range of the entries, and nodes 2n and 2n + 1 hold its halves. */
typedef struct {
    ARRAY(box_entry) entries;
    ARRAY(box_bounds) nodes;
    bool per_class;
} box_tree;

typedef void box_visitor(void *context, size_t index);

/* Free it even if this fails. */
bool box_tree_build(box_tree *tree, const roccv_box *boxes, size_t count, bool per_class,
                    roccv_error *error);

/* Visits every box that shares some area with `box`, and perhaps others. */
void box_tree_visit(const box_tree *tree, const roccv_box *box, box_visitor *visit, void *context);

void box_tree_free(box_tree *tree);
