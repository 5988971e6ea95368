/* Joining the images and annotations of a COCO file that has been parsed. */
#include <stdlib.h>
#include <xxhash.h>

#include "lib/annotations/coco_reader.h"
#include "lib/base/error.h"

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

void coco_sort_keys(coco_keys *keys)
{
    array_sort(keys, compare_keys);
    FOR_EACH (key, keys)
        if (key > keys->items && key[-1].hash == key->hash)
            key[-1].is_shared = key->is_shared = true;
}

const coco_key *coco_look_up(const coco_keys *sorted, uint64_t hash)
{
    return array_find(sorted, compare_hashes, &(coco_key){hash});
}

const coco_image *coco_image_with_id(const coco_set *set, const char *id)
{
    const coco_key *found =
        coco_look_up(&set->by_id, coco_hash_id((json_span){id, id + strlen(id)}));
    return found && !found->is_shared ? &set->images.items[found->index] : NULL;
}

static bool sort_images(coco_reader *reader, coco_keys *keys, const char *cause)
{
    coco_sort_keys(keys);
    FOR_EACH (key, keys)
        if (key->is_shared &&
            !array_append(&reader->faults, reader->error,
                          (coco_fault){reader->places.items[key->index], cause, key->index}))
            return false;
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
        set->images.items[found->index].digest += entry->digest;
        set->images.items[found->index].box_count += !entry->fault.cause;
        if (entry->fault.cause && !array_append(&reader->faults, reader->error, entry->fault))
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
    FOR_EACH (image, &set->images)
        image->first_box = end += image->box_count;
    if (!array_resize(&set->boxes, end, reader->error))
        return false;
    for (size_t i = count; i-- > 0;)
        if (entries[i].image != SIZE_MAX)
            set->boxes.items[--set->images.items[entries[i].image].first_box] = entries[i].box;
    return true;
}

/* pycocotools loses all but one of the annotations that share an id, so only the first keeps it. */
static bool settle_ids(coco_reader *reader, const parsed_annotation *entries, size_t count)
{
    coco_set *set = reader->set;
    coco_keys sorted = {0};
    bool listed = true;
    for (size_t i = 0; i < count && listed; i++) {
        if (!entries[i].id.start)
            continue;
        int64_t number = strtoll(coco_plain_id(entries[i].id).start, NULL, 10);
        set->largest_id = number > set->largest_id ? number : set->largest_id;
        listed = array_append(&sorted, reader->error, (coco_key){coco_hash_id(entries[i].id), i});
    }
    coco_sort_keys(&sorted);
    const coco_key *keys = sorted.items;
    for (size_t i = 1; i < sorted.count; i++)
        if (keys[i - 1].hash == keys[i].hash)
            set->annotations.items[keys[i].index].id = 0;
    array_free(&sorted);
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
    array_sort(&reader->faults, compare_places);
    json_position position = {reader->json.text, 1, 1};
    FOR_EACH (fault, &reader->faults) {
        coco_image *image = &set->images.items[fault->image];
        if (image->fault)
            continue;
        json_advance(&position, fault->place);
        image->fault = set->text.size;
        if (!buffer_print(&set->text, reader->error, "line %zu, column %zu: %s", position.line,
                          position.column, fault->cause) ||
            !buffer_append(&set->text, "", 1, reader->error))
            return false;
    }
    return true;
}

bool coco_index(coco_reader *reader)
{
    coco_set *set = reader->set;
    parsed_annotation *entries = reader->annotations.items;
    size_t count = reader->annotations.count;
    return sort_images(reader, &set->by_id, "another image has the same \"id\"") &&
           sort_images(reader, &set->by_name, "another image has the same \"file_name\"") &&
           (count == 0 || find_images(reader, entries, count)) &&
           group_boxes(reader, entries, count) && settle_ids(reader, entries, count) &&
           describe_faults(reader);
}
