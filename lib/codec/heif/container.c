#include "lib/codec/heif/container.h"

#include <stdlib.h>

#include "lib/codec/codec.h"

enum { BOX_HEADER_BYTES = 8, MOST_ITEMS = 1 << 17 };

/* Past its end it gives zeros, and is then known to have run out. */
typedef struct {
    const uint8_t *at, *end;
    bool ran_out;
} box_reader;

typedef struct {
    const uint8_t *start; /* of its header */
    box_reader body;
} heif_box;

static byte_span rest_of(box_reader reader)
{
    return (byte_span){reader.at, (size_t)(reader.end - reader.at)};
}

static byte_span take_bytes(box_reader *reader, uint64_t count)
{
    reader->ran_out |= count > rest_of(*reader).size;
    byte_span taken = {reader->at, reader->ran_out ? 0 : count};
    reader->at = reader->ran_out ? reader->end : reader->at + count;
    return taken;
}

static uint64_t take(box_reader *reader, int count)
{
    byte_span bytes = take_bytes(reader, (uint64_t)count);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.data[i];
    return number;
}

static int take_version(box_reader *reader)
{
    return (int)(take(reader, 4) >> 24);
}

static bool next_box(box_reader *boxes, heif_box *box)
{
    size_t left = rest_of(*boxes).size;
    if (left < BOX_HEADER_BYTES)
        return false;
    box->start = boxes->at;
    uint64_t size = take(boxes, BOX_HEADER_BYTES) >> 32;
    size = size == 1 ? take(boxes, 8) : size == 0 ? left : size;
    byte_span body = take_bytes(boxes, size - (uint64_t)(boxes->at - box->start));
    box->body = (box_reader){body.data, body.data + body.size};
    return !boxes->ran_out;
}

static bool is_box(const heif_box *box, const char *type)
{
    return memcmp(box->start + 4, type, 4) == 0;
}

static box_reader find_box(box_reader boxes, const char *type)
{
    for (heif_box box; next_box(&boxes, &box);)
        if (is_box(&box, type))
            return box.body;
    return (box_reader){boxes.end, boxes.end};
}

static int compare_ids(const void *a, const void *b)
{
    uint32_t left = ((const heif_item *)a)->id, right = ((const heif_item *)b)->id;
    return (left > right) - (left < right);
}

heif_item *heif_find(const heif_container *container, uint32_t id)
{
    return container->items.count == 0
               ? NULL
               : bsearch(&(heif_item){id}, container->items.items, container->items.count,
                         sizeof(heif_item), compare_ids);
}

static bool holds_text(box_reader reader, const char *text)
{
    return memmem(reader.at, rest_of(reader).size, text, strlen(text));
}

static bool read_items(heif_container *container, box_reader list, roccv_error *error)
{
    take(&list, take_version(&list) == 0 ? 2 : 4);
    for (heif_box box; container->items.count < MOST_ITEMS && next_box(&list, &box);) {
        uint32_t flags = (uint32_t)take(&box.body, 4), version = flags >> 24;
        heif_item item = {(uint32_t)take(&box.body, version > 2 ? 4 : 2), .is_hidden = flags & 1};
        take(&box.body, 2);
        byte_span type = take_bytes(&box.body, sizeof item.type);
        if (version < 2 || box.body.ran_out)
            continue;
        memcpy(item.type, type.data, type.size);
        item.is_xmp = heif_is(&item, "mime") && holds_text(box.body, "application/rdf+xml");
        if (!array_append(&container->items, error, item))
            return false;
    }
    if (container->items.count > 0)
        qsort(container->items.items, container->items.count, sizeof(heif_item), compare_ids);
    return true;
}

static void read_places(heif_container *container, box_reader list, byte_span file, byte_span inner)
{
    int version = take_version(&list), sizes = (int)take(&list, 2), id_bytes = version < 2 ? 2 : 4;
    for (uint64_t left = take(&list, id_bytes); left > 0 && !list.ran_out; left--) {
        heif_item unlisted, *item = heif_find(container, (uint32_t)take(&list, id_bytes));
        __typeof__(item->place) *place = item ? &item->place : &unlisted.place;
        int method = version > 0 ? take(&list, 2) & 15 : 0;
        bool is_elsewhere = take(&list, 2) != 0 || method > 1;
        place->store = is_elsewhere ? (byte_span){0} : method ? inner : file;
        place->base = take(&list, sizes >> 4 & 15);
        place->count = (int)take(&list, 2);
        place->offset_bytes = sizes >> 12;
        place->length_bytes = sizes >> 8 & 15;
        place->index_bytes = version > 0 ? sizes & 15 : 0;
        place->extents = take_bytes(
            &list, (uint64_t)place->count *
                       (uint64_t)(place->index_bytes + place->offset_bytes + place->length_bytes));
    }
}

