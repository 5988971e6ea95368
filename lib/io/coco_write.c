/* Writing a COCO file. The annotations go out as they come, and only the images wait in memory. */
#include <cJSON.h>
#include <inttypes.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/io/coco.h"

enum { FLUSH_BYTES = 1 << 16 };

/* Corners are rounded to four decimals, and the sides are measured between them. */
#define UNITS_PER_PIXEL 1e4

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

static uint64_t fresh_id(size_t source, int copies, int copy)
{
    return (uint64_t)source * (uint64_t)copies + (uint64_t)copy + 1;
}

uint64_t coco_result_id(const coco_set *set, const coco_image *source, int copies, int copy)
{
    return fresh_id((size_t)(source - coco_image_at(set, 0)), copies, copy);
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
    return atomic_open(&writer->file, path, error) && buffer_print(&writer->pending, error, "{") &&
           (kept->size == 0 ||
            (buffer_append(&writer->pending, kept->data + 1, kept->size - 1, error) &&
             buffer_print(&writer->pending, error, ",\n"))) &&
           buffer_print(&writer->pending, error, "\"annotations\":[");
}

static bool add_image(coco_writer *writer, const coco_result *result, uint64_t id,
                      roccv_error *error)
{
    const char *escaped = utf8_escape(result->name, &writer->escaped, error);
    cJSON *string = escaped ? cJSON_CreateStringReference(escaped) : NULL;
    char *name = cJSON_PrintUnformatted(string);
    byte_buffer *text = &writer->images;
    bool added = (name || FAIL_NO_MEMORY(error)) &&
                 buffer_print(text, error, "%s\n{\"id\":%" PRIu64 ",\"file_name\":%s",
                              text->size ? "," : "", id, name) &&
                 (result->row < 0 || buffer_print(text, error, ",\"row\":%" PRId64, result->row)) &&
                 buffer_print(text, error, ",\"width\":%d,\"height\":%d%s}", result->shape.width,
                              result->shape.height, coco_text(writer->set, result->source->kept));
    cJSON_free(name);
    cJSON_Delete(string);
    return added;
}

static bool add_box(coco_writer *writer, const roccv_box *box, uint64_t image_id, int copy,
                    roccv_error *error)
{
    const coco_set *set = writer->set;
    written_box w = as_written(box);
    return buffer_print(&writer->pending, error,
                        "%s\n{\"id\":%" PRIu64 ",\"image_id\":%" PRIu64
                        ",\"bbox\":[%.10g,%.10g,%.10g,%.10g],\"area\":%.15g%s}",
                        writer->box_count++ ? "," : "", fresh_id(box->source, writer->copies, copy),
                        image_id, w.x, w.y, w.width, w.height, w.width * w.height,
                        coco_text(set, ((const size_t *)set->box_kept.data)[box->source]));
}

bool coco_writer_add(coco_writer *writer, const coco_result *result, roccv_error *error)
{
    uint64_t id = coco_result_id(writer->set, result->source, writer->copies, result->copy);
    for (size_t i = 0; i < result->box_count; i++)
        if (!add_box(writer, &result->boxes[i], id, result->copy, error))
            return false;
    return add_image(writer, result, id, error) &&
           (writer->pending.size < FLUSH_BYTES || flush(writer, &writer->pending, error));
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
