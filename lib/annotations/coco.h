/* Boxes that are read from COCO's JSON format. A set also stands for a folder of YOLO's files, with
 * images and categories but no annotations. */
#pragma once

#include "lib/annotations/categories.h"
#include "lib/base/hash.h"
#include "lib/base/json_scan.h"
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
    size_t offset;          /* in the file */
    uint32_t size;          /* there; 0 unless it has shapes to read */
    uint32_t rotation : 30; /* how far into `kept` the number of CVAT's is, or 0 */
    uint32_t is_crowd : 1, packs_runs : 1;
} coco_annotation;

/* The packed form of a mask's runs has five bits of a signed number in each letter, lowest first.
 * After the first few, the numbers are differences from the last run but one. */
enum { COCO_DIGIT_ZERO = '0', COCO_DIGIT_MORE = 32, COCO_PLAIN_RUNS = 3 };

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
    bool wants_digests;  /* set it beforehand for coco_written_hash() */
    roccv_shapes shapes; /* set it beforehand too */
    uint64_t stamp;      /* of the file, whose shapes are read later */
    byte_buffer file;    /* the whole of it, if it has shapes and cannot be read again */
    byte_buffer text;
    byte_buffer kept; /* the members beside the images and annotations, such as the categories */
    ARRAY(coco_image) images;
    coco_keys by_id, by_name, by_end;
    ARRAY(roccv_box) boxes;             /* image by image, and then in the file's order */
    ARRAY(coco_annotation) annotations; /* for each roccv_box.source */
    int64_t largest_id;                 /* of an annotation */
    size_t orphans;                     /* annotations of no image */
    category_list categories;
    bool is_traced; /* a stage makes its boxes, so it has no images. Set it before reading those
                       back */
    bool has_outlines, has_crowds;
    bool has_rotations; /* CVAT gives every box one, so only a set with some that are not 0 has */
    size_t most_keypoints;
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

/* The image's boxes with their figures, which last as long as the sample; or NULL. `size` is the
 * image's, as it was labelled. */
const roccv_box *coco_load_boxes(const coco_set *set, const coco_image *image, image_shape size,
                                 input_sample *sample, roccv_error *error);

/* Lists the categories that are used, if the file lists none. */
bool coco_imply_categories(coco_set *set, roccv_error *error);

/* For a set that is from no COCO file: puts its categories among the members that are `kept`. */
bool coco_describe_categories(coco_set *set, roccv_error *error);

/* For a set that `is_traced`: adds the categories of some boxes; or all that are missing below the
 * last. */
bool coco_note_categories(coco_set *set, const roccv_box *boxes, size_t count, roccv_error *error);
bool coco_fill_categories(coco_set *set, roccv_error *error);

/* The id of such a category. COCO's count from 1, since trainers keep 0 for the background. */
static inline int64_t coco_made_up_id(int64_t category)
{
    return category + 1;
}

/* A `segmentation` or `keypoints` that does not is empty. */
bool coco_holds_a_number(json_span value);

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

/* It is zeroed if the box is from no COCO file. */
static inline const coco_annotation *coco_annotation_of(const coco_set *set, const roccv_box *box)
{
    static const coco_annotation none;
    return box->source < set->annotations.count ? &set->annotations.items[box->source] : &none;
}

static inline const roccv_box *coco_boxes_of(const coco_set *set, const coco_image *image)
{
    return set->boxes.items + image->first_box;
}
