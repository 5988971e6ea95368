/* A result's EXIF is made anew from the entries that are kept, so no other byte of the source's can
 * remain in it. */
#include <stdlib.h>

#include "lib/codec/exif.h"
#include "lib/codec/exif_block.h"

enum {
    TAG_PHOTO_DIRECTORY = 0x8769,
    TAG_GPS_DIRECTORY = 0x8825,
    TAG_WIDTH = 0xa002,
    TAG_HEIGHT = 0xa003
};
enum { HEADER_BYTES = 8, MOST_ENTRIES = 128, MOST_VALUE_BYTES = 16 << 10, MOST_ADDED = 3 };

typedef struct {
    uint32_t tag, type, count;
    byte_span value; /* or empty, if it is `number` */
    uint32_t number;
} exif_entry;

typedef struct {
    exif_entry entries[MOST_ENTRIES + MOST_ADDED];
    size_t count;
} exif_directory;

typedef struct {
    byte_buffer *to;
    size_t start;
    bool is_big_endian;
    roccv_error *error;
} exif_writer;

/* The first directory also says how a TIFF's pixels lie, so only what describes the photo is taken:
 * its name and caption, the camera and software, the date, the author, ratings and keywords. */
static bool describes_photo(uint32_t tag)
{
    return (tag >= 0x10d && tag <= 0x110) || tag == 0x131 || tag == 0x132 || tag == 0x13b ||
           tag == 0x13c || tag == 0x4746 || tag == 0x4749 || tag == 0x8298 ||
           (tag >= 0x9c9b && tag <= 0x9c9f);
}

/* A maker's note may hold a preview and a position, and cannot be moved. The others are the colour
 * space, a further directory, padding, and sizes and places in the old pixels. */
static bool outlasts_pixels(uint32_t tag)
{
    return tag > TAG_GPS_DIRECTORY
               ? tag != 0x927c && tag != 0x9214 && tag != 0xa214 && tag != 0xea1c &&
                     !(tag >= 0xa001 && tag <= 0xa005)
               : tag >= 0x829a && tag < TAG_GPS_DIRECTORY && tag != TAG_PHOTO_DIRECTORY;
}

static bool is_any(uint32_t tag)
{
    (void)tag;
    return true;
}

static bool is_link(uint32_t tag)
{
    return tag == TAG_PHOTO_DIRECTORY || tag == TAG_GPS_DIRECTORY;
}

static void read_directory(byte_span exif, size_t at, bool (*is_kept)(uint32_t tag),
                           exif_directory *directory)
{
    static const uint8_t type_bytes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
    uint32_t left = at >= HEADER_BYTES ? exif_number(exif, at, 2) : 0;
    for (at += 2; left > 0 && directory->count < MOST_ENTRIES; left--, at += ENTRY_BYTES) {
        exif_entry entry = {exif_number(exif, at, 2), exif_number(exif, at + 2, 2),
                            exif_number(exif, at + 4, 4), .number = exif_number(exif, at + 8, 4)};
        uint64_t size =
            entry.type < COUNT_OF(type_bytes) ? (uint64_t)type_bytes[entry.type] * entry.count : 0;
        size_t offset = size > 4 ? entry.number : at + 8;
        if (is_kept(entry.tag) && size > 0 && size <= MOST_VALUE_BYTES &&
            offset + size <= exif.size) {
            entry.value = (byte_span){exif.data + offset, size};
            directory->entries[directory->count++] = entry;
        }
    }
}

static void add_number(exif_directory *directory, uint32_t tag, uint32_t type, uint32_t number)
{
    directory->entries[directory->count++] = (exif_entry){tag, type, 1, .number = number};
}

static int compare_tags(const void *a, const void *b)
{
    return (int)((const exif_entry *)a)->tag - (int)((const exif_entry *)b)->tag;
}

static void put(const exif_writer *writer, size_t at, size_t width, size_t number)
{
    for (size_t i = 0; i < width; i++)
        writer->to->data[writer->start + at + i] =
            (uint8_t)(number >> 8 * (writer->is_big_endian ? width - 1 - i : i));
}

