/* Loads an input's bytes, wherever they are, and opens them in a decoder.
 *
 * A reader belongs to one thread and is reused for input after input. Its messages give the cause
 * alone; the caller names the input. */
#pragma once

#include "lib/base/hash.h"
#include "lib/codec/decoder.h"
#include "lib/source/inputs.h"

typedef struct {
    image_decoder decoder;
    uint64_t seed;    /* of the `synth:` inputs */
    byte_buffer file; /* of the input that was opened last */
    bool is_loaded;
} image_reader;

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
