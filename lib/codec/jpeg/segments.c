/* What a JPEG holds beside its pixels: metadata, and the pictures that follow its own. */
#include "lib/codec/exif.h"
#include "lib/codec/jpeg/jpeg.h"

enum { FRAME_HEADER_BYTES = 6 }; /* the precision, height, width and number of components */
enum { MARKER_SOF0 = 0xc0, MARKER_DHT = 0xc4, MARKER_DAC = 0xcc, MARKER_SOS = 0xda };
enum { PICTURE_CLASS_UNDEFINED, PICTURE_CLASS_THUMBNAIL, PICTURE_CLASS_FRAME };

/* Every file is searched, and on a GPU's fast path the host does little else with its bytes.
 * memmem() takes twenty times as long as this loop does in AVX2. */
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static size_t
skip_to_near_the_end(const uint8_t *bytes, size_t size)
{
    enum { STRIDE = 256 };
    size_t at = 0;
    for (; at + STRIDE < size; at += STRIDE) {
        uint8_t least = UINT8_MAX;
        for (size_t i = 0; i < STRIDE; i++) {
            uint8_t mismatch = (uint8_t)(~bytes[at + i] | (bytes[at + i + 1] ^ JPEG_EOI));
            least = mismatch < least ? mismatch : least;
        }
        if (least == 0)
            break;
    }
    return at;
}

const uint8_t *jpeg_find_end(const uint8_t *bytes, size_t size)
{
    size_t at = skip_to_near_the_end(bytes, size);
    return memmem(bytes + at, size - at, "\xff\xd9", 2);
}

/* Stuffing, filler and these markers have no length after them. */
static bool begins_segment(int marker)
{
    return marker >= MARKER_SOF0 && marker != 0xff && (marker < JPEG_RST0 || marker > JPEG_EOI);
}

static size_t count_later_scans(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    for (size_t at = 0; at + 4 <= size;) {
        const uint8_t *escape = memchr(bytes + at, 0xff, size - at - 3);
        if (!escape || escape[1] == JPEG_EOI)
            break;
        count += escape[1] == MARKER_SOS;
        at = (size_t)(escape - bytes) + (begins_segment(escape[1]) ? 2 + load_be16(escape + 2) : 1);
    }
    return count;
}

/* A scan of a few bytes can cost a pass over every block. Encoders write about ten, and libjpeg's
 * tools take no script of more than this many. */
bool jpeg_check_scan_count(struct jpeg_decompress_struct *jpeg, roccv_error *error)
{
    enum { MOST_SCANS = 100 };
    if (!jpeg_has_multiple_scans(jpeg))
        return true;
    size_t count = 1 + count_later_scans(jpeg->src->next_input_byte, jpeg->src->bytes_in_buffer);
    return count <= MOST_SCANS ||
           FAIL(error, ROCCV_BAD_INPUT, "a JPEG of %zu scans is not supported: the limit is %d",
                count, MOST_SCANS);
}

/* What the segments ahead of a picture's first scan say of it. */
typedef struct {
    uint8_t frame[FRAME_HEADER_BYTES];
    size_t index_offset, index_size; /* of its list of pictures, if it has one */
    bool names_gain_map;
} picture_header;

/* Adobe's and Google's name for one, Apple's, and ISO's. */
static bool names_gain_map(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"hdr-gain-map", "HDRGainMap", "iso:ts:21496"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (memmem(data, size, names[i], strlen(names[i])))
            return true;
    return false;
}

static picture_header read_picture_header(const encoded_image *image, size_t start)
{
    picture_header header = {0};
    for (size_t at = start + 2, size; at + 4 <= image->size; at += size + 4) {
        const uint8_t *data = image->bytes + at + 4;
        int marker = data[-3];
        size = load_be16(data - 2) - (size_t)2;
        if (data[-4] != 0xff || marker == MARKER_SOS || size > image->size - at - 4)
            break;
        bool is_frame =
            (marker & 0xf0) == MARKER_SOF0 && marker != MARKER_DHT && marker != MARKER_DAC;
        if (is_frame && size >= FRAME_HEADER_BYTES)
            memcpy(header.frame, data, FRAME_HEADER_BYTES);
        if (HAS_SIGNATURE(data, size, 0, "MPF\0")) {
            header.index_offset = at + 8;
            header.index_size = size - 4;
        }
        header.names_gain_map |= names_gain_map(data, size);
    }
    return header;
}

/* A phone lists its previews, depth maps and gain maps as a stereo camera lists its frames, and
 * many give no class. A frame is as large as the first. */
static bool is_frame(const encoded_image *image, const picture_header *first, int class,
                     size_t start)
{
    if (class != PICTURE_CLASS_UNDEFINED)
        return class == PICTURE_CLASS_FRAME;
    picture_header other = read_picture_header(image, start);
    return !first->names_gain_map && !other.names_gain_map &&
           memcmp(first->frame, other.frame, FRAME_HEADER_BYTES) == 0;
}

static void read_picture_index(encoded_image *image)
{
    picture_header first = read_picture_header(image, 0);
    const uint8_t *index = image->bytes + first.index_offset;
    listed_picture picture;
    for (uint32_t i = 1; exif_listed_picture(index, first.index_size, i, &picture); i++) {
        size_t start = first.index_offset + picture.offset;
        if (start >= image->size) /* an editor has kept the list, and dropped the pictures */
            continue;
        if (is_frame(image, &first, picture.class, start))
            image->warning = WARNING_FIRST_FRAME;
        if (start + picture.size > image->length)
            image->length = start + picture.size;
    }
}

void jpeg_read_segments(encoded_image *image, const struct jpeg_decompress_struct *jpeg)
{
    if (jpeg->density_unit <= JFIF_CENTIMETRE)
        codec_set_resolution(image, jpeg->X_density, jpeg->Y_density,
                             jpeg->density_unit == JFIF_CENTIMETRE
                                 ? CENTIMETRES_PER_INCH
                                 : jpeg->density_unit == JFIF_INCH);
    bool has_index = false;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
        if (HAS_SIGNATURE(marker->data, marker->data_length, 0, "Exif\0\0"))
            exif_read(image, marker->data, marker->data_length);
        has_index |= HAS_SIGNATURE(marker->data, marker->data_length, 0, "MPF\0");
    }
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (HAS_SIGNATURE(marker->data, marker->data_length, 0, "http://ns.adobe.com/xap/1.0/\0"))
            xmp_read(image, marker->data, marker->data_length);
    if (has_index)
        read_picture_index(image);
}
