/* The kinds of object in a data set: their names, and their keypoints. */
#pragma once

#include "lib/sample/figure.h"

/* For each keypoint, the one that a mirror makes of it. Empty if that is not known. */
typedef ARRAY(int) twin_list;

typedef struct {
    int64_t id;
    char *name; /* or NULL */
    byte_buffer keypoint_names;
    size_t keypoint_count; /* of those */
    twin_list twins;
} object_category;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(object_category) all; /* by id, once they are sorted */
    twin_list twins;            /* for every category with that many keypoints */
    bool has_no_sides;          /* every keypoint is its own twin */
} category_list;

/* Adds one at the end; `name` may be NULL. It is good until the next is added. */
object_category *categories_add(category_list *list, int64_t id, const char *name,
                                roccv_error *error);
void categories_sort(category_list *list);
void categories_free(category_list *list);

/* NULL if there is none. */
const object_category *categories_find(const category_list *list, int64_t id);

/* The twin of one of the `count` keypoints of an object, or UNKNOWN_TWIN. */
int categories_twin(const category_list *list, int64_t id, size_t index, size_t count);

/* Takes the twins that --flip-idx gives, in place of any others. */
bool categories_set_twins(category_list *list, const char *flip_idx, roccv_error *error);

bool category_add_keypoint(object_category *category, const char *name, roccv_error *error);

/* Finds twins by their names, such as left_eye and right_eye. They stay unknown unless some names
 * have a side, and each of those has its twin. */
bool category_pair_keypoints(object_category *category, roccv_error *error);

/* Whether each is the twin of its twin. */
bool twins_are_mutual(const twin_list *twins);
