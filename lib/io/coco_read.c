/* Reading a COCO file: its images, their boxes, and the text that is passed on unchanged. */
#include <cJSON.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/io/bytes.h"
#include "lib/io/coco.h"
#include "lib/io/hash.h"
#include "lib/io/json_scan.h"
#include "lib/io/load.h"

enum { MOST_QUOTED = 60 };

typedef struct {
    roccv_box box;
    json_span image_id;
    size_t image;
} annotation;

typedef struct {
    coco_set *set;
    json_scanner json;
    byte_buffer annotations;
    byte_buffer places; /* where each image is in the file */
    roccv_error *error;
} coco_reader;

static int quoted_length(json_span value)
{
    return value.end - value.start < MOST_QUOTED ? (int)(value.end - value.start) : MOST_QUOTED;
}

/* Of a value that was taken. 7, 7.0 and "7" are one id. */
static json_span plain_id(json_span id)
{
    if (*id.start == '"')
        return (json_span){id.start + 1, id.end - 1};
    if (id.end - id.start > 2 && memcmp(id.end - 2, ".0", 2) == 0)
        id.end -= 2;
    return id;
}

static uint64_t hash_id(json_span id)
{
    id = plain_id(id);
    return XXH3_64bits(id.start, (size_t)(id.end - id.start));
}

/* A class that is no whole number gets one. */
static int64_t category_of(json_span id)
{
    char *end;
    int64_t number = strtoll(plain_id(id).start, &end, 10);
    return end == plain_id(id).end ? number : (int64_t)(hash_id(id) >> 1);
}

static bool expect_kind(coco_reader *reader, char opening, const char *what)
{
    if (json_peek(&reader->json) == opening)
        return true;
    json_span value = json_take(&reader->json);
    json_fault(&reader->json, value.start, "%s must be %s", what,
               opening == '[' ? "a list" : "an object");
    return false;
}

static void keep_member(coco_reader *reader, byte_buffer *kept, json_span key, json_span value)
{
    if (json_is_sound(&reader->json) && buffer_append(kept, ",", 1, reader->error) &&
        json_append_compact(kept, key, reader->error) && buffer_append(kept, ":", 1, reader->error))
        json_append_compact(kept, value, reader->error);
}

/* Names are compared with forward slashes, and with no "./" in front. */
static size_t keep_name(coco_reader *reader, json_span value)
{
    size_t offset = reader->set->text.size;
    cJSON *string = cJSON_ParseWithLength(value.start, (size_t)(value.end - value.start));
    char *name = cJSON_GetStringValue(string);
    if (name) {
        for (char *slash = name; (slash = strchr(slash, '\\'));)
            *slash = '/';
        name += strncmp(name, "./", 2) == 0 ? 2 : 0;
        buffer_append(&reader->set->text, name, strlen(name) + 1, reader->error);
    } else {
        json_fault(&reader->json, value.start, "\"file_name\" must be Unicode text");
    }
    cJSON_Delete(string);
    return offset;
}

/* Tools that do not know a size write null, 0 or -1. */
static int read_side(coco_reader *reader)
{
    double side = json_take_number(&reader->json);
    return side >= 1 && side <= INT32_MAX ? (int)side : 0;
}

static void read_image(coco_reader *reader)
{
    coco_set *set = reader->set;
    json_scanner *json = &reader->json;
    const char *place = json->at;
    coco_image image = {.kept = set->text.size};
    json_span key, id = {0}, name = {0};
    for (size_t count = 0; json_next_member(json, &count, &key);)
        if (json_key_is(key, "id"))
            id = json_take(json);
        else if (json_key_is(key, "file_name"))
            name = json_take(json);
        else if (json_key_is(key, "width"))
            image.width = read_side(reader);
        else if (json_key_is(key, "height"))
            image.height = read_side(reader);
        else if (json_key_is(key, "source_id") || json_key_is(key, "row"))
            json_take(json);
        else
            keep_member(reader, &set->text, key, json_take(json));
    if (!id.start || !name.start) {
        json_fault(json, place, "this image has no \"%s\"", id.start ? "file_name" : "id");
        return;
    }

    static const char source_key[] = "\"source_id\"";
    keep_member(reader, &set->text, (json_span){source_key, source_key + strlen(source_key)}, id);
    buffer_append(&set->text, "", 1, reader->error);
    image.name = keep_name(reader, name);
    if (!json_is_sound(json))
        return;
    coco_key by_id = {hash_id(id), coco_image_count(set)};
    coco_key by_name = {hash_name(coco_text(set, image.name)), by_id.image};
    buffer_append(&set->by_id, &by_id, sizeof by_id, reader->error);
    buffer_append(&set->by_name, &by_name, sizeof by_name, reader->error);
    buffer_append(&reader->places, (const void *)&place, sizeof place, reader->error);
    buffer_append(&set->images, &image, sizeof image, reader->error);
}

