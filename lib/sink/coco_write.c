/* Writing a COCO file. The annotations go out as they come, and only the images wait in memory. */
#include <cJSON.h>
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/sink/coco_write.h"

enum { FLUSH_BYTES = 1 << 16 };

/* Corners are rounded to four decimals, and the sides are measured between them. */
#define UNITS_PER_PIXEL 1e4

/* A box whose area changes by less than this fraction has only been moved. */
#define AREA_ROUNDING 1e-9

typedef struct {
    double x, y, width, height;
} written_box;

static written_box as_written(const roccv_box *box)
{
    /* Adding zero turns -0 into 0. */
    double x = rint(box->left * UNITS_PER_PIXEL) + 0.0, y = rint(box->top * UNITS_PER_PIXEL) + 0.0;
    return (written_box){x / UNITS_PER_PIXEL, y / UNITS_PER_PIXEL,
                         (rint(box->right * UNITS_PER_PIXEL) - x) / UNITS_PER_PIXEL,
                         (rint(box->bottom * UNITS_PER_PIXEL) - y) / UNITS_PER_PIXEL};
}

content_hash coco_hash_boxes(const roccv_box *boxes, size_t count)
{
    content_hash hash = hash_bytes("", 0);
    for (size_t i = 0; i < count; i++) {
        struct {
            written_box box;
            double score;
            int64_t category;
            char before[sizeof hash.hex - 1];
        } link = {as_written(&boxes[i]), boxes[i].score, boxes[i].category};
        memcpy(link.before, hash.hex, sizeof link.before);
        hash = hash_bytes(&link, sizeof link);
    }
    return hash;
}

static content_hash spell_digest(uint64_t digest)
{
    return hash_bytes(&digest, sizeof digest);
}

content_hash coco_written_hash(const coco_image *image)
{
    return spell_digest(image->digest);
}

/* With one copy, the file's own id stays. A fresh one depends on no other result, so that shards
 * agree, and with one copy lies beyond all that were kept. */
static const char *choose_id(const coco_writer *writer, size_t own, size_t source, int copy,
                             char *fresh)
{
    if (writer->copies == 1 && own)
        return coco_text(writer->set, own);
    uint64_t first = writer->copies == 1 ? (uint64_t)writer->set->largest_id + 1 : 1;
    snprintf(fresh, sizeof writer->fresh_id, "%" PRIu64,
             first + (uint64_t)source * (uint64_t)writer->copies + (uint64_t)copy);
    return fresh;
}

/* An object's area, which may be its outline's, grows and shrinks with its box. */
static const char *area_of(const coco_set *set, const roccv_box *box, char *fresh, size_t size)
{
    const coco_annotation *source = &set->annotations.items[box->source];
    double scale = (box->right - box->left) * (box->bottom - box->top) / source->box_area;
    if (source->area && fabs(scale - 1) < AREA_ROUNDING)
        return coco_text(set, source->area);
    written_box w = as_written(box);
    double area = w.width * w.height;
    double scaled = strtod(coco_text(set, source->area), NULL) / source->box_area * area;
    snprintf(fresh, size, "%.15g", source->area && isfinite(scaled) ? scaled : area);
    return fresh;
}

static bool flush(coco_writer *writer, byte_buffer *text, roccv_error *error)
{
    size_t size = text->size;
    text->size = 0;
    return atomic_write(&writer->file, text->data, size, error);
}

bool coco_writer_open(coco_writer *writer, const char *path, const coco_set *set, int copies,
                      roccv_error *error)
{
    writer->set = set;
    writer->copies = copies;
    const byte_buffer *kept = &set->kept;
    writer->kept_digest = XXH3_64bits(kept->data, kept->size);
    return atomic_open(&writer->file, path, error) && buffer_print(&writer->pending, error, "{") &&
           (kept->size == 0 ||
            (buffer_append(&writer->pending, kept->data + 1, kept->size - 1, error) &&
             buffer_print(&writer->pending, error, ",\n"))) &&
           buffer_print(&writer->pending, error, "\"annotations\":[");
}

/* Begins a line of a list. */
static bool begin_entry(byte_buffer *text, bool is_first, size_t *start, roccv_error *error)
{
    bool begun = buffer_print(text, error, "%s\n", is_first ? "" : ",");
    *start = text->size;
    return begun;
}

static bool add_image(coco_writer *writer, const coco_result *result, const char *id,
                      uint64_t *digest, roccv_error *error)
{
    const char *escaped = utf8_escape(result->name, &writer->escaped, error);
    cJSON *string = escaped ? cJSON_CreateStringReference(escaped) : NULL;
    char *name = cJSON_PrintUnformatted(string);
    byte_buffer *text = &writer->images;
    size_t start;
    bool added = (name || FAIL_NO_MEMORY(error)) &&
                 begin_entry(text, text->size == 0, &start, error) &&
                 buffer_print(text, error, "{\"id\":%s,\"file_name\":%s", id, name) &&
                 (result->row < 0 || buffer_print(text, error, ",\"row\":%" PRId64, result->row)) &&
                 buffer_print(text, error, ",\"width\":%d,\"height\":%d%s}", result->shape.width,
                              result->shape.height, coco_text(writer->set, result->source->kept));
    if (added && digest)
        *digest += XXH3_64bits(text->data + start, text->size - start);
    cJSON_free(name);
    cJSON_Delete(string);
    return added;
}

static bool add_box(coco_writer *writer, const roccv_box *box, const char *image_id, int copy,
                    uint64_t *digest, roccv_error *error)
{
    const coco_annotation *source = &writer->set->annotations.items[box->source];
    byte_buffer *text = &writer->pending;
    written_box w = as_written(box);
    char fresh[sizeof writer->fresh_id], area[32];
    size_t start;
    bool added =
        begin_entry(text, writer->box_count++ == 0, &start, error) &&
        buffer_print(text, error,
                     "{\"id\":%s,\"image_id\":%s,\"bbox\":[%.10g,%.10g,%.10g,%.10g],\"area\":%s%s}",
                     choose_id(writer, source->id, box->source, copy, fresh), image_id, w.x, w.y,
                     w.width, w.height, area_of(writer->set, box, area, sizeof area),
                     coco_text(writer->set, source->kept));
    if (added && digest)
        *digest += XXH3_64bits(text->data + start, text->size - start);
    return added;
}

bool coco_writer_add(coco_writer *writer, const coco_result *result, coco_receipt *receipt,
                     roccv_error *error)
{
    size_t index = (size_t)(result->source - writer->set->images.items);
    const char *id = choose_id(writer, result->source->id, index, result->copy, writer->fresh_id);
    uint64_t sum = writer->kept_digest, *digest = receipt ? &sum : NULL;
    for (size_t i = 0; i < result->box_count; i++)
        if (!add_box(writer, &result->boxes[i], id, result->copy, digest, error))
            return false;
    if (!add_image(writer, result, id, digest, error))
        return false;
    if (receipt)
        *receipt = (coco_receipt){id, spell_digest(sum)};
    return writer->pending.size < FLUSH_BYTES || flush(writer, &writer->pending, error);
}

bool coco_writer_publish(coco_writer *writer, roccv_error *error)
{
    return buffer_print(&writer->pending, error, "],\n\"images\":[") &&
           buffer_print(&writer->images, error, "]}\n") && flush(writer, &writer->pending, error) &&
           flush(writer, &writer->images, error) && atomic_publish(&writer->file, error);
}

void coco_writer_close(coco_writer *writer)
{
    atomic_discard(&writer->file);
    buffer_free(&writer->pending);
    buffer_free(&writer->images);
    buffer_free(&writer->escaped);
}
