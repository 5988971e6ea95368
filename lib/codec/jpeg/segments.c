/* What a JPEG holds beside its pixels: metadata, and the pictures that follow its own. */
#include "lib/codec/exif.h"
#include "lib/codec/jpeg/jpeg.h"

enum { PICTURE_CLASS_UNDEFINED, PICTURE_CLASS_THUMBNAIL, PICTURE_CLASS_FRAME };

/* A profile is cut into numbered segments, each of which says how many there are. */
enum { ICC_NUMBER = 12, ICC_COUNT, ICC_HEADER_BYTES };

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
    jpeg_segment segment = jpeg_first_segment(image->bytes + start, image->size - start);
    while (jpeg_next_header(&segment)) {
        bool is_frame = (segment.marker & 0xf0) == MARKER_BASELINE &&
                        segment.marker != MARKER_HUFFMAN && segment.marker != MARKER_ARITHMETIC;
        if (is_frame && segment.size >= FRAME_HEADER_BYTES)
            memcpy(header.frame, segment.data, FRAME_HEADER_BYTES);
        if (SEGMENT_IS(segment, MARKER_APP2, "MPF\0")) {
            header.index_offset = (size_t)(segment.data + 4 - image->bytes);
            header.index_size = segment.size - 4;
        }
        header.names_gain_map |= names_gain_map(segment.data, segment.size);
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

static bool is_icc(jpeg_segment segment)
{
    return SEGMENT_IS(segment, MARKER_APP2, "ICC_PROFILE\0") && segment.size >= ICC_HEADER_BYTES;
}

/* The segments may come in any order. Leaves `icc` empty unless they fit together. */
static bool join_profile(const encoded_image *image, size_t count, byte_buffer *icc,
                         roccv_error *error)
{
    jpeg_segment parts[UINT8_MAX];
    if (count > COUNT_OF(parts))
        return true;
    memset(parts, 0, count * sizeof *parts);
    for (jpeg_segment segment = jpeg_first_segment(image->bytes, image->size);
         jpeg_next_header(&segment);) {
        if (!is_icc(segment))
            continue;
        size_t index = (size_t)segment.data[ICC_NUMBER] - 1;
        if (segment.data[ICC_COUNT] != count || index >= count || parts[index].data)
            return true;
        parts[index] = segment;
    }
    for (const jpeg_segment *part = parts; part < parts + count; part++)
        if (part->size > ICC_HEADER_BYTES && !buffer_append(icc, part->data + ICC_HEADER_BYTES,
                                                            part->size - ICC_HEADER_BYTES, error))
            return false;
    return true;
}

static void read_density(encoded_image *image, const uint8_t *jfif)
{
    int unit = jfif[7];
    if (unit <= JFIF_CENTIMETRE)
        codec_set_resolution(image, load_be16(jfif + 8), load_be16(jfif + 10),
                             unit == JFIF_CENTIMETRE ? CENTIMETRES_PER_INCH : unit == JFIF_INCH);
}

/* Where they disagree, JFIF counts before EXIF, and EXIF before XMP. */
bool jpeg_read_segments(encoded_image *image, byte_buffer *icc, roccv_error *error)
{
    const jpeg_segment first = jpeg_first_segment(image->bytes, image->size);
    const uint8_t *jfif = NULL;
    size_t icc_count = 0;
    bool has_index = false;
    for (jpeg_segment segment = first; jpeg_next_header(&segment);) {
        jfif = jpeg_is_jfif(segment) ? segment.data : jfif;
        icc_count += is_icc(segment);
        has_index |= SEGMENT_IS(segment, MARKER_APP2, "MPF\0");
    }
    if (jfif)
        read_density(image, jfif);
    for (jpeg_segment segment = first; jpeg_next_header(&segment);)
        if (SEGMENT_IS(segment, MARKER_APP1, JPEG_EXIF_NAME))
            exif_read(image, segment.data, segment.size);
    for (jpeg_segment segment = first; jpeg_next_header(&segment);)
        if (SEGMENT_IS(segment, MARKER_APP1, JPEG_XMP_NAME))
            xmp_read(image, segment.data + sizeof JPEG_XMP_NAME - 1,
                     segment.size - (sizeof JPEG_XMP_NAME - 1));
    if (has_index)
        read_picture_index(image);
    if (icc_count == 0)
        return true;
    if (!join_profile(image, icc_count, icc, error))
        return false;
    if (icc->size > 0)
        image->metadata.colors = (color_tag){icc->data, icc->size};
    else
        image->warning = WARNING_BAD_PROFILE;
    return true;
}
