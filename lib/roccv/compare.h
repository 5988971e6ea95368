/** @file
 * Reading files whole, as images or as arrays of any type, and telling how two differ.
 */
#pragma once

#include "lib/roccv.h"

/** The types that arrays can have beyond element_type's, which they follow on from. */
enum { ROCCV_I16 = TYPE_I32 + 1, ROCCV_I64, ROCCV_U64, ROCCV_F64, ROCCV_NO_TYPE };

/** "u8", "f64" and so on, by either kind of type, ending with NULL. */
extern const char *const roccv_number_names[];

int roccv_number_size(int type);

enum { ROCCV_MAX_AXES = 8 };

/** Packed, in C order and little-endian, at any address. */
typedef struct {
    const uint8_t *data;
    int type, rank;
    int64_t axes[ROCCV_MAX_AXES];
    const char *warning; /**< if its file holds more than this */
} roccv_array;

/** Saturates. */
uint64_t roccv_array_bytes(const roccv_array *array);

/** An array as planes of pixels. It is an image if it is HW, HWC, CHW, NHWC or NCHW with up to four
 * channels, and HWC if it can be. The planes of any other are its last two axes. */
typedef struct {
    bool is_image, is_planar;
    int channels;
    int64_t rows; /**< of a stack; else 0 */
    int64_t planes, height, width;
} roccv_array_form;

roccv_array_form roccv_form_of(const roccv_array *array);

/** As roccv_shape_text() has an image, or else "(2, 3) f64". */
roccv_words roccv_array_text(const roccv_array *array);

/** Whether their elements correspond one to one. A stack of one row is that image. */
bool roccv_arrays_match(const roccv_array *a, const roccv_array *b);

/** All that is in a file or folder, to be read whole and in any order. A stack's rows, a tar's
 * members and the tensors of a safetensors file each count as one. */
typedef struct roccv_images roccv_images;

/** What its name or header says that it is. */
typedef enum {
    ROCCV_CONTENT_PICTURE, /**< damaged, if it cannot be read */
    ROCCV_CONTENT_ARRAY,   /**< numbers if it can be read, and otherwise bytes */
    ROCCV_CONTENT_RAW,     /**< numbers, of a shape and type that it does not tell */
    ROCCV_CONTENT_BYTES
} roccv_content;

typedef struct {
    const char *path;
    const char *file;   /**< the path below the folder, if any; then ":" and a member or tensor */
    const char *member; /**< of a tar, or NULL */
    int64_t row;        /**< of a stack, or -1 */
    size_t position;    /**< among the members of its tar, or 0 */
    roccv_content content;
} roccv_image_place;

roccv_images *roccv_images_open(const char *path, const roccv_decode_options *options,
                                roccv_error *error);

size_t roccv_images_count(const roccv_images *images);

/** How many hidden files and folders were left out, roccv's own records apart. */
size_t roccv_images_hidden(const roccv_images *images);

/** They are in byte order of `file`, and then by row. */
roccv_image_place roccv_images_place(const roccv_images *images, size_t index);

typedef struct {
    char text[56];
} roccv_digest;

/** Hashes the bytes of the whole file, member or tensor. */
bool roccv_images_hash(const roccv_images *images, size_t index, roccv_digest *digest,
                       roccv_error *error);

typedef struct {
    image_view pixels; /**< packed and upright; good until the next is read */
    const char *warning;
} roccv_image;

/** An array is read as HWC if it can be, and else as CHW. */
bool roccv_images_read(roccv_images *images, size_t index, roccv_image *image, roccv_error *error);

/** Reads the whole file, member or tensor, which is good until the next is read. A raw one is a
 * list of u8. */
bool roccv_images_read_array(roccv_images *images, size_t index, roccv_array *array,
                             roccv_error *error);

void roccv_images_close(roccv_images *images);

/** Elements agree if |a - b| <= absolute + relative * |b|, or if they are at most `ulp` steps of
 * their type apart. NaN agrees with NaN alone, and an infinity with itself. */
typedef struct {
    double absolute, relative;
    uint64_t ulp;
    int margin; /**< the elements this near the edge of a plane are left out */
} roccv_tolerance;

/** Two arrays that match, each converted to `type`: as the stage `convert` does among the types of
 * pictures and floats, and otherwise by value. */
typedef struct {
    roccv_array a, b;
    int type;
    roccv_tolerance tolerance;
} roccv_array_pair;

/** A long double holds every type exactly. */
typedef struct {
    uint64_t index; /**< in C order */
    long double a, b;
    double distance; /**< infinite for NaN against a number */
} roccv_element_pair;

/** How two arrays differ, in their own units. */
typedef struct {
    uint64_t elements, beyond; /**< that were compared, and that disagree */
    uint64_t not_finite;       /**< of the latter, those where either is NaN or infinite */
    uint64_t most_ulp;         /**< between two finite ones */
    int64_t depth;             /**< all that disagree are within this many of their plane's edge */
    double sum;
    double squares; /**< the sum of the squared differences, as fractions of black to white */
    roccv_element_pair worst, worst_beyond; /**< the first of the furthest apart */
} roccv_difference;

roccv_difference roccv_compare(const roccv_array_pair *pair);

/** Whether both lie between black and white, and the tolerance would take one for the other. */
bool roccv_tolerance_is_blind(const roccv_array_pair *pair);

typedef struct {
    int64_t row, x, y; /**< `row` is of a stack, or else 0 */
    int channel;
} roccv_pixel_place;

/** Where an element is in its plane, and if the array is an image, which plane that is. */
roccv_pixel_place roccv_place_in(roccv_array_form form, uint64_t index);

enum { ROCCV_PICTURE_A, ROCCV_PICTURE_B, ROCCV_HEAT_MAP };

/** Paints packed RGB u8 with a window of the image, or else the plane, that holds element `index`.
 * A and B share one scale, and NaN is magenta. The heat map is black where they are equal, blue
 * where they agree, and otherwise red, rising to yellow at the window's largest difference. */
void roccv_paint_difference(const roccv_array_pair *pair, uint64_t index, int64_t left, int64_t top,
                            int which, const image_view *picture);
