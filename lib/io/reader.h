/* Turns an input into pixels in two moves: the header, and then only the region that is needed.
 *
 * A reader belongs to one thread and is reused for input after input. Its messages give the cause
 * alone; the caller names the input. */
#pragma once

#include "kernels/jpeg_scan.h"
#include "lib/io/hash.h"
#include "lib/io/inputs.h"
#include "lib/io/metadata.h"

typedef struct image_reader image_reader;

/* Its pointers are good until the reader opens another input. */
typedef struct image_info {
    image_shape shape;  /* as it will be decoded: after --color and --dtype, before orientation */
    image_shape stored; /* as the file has it, with a palette's channels */
    image_shape for_profile; /* to be decoded to instead, if its colour profile is to be applied */
    int orientation;         /* EXIF's 1 to 8, for the caller to apply; 1 under --no-orient */
    const char *format;      /* "jpeg", "png", "npy", "synth"...; a literal */
    bool is_array;           /* .npy or `synth:` */
    bool is_reducible;       /* reader_reduce() is possible, and --fast-decode allows it */
    bool lost_depth;         /* 16-bit samples keep only their high byte; worth one warning a run */
    bool is_unscaled;        /* class numbers, which as a picture's would be scaled or inverted */
    bool is_converted;       /* to sRGB, so that `shape` is now `for_profile` */
    bool kept_profile;       /* its colours are not sRGB, and a tensor has them so; worth another */
    const char *warning;     /* about this input, or NULL; a literal */
    image_metadata metadata;
    image_palette palette; /* with ROCCV_COLOR_INDEX */
} image_info;

/* `options` is copied; ROCCV_COLOR_AUTO is read as KEEP. `seed` makes the `synth:` inputs. */
image_reader *reader_create(const roccv_decode_options *options, uint64_t seed, roccv_error *error);
void reader_destroy(image_reader *reader);

/* Closes the input, and gives up the memory that would be kept for the next. */
void reader_release(image_reader *reader);

/* Reads the input's bytes and parses its header. The open input may be abandoned at any point. */
bool reader_open(image_reader *reader, const input_list *inputs, size_t index, image_info *info,
                 roccv_error *error);

/* The same, for a file that is on no list. */
bool reader_open_entry(image_reader *reader, input_entry input, image_info *info,
                       roccv_error *error);

/* The same, for a file that is in memory. */
bool reader_open_bytes(image_reader *reader, const void *bytes, size_t size, image_info *info,
                       roccv_error *error);

/* Hashes the file, or what defines the row or `synth:` image. It works after a failed open too,
 * and returns false if there were no bytes to read. */
bool reader_hash(const image_reader *reader, content_hash *hash);

/* The bytes of the input that was opened last. They are the reader's. */
byte_buffer reader_bytes(const image_reader *reader);

/* Whether the input is a JPEG that a GPU can decode to `shape`, unless it is damaged. */
bool reader_find_scan(const image_reader *reader, image_shape shape, jpeg_scan *scan);

/* Makes the open input `factor` times smaller, 1 being allowed for any input. */
void reader_reduce(image_reader *reader, int factor);

/* The rectangle that reader_decode() writes in order to give `wanted`, which is not empty. */
image_rect reader_cover(const image_reader *reader, image_rect wanted);

/* Decodes into `view`, which has the image's `shape` or `for_profile` at the size of
 * reader_cover(wanted), and any strides. Only the pixels of `wanted` are sure to be right. Call it
 * once for each open. libjpeg-turbo writes rows that are aligned to 32 bytes past the cache. If the
 * CPU is to read them next, packed rows are about 8% faster than aligned ones. */
bool reader_decode(image_reader *reader, image_rect wanted, const image_view *view,
                   roccv_error *error);
