#include "lib/source/reader.h"

#include <assert.h>
#include <sys/stat.h>

#include "lib/base/hash.h"
#include "lib/base/load.h"
#include "lib/base/path.h"
#include "lib/base/shape.h"
#include "lib/base/tar.h"
#include "lib/codec/synth/synth.h"
#include "lib/source/mask_file.h"
#include "lib/source/npy_batch.h"

bool origin_load(const part_origin *origin, byte_buffer *bytes, roccv_error *error)
{
    assert(origin->kind != FROM_PIXELS);
    bytes->size = 0;
    switch (origin->bytes ? FROM_BYTES : origin->kind) {
    case FROM_FILE: return load_file(origin->path, bytes, error);
    case FROM_RANGE:
        return load_stamped_range(origin->path, origin->stamp, origin->offset, origin->size, bytes,
                                  error) &&
               (bytes->size == origin->size ||
                FAIL(error, ROCCV_BAD_INPUT, "the tar is truncated"));
    case FROM_SPARSE:
        return tar_load_sparse(origin->path, origin->stamp, origin->offset, bytes, error);
    case FROM_ROW: return npy_load_row(origin->path, (uint32_t)origin->offset, bytes, error);
    case FROM_SYNTH:
        return synth_define(bytes, origin->path, (uint32_t)origin->offset, origin->stamp, error);
    case FROM_BYTES: return buffer_append(bytes, origin->bytes, origin->size, error);
    default: return FAIL(error, ROCCV_BAD_INPUT, "%s", origin->path);
    }
}

size_t origin_size(const part_origin *origin)
{
    struct stat status;
    if (origin->kind != FROM_FILE || origin->size)
        return origin->size;
    return stat(origin->path, &status) == 0 ? (size_t)status.st_size : 0;
}

size_t sample_measure(input_sample *sample)
{
    size_t bytes = 0;
    FOR_EACH_PART (part, sample)
        if (!part->origin.bytes)
            bytes += part->origin.size = origin_size(&part->origin);
    return bytes;
}

/* What has no size may be a pipe, which must be read only once. */
void sample_read_ahead(input_sample *sample, size_t size, byte_buffer *memory)
{
    roccv_error ignored;
    memory->size = 0;
    if (!buffer_reserve(memory, size, &ignored))
        return;
    FOR_EACH_PART (part, sample) {
        part_origin *origin = &part->origin;
        size_t start = memory->size;
        if (!origin->bytes && origin->size > 0 &&
            (origin->kind == FROM_FILE || origin->kind == FROM_RANGE) &&
            load_stamped_range(origin->path, origin->stamp, origin->offset, origin->size, memory,
                               &ignored) &&
            memory->size - start == origin->size)
            origin->bytes = memory->data + start;
    }
}

static void close_part(image_reader *reader, const roccv_decode_options *options,
                       const sample_part *next)
{
    decoder_close(&reader->decoder);
    reader->part = NULL;
    reader->decoder.options =
        next->role == ROLE_PICTURE ? *options : mask_decode_options(options, next->role);
    reader->decoder.page = (int)next->page;
}

static bool load(image_reader *reader, input_sample *sample, sample_part *part, roccv_error *error)
{
    const part_origin *origin = &part->origin;
    byte_buffer own = {0}, *file = part == &sample->picture ? &reader->file : &own;
    struct stat status;
    uint64_t stamp = part->page && stat(origin->path, &status) == 0
                         ? file_stamp(&status) ^ hash_name(origin->path)
                         : 0;
    bool loaded = stamp && stamp == reader->paged_file ? true
                  : origin->kind == FROM_FILE
                      ? load_judged_file(origin->path, reader->decoder.threads, file,
                                         decoder_accepts, &reader->decoder, error)
                      : origin_load(origin, file, error);
    if (file != &own)
        reader->paged_file = loaded ? stamp : 0;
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

bool blame_part(const sample_part *part, roccv_error *error)
{
    if (part->role == ROLE_MASK && !part->name)
        error_prefix(error, "its mask %s", part->origin.path);
    else if (part->is_partner)
        error_prefix(error, "its partner %s", part->name);
    else if (!part->is_first)
        error_prefix(error, "its %s", path_base(part->name));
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
    close_part(reader, options, part);
    part->bytes = origin->bytes;
    part->size = origin->bytes ? origin->size : 0;
    if ((!part->bytes && !load(reader, sample, part, error)) ||
        !open_bytes(reader, part, info, error) ||
        (part->role != ROLE_PICTURE && !mask_describe(sample, part, error))) {
        *info = (image_info){0};
        return blame_part(part, error);
    }
    if (origin->kind == FROM_ROW && origin->offset > 0) /* once is enough for a batch */
        info->warning = NULL;
    return sample->input.kind != INPUT_FRAME || !part->is_first ||
           !decoder_has_next_image(&reader->decoder) ||
           FAIL(
               error, ROCCV_BAD_INPUT,
               "it holds several images, and only JPEG, PNG and PNM can be read one after another");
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
        close_part(reader, options, part);
        if (!open_bytes(reader, part, &(image_info){0}, error))
            return blame_part(part, error);
        decoder_scale_down(&reader->decoder, part->decoding.divisor);
    }
    reader->part = NULL; /* a file is decoded once for each opening */
    return (part->role == ROLE_MASK
                ? decode_mask(reader, part, view, error)
                : decoder_decode(&reader->decoder, part->decoding.wanted, view, error)) ||
           blame_part(part, error);
}

void reader_release(image_reader *reader)
{
    decoder_release(&reader->decoder);
    reader->part = NULL;
    reader->paged_file = 0;
    buffer_release(&reader->file);
    buffer_release(&reader->mask);
    buffer_release(&reader->classes);
}
