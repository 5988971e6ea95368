#include "lib/source/reader.h"

#include <stdlib.h>

#include "lib/base/load.h"
#include "lib/codec/synth/synth.h"
#include "lib/source/npy_batch.h"

image_reader *reader_create(const roccv_decode_options *options, uint64_t seed, roccv_error *error)
{
    image_reader *reader = malloc(sizeof *reader);
    if (reader)
        *reader = (image_reader){{*options}, seed};
    else
        error_set_no_memory(error);
    return reader;
}

void reader_release(image_reader *reader)
{
    decoder_release(&reader->decoder);
    buffer_release(&reader->file);
    reader->is_loaded = false;
}

void reader_destroy(image_reader *reader)
{
    if (reader)
        reader_release(reader);
    free(reader);
}

/* Every kind of input becomes the bytes that define it. */
static bool load_input(image_reader *reader, const input_list *inputs, input_entry input,
                       roccv_error *error)
{
    reader->file.size = 0;
    switch (input.kind) {
    case INPUT_ROW: return npy_load_row(input.path, input.row, &reader->file, error);
    case INPUT_SYNTH:
        return synth_define(&reader->file, input.path, input.row, reader->seed, error);
    case INPUT_STDIN:
        return buffer_append(&reader->file, inputs->standard_input.data,
                             inputs->standard_input.size, error);
    case INPUT_MEMBER:
    case INPUT_FAULT: return inputs_load_member(inputs, input, &reader->file, error);
    default:
        return load_judged_file(input.path, &reader->file, decoder_accepts, &reader->decoder,
                                error);
    }
}

static bool open_entry(image_reader *reader, const input_list *inputs, input_entry input,
                       image_info *info, roccv_error *error)
{
    image_decoder *decoder = &reader->decoder;
    const byte_buffer *file = &reader->file;
    decoder_close(decoder);
    reader->is_loaded = load_input(reader, inputs, input, error);
    if (!reader->is_loaded ||
        !(input.kind == INPUT_SYNTH ? decoder_open_synth(decoder, file, info, error)
                                    : decoder_open(decoder, file->data, file->size, info, error)))
        return false;
    if (input.kind == INPUT_ROW && input.row > 0) /* once is enough for a batch */
        info->warning = NULL;
    return true;
}

bool reader_open(image_reader *reader, const input_list *inputs, size_t index, image_info *info,
                 roccv_error *error)
{
    input_entry input = inputs_at(inputs, index);
    return open_entry(reader, inputs, input, info, error) &&
           (input.kind != INPUT_STDIN || !decoder_has_next_image(&reader->decoder) ||
            FAIL(error, ROCCV_BAD_INPUT,
                 "standard input holds several images, and only one can be read from it; write "
                 "them to a folder or a tar"));
}

bool reader_open_entry(image_reader *reader, input_entry input, image_info *info,
                       roccv_error *error)
{
    return open_entry(reader, &(input_list){0}, input, info, error);
}

bool reader_open_bytes(image_reader *reader, const void *bytes, size_t size, image_info *info,
                       roccv_error *error)
{
    decoder_close(&reader->decoder);
    reader->file.size = 0;
    reader->is_loaded = buffer_append(&reader->file, bytes, size, error);
    return reader->is_loaded &&
           decoder_open(&reader->decoder, reader->file.data, size, info, error);
}

bool reader_hash(const image_reader *reader, content_hash *hash)
{
    if (reader->is_loaded)
        *hash = hash_bytes(reader->file.data, reader->file.size);
    return reader->is_loaded;
}