/* Everything begins on an even byte. */
static bool add_zeros(const exif_writer *writer, size_t size, size_t *at)
{
    *at = writer->to->size - writer->start;
    size += size % 2;
    void *added = buffer_extend(writer->to, size, writer->error);
    return added && memset(added, 0, size);
}

static bool write_directory(const exif_writer *writer, exif_directory *directory, size_t *start)
{
    qsort(directory->entries, directory->count, sizeof *directory->entries, compare_tags);
    if (!add_zeros(writer, 2 + directory->count * ENTRY_BYTES + 4, start))
        return false;
    put(writer, *start, 2, directory->count);
    for (size_t i = 0; i < directory->count; i++) {
        const exif_entry *entry = &directory->entries[i];
        size_t at = *start + 2 + i * ENTRY_BYTES, value_at = at + 8;
        put(writer, at, 2, entry->tag);
        put(writer, at + 2, 2, entry->type);
        put(writer, at + 4, 4, entry->count);
        if (entry->value.size > 4 && !add_zeros(writer, entry->value.size, &value_at))
            return false;
        if (entry->value.size > 4)
            put(writer, at + 8, 4, value_at);
        if (entry->value.size > 0)
            memcpy(writer->to->data + writer->start + value_at, entry->value.data,
                   entry->value.size);
        else
            put(writer, value_at, entry->type == FIELD_SHORT ? 2 : 4, entry->number);
    }
    return true;
}

/* Links that were written as 0 follow their directory, which some readers need. */
static bool write_linked(const exif_writer *writer, const exif_directory *first, uint32_t tag,
                         exif_directory *linked)
{
    for (size_t i = 0, at; i < first->count; i++)
        if (first->entries[i].tag == tag) {
            if (!write_directory(writer, linked, &at))
                return false;
            put(writer, HEADER_BYTES + 2 + i * ENTRY_BYTES + 8, 4, at);
        }
    return true;
}

bool exif_rewrite(byte_span exif, metadata_edit edit, byte_buffer *to, roccv_error *error)
{
    exif_directory links, first, photo, gps;
    links.count = first.count = photo.count = gps.count = 0;
    bool is_big_endian = HAS_SIGNATURE(exif.data, exif.size, 0, "MM\0*");
    if (!is_big_endian && !HAS_SIGNATURE(exif.data, exif.size, 0, "II*\0"))
        exif.size = 0;
    read_directory(exif, exif_number(exif, 4, 4), is_link, &links);
    if (edit.keeps & KEEP_EXIF)
        read_directory(exif, exif_number(exif, 4, 4), describes_photo, &first);
    for (const exif_entry *link = links.entries; link < links.entries + links.count; link++)
        if (link->tag == TAG_PHOTO_DIRECTORY && edit.keeps & KEEP_EXIF)
            read_directory(exif, link->number, outlasts_pixels, &photo);
        else if (link->tag == TAG_GPS_DIRECTORY && edit.keeps & KEEP_GPS)
            read_directory(exif, link->number, is_any, &gps);
    bool is_empty = first.count + photo.count + gps.count == 0;
    if (is_empty && edit.orientation <= 1)
        return true;

    if (first.count + photo.count > 0) {
        add_number(&photo, TAG_WIDTH, FIELD_LONG, (uint32_t)edit.width);
        add_number(&photo, TAG_HEIGHT, FIELD_LONG, (uint32_t)edit.height);
        add_number(&first, TAG_PHOTO_DIRECTORY, FIELD_LONG, 0);
    }
    if (gps.count > 0)
        add_number(&first, TAG_GPS_DIRECTORY, FIELD_LONG, 0);
    add_number(&first, TAG_ORIENTATION, FIELD_SHORT, (uint32_t)imax(edit.orientation, 1));
    exif_writer writer = {to, to->size, is_big_endian && !is_empty, error};
    return buffer_append(to, writer.is_big_endian ? "MM\0*\0\0\0\10" : "II*\0\10\0\0\0",
                         HEADER_BYTES, error) &&
           write_directory(&writer, &first, &(size_t){0}) &&
           write_linked(&writer, &first, TAG_PHOTO_DIRECTORY, &photo) &&
           write_linked(&writer, &first, TAG_GPS_DIRECTORY, &gps);
}
