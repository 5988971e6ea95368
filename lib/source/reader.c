#include "lib/source/reader.h"

#include <assert.h>
#include <sys/stat.h>

#include "lib/base/load.h"
#include "lib/base/shape.h"
#include "lib/codec/synth/synth.h"
#include "lib/source/mask_file.h"
#include "lib/source/npy_batch.h"

bool origin_load(const part_origin *origin, byte_buffer *bytes, roccv_error *error)
{
    assert(origin->kind != FROM_PIXELS);
    bytes->size = 0;
    switch (origin->kind) {
    case FROM_FILE: return load_file(origin->path, bytes, error);
    case FROM_RANGE:
        return load_range(origin->path, origin->offset, origin->size, bytes, error) &&
               (bytes->size == origin->size ||
                FAIL(error, ROCCV_BAD_INPUT, "the tar is truncated"));
    case FROM_ROW: return npy_load_row(origin->path, (uint32_t)origin->offset, bytes, error);
    case FROM_SYNTH:
        return synth_define(bytes, origin->path, (uint32_t)origin->offset, origin->seed, error);
    case FROM_BYTES: return buffer_append(bytes, origin->bytes, origin->size, error);
    default: return FAIL(error, ROCCV_BAD_INPUT, "%s", origin->path);
    }
}

size_t origin_size(const part_origin *origin)
{
    struct stat status;
    if (origin->kind == FROM_RANGE)
        return origin->size;
    return origin->kind == FROM_FILE && stat(origin->path, &status) == 0 ? (size_t)status.st_size
                                                                         : 0;
}

static void close_part(image_reader *reader, const roccv_decode_options *options, part_role next)
{
    decoder_close(&reader->decoder);
    reader->part = NULL;
    reader->decoder.options = next == ROLE_MASK ? mask_decode_options(options) : *options;
}

static bool load(image_reader *reader, input_sample *sample, sample_part *part, roccv_error *error)
{
    const part_origin *origin = &part->origin;
    byte_buffer own = {0}, *file = part == &sample->picture ? &reader->file : &own;
    bool loaded = origin->kind == FROM_FILE ? load_judged_file(origin->path, file, decoder_accepts,
                                                               &reader->decoder, error)
                                            : origin_load(origin, file, error);
    if ((own.data && !sample_hold(sample, (sample_holding){own.data, free}, own.size, error)) ||
        !loaded)
        return false;
    part->bytes = file->data;
    part->size = file->size;
    return true;
}

static bool open_bytes(image_reader *reader, sample_part *part, image_info *info,
                       roccv_error *error)
{
    if (!(part->origin.kind == FROM_SYNTH ? decoder_open_synth : decoder_open)(
            &reader->decoder, part->bytes, part->size, info, error))
        return false;
    reader->part = part;
    part->decoding.reader = reader;
    return true;
}

static bool name_part(const sample_part *part, roccv_error *error)
{
    if (part->role == ROLE_MASK)
        error_prefix(error, "its mask %s", part->origin.path);
    return false;
}

bool reader_open(image_reader *reader, const roccv_decode_options *options, input_sample *sample,
                 sample_part *part, roccv_error *error)
{
    const part_origin *origin = &part->origin;
    image_info *info = &part->info;
    part->decoding.divisor = 1;
    if (origin->kind == FROM_PIXELS) {
        info->shape = info->stored = origin->pixels.shape;
        info->orientation = 1;
        info->is_array = true;
        return true;
    }
    close_part(reader, options, part->role);
    part->bytes = origin->bytes;
    part->size = origin->bytes ? origin->size : 0;
    if ((!part->bytes && !load(reader, sample, part, error)) ||
        !open_bytes(reader, part, info, error) ||
        (part->role == ROLE_MASK && !mask_describe(sample, part, error))) {
        *info = (image_info){0};
        return name_part(part, error);
    }
    if (origin->kind == FROM_ROW && origin->offset > 0) /* once is enough for a batch */
        info->warning = NULL;
    return sample->input.kind != INPUT_STDIN || part != &sample->picture ||
           !decoder_has_next_image(&reader->decoder) ||
           FAIL(error, ROCCV_BAD_INPUT,
                "standard input holds several images, and only one can be read from it; write "
                "them to a folder or a tar");
}

void reader_cover(image_reader *reader, sample_part *part)
{
    part_decoding *decoding = &part->decoding;
    decoding->covered = decoding->wanted;
    if (part->origin.kind == FROM_PIXELS || part->role == ROLE_MASK)
        return;
    assert(reader->part == part);
    decoder_scale_down(&reader->decoder, decoding->divisor);
    decoding->covered = decoder_cover(&reader->decoder, decoding->wanted);
}

/* All of a mask is checked, however little of it is wanted. */
static bool decode_mask(image_reader *reader, sample_part *part, const image_view *view,
                        roccv_error *error)
{
    image_shape shape = part->mask.file_shape;
    if (!buffer_allocate(&reader->mask, shape_bytes(shape), error))
        return false;
    image_view whole = view_packed(reader->mask.data, shape);
    if (!decoder_decode(&reader->decoder, shape_rect(shape), &whole, error) ||
        !mask_take_classes(part, &whole, &reader->classes, error))
        return false;
    view_copy(view, view_crop(whole, part->decoding.covered));
    return true;
}

bool reader_decode(image_reader *reader, const roccv_decode_options *options, sample_part *part,
                   const image_view *view, roccv_error *error)
{
    if (part->origin.kind == FROM_PIXELS) {
        view_copy(view, view_crop(part->origin.pixels, part->decoding.covered));
        return true;
    }
    if (reader->part != part || part->decoding.reader != reader) {
        close_part(reader, options, part->role);
        if (!open_bytes(reader, part, &(image_info){0}, error))
            return name_part(part, error);
        decoder_scale_down(&reader->decoder, part->decoding.divisor);
    }
    reader->part = NULL; /* a file is decoded once for each opening */
    return (part->role == ROLE_MASK
                ? decode_mask(reader, part, view, error)
                : decoder_decode(&reader->decoder, part->decoding.wanted, view, error)) ||
           name_part(part, error);
}

void reader_release(image_reader *reader)
{
    decoder_release(&reader->decoder);
    reader->part = NULL;
    buffer_release(&reader->file);
    buffer_release(&reader->mask);
    buffer_release(&reader->classes);
}
