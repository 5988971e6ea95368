/* Which JPEGs are plain, and what our own decoders must be told of them. Whatever is accepted here,
 * libjpeg accepts and understands in the same way. Anything else is left to it. */
#include "lib/codec/encode.h"
#include "lib/codec/jpeg/jpeg.h"

/* A block can be two bits long, and decoders count them in 32. */
enum { LARGEST_FILE = 1 << 29, LONGEST_SIDE = 65500 };
enum { TABLE_SLOTS = 4, HIGHEST_LOW_BIT = 13, NOT_YET_SENT = -1 };
enum { ADOBE_BYTES = 12, ADOBE_RGB = 0 };

typedef struct {
    jpeg_layout *layout;
    const uint8_t *file;
    const uint8_t *components; /* three bytes each: its name, sampling, and slot of steps */
    bool is_progressive, has_jfif;
    const uint8_t *adobe;
    const uint8_t *steps[TABLE_SLOTS];      /* at the byte that gives their precision */
    const uint8_t *huffman[2][TABLE_SLOTS]; /* of DC and of AC, at their counts */
    int restart_interval;
    int8_t low_bits[JPEG_COMPONENTS][JPEG_COEFFICIENTS]; /* that the scans so far have given */
    int bands[JPEG_COMPONENTS];
} layout_parser;

static bool read_frame(layout_parser *parser, jpeg_segment segment)
{
    if (parser->components || segment.size < FRAME_HEADER_BYTES || segment.data[0] != 8)
        return false;
    jpeg_frame *frame = &parser->layout->frame;
    frame->height = (int)load_be16(segment.data + 1);
    frame->width = (int)load_be16(segment.data + 3);
    frame->components = segment.data[5];
    if (imin(frame->width, frame->height) == 0 ||
        imax(frame->width, frame->height) > LONGEST_SIDE ||
        (frame->components != 1 && frame->components != JPEG_COMPONENTS) ||
        segment.size != FRAME_HEADER_BYTES + 3 * (size_t)frame->components)
        return false;
    const uint8_t *luma = segment.data + FRAME_HEADER_BYTES;
    int across = luma[1] >> 4, down = luma[1] & 15;
    frame->across = frame->components == 1 ? 1 : across;
    frame->down = frame->components == 1 ? 1 : down;
    parser->components = luma;
    parser->is_progressive = segment.marker == MARKER_PROGRESSIVE;
    if (imin(across, down) < 1 || imax(across, down) > 2)
        return false;
    if (frame->components == 1)
        return true;
    const uint8_t *blue = luma + 3, *red = blue + 3;
    return blue[1] == 0x11 && red[1] == 0x11 && *luma != *blue && *blue != *red && *red != *luma;
}

static bool are_steps_wide(const uint8_t *steps)
{
    return *steps >> 4;
}

static bool read_steps(layout_parser *parser, jpeg_segment segment)
{
    for (size_t at = 0; at < segment.size;) {
        const uint8_t *steps = segment.data + at;
        at += 1 + (are_steps_wide(steps) ? 2 : 1) * JPEG_COEFFICIENTS;
        if ((*steps & 15) >= TABLE_SLOTS || at > segment.size)
            return false;
        parser->steps[*steps & 15] = steps;
    }
    return parser->layout->scan_count == 0;
}

static size_t symbol_count(const uint8_t *counts)
{
    size_t count = 0;
    for (int i = 0; i < HUFFMAN_LONGEST; i++)
        count += counts[i];
    return count;
}

static bool read_huffman(layout_parser *parser, jpeg_segment segment)
{
    size_t at = 0;
    while (at + HUFFMAN_LONGEST < segment.size) {
        int kind = segment.data[at] >> 4, slot = segment.data[at] & 15;
        const uint8_t *counts = segment.data + at + 1;
        if (kind > 1 || slot >= TABLE_SLOTS || symbol_count(counts) > HUFFMAN_SYMBOLS)
            return false;
        parser->huffman[kind][slot] = counts;
        at += 1 + HUFFMAN_LONGEST + symbol_count(counts);
    }
    return at == segment.size;
}

