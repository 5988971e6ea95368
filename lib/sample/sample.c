#include "lib/sample/sample.h"

#include "lib/base/error.h"
#include "lib/base/path.h"

void sample_begin(input_sample *sample, input_entry input, size_t index, part_origin picture)
{
    sample->input = input;
    sample->index = sample->number = sample->turn = index;
    sample->first_copy = 0;
    sample->picture = (sample_part){.role = ROLE_PICTURE,
                                    .is_first = true,
                                    .name = input.name,
                                    .origin = picture,
                                    .page = input.kind == INPUT_FILE ? input.row : 0};
}

sample_part *sample_add(input_sample *sample, part_role role, part_origin origin,
                        roccv_error *error)
{
    sample_part *last = &sample->picture;
    while (last->next)
        last = last->next;
    last->next =
        sample_copy(sample, &(sample_part){.role = role, .origin = origin}, sizeof *last, error);
    return last->next;
}

const sample_part *sample_find(const input_sample *sample, part_role role)
{
    FOR_EACH_PART (part, sample)
        if (part->role == role && (part->is_first || !part->name))
            return part;
    return NULL;
}

const char *part_title(const sample_part *mask)
{
    return mask->name ? path_base(mask->name) : mask->origin.path;
}

bool sample_hold(input_sample *sample, sample_holding holding, size_t bytes, roccv_error *error)
{
    sample->held_bytes += bytes;
    if (array_append(&sample->holdings, error, holding))
        return true;
    holding.release(holding.object);
    return false;
}

void *sample_allocate(input_sample *sample, size_t size, roccv_error *error)
{
    if (size <= sizeof sample->room - sample->room_used) {
        void *memory = sample->room + sample->room_used;
        sample->room_used += align_up(size, _Alignof(max_align_t));
        return memory;
    }
    void *memory = allocate_zeroed(size, error);
    return memory && sample_hold(sample, (sample_holding){memory, free}, size, error) ? memory
                                                                                      : NULL;
}

void *sample_copy(input_sample *sample, const void *bytes, size_t size, roccv_error *error)
{
    void *copy = sample_allocate(sample, size, error);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

const char *sample_copy_text(input_sample *sample, const char *text, roccv_error *error)
{
    return sample_copy(sample, text, strlen(text) + 1, error);
}

void sample_clear(input_sample *sample)
{
    FOR_EACH (holding, &sample->holdings)
        holding->release(holding->object);
    sample->holdings.count = sample->held_bytes = sample->room_used = 0;
    sample->next_partner = NULL;
}

void sample_free(input_sample *sample)
{
    sample_clear(sample);
    array_free(&sample->holdings);
}