static void read_colors(heif_item *item, box_reader body)
{
    byte_span kind = take_bytes(&body, 4);
    if (HAS_SIGNATURE(kind.data, kind.size, 0, "prof") ||
        HAS_SIGNATURE(kind.data, kind.size, 0, "rICC"))
        item->icc = rest_of(body);
    if (!HAS_SIGNATURE(kind.data, kind.size, 0, "nclx"))
        return;
    item->colors.primaries = (int)take(&body, 2);
    item->colors.transfer = (int)take(&body, 2);
    item->colors.matrix = (int)take(&body, 2);
    item->colors.is_full_range = take(&body, 1) >> 7;
    item->colors.is_known = !body.ran_out;
}

static double take_fraction(box_reader *reader)
{
    int32_t above = (int32_t)take(reader, 4), below = (int32_t)take(reader, 4);
    return below ? (double)above / below : 0;
}

static void narrow(int *start, int *length, double wanted, double offset)
{
    double first = fmin(fmax(floor(offset + (*length - wanted) / 2), 0), *length);
    *start += (int)first;
    *length = (int)fmin(fmax(floor(wanted + 0.5), 0), *length - first);
}

/* It is of the picture as the turns so far have left it, and is centred but for its offsets. */
static void read_aperture(heif_item *item, box_reader body)
{
    double numbers[4];
    for (int i = 0; i < 4; i++)
        numbers[i] = take_fraction(&body);
    double *sides = numbers, offsets[] = {item->flips_x ? -numbers[2] : numbers[2],
                                          item->flips_y ? -numbers[3] : numbers[3]};
    narrow(&item->crop.x, &item->crop.width, sides[item->transposes], offsets[item->transposes]);
    narrow(&item->crop.y, &item->crop.height, sides[!item->transposes], offsets[!item->transposes]);
}

static void turn_anticlockwise(heif_item *item)
{
    bool flipped_x = item->flips_x;
    item->transposes = !item->transposes;
    item->flips_x = item->flips_y;
    item->flips_y = !flipped_x;
}

static int take_side(box_reader *reader)
{
    uint64_t side = take(reader, 4);
    return side > INT32_MAX ? INT32_MAX : (int)side;
}

/* Returns whether it is of a kind that is known. */
static bool read_property(heif_item *item, heif_box box)
{
    if (is_box(&box, "hvcC") || is_box(&box, "av1C")) {
        item->configuration = (byte_span){box.start, (size_t)(box.body.end - box.start)};
    } else if (is_box(&box, "colr")) {
        read_colors(item, box.body);
    } else if (is_box(&box, "auxC")) {
        item->is_alpha =
            holds_text(box.body, "auxiliary:alpha") || holds_text(box.body, "hevc:2015:auxid:1");
    } else if (is_box(&box, "clap")) {
        read_aperture(item, box.body);
    } else if (is_box(&box, "irot")) {
        for (uint64_t turns = take(&box.body, 1) & 3; turns > 0; turns--)
            turn_anticlockwise(item);
    } else if (is_box(&box, "imir")) {
        bool *flips = take(&box.body, 1) & 1 ? &item->flips_x : &item->flips_y;
        *flips = !*flips;
    } else {
        return is_box(&box, "ispe") || is_box(&box, "pixi") || is_box(&box, "pasp") ||
               is_box(&box, "clli") || is_box(&box, "mdcv") || is_box(&box, "a1op") ||
               is_box(&box, "a1lx") || is_box(&box, "lsel") || is_box(&box, "rloc");
    }
    return true;
}

typedef ARRAY(heif_box) box_list;

/* The size is read first, wherever it is listed, since a crop is of it. */
static void associate(heif_item *item, const box_list *properties, byte_span links, int link_bytes)
{
    int top = 1 << (8 * link_bytes - 1);
    for (int round = 0; round < 2; round++)
        for (box_reader list = {links.data, links.data + links.size}; list.at < list.end;) {
            size_t link = take(&list, link_bytes), index = link & (size_t)(top - 1);
            if (index == 0 || index > properties->count)
                continue;
            heif_box box = properties->items[index - 1];
            if (round == 0 && is_box(&box, "ispe")) {
                take_version(&box.body);
                item->width = take_side(&box.body);
                item->height = take_side(&box.body);
                item->crop = (image_rect){0, 0, item->width, item->height};
            } else if (round == 1 && !read_property(item, box)) {
                item->has_unknown_need |= link >= (size_t)top;
            }
        }
}

