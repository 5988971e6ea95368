/* The least HEIF file that holds one coded picture. */
#include "lib/codec/heif/container.h"

typedef struct {
    byte_buffer *file;
    roccv_error *error;
    bool has_failed;
} box_writer;

static void put(box_writer *writer, const void *bytes, size_t size)
{
    writer->has_failed =
        writer->has_failed || !buffer_append(writer->file, bytes, size, writer->error);
}

#define PUT(writer, literal) put(writer, literal, sizeof(literal) - 1)

static size_t put_number(box_writer *writer, int number)
{
    size_t at = writer->file->size;
    put(writer, &(uint32_t){__builtin_bswap32((uint32_t)number)}, 4);
    return at;
}

/* Fills in a number that was put earlier with how far the file has come since `from`. */
static void mend(const box_writer *writer, size_t at, size_t from)
{
    uint32_t number = __builtin_bswap32((uint32_t)(writer->file->size - from));
    if (!writer->has_failed)
        memcpy(writer->file->data + at, &number, sizeof number);
}

static size_t begin_box(box_writer *writer, const char *type)
{
    size_t start = put_number(writer, 0);
    put(writer, type, 4);
    return start;
}

static void end_box(const box_writer *writer, size_t start)
{
    mend(writer, start, start);
}

#define NO_FLAGS "\0\0\0\0"
#define ONE "\0\1" /* item, or its id */
#define PUT_BOX(writer, type, body)             \
    do {                                        \
        size_t start = begin_box(writer, type); \
        PUT(writer, body);                      \
        end_box(writer, start);                 \
    } while (0)

static void put_properties(box_writer *writer, const heif_item *item, bool claims_rgb)
{
    size_t properties = begin_box(writer, "iprp"), list = begin_box(writer, "ipco");
    put(writer, item->configuration.data, item->configuration.size);
    size_t size = begin_box(writer, "ispe");
    PUT(writer, NO_FLAGS);
    put_number(writer, item->width);
    put_number(writer, item->height);
    end_box(writer, size);
    PUT_BOX(writer, "colr", "nclx\0\2\0\2\0\0\x80");
    end_box(writer, list);
    if (claims_rgb)
        PUT_BOX(writer, "ipma", NO_FLAGS "\0\0" ONE ONE "\3\x81\2\3");
    else
        PUT_BOX(writer, "ipma", NO_FLAGS "\0\0" ONE ONE "\2\x81\2");
    end_box(writer, properties);
}

bool heif_wrap(const heif_item *item, bool claims_rgb, byte_buffer *file, roccv_error *error)
{
    box_writer writer = {file, error};
    size_t first = file->size;
    if (heif_is(item, "av01"))
        PUT_BOX(&writer, "ftyp", "avif" NO_FLAGS "mif1avif");
    else
        PUT_BOX(&writer, "ftyp", "heic" NO_FLAGS "mif1heic");
    size_t meta = begin_box(&writer, "meta");
    PUT(&writer, NO_FLAGS);
    PUT_BOX(&writer, "hdlr", NO_FLAGS NO_FLAGS "pict" NO_FLAGS NO_FLAGS NO_FLAGS "\0");
    PUT_BOX(&writer, "pitm", NO_FLAGS ONE);

    size_t items = begin_box(&writer, "iinf");
    PUT(&writer, NO_FLAGS ONE);
    size_t entry = begin_box(&writer, "infe");
    PUT(&writer, "\2\0\0\0" ONE "\0\0");
    put(&writer, item->type, sizeof item->type);
    PUT(&writer, "\0");
    end_box(&writer, entry);
    end_box(&writer, items);

    size_t places = begin_box(&writer, "iloc");
    PUT(&writer, NO_FLAGS "\x44\0" ONE ONE "\0\0" ONE);
    size_t offset = put_number(&writer, 0), length = put_number(&writer, 0);
    end_box(&writer, places);
    put_properties(&writer, item, claims_rgb);
    end_box(&writer, meta);

    size_t data = begin_box(&writer, "mdat"), picture = file->size;
    mend(&writer, offset, first);
    if (writer.has_failed || !heif_load(item, file, error))
        return false;
    mend(&writer, length, picture);
    end_box(&writer, data);
    return true;
}
