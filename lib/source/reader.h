/* Loads the parts of samples, wherever they are, and decodes those that are images. */
#pragma once

#include "lib/codec/decoder.h"
#include "lib/sample/sample.h"

/* It belongs to one thread, and is used for sample after sample. Zeroed, it is ready. */
typedef struct image_reader {
    image_decoder decoder;
    const sample_part *part; /* that the decoder has open */
    byte_buffer file;        /* of the last sample's first picture */
    uint64_t paged_file;     /* stands for that, if it has more pages that may come next; or 0 */
    byte_buffer mask, classes;
    int recent_jpegs, recent_progressive; /* for whoever chooses their decoder */
} image_reader;

/* Replaces `bytes` with those of a file, or with those that define a row or a `synth:` image. */
bool origin_load(const part_origin *origin, byte_buffer *bytes, roccv_error *error);

/* The size of a file or a tar's member, if it can be told; else 0. */
size_t origin_size(const part_origin *origin);

/* The first finds the sizes of the sample's files, and returns their sum. The second then reads
 * them into `memory`, and leaves any fault for whoever opens them. */
size_t sample_measure(input_sample *sample);
void sample_read_ahead(input_sample *sample, size_t size, byte_buffer *memory);

/* Returns false, having said in the message which part it is about, unless that is the first. */
bool blame_part(const sample_part *part, roccv_error *error);

/* Fills in an image's `bytes` and `info`. Messages leave it to the caller to name the sample. */
bool reader_open(image_reader *reader, const roccv_decode_options *options, input_sample *sample,
                 sample_part *part, roccv_error *error);

/* Finds what is `covered` of the image that was just opened, given its `divisor` and what is
 * `wanted`. */
void reader_cover(image_reader *reader, sample_part *part);

/* Writes the pixels that are covered. Any reader may do it, for as long as the bytes are there. */
bool reader_decode(image_reader *reader, const roccv_decode_options *options, sample_part *part,
                   const image_view *view, roccv_error *error);

/* Gives up the memory that would be kept for the next sample. It can be used again. */
void reader_release(image_reader *reader);
