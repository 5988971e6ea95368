/* Writing boxes in COCO's JSON format. */
#pragma once

#include "lib/annotations/coco.h"
#include "lib/base/atomic_file.h"

/* Places are written to four decimals. */
enum { COCO_UNITS_PER_PIXEL = 10000 };

/* Adding zero turns -0 into 0. */
static inline double coco_units(double place)
{
    return rint(place * COCO_UNITS_PER_PIXEL) + 0.0;
}

static inline double coco_rounded(double place)
{
    return coco_units(place) / COCO_UNITS_PER_PIXEL;
}

/* Appends the `segmentation` and `keypoints` that it has, each after a comma. */
bool coco_print_figure(byte_buffer *text, const roccv_figure *figure, bool packs_runs,
                       roccv_error *error);

/* Covers the classes, scores and figures of boxes, and their corners as they are written. */
content_hash coco_hash_boxes(const roccv_box *boxes, size_t count);

enum { COCO_ID_SIZE = 24 };

/* Zeroed, it is closed. Set the first four before it is opened. */
typedef struct {
    coco_set *set;
    int results_each;  /* of an image: its copies times its views */
    bool has_partners; /* a result may hold the boxes of other images */
    roccv_shard shard;
    atomic_file file;
    size_t box_count;
    char fresh_id[COCO_ID_SIZE];
    uint64_t kept_digest;
    byte_buffer pending, images;
} coco_writer;

typedef struct {
    const coco_image *source; /* NULL if the set `is_traced` */
    size_t index;             /* of that in the set; or else of the input among all */
    int number;               /* among the results of its image */
    const char *name;
    int64_t row; /* of a stack, or -1 */
    image_shape shape;
    const roccv_box *boxes;
    size_t box_count;
} coco_result;

/* Close the writer even if this fails. */
bool coco_writer_open(coco_writer *writer, const char *path, roccv_error *error);

/* It is good until the next result is added. */
typedef struct {
    const char *id;    /* of the image, as JSON. It is the same in any shard */
    content_hash hash; /* as coco_written_hash() will find it */
} coco_receipt;

/* `receipt` may be NULL. */
bool coco_writer_add(coco_writer *writer, const coco_result *result, coco_receipt *receipt,
                     roccv_error *error);
bool coco_writer_publish(coco_writer *writer, roccv_error *error);
void coco_writer_close(coco_writer *writer);
