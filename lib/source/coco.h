/* Boxes that are read from COCO's JSON format. */
#pragma once

#include "lib/base/hash.h"
#include "lib/source/inputs.h"

/* Text is an offset into coco_set.text, and 0 if there is none. An id is as the file spells it.
 * What is `kept` is members to pass on, each after a comma. */
typedef struct coco_image {
    size_t name, id, kept;
    size_t fault;      /* why it cannot be used */
    int width, height; /* 0 if the file does not say */
    size_t first_box, box_count;
    int closeness; /* of the inputs that fit it best; see coco_claim() */
    size_t claims; /* how many those are */
    uint64_t digest;
} coco_image;

typedef struct {
    size_t id, area, kept;
    double box_area;
} coco_annotation;

/* Stands for a name or an id, to sort by. */
typedef struct {
    uint64_t hash;
    size_t index;
    bool is_shared; /* another key has this hash */
} coco_key;

typedef ARRAY(coco_key) coco_keys;

/* Zeroed, it is empty. */
typedef struct coco_set {
    const char *path;
    bool wants_digests; /* set it beforehand for coco_written_hash() */
    byte_buffer text;
    byte_buffer kept; /* the members beside the images and annotations, such as the categories */
    ARRAY(coco_image) images;
    coco_keys by_id, by_name, by_end;
    ARRAY(roccv_box) boxes;             /* image by image, and then in the file's order */
    ARRAY(coco_annotation) annotations; /* for each roccv_box.source */
    int64_t largest_id;                 /* of an annotation */
    size_t orphans;                     /* annotations of no image */
    bool has_shapes;                    /* some `segmentation` or `keypoints` is not empty */
} coco_set;

/* A broken file is ROCCV_BAD_USAGE. `path` must outlive the set. Free it even if this fails. */
bool coco_read(coco_set *set, const char *path, roccv_error *error);
void coco_free(coco_set *set);

/* Counts the inputs of the whole job that each image could be. It fails if there are none at all.
 */
bool coco_claim(coco_set *set, const input_list *inputs, roccv_error *error);

/* The image whose file_name is the input's name; or else the end of its path; or else ends most
 * like it. It fails if that would do as well for another input, or if the image has a fault. */
const coco_image *coco_find(const coco_set *set, input_entry input, roccv_error *error);

/* NULL unless there is just one. */
const coco_image *coco_image_with_id(const coco_set *set, const char *id);

/* Covers the text, less its blanks, of an image, its annotations and the file's other members. */
content_hash coco_written_hash(const coco_image *image);

void coco_sort_keys(coco_keys *keys);
const coco_key *coco_look_up(const coco_keys *sorted, uint64_t hash);

static inline const char *coco_text(const coco_set *set, size_t offset)
{
    return (const char *)set->text.data + offset;
}

static inline const roccv_box *coco_boxes_of(const coco_set *set, const coco_image *image)
{
    return set->boxes.items + image->first_box;
}