static void read_bbox(coco_reader *reader, roccv_box *box)
{
    json_scanner *json = &reader->json;
    if (!expect_kind(reader, '[', "\"bbox\""))
        return;
    const char *place = json->at;
    double numbers[4] = {0};
    size_t count = 0;
    while (json_next_item(json, &count))
        numbers[(count - 1) % 4] = json_take_number(json);
    box->left = numbers[0];
    box->top = numbers[1];
    box->right = numbers[0] + numbers[2];
    box->bottom = numbers[1] + numbers[3];
    if (count != 4 || !isfinite(box->right) || !isfinite(box->bottom))
        json_fault(json, place, "\"bbox\" must be four finite numbers: x, y, width and height");
    else if (numbers[2] < 0 || numbers[3] < 0)
        json_fault(json, place, "this \"bbox\" has a negative width or height");
}

static double read_score(coco_reader *reader, json_span key)
{
    bool is_null = json_peek(&reader->json) == 'n';
    const char *start = reader->json.at;
    double score = json_take_number(&reader->json);
    if (isnan(score) && !is_null)
        json_fault(&reader->json, start, "\"score\" must be a finite number");
    keep_member(reader, &reader->set->text, key, (json_span){start, reader->json.at});
    return is_null ? 1 : score;
}

static bool holds_a_number(json_span value)
{
    for (const char *at = value.start; at < value.end; at++)
        if (*at >= '0' && *at <= '9')
            return true;
    return false;
}

static void read_annotation(coco_reader *reader)
{
    coco_set *set = reader->set;
    json_scanner *json = &reader->json;
    const char *place = json->at;
    size_t kept = set->text.size;
    annotation entry = {{.left = NAN, .score = 1, .source = set->box_kept.size / sizeof kept}};
    json_span key, category = {0};
    for (size_t count = 0; json_next_member(json, &count, &key);) {
        if (json_key_is(key, "image_id")) {
            entry.image_id = json_take(json);
        } else if (json_key_is(key, "bbox")) {
            read_bbox(reader, &entry.box);
        } else if (json_key_is(key, "score")) {
            entry.box.score = read_score(reader, key);
        } else if (json_key_is(key, "segmentation") || json_key_is(key, "keypoints")) {
            set->has_shapes |= holds_a_number(json_take(json));
        } else {
            json_span value = json_take(json);
            category = json_key_is(key, "category_id") ? value : category;
            if (!json_key_is(key, "id") && !json_key_is(key, "area") &&
                !json_key_is(key, "num_keypoints"))
                keep_member(reader, &set->text, key, value);
        }
    }
    if (!entry.image_id.start || isnan(entry.box.left))
        json_fault(json, place, "this annotation has no \"%s\"",
                   entry.image_id.start ? "bbox" : "image_id");
    if (!json_is_sound(json))
        return;
    entry.box.category = category.start ? category_of(category) : 0;
    buffer_append(&set->text, "", 1, reader->error);
    buffer_append(&set->box_kept, &kept, sizeof kept, reader->error);
    buffer_append(&reader->annotations, &entry, sizeof entry, reader->error);
}

static void read_list(coco_reader *reader, const char *name, void (*read_item)(coco_reader *))
{
    if (!expect_kind(reader, '[', name))
        return;
    for (size_t count = 0; json_next_item(&reader->json, &count);)
        if (expect_kind(reader, '{', "each image and annotation"))
            read_item(reader);
}

static bool read_members(coco_reader *reader)
{
    json_scanner *json = &reader->json;
    if (json_peek(json) != '{')
        return FAIL(reader->error, ROCCV_BAD_USAGE, "%s",
                    json->at == json->end ? "the file is empty"
                    : *json->at == '['
                        ? "this is a list, as of a detector's results, which names no files; make "
                          "it the \"annotations\" of an object that has \"images\""
                        : "this is not COCO's JSON, which begins with {");
    bool has_images = false;
    json_span key;
    for (size_t count = 0; json_next_member(json, &count, &key);)
        if (json_key_is(key, "images")) {
            read_list(reader, "\"images\"", read_image);
            has_images = true;
        } else if (json_key_is(key, "annotations")) {
            read_list(reader, "\"annotations\"", read_annotation);
        } else {
            keep_member(reader, &reader->set->kept, key, json_take(json));
        }
    json_peek(json);
    if (json->at != json->end)
        json_fault(json, json->at, "this is not valid JSON: more follows its end");
    return json_is_sound(json) &&
           (has_images ||
            FAIL(reader->error, ROCCV_BAD_USAGE, "this is not COCO's JSON: it has no \"images\""));
}

