/* Writing a COCO file. The annotations go out as they come, and only the images wait in memory. */
#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "kernels/elementary.h"
#include "lib/annotations/coco_write.h"
#include "lib/base/error.h"
#include "lib/base/quote.h"

enum { FLUSH_BYTES = 1 << 16 };

/* A box whose area changes by less than this fraction has only been moved. */
#define AREA_ROUNDING 1e-9

typedef struct {
    double x, y, width, height;
} written_box;

/* The corners are rounded, and the sides are measured between them. */
static written_box as_written(const roccv_box *box)
{
    return (written_box){coco_rounded(box->left), coco_rounded(box->top),
                         (coco_units(box->right) - coco_units(box->left)) / COCO_UNITS_PER_PIXEL,
                         (coco_units(box->bottom) - coco_units(box->top)) / COCO_UNITS_PER_PIXEL};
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
        if (boxes[i].figure)
            hash = hash_bytes((uint64_t[]){hash_name(hash.hex), figure_hash(boxes[i].figure)},
                              2 * sizeof(uint64_t));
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

static const char *spell_id(uint64_t id, char fresh[static COCO_ID_SIZE])
{
    snprintf(fresh, COCO_ID_SIZE, "%" PRIu64, id);
    return fresh;
}

/* With one result for each image, the file's own id stays. A fresh one depends on no other result,
 * so that shards agree, and then lies beyond all that were kept. */
static const char *choose_id(const coco_writer *writer, size_t own, size_t source, int number,
                             char *fresh)
{
    uint64_t each = (uint64_t)writer->results_each;
    if (each == 1 && own)
        return coco_text(writer->set, own);
    uint64_t first = each == 1 ? (uint64_t)writer->set->largest_id + 1 : 1;
    return spell_id(first + source * each + (uint64_t)number, fresh);
}

/* A partner's box may turn up in any result, so it goes by its place in this one. */
static const char *choose_box_id(const coco_writer *writer, const coco_result *result, size_t place,
                                 char *fresh)
{
    const roccv_box *box = &result->boxes[place];
    if (writer->set->is_traced)
        return spell_id(1 + writer->box_count * (uint64_t)imax(writer->shard.count, 1) +
                            (uint64_t)writer->shard.index,
                        fresh);
    if (!writer->has_partners)
        return choose_id(writer, coco_annotation_of(writer->set, box)->id, box->source,
                         result->number, fresh);
    uint64_t slot = place * writer->set->images.count + result->index;
    return spell_id(1 + slot * (uint64_t)writer->results_each + (uint64_t)result->number, fresh);
}

/* An object's area is its figure's. With none, the one that was given grows and shrinks with its
 * box. */
static const char *area_of(const coco_set *set, const roccv_box *box, char *fresh, size_t size)
{
    const coco_annotation *source = coco_annotation_of(set, box);
    bool has_extent = box->figure && figure_has_extent(box->figure);
    double area = has_extent ? figure_area(box->figure) : bounds_area(bounds_of_box(box));
    double scale = area / (has_extent ? box->figure->first_area : source->box_area);
    if (source->area && fabs(scale - 1) < AREA_ROUNDING)
        return coco_text(set, source->area);
    if (!has_extent) {
        written_box w = as_written(box);
        area = w.width * w.height;
        double scaled = strtod(coco_text(set, source->area), NULL) / source->box_area * area;
        area = source->area && isfinite(scaled) ? scaled : area;
    }
    snprintf(fresh, size, "%.*g", has_extent ? 10 : 15, area);
    return fresh;
}

static bool flush(coco_writer *writer, byte_buffer *text, roccv_error *error)
{
    size_t size = text->size;
    text->size = 0;
    return atomic_write(&writer->file, text->data, size, error);
}

bool coco_writer_open(coco_writer *writer, const char *path, roccv_error *error)
{
    const byte_buffer *kept = &writer->set->kept;
    writer->kept_digest = writer->set->is_traced ? 0 : XXH3_64bits(kept->data, kept->size);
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
    byte_buffer *text = &writer->images;
    size_t start;
    bool added = begin_entry(text, text->size == 0, &start, error) &&
                 buffer_print(text, error, "{\"id\":%s,\"file_name\":", id) &&
                 json_print_string(text, result->name, error) &&
                 (result->row < 0 || buffer_print(text, error, ",\"row\":%" PRId64, result->row)) &&
                 buffer_print(text, error, ",\"width\":%d,\"height\":%d%s}", result->shape.width,
                              result->shape.height,
                              coco_text(writer->set, result->source ? result->source->kept : 0));
    if (added && digest)
        *digest += XXH3_64bits(text->data + start, text->size - start);
    return added;
}

/* As CVAT has it: the box before it is turned, and the degrees that it is turned clockwise. They
 * are NaN for a box that is not rotated. */
static bool lay_out(const roccv_box *box, written_box *w, double *degrees, roccv_error *error)
{
    rotated_rectangle r;
    *w = as_written(box);
    *degrees = NAN;
    if (!box->figure || polygons_count(&box->figure->rotated.covered) == 0)
        return true;
    if (!rotated_to_rectangle(&box->figure->rotated, &r, error))
        return false;
    *w = (written_box){coco_rounded(r.center.x - r.width / 2),
                       coco_rounded(r.center.y - r.height / 2), coco_rounded(r.width),
                       coco_rounded(r.height)};
    *degrees = fmod(coco_rounded(atan2(r.across.y, r.across.x) * 180 / PI + 360), 360);
    return true;
}

static bool print_kept(byte_buffer *text, const coco_set *set, const coco_annotation *source,
                       double degrees, roccv_error *error)
{
    const char *kept = coco_text(set, source->kept);
    if (isnan(degrees))
        return buffer_print(text, error, "%s", kept);
    char *rest;
    (void)strtod(kept + source->rotation, &rest);
    return buffer_print(text, error, "%.*s%.10g%s", (int)source->rotation, kept, degrees, rest);
}

/* For a box that is from no COCO file. */
static bool print_made_up(byte_buffer *text, const roccv_box *box, double degrees,
                          roccv_error *error)
{
    return buffer_print(text, error, ",\"category_id\":%" PRId64 ",\"iscrowd\":0",
                        coco_made_up_id(box->category)) &&
           (box->score == 1 || buffer_print(text, error, ",\"score\":%.10g", box->score)) &&
           (isnan(degrees) ||
            buffer_print(text, error, ",\"attributes\":{\"rotation\":%.10g}", degrees));
}

static bool add_box(coco_writer *writer, const roccv_box *box, const char *id, const char *image_id,
                    uint64_t *digest, roccv_error *error)
{
    const coco_annotation *source = coco_annotation_of(writer->set, box);
    byte_buffer *text = &writer->pending;
    written_box w;
    double degrees;
    char area[32];
    size_t start;
    bool added =
        lay_out(box, &w, &degrees, error) &&
        begin_entry(text, writer->box_count++ == 0, &start, error) &&
        buffer_print(text, error,
                     "{\"id\":%s,\"image_id\":%s,\"bbox\":[%.10g,%.10g,%.10g,%.10g],\"area\":%s",
                     id, image_id, w.x, w.y, w.width, w.height,
                     area_of(writer->set, box, area, sizeof area)) &&
        (source->kept ? print_kept(text, writer->set, source, degrees, error)
                      : print_made_up(text, box, degrees, error)) &&
        (!box->figure || coco_print_figure(text, box->figure, source->packs_runs, error)) &&
        buffer_append(text, "}", 1, error);
    if (added && digest)
        *digest += XXH3_64bits(text->data + start, text->size - start);
    return added;
}

bool coco_writer_add(coco_writer *writer, const coco_result *result, coco_receipt *receipt,
                     roccv_error *error)
{
    const char *id = choose_id(writer, result->source ? result->source->id : 0, result->index,
                               result->number, writer->fresh_id);
    char fresh[COCO_ID_SIZE];
    uint64_t sum = writer->kept_digest, *digest = receipt ? &sum : NULL;
    for (size_t i = 0; i < result->box_count; i++)
        if (!add_box(writer, &result->boxes[i], choose_box_id(writer, result, i, fresh), id, digest,
                     error))
            return false;
    if (!add_image(writer, result, id, digest, error) ||
        (writer->set->is_traced &&
         !coco_note_categories(writer->set, result->boxes, result->box_count, error)))
        return false;
    if (receipt)
        *receipt = (coco_receipt){id, spell_digest(sum)};
    return writer->pending.size < FLUSH_BYTES || flush(writer, &writer->pending, error);
}

bool coco_writer_publish(coco_writer *writer, roccv_error *error)
{
    coco_set *set = writer->set;
    return (!set->is_traced || coco_describe_categories(set, error)) &&
           buffer_print(&writer->pending, error, "]%s,\n\"images\":[",
                        set->is_traced ? (const char *)set->kept.data : "") &&
           buffer_print(&writer->images, error, "]}\n") && flush(writer, &writer->pending, error) &&
           flush(writer, &writer->images, error) && atomic_publish(&writer->file, error);
}

void coco_writer_close(coco_writer *writer)
{
    atomic_discard(&writer->file);
    buffer_free(&writer->pending);
    buffer_free(&writer->images);
}