static bool is_usable(const huffman_table *table, bool is_ac)
{
    uint32_t end = 0;
    for (int i = 0; i < HUFFMAN_LONGEST; i++)
        end += (uint32_t)table->counts[i] << (HUFFMAN_LONGEST - 1 - i);
    uint8_t any = 0;
    for (int i = 0; i < HUFFMAN_SYMBOLS; i++)
        any |= table->symbols[i];
    return end < 1 << HUFFMAN_LONGEST && (is_ac || any >> 4 == 0);
}

/* Frames of video leave out the standard tables. libjpeg supplies them only to a single scan. */
static bool add_table(layout_parser *parser, int slots, bool is_ac)
{
    int slot = is_ac ? slots & 15 : slots >> 4;
    jpeg_layout *layout = parser->layout;
    if (slot >= TABLE_SLOTS || layout->table_count == COUNT_OF(layout->tables))
        return false;
    huffman_table *table = &layout->tables[layout->table_count++];
    const uint8_t *counts = parser->huffman[is_ac][slot];
    *table = (huffman_table){0};
    jpeg_coding standard;
    if (counts)
        memcpy(table, counts, HUFFMAN_LONGEST + symbol_count(counts));
    else if (slot < 2 && !parser->is_progressive &&
             encode_find_jpeg_coding(DEFAULT_QUALITY, &standard))
        *table = standard.tables[2 * slot + is_ac];
    else
        return false;
    return is_usable(table, is_ac);
}

static bool is_ycbcr(const layout_parser *parser)
{
    const uint8_t *names = parser->components;
    if (parser->has_jfif)
        return true;
    return parser->adobe ? parser->adobe[ADOBE_BYTES - 1] != ADOBE_RGB
                         : !(names[0] == 'R' && names[3] == 'G' && names[6] == 'B');
}

/* At the first scan. */
static bool finish_frame(const layout_parser *parser)
{
    jpeg_frame *frame = &parser->layout->frame;
    for (int c = 0; c < frame->components; c++) {
        int slot = parser->components[3 * c + 2];
        const uint8_t *steps = slot < TABLE_SLOTS ? parser->steps[slot] : NULL;
        if (!steps)
            return false;
        uint16_t any = 0;
        for (int i = 0; i < JPEG_COEFFICIENTS; i++)
            any |= frame->steps[c][i] =
                (uint16_t)(are_steps_wide(steps) ? load_be16(steps + 1 + 2 * i) : steps[1 + i]);
        if (any > INT16_MAX)
            return false;
    }
    return frame->components == 1 || is_ycbcr(parser);
}

/* `members` are two bytes for each component: its name, and the slots of its tables. Some phones
 * zero the fields that follow them, which only a progression uses. */
static bool add_only_scan(layout_parser *parser, const uint8_t *members, int count)
{
    int luma = members[1], chroma = members[2 * count - 1];
    return count == parser->layout->frame.components && (count == 1 || members[3] == chroma) &&
           add_table(parser, luma, false) && add_table(parser, luma, true) &&
           add_table(parser, chroma, false) && add_table(parser, chroma, true);
}

static bool follows_on(layout_parser *parser, const jpeg_scan *scan, int component)
{
    int8_t *low_bits = parser->low_bits[component];
    bool follows = scan->first == 0 ||
                   (low_bits[0] != NOT_YET_SENT && ++parser->bands[component] <= JPEG_MOST_BANDS);
    for (int i = scan->first; i <= scan->last; i++) {
        follows &= low_bits[i] == (scan->refines ? scan->low_bit + 1 : NOT_YET_SENT);
        low_bits[i] = (int8_t)scan->low_bit;
    }
    return follows;
}

static bool add_progressive_scan(layout_parser *parser, jpeg_scan *scan, const uint8_t *members,
                                 int count)
{
    const uint8_t *band = members + 2 * count;
    int earlier_low_bit = band[2] >> 4;
    scan->first = band[0];
    scan->last = band[1];
    scan->low_bit = band[2] & 15;
    scan->refines = earlier_low_bit > 0;
    bool is_ac = scan->first > 0;
    if (!(is_ac ? count == 1 && scan->first <= scan->last && scan->last < JPEG_COEFFICIENTS
                : scan->last == 0) ||
        scan->low_bit > HIGHEST_LOW_BIT || (scan->refines && earlier_low_bit != scan->low_bit + 1))
        return false;
    for (int c = 0; c < JPEG_COMPONENTS; c++)
        if (scan->components >> c & 1 && !follows_on(parser, scan, c))
            return false;
    for (int i = 0; i < count && (is_ac || !scan->refines); i++)
        if (!add_table(parser, members[2 * i + 1], is_ac))
            return false;
    return true;
}

