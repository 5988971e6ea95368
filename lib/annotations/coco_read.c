/* Reading a COCO file: its images, their boxes, and the text that is passed on unchanged. */
#include <cJSON.h>
#include <ctype.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/annotations/coco_reader.h"
#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/base/load.h"
#include "lib/base/utf8.h"

int64_t coco_category_of(json_span id)
{
    char *end;
    int64_t number = strtoll(coco_plain_id(id).start, &end, 10);
    return end == coco_plain_id(id).end ? number : (int64_t)(coco_hash_id(id) >> 1);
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

static size_t keep_value(coco_reader *reader, json_span value)
{
    byte_buffer *text = &reader->set->text;
    size_t offset = text->size;
    return value.start && json_append_compact(text, value, reader->error) &&
                   buffer_append(text, "", 1, reader->error)
               ? offset
               : 0;
}

/* Zeroed, unless it is a number or text. */
static json_span take_id(json_scanner *json)
{
    json_span id = json_take(json);
    return *id.start == '"' || isdigit((uint8_t)id.start[*id.start == '-']) ? id : (json_span){0};
}

/* Of what has been taken since `start`. */
static uint64_t digest_since(coco_reader *reader, const char *start)
{
    byte_buffer *compact = &reader->compact;
    compact->size = 0;
    return reader->set->wants_digests && json_is_sound(&reader->json) &&
                   json_append_compact(compact, (json_span){start, reader->json.at}, reader->error)
               ? XXH3_64bits(compact->data, compact->size)
               : 0;
}

static void note_fault(coco_fault *fault, const char *place, const char *cause)
{
    if (!fault->cause)
        *fault = (coco_fault){place, cause};
}

static void cut_url_to_path(char *url)
{
    url[strcspn(url, "?#")] = '\0';
    for (const char *at = url; (*url = *at++); url++)
        if (*url == '%' && isxdigit((uint8_t)at[0]) && isxdigit((uint8_t)at[1])) {
            *url = (char)strtol((char[]){at[0], at[1], '\0'}, NULL, 16);
            at += 2;
        }
}

/* Names are compared with forward slashes, and with no "./" in front. */
static size_t keep_name(coco_reader *reader, json_span value)
{
    size_t offset = 0;
    cJSON *string =
        value.start ? cJSON_ParseWithLength(value.start, (size_t)(value.end - value.start)) : NULL;
    char *name = cJSON_GetStringValue(string);
    if (name && *name) {
        for (char *slash = name; (slash = strchr(slash, '\\'));)
            *slash = '/';
        if (strstr(name, "://"))
            cut_url_to_path(name);
        name += strncmp(name, "./", 2) == 0 ? 2 : 0;
        offset = reader->set->text.size;
        buffer_add_text(&reader->set->text, name, reader->error);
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

static void add_image(coco_reader *reader, coco_image image, json_span id, const char *place)
{
    coco_set *set = reader->set;
    size_t index = set->images.count;
    coco_fault fault = {place, "this image has no \"id\"", index};
    if (id.start)
        (void)array_append(&set->by_id, reader->error, (coco_key){coco_hash_id(id), index});
    else
        (void)array_append(&reader->faults, reader->error, fault);
    if (image.name)
        (void)array_append(&set->by_name, reader->error,
                           (coco_key){hash_name(coco_text(set, image.name)), index});
    (void)array_append(&reader->places, reader->error, place);
    (void)array_append(&set->images, reader->error, image);
}

static void read_image(coco_reader *reader)
{
    coco_set *set = reader->set;
    json_scanner *json = &reader->json;
    const char *place = json->at;
    coco_image image = {.kept = set->text.size};
    json_span key, id = {0}, name = {0}, url = {0}, source_id = {0};
    for (size_t count = 0; json_next_member(json, &count, &key);)
        if (json_key_is(key, "id"))
            id = take_id(json);
        else if (json_key_is(key, "file_name"))
            name = json_take(json);
        else if (json_key_is(key, "width"))
            image.width = read_side(reader);
        else if (json_key_is(key, "height"))
            image.height = read_side(reader);
        else if (json_key_is(key, "source_id"))
            source_id = json_take(json);
        else if (json_key_is(key, "row"))
            json_take(json);
        else if (json_key_is(key, "coco_url"))
            keep_member(reader, &set->text, key, url = json_take(json));
        else
            keep_member(reader, &set->text, key, json_take(json));
    if (!json_is_sound(json))
        return;

    static const char source_key[] = "\"source_id\"";
    if (source_id.start || id.start)
        keep_member(reader, &set->text, (json_span){source_key, source_key + strlen(source_key)},
                    source_id.start ? source_id : id);
    buffer_append(&set->text, "", 1, reader->error);
    image.id = keep_value(reader, id);
    image.name = keep_name(reader, name);
    image.name = image.name ? image.name : keep_name(reader, url);
    image.digest = digest_since(reader, place);
    if (json_is_sound(json))
        add_image(reader, image, id, place);
}

static void read_bbox(json_scanner *json, parsed_annotation *entry)
{
    bool is_list = json_peek(json) == '[';
    const char *place = json->at;
    double numbers[4] = {0};
    size_t count = 0;
    if (!is_list)
        json_take(json);
    while (is_list && json_next_item(json, &count))
        numbers[(count - 1) % 4] = json_take_number(json);
    roccv_box *box = &entry->box;
    box->left = numbers[0];
    box->top = numbers[1];
    box->right = numbers[0] + numbers[2];
    box->bottom = numbers[1] + numbers[3];
    if (count != 4 || !isfinite(box->right) || !isfinite(box->bottom))
        note_fault(&entry->fault, place,
                   "\"bbox\" must be four finite numbers: x, y, width and height");
    else if (numbers[2] < 0 || numbers[3] < 0)
        note_fault(&entry->fault, place, "this \"bbox\" has a negative width or height");
}

static void read_score(coco_reader *reader, json_span key, parsed_annotation *entry)
{
    bool is_null = json_peek(&reader->json) == 'n';
    const char *start = reader->json.at;
    double score = json_take_number(&reader->json);
    if (isnan(score) && !is_null)
        note_fault(&entry->fault, start, "\"score\" must be a finite number");
    keep_member(reader, &reader->set->text, key, (json_span){start, reader->json.at});
    entry->box.score = is_null ? 1 : score;
}

/* Zeroed, unless it is a number from 0 up. Quotes around one are left off. */
static json_span take_area(json_scanner *json)
{
    json_span area = json_take(json);
    if (*area.start == '"')
        area = (json_span){area.start + 1, area.end - 1};
    json_scanner number = {area.start, area.start, json->end, &(roccv_error){0}};
    bool is_number = isdigit((uint8_t)*area.start) && json_take_number(&number) >= 0;
    return is_number && number.at == area.end ? area : (json_span){0};
}

bool coco_holds_a_number(json_span value)
{
    for (const char *at = value.start; at < value.end; at++)
        if (*at >= '0' && *at <= '9')
            return true;
    return false;
}

static size_t count_of(json_span value, char letter)
{
    size_t count = 0;
    for (const char *at = value.start; at < value.end; at++)
        count += *at == letter;
    return count;
}

/* Only notes what a `segmentation` or `keypoints` holds, and returns whether that is anything. */
static bool note_shape(coco_reader *reader, json_span key, coco_annotation *own)
{
    coco_set *set = reader->set;
    json_span value = json_take(&reader->json);
    if (set->shapes == ROCCV_SHAPES_DROP)
        return false;
    if (!coco_holds_a_number(value)) {
        keep_member(reader, &set->text, key, value);
        return false;
    }
    if (json_key_is(key, "keypoints")) {
        size_t count = (count_of(value, ',') + 1) / 3;
        set->most_keypoints = count > set->most_keypoints ? count : set->most_keypoints;
    } else {
        set->has_outlines = true;
        own->packs_runs = *value.start == '{' && count_of(value, ',') <= 2;
    }
    return true;
}

/* CVAT's rotation is kept with the rest, and its place is noted, to put another there. */
static void read_attributes(coco_reader *reader, json_span key, coco_annotation *own)
{
    coco_set *set = reader->set;
    size_t start = set->text.size + (size_t)(key.end - key.start) + strlen(",:");
    keep_member(reader, &set->text, key, json_take(&reader->json));
    if (set->shapes == ROCCV_SHAPES_DROP || !json_is_sound(&reader->json) ||
        !buffer_append(&set->text, "", 1, reader->error))
        return;
    const char *kept = coco_text(set, start), *end = coco_text(set, --set->text.size);
    json_scanner json = {kept, kept, end, reader->error};
    for (size_t count = 0; *kept == '{' && json_next_member(&json, &count, &key);) {
        const char *number = json.at + (*json.at == '"');
        double degrees = json_take_number(&json);
        if (json_key_is(key, "rotation") && !isnan(degrees)) {
            own->rotation = (uint32_t)(number - coco_text(set, own->kept));
            set->has_rotations |= degrees != 0;
        }
    }
}

static void read_crowd(coco_reader *reader, json_span key, coco_annotation *own)
{
    json_span value = json_take(&reader->json);
    char first = value.start[*value.start == '"'];
    own->is_crowd = first == '1' || first == 't';
    reader->set->has_crowds |= own->is_crowd;
    keep_member(reader, &reader->set->text, key, value);
}

static void read_annotation(coco_reader *reader)
{
    coco_set *set = reader->set;
    json_scanner *json = &reader->json;
    const char *place = json->at;
    coco_annotation own = {.kept = set->text.size, .offset = (size_t)(place - reader->file)};
    bool has_shapes = false;
    parsed_annotation entry = {{.left = NAN, .score = 1, .source = set->annotations.count}};
    json_span key, category = {0}, area = {0};
    for (size_t count = 0; json_next_member(json, &count, &key);)
        if (json_key_is(key, "id"))
            entry.id = take_id(json);
        else if (json_key_is(key, "image_id"))
            entry.image_id = take_id(json);
        else if (json_key_is(key, "bbox"))
            read_bbox(json, &entry);
        else if (json_key_is(key, "area"))
            area = take_area(json);
        else if (json_key_is(key, "score"))
            read_score(reader, key, &entry);
        else if (json_key_is(key, "segmentation") || json_key_is(key, "keypoints"))
            has_shapes |= note_shape(reader, key, &own);
        else if (json_key_is(key, "attributes"))
            read_attributes(reader, key, &own);
        else if (json_key_is(key, "iscrowd"))
            read_crowd(reader, key, &own);
        else if (json_key_is(key, "num_keypoints"))
            json_take(json);
        else if (json_key_is(key, "category_id"))
            keep_member(reader, &set->text, key, category = json_take(json));
        else
            keep_member(reader, &set->text, key, json_take(json));
    if (!json_is_sound(json))
        return;

    if (isnan(entry.box.left))
        note_fault(&entry.fault, place, "this annotation has no \"bbox\"");
    entry.box.category = category.start ? coco_category_of(category) : 0;
    entry.digest = digest_since(reader, place);
    buffer_append(&set->text, "", 1, reader->error);
    own.size = has_shapes ? (uint32_t)(json->at - place) : 0;
    own.id = keep_value(reader, entry.id);
    own.area = keep_value(reader, area);
    own.box_area = (entry.box.right - entry.box.left) * (entry.box.bottom - entry.box.top);
    (void)array_append(&set->annotations, reader->error, own);
    (void)array_append(&reader->annotations, reader->error, entry);
}

/* Go and Java write null for an empty list, and for an item that is not there. */
static bool take_null(json_scanner *json)
{
    return json_peek(json) == 'n' && json_take(json).start;
}

static void read_list(coco_reader *reader, const char *name, void (*read_item)(coco_reader *))
{
    if (take_null(&reader->json) || !expect_kind(reader, '[', name))
        return;
    for (size_t count = 0; json_next_item(&reader->json, &count);)
        if (!take_null(&reader->json) && expect_kind(reader, '{', "each image and annotation"))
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
            json_span value = json_take(json);
            keep_member(reader, &reader->set->kept, key, value);
            if (json_key_is(key, "categories") && json_is_sound(json))
                coco_read_categories(reader, value);
        }
    json_peek(json);
    if (json->at != json->end)
        json_fault(json, json->at, "this is not valid JSON: more follows its end");
    return json_is_sound(json) &&
           (has_images ||
            FAIL(reader->error, ROCCV_BAD_USAGE, "this is not COCO's JSON: it has no \"images\""));
}

static bool read_text(coco_reader *reader, const char *text, size_t size)
{
    if (has_utf16_mark(text, size))
        return FAIL(reader->error, ROCCV_BAD_USAGE, "the file is UTF-16 text; save it as UTF-8");
    size_t mark = HAS_SIGNATURE(text, size, 0, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    reader->file = text;
    reader->json = (json_scanner){text + mark, text + mark, text + size, reader->error};
    coco_set *set = reader->set;
    if (!buffer_append(&set->text, "", 1, reader->error) || !read_members(reader))
        return false;
    uint64_t kept_digest = set->is_traced ? 0 : XXH3_64bits(set->kept.data, set->kept.size);
    FOR_EACH (image, &set->images)
        image->digest += kept_digest;
    const char *stray = utf8_first_fault(text);
    if (stray)
        json_fault(&reader->json, stray, "this is not UTF-8 text; save the file as UTF-8");
    if (stray || !coco_index(reader))
        return false;
    FOR_EACH (box, &set->boxes) {
        const object_category *category = categories_find(&set->categories, box->category);
        box->name = category ? category->name : NULL;
    }
    return true;
}

bool coco_read(coco_set *set, const char *path, roccv_error *error)
{
    set->path = path;
    error->status = ROCCV_OK;
    coco_reader reader = {set, .error = error};
    byte_buffer file = {0};
    struct stat status;
    set->stamp = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? file_stamp(&status) : 0;
    bool ok = load_file(path, &file, error) && buffer_append(&file, "", 1, error) &&
              read_text(&reader, (const char *)file.data, file.size - 1);
    if (!set->stamp && (set->has_outlines || set->most_keypoints))
        set->file = file;
    else
        buffer_free(&file);
    array_free(&reader.annotations);
    array_free(&reader.faults);
    array_free(&reader.places);
    buffer_free(&reader.compact);
    if (!ok)
        error_prefix(error, "%s", path);
    return ok || blame_the_command(error);
}

void coco_free(coco_set *set)
{
    buffer_free(&set->file);
    buffer_free(&set->text);
    categories_free(&set->categories);
    buffer_free(&set->kept);
    array_free(&set->images);
    array_free(&set->by_id);
    array_free(&set->by_name);
    array_free(&set->by_end);
    array_free(&set->boxes);
    array_free(&set->annotations);
}