static bool read_properties(heif_container *container, box_reader boxes, roccv_error *error)
{
    box_list properties = {0};
    heif_box box;
    bool has_room = true;
    for (box_reader list = find_box(boxes, "ipco"); has_room && next_box(&list, &box);)
        has_room = array_append(&properties, error, box);
    while (has_room && next_box(&boxes, &box)) {
        uint32_t flags = (uint32_t)take(&box.body, 4);
        int link_bytes = flags & 1 ? 2 : 1;
        for (uint64_t left = is_box(&box, "ipma") ? take(&box.body, 4) : 0;
             left > 0 && !box.body.ran_out; left--) {
            heif_item *item = heif_find(container, (uint32_t)take(&box.body, flags >> 24 ? 4 : 2));
            byte_span links = take_bytes(&box.body, take(&box.body, 1) * (uint64_t)link_bytes);
            if (item)
                associate(item, &properties, links, link_bytes);
        }
    }
    array_free(&properties);
    return has_room;
}

static void link_items(const heif_box *box, heif_item *from, heif_item *to)
{
    from->is_part |= is_box(box, "thmb") || is_box(box, "auxl");
    to->is_part |= is_box(box, "dimg") && heif_is(from, "grid");
    from->is_premultiplied |= is_box(box, "prem");
    if (is_box(box, "auxl") && from->is_alpha)
        to->alpha = from->id;
    if (is_box(box, "cdsc") && heif_is(from, "Exif"))
        to->exif = from->id;
    if (is_box(box, "cdsc") && from->is_xmp)
        to->xmp = from->id;
}

static void read_references(heif_container *container, box_reader list)
{
    int id_bytes = take_version(&list) ? 4 : 2;
    for (heif_box box; next_box(&list, &box);) {
        heif_item *from = heif_find(container, (uint32_t)take(&box.body, id_bytes));
        byte_span ids = take_bytes(&box.body, take(&box.body, 2) * (uint64_t)id_bytes);
        if (from && is_box(&box, "dimg")) {
            from->tiles = ids;
            from->id_bytes = id_bytes;
        }
        for (box_reader rest = {ids.data, ids.data + ids.size}; from && rest.at < rest.end;) {
            heif_item *to = heif_find(container, (uint32_t)take(&rest, id_bytes));
            if (to)
                link_items(&box, from, to);
        }
    }
}

bool heif_read(heif_container *container, byte_span file, roccv_error *error)
{
    box_reader boxes = {file.data, file.data + file.size}, meta = find_box(boxes, "meta");
    for (heif_box box; next_box(&boxes, &box);)
        container->has_movie |= is_box(&box, "moov");
    if (boxes.ran_out && meta.at == meta.end)
        return FAIL_TRUNCATED(error);
    take_version(&meta);
    box_reader primary = find_box(meta, "pitm");
    container->primary = (uint32_t)take(&primary, take_version(&primary) ? 4 : 2);
    if (!read_items(container, find_box(meta, "iinf"), error) ||
        !read_properties(container, find_box(meta, "iprp"), error))
        return false;
    read_places(container, find_box(meta, "iloc"), file, rest_of(find_box(meta, "idat")));
    read_references(container, find_box(meta, "iref"));
    return true;
}

const heif_item *heif_tile(const heif_container *container, const heif_item *grid, size_t index)
{
    const uint8_t *id = grid->tiles.data + index * (size_t)grid->id_bytes;
    return heif_find(container, grid->id_bytes == 2 ? load_be16(id) : load_be32(id));
}

bool heif_load(const heif_item *item, byte_buffer *bytes, roccv_error *error)
{
    byte_span store = item->place.store, extents = item->place.extents;
    if (item->place.count == 0 || !store.data)
        return FAIL_HEIF(error, "an item has no data in this file");
    box_reader list = {extents.data, extents.data + extents.size};
    size_t total = 0;
    for (int i = 0; i < item->place.count; i++) {
        take(&list, item->place.index_bytes);
        uint64_t offset = item->place.base + take(&list, item->place.offset_bytes);
        uint64_t length = take(&list, item->place.length_bytes);
        length = length ? length : store.size - offset;
        if (offset > store.size || length > store.size - offset || (total += length) > store.size)
            return FAIL_TRUNCATED(error);
        if (!buffer_append(bytes, store.data + offset, length, error))
            return false;
    }
    return true;
}