static int compare_keys(const void *left, const void *right)
{
    const coco_key *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

const coco_key *coco_look_up(const byte_buffer *sorted_keys, uint64_t hash)
{
    size_t count = sorted_keys->size / sizeof(coco_key);
    return count ? bsearch(&(coco_key){hash}, sorted_keys->data, count, sizeof(coco_key),
                           compare_keys)
                 : NULL;
}

static bool sort_unique(coco_reader *reader, byte_buffer *buffer, const char *member)
{
    coco_key *keys = (coco_key *)buffer->data;
    size_t count = buffer->size / sizeof *keys;
    if (count > 0)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (keys[i - 1].hash == keys[i].hash) {
            size_t later = keys[i].image > keys[i - 1].image ? keys[i].image : keys[i - 1].image;
            json_fault(&reader->json, ((const char **)reader->places.data)[later],
                       "%s has the same \"%s\" as an earlier image",
                       coco_text(reader->set, coco_image_at(reader->set, later)->name), member);
            return false;
        }
    return true;
}

static bool group_boxes(coco_reader *reader)
{
    coco_set *set = reader->set;
    annotation *entries = (annotation *)reader->annotations.data;
    size_t count = reader->annotations.size / sizeof *entries;
    for (size_t i = 0; i < count; i++) {
        json_span id = entries[i].image_id;
        const coco_key *found = coco_look_up(&set->by_id, hash_id(id));
        if (!found) {
            json_fault(&reader->json, id.start, "no image has this annotation's \"image_id\", %.*s",
                       quoted_length(id), id.start);
            return false;
        }
        entries[i].image = found->image;
        coco_image_at(set, found->image)->box_count++;
    }

    /* Each image is filled from its end, which leaves `first_box` at its start. */
    for (size_t i = 0, end = 0; i < coco_image_count(set); i++)
        coco_image_at(set, i)->first_box = end += coco_image_at(set, i)->box_count;
    if (!buffer_allocate(&set->boxes, count * sizeof(roccv_box), reader->error))
        return false;
    roccv_box *boxes = (roccv_box *)set->boxes.data;
    for (size_t i = count; i-- > 0;)
        boxes[--coco_image_at(set, entries[i].image)->first_box] = entries[i].box;
    return true;
}

static bool read_text(coco_reader *reader, const char *text, size_t size)
{
    if (has_utf16_mark(text, size))
        return FAIL(reader->error, ROCCV_BAD_USAGE, "the file is UTF-16 text; save it as UTF-8");
    size_t mark = HAS_SIGNATURE(text, size, 0, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    reader->json = (json_scanner){text + mark, text + mark, text + size, reader->error};
    if (!read_members(reader))
        return false;
    const char *stray = utf8_first_fault(text);
    if (stray)
        json_fault(&reader->json, stray, "this is not UTF-8 text; save the file as UTF-8");
    return !stray && sort_unique(reader, &reader->set->by_id, "id") &&
           sort_unique(reader, &reader->set->by_name, "file_name") && group_boxes(reader);
}

bool coco_read(coco_set *set, const char *path, roccv_error *error)
{
    set->path = path;
    error->status = ROCCV_OK;
    coco_reader reader = {set, .error = error};
    byte_buffer file = {0};
    bool ok = load_file(path, &file, error) && buffer_append(&file, "", 1, error) &&
              read_text(&reader, (const char *)file.data, file.size - 1);
    buffer_free(&file);
    buffer_free(&reader.annotations);
    buffer_free(&reader.places);
    if (!ok)
        error_prefix(error, "%s", path);
    return ok || blame_the_command(error);
}

void coco_free(coco_set *set)
{
    buffer_free(&set->text);
    buffer_free(&set->kept);
    buffer_free(&set->images);
    buffer_free(&set->by_id);
    buffer_free(&set->by_name);
    buffer_free(&set->boxes);
    buffer_free(&set->box_kept);
}