static bool read_scan(layout_parser *parser, jpeg_segment segment)
{
    jpeg_layout *layout = parser->layout;
    int count = segment.size > 0 ? segment.data[0] : 0, found = 0;
    if (!parser->components || count == 0 || segment.size != 2 * (size_t)count + 4 ||
        layout->scan_count == JPEG_MOST_SCANS || (layout->scan_count == 0 && !finish_frame(parser)))
        return false;
    jpeg_scan *scan = &layout->scans[layout->scan_count++];
    *scan = (jpeg_scan){(uint32_t)(segment.data + segment.size - parser->file),
                        (uint16_t)parser->restart_interval, (uint8_t)layout->table_count,
                        .last = JPEG_COEFFICIENTS - 1};
    const uint8_t *members = segment.data + 1;
    for (int c = 0; c < layout->frame.components && found < count; c++)
        if (members[2 * found] == parser->components[3 * c]) {
            scan->components |= 1 << c;
            found++;
        }
    return found == count &&
           (parser->is_progressive ? add_progressive_scan(parser, scan, members, count)
                                   : add_only_scan(parser, members, count));
}

static bool read_segment(layout_parser *parser, jpeg_segment segment)
{
    switch (segment.marker) {
    case MARKER_BASELINE:
    case MARKER_EXTENDED:
    case MARKER_PROGRESSIVE: return read_frame(parser, segment);
    case MARKER_STEPS: return read_steps(parser, segment);
    case MARKER_HUFFMAN: return read_huffman(parser, segment);
    case MARKER_SCAN: return read_scan(parser, segment);
    case MARKER_RESTART_INTERVAL:
        parser->restart_interval = segment.size == 2 ? (int)load_be16(segment.data) : 0;
        return segment.size == 2;
    default:
        parser->has_jfif |= jpeg_is_jfif(segment);
        if (SEGMENT_IS(segment, MARKER_APP14, "Adobe") && segment.size >= ADOBE_BYTES)
            parser->adobe = segment.data;
        return (segment.marker & 0xf0) == MARKER_APP0 || segment.marker == MARKER_COMMENT;
    }
}

/* libjpeg smooths the blocks of a progression that stops short. */
static bool is_whole(const layout_parser *parser)
{
    int8_t any = 0;
    for (int c = 0; c < parser->layout->frame.components; c++)
        for (int i = 0; i < JPEG_COEFFICIENTS; i++)
            any = (int8_t)(any | parser->low_bits[c][i]);
    return parser->layout->scan_count > 0 && any == 0;
}

static bool is_empty_table(jpeg_segment segment)
{
    return segment.size == 0 &&
           (segment.marker == MARKER_STEPS || segment.marker == MARKER_HUFFMAN);
}

bool jpeg_read_layout(jpeg_layout *layout, const uint8_t *bytes, size_t size)
{
    layout_parser parser = {layout, bytes};
    memset(parser.low_bits, NOT_YET_SENT, sizeof parser.low_bits);
    layout->frame.components = layout->scan_count = layout->table_count = 0;
    jpeg_segment segment = jpeg_first_segment(bytes, size);
    for (bool follows_scan = false; size <= LARGEST_FILE && jpeg_next_segment(&segment);
         follows_scan = segment.marker == MARKER_SCAN) {
        if (layout->scan_count > 0 && !follows_scan && segment.skipped > 0)
            return false;
        if (segment.marker == MARKER_END) {
            layout->length = (uint32_t)(segment.data - bytes);
            return is_whole(&parser);
        }
        if (is_empty_table(segment) || !read_segment(&parser, segment))
            return false;
        if (segment.marker == MARKER_SCAN && !parser.is_progressive) {
            const uint8_t *end = jpeg_find_end(&segment);
            layout->length = end ? (uint32_t)(end - bytes) : 0;
            return end != NULL;
        }
    }
    return false;
}
