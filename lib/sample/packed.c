#include "lib/sample/packed.h"

/* Its texts follow it. No block outlives the process, so it may point to a literal. */
typedef struct __attribute__((packed)) {
    uint8_t kind, class_from;
    bool is_foreign;
    uint16_t parts, key_length;
    int16_t name_in_path; /* where, if it is the path's tail; or else -1 */
    uint32_t row, repeat;
    const char *found_extension;
} packed_entry;

typedef struct __attribute__((packed)) {
    uint8_t role, kind;
    bool is_named, has_own_path;
} packed_part;

typedef struct __attribute__((packed)) {
    uint64_t offset, size, stamp;
} packed_range;

static bool has_range(int kind)
{
    return kind != FROM_FILE && kind != FROM_NOWHERE;
}

static bool pack_part(const input_sample *sample, const sample_part *part, byte_buffer *packed,
                      roccv_error *error)
{
    const part_origin *origin = &part->origin;
    packed_part fixed = {part->role, origin->kind, part->is_named,
                         origin->path && origin->path != sample->input.path};
    packed_range range = {origin->offset, origin->size, origin->stamp};
    return buffer_append(packed, &fixed, sizeof fixed, error) &&
           (part == &sample->picture || buffer_add_text(packed, part->name, error)) &&
           (!fixed.has_own_path || buffer_add_text(packed, origin->path, error)) &&
           (!has_range(origin->kind) || buffer_append(packed, &range, sizeof range, error)) &&
           (origin->kind != FROM_BYTES || origin->size == 0 ||
            buffer_append(packed, origin->bytes, origin->size, error));
}

bool sample_pack(const input_sample *sample, byte_buffer *packed, roccv_error *error)
{
    const input_entry *input = &sample->input;
    ptrdiff_t start = (ptrdiff_t)strlen(input->path) - (ptrdiff_t)strlen(input->name);
    bool is_tail =
        start >= 0 && start <= INT16_MAX && strcmp(input->path + start, input->name) == 0;
    packed_entry fixed = {input->kind, input->class_from, input->is_foreign,
                          0,           input->key_length, (int16_t)(is_tail ? start : -1),
                          input->row,  input->repeat,     input->found_extension};
    FOR_EACH_PART (part, sample)
        fixed.parts++;
    if (!buffer_append(packed, &fixed, sizeof fixed, error) ||
        !buffer_add_text(packed, input->path, error) ||
        (!is_tail && !buffer_add_text(packed, input->name, error)))
        return false;
    FOR_EACH_PART (part, sample)
        if (!pack_part(sample, part, packed, error))
            return false;
    return true;
}

static const void *take(const uint8_t **at, size_t size)
{
    return (*at += size) - size;
}

static const char *take_text(const uint8_t **at)
{
    return take(at, strlen((const char *)*at) + 1);
}

static part_origin take_origin(const uint8_t **at, const packed_part *fixed, const char *path)
{
    part_origin origin = {fixed->kind, .path = fixed->has_own_path ? take_text(at) : path};
    if (has_range(fixed->kind)) {
        const packed_range *range = take(at, sizeof *range);
        origin.offset = range->offset;
        origin.size = range->size;
        origin.stamp = range->stamp;
    }
    origin.bytes = fixed->kind == FROM_BYTES ? take(at, origin.size) : NULL;
    return origin;
}

bool sample_unpack(input_sample *sample, const uint8_t *at, roccv_error *error)
{
    const packed_entry *entry = take(&at, sizeof *entry);
    const char *path = take_text(&at);
    input_entry input = {entry->kind,
                         path,
                         entry->name_in_path < 0 ? take_text(&at) : path + entry->name_in_path,
                         entry->row,
                         .label = -1,
                         .repeat = entry->repeat,
                         .found_extension = entry->found_extension,
                         .key_length = entry->key_length,
                         .class_from = entry->class_from,
                         .is_foreign = entry->is_foreign};
    sample_begin(sample, input, 0, take_origin(&at, take(&at, sizeof(packed_part)), path));
    for (int i = 1; i < entry->parts; i++) {
        const packed_part *fixed = take(&at, sizeof *fixed);
        const char *name = take_text(&at);
        sample_part *part = sample_add(sample, fixed->role, take_origin(&at, fixed, path), error);
        if (!part)
            return false;
        part->name = name;
        part->is_named = fixed->is_named;
    }
    return true;
}
