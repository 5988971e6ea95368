/* Joining the images and annotations of a COCO file that has been parsed. */
#include <stdlib.h>
#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/source/coco_reader.h"

json_span coco_plain_id(json_span id)
{
    if (*id.start == '"')
        return (json_span){id.start + 1, id.end - 1};
    if (id.end - id.start > 2 && memcmp(id.end - 2, ".0", 2) == 0)
        id.end -= 2;
    return id;
}

uint64_t coco_hash_id(json_span id)
{
    id = coco_plain_id(id);
    return XXH3_64bits(id.start, (size_t)(id.end - id.start));
}

static int compare_hashes(const void *left, const void *right)
{
    const coco_key *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static int compare_keys(const void *left, const void *right)
{
    const coco_key *a = left, *b = right;
    return a->hash != b->hash ? compare_hashes(a, b)
                              : (a->index > b->index) - (a->index < b->index);
}

void coco_sort_keys(byte_buffer *buffer)
{
    coco_key *keys = (coco_key *)buffer->data;
    size_t count = buffer->size / sizeof *keys;
    if (count > 0)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (keys[i - 1].hash == keys[i].hash)
            keys[i - 1].is_shared = keys[i].is_shared = true;
}

const coco_key *coco_look_up(const byte_buffer *sorted_keys, uint64_t hash)
{
    size_t count = sorted_keys->size / sizeof(coco_key);
    return count ? bsearch(&(coco_key){hash}, sorted_keys->data, count, sizeof(coco_key),
                           compare_hashes)
                 : NULL;
}

const coco_image *coco_image_with_id(const coco_set *set, const char *id)
{
    const coco_key *found =
        coco_look_up(&set->by_id, coco_hash_id((json_span){id, id + strlen(id)}));
    return found && !found->is_shared ? coco_image_at(set, found->index) : NULL;
}

static bool sort_images(coco_reader *reader, byte_buffer *sorted, const char *cause)
{
    coco_sort_keys(sorted);
    const coco_key *keys = (const coco_key *)sorted->data;
    for (size_t i = 0; i < sorted->size / sizeof *keys; i++) {
        coco_fault fault = {((const char **)reader->places.data)[keys[i].index], cause,
                            keys[i].index};
        if (keys[i].is_shared &&
            !buffer_append(&reader->faults, &fault, sizeof fault, reader->error))
            return false;
    }
    return true;
}

static bool find_images(coco_reader *reader, parsed_annotation *entries, size_t count)
{
    coco_set *set = reader->set;
    for (parsed_annotation *entry = entries; entry < entries + count; entry++) {
        const coco_key *found =
            entry->image_id.start ? coco_look_up(&set->by_id, coco_hash_id(entry->image_id)) : NULL;
        entry->image = found && !entry->fault.cause ? found->index : SIZE_MAX;
        set->orphans += !found;
        if (!found)
            continue;
        entry->fault.image = found->index;
        coco_image_at(set, found->index)->digest += entry->digest;
        coco_image_at(set, found->index)->box_count += !entry->fault.cause;
        if (entry->fault.cause &&
            !buffer_append(&reader->faults, &entry->fault, sizeof entry->fault, reader->error))
            return false;
    }
    return set->orphans < count ||
           FAIL(reader->error, ROCCV_BAD_USAGE,
                "no annotation has an \"image_id\" that is the \"id\" of an image");
}

static bool group_boxes(coco_reader *reader, const parsed_annotation *entries, size_t count)
{
    coco_set *set = reader->set;
    size_t end = 0;
    /* Each image is filled from its end, which leaves `first_box` at its start. */
    for (size_t i = 0; i < coco_image_count(set); i++)
        coco_image_at(set, i)->first_box = end += coco_image_at(set, i)->box_count;
    if (!buffer_allocate(&set->boxes, end * sizeof(roccv_box), reader->error))
        return false;
    roccv_box *boxes = (roccv_box *)set->boxes.data;
    for (size_t i = count; i-- > 0;)
        if (entries[i].image != SIZE_MAX)
            boxes[--coco_image_at(set, entries[i].image)->first_box] = entries[i].box;
    return true;
}

/* pycocotools loses all but one of the annotations that share an id, so only the first keeps it. */
static bool settle_ids(coco_reader *reader, const parsed_annotation *entries, size_t count)
{
    coco_set *set = reader->set;
    byte_buffer sorted = {0};
    bool listed = true;
    for (size_t i = 0; i < count && listed; i++) {
        if (!entries[i].id.start)
            continue;
        int64_t number = strtoll(coco_plain_id(entries[i].id).start, NULL, 10);
        set->largest_id = number > set->largest_id ? number : set->largest_id;
        listed = buffer_append(&sorted, &(coco_key){coco_hash_id(entries[i].id), i},
                               sizeof(coco_key), reader->error);
    }
    coco_sort_keys(&sorted);
    const coco_key *keys = (const coco_key *)sorted.data;
    for (size_t i = 1; i < sorted.size / sizeof *keys; i++)
        if (keys[i - 1].hash == keys[i].hash)
            coco_annotation_at(set, keys[i].index)->id = 0;
    buffer_free(&sorted);
    return listed;
}

static int compare_places(const void *left, const void *right)
{
    const coco_fault *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : strcmp(a->cause, b->cause);
}

/* In the file's order, so that its lines are counted once. */
static bool describe_faults(coco_reader *reader)
{
    coco_set *set = reader->set;
    coco_fault *faults = (coco_fault *)reader->faults.data;
    size_t count = reader->faults.size / sizeof *faults;
    if (count > 0)
        qsort(faults, count, sizeof *faults, compare_places);
    json_position position = {reader->json.text, 1, 1};
    for (size_t i = 0; i < count; i++) {
        coco_image *image = coco_image_at(set, faults[i].image);
        if (image->fault)
            continue;
        json_advance(&position, faults[i].place);
        image->fault = set->text.size;
        if (!buffer_print(&set->text, reader->error, "line %zu, column %zu: %s", position.line,
                          position.column, faults[i].cause) ||
            !buffer_append(&set->text, "", 1, reader->error))
            return false;
    }
    return true;
}

bool coco_index(coco_reader *reader)
{
    coco_set *set = reader->set;
    parsed_annotation *entries = (parsed_annotation *)reader->annotations.data;
    size_t count = reader->annotations.size / sizeof *entries;
    return sort_images(reader, &set->by_id, "another image has the same \"id\"") &&
           sort_images(reader, &set->by_name, "another image has the same \"file_name\"") &&
           (count == 0 || find_images(reader, entries, count)) &&
           group_boxes(reader, entries, count) && settle_ids(reader, entries, count) &&
           describe_faults(reader);
}
