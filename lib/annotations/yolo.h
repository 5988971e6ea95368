/* Boxes that are read from a folder of YOLO's text files: one for each image, with a line for each
 * object. A line is a class, and then numbers in fractions of the image's width and height:
 *
 *     detect    the centre's x and y, the width and the height
 *     pose      the same, and then each keypoint's x and y, and perhaps its visibility
 *     segment   the x and y of each point of a polygon
 *     obb       the x and y of four corners
 *
 * A detector's score may come last. */
#pragma once

#include "lib/annotations/coco.h"

#define YOLO_EXTENSION ".txt"
#define YOLO_DATA_FILE "data.yaml"

enum { YOLO_BOX_NUMBERS = 4, YOLO_CORNER_NUMBERS = 8, YOLO_MOST_CLASSES = 1 << 16 };

/* What the lines are. */
typedef struct {
    roccv_yolo_task task;
    size_t keypoints, keypoint_numbers; /* YOLO's kpt_shape; zero if it is not known */
    size_t classes;                     /* that the data set's YAML file names, or 0 */
} yolo_layout;

/* The files are read twice: all together, for their task and the ids that a COCO file needs, and
 * then each with its image. So only `set` stays in memory, with an entry for each input. */
typedef struct {
    const char *path;       /* as it was typed; NULL if the boxes are in no folder */
    char pattern[PATH_MAX]; /* of an input's file */
    char data[PATH_MAX];    /* the YAML file, or empty */
    yolo_layout layout;
    coco_set *set;
} yolo_folder;

bool yolo_is_folder(const char *path);

/* Fills `set`, which is empty but for its `shapes`. From now on no output may replace the files. */
bool yolo_open(yolo_folder *folder, const roccv_annotation_options *options, input_list *inputs,
               coco_set *set, roccv_error *error);

const coco_image *yolo_find(const yolo_folder *folder, input_entry input, roccv_error *error);

/* As coco_load_boxes(). A message names the file and the line. */
const roccv_box *yolo_load_boxes(const yolo_folder *folder, const coco_image *image,
                                 image_shape size, input_sample *sample, roccv_error *error);

/* Covers what a COCO file would say of an image because of the others: its ids and categories. */
uint64_t yolo_numbering_hash(const yolo_folder *folder);

/* The rest is for the files that read such a folder. */

/* Finds and reads the YAML file, or else classes.txt. `named` may be NULL. */
bool yolo_read_data(yolo_folder *folder, const char *named, input_list *inputs, roccv_error *error);
bool yolo_parse_data(const byte_buffer *text, yolo_layout *layout, category_list *categories,
                     roccv_error *error);

/* Gives the list the classes from 0 to `count` - 1, if it lacks them. */
bool yolo_extend_classes(category_list *categories, size_t count, roccv_error *error);

/* Zeroed, it is ready to be given a file. */
typedef struct {
    byte_buffer text;
    bool exists;
    const char *next;
    size_t line;          /* the number of the last that was taken */
    int64_t category;     /* its class */
    ARRAY(double) values; /* and the numbers after that */
} yolo_file;

/* One that is not there has no lines. */
bool yolo_file_load(yolo_file *file, const char *path, roccv_error *error);
void yolo_file_free(yolo_file *file);

/* Passes over blank lines, and says whether there is another. */
bool yolo_file_has_line(yolo_file *file);

/* Takes that line, even if it is not a class and numbers. */
bool yolo_file_take_line(yolo_file *file, roccv_error *error);

/* What the lines of all the files look like. Zeroed, there have been none. */
typedef struct {
    size_t boxes, longer;     /* lines, by whether they hold more than a box and a score */
    size_t like_boxes;        /* of the longer: those that begin as a box on the image would */
    size_t like_visibilities; /* those where every third number after that is 0, 1 or 2 */
    bool has_visible;         /* and some is 2, which is no place on an image */
    ARRAY(size_t) by_length;
} yolo_census;

bool yolo_census_add(yolo_census *census, const yolo_file *file, roccv_error *error);

/* Completes the layout, or fails if the lines could be of two tasks. */
bool yolo_census_decide(const yolo_census *census, yolo_layout *layout, roccv_error *error);
