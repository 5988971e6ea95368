#include "lib/codec/jpeg/scan_reader.h"

#include "lib/codec/jpeg/markers.h"

/* A block has two symbols or more, and a tile's cursor begins within an MCU. */
enum { MOST_MCU_BLOCKS = 6, TILE_BLOCKS = MOST_MCU_BLOCKS + TILE_TOKENS / 2 + 1 };

/* At each restart a lane falls out of step. A stretch's bits are counted in an int. */
enum { LEAST_INTERVAL_BYTES = 512, LONGEST_TEXT = 1 << 24 };

struct scan_reader {
    lane_codes codes;
    lane_stretch stretch;
    int16_t slots[TILE_BLOCKS * JPEG_COEFFICIENTS + 1]; /* by the cursor after a coefficient */

    const codec_kernels *kernels;
    const jpeg_frame *frame;
    uint8_t *text;
    uint32_t *interval_ends; /* in its bytes */
    size_t size;

    /* The true state. Cursors count the coefficients from the start of the scan. */
    int64_t bit, cursor;
    int64_t end_cursor, interval_length;
    int64_t interval_end_bit, interval_end_cursor;

    int64_t stretch_bit; /* at which its first byte lies */
    int lane, tile;      /* the first that may yet be reached */

    int16_t *blocks; /* of the row, and TILE_BLOCKS more; or NULL once nobody wants them */
    int64_t row_cursor, row_length;
    int restart_interval, mcus_to_restart;
    uint16_t dc_sums[JPEG_COMPONENTS];
};

static lane_code code_of(int length, int symbol, bool is_ac)
{
    int zeros = symbol >> 4, value_bits = symbol & 15;
    bool ends = is_ac && value_bits == 0 && zeros < HUFFMAN_LONGEST_RUN;
    return (lane_code){(uint8_t)(length + value_bits), (uint8_t)(ends ? ADVANCE_OF_END : zeros + 1),
                       (uint16_t)((1 << value_bits) - 1)};
}

static void fill_codes(lane_code *table, int first_bits, int end_bits, lane_code code)
{
    for (int i = lane_code_index(first_bits), end = lane_code_index(end_bits); i < end; i++)
        table[i] = code;
}

/* Returns false if it has too many long codes. */
static bool build_table(lane_code *table, const huffman_table *source, bool is_ac)
{
    const uint8_t *symbol = source->symbols;
    int bits = 0;
    for (int length = 1; length <= HUFFMAN_LONGEST; length++) {
        int span = 1 << (HUFFMAN_LONGEST - length), count = source->counts[length - 1];
        if (count > 0 && span < 1 << BRIEF_SHIFT && bits < LONG_CODES)
            return false;
        for (; count > 0; count--, bits += span)
            fill_codes(table, bits, bits + span, code_of(length, *symbol++, is_ac));
    }
    fill_codes(table, bits, 1 << HUFFMAN_LONGEST, (lane_code){HUFFMAN_LONGEST, ADVANCE_OF_NO_CODE});
    return true;
}

static bool build_codes(lane_codes *codes, const jpeg_layout *layout)
{
    codes->cycle = jpeg_table_cycle(layout);
    codes->chroma_blocks = 0;
    for (int block = 0; block <= TILE_BLOCKS; block++)
        codes->chroma_blocks |= (block % codes->cycle >= jpeg_luma_blocks(&layout->frame)) << block;
    for (int i = 0; i < (codes->cycle > 1 ? HUFFMAN_TABLES : HUFFMAN_CHROMA_DC); i++)
        if (!build_table(codes->tables + (i << LANE_TABLE_BITS), layout->tables + i, i % 2))
            return false;
    return true;
}

static void list_slots(int16_t *slots)
{
    for (int y = 0; y < JPEG_BLOCK; y++)
        for (int x = 0; x < JPEG_BLOCK; x++)
            slots[jpeg_zigzag(x, y) + 1] = (int16_t)jpeg_slot(x, y);
    for (int i = JPEG_COEFFICIENTS + 1; i <= TILE_BLOCKS * JPEG_COEFFICIENTS; i++)
        slots[i] = (int16_t)(slots[i - JPEG_COEFFICIENTS] + JPEG_COEFFICIENTS);
}

/* Joins the intervals, and returns whether each but the last is followed by its restart marker. */
static bool load_text(scan_reader *reader, const uint8_t *at, const uint8_t *end, size_t intervals)
{
    for (size_t i = 0; i < intervals; i++, at += 2) {
        reader->size += jpeg_unstuff(reader->text + reader->size, &at, end);
        reader->interval_ends[i] = (uint32_t)reader->size;
        if (at == end ||
            (i + 1 < intervals && at[1] != JPEG_FIRST_RESTART + i % JPEG_RESTART_MARKERS))
            return false;
    }
    memset(reader->text + reader->size, 0, LANE_READ_AHEAD);
    return true;
}

static void begin_interval(scan_reader *reader)
{
    int64_t left = reader->end_cursor - reader->cursor;
    reader->bit = reader->interval_end_bit;
    reader->interval_end_bit = 8 * (int64_t)*reader->interval_ends++;
    reader->interval_end_cursor += left < reader->interval_length ? left : reader->interval_length;
}

static void *take(uintptr_t *next, size_t bytes)
{
    void *memory = (void *)*next;
    *next += align_up(bytes, _Alignof(scan_reader));
    return memory;
}

scan_reader *scan_open(const codec_kernels *kernels, const jpeg_layout *layout, const uint8_t *file,
                       byte_buffer *memory, size_t reserved)
{
    const jpeg_frame *frame = &layout->frame;
    const jpeg_scan *scan = layout->scans;
    int64_t mcus = (int64_t)jpeg_mcus_across(frame) * jpeg_mcus_down(frame),
            mcu_length = jpeg_mcu_blocks(frame) * JPEG_COEFFICIENTS,
            interval = scan->restart_interval ? scan->restart_interval : mcus;
    size_t bytes = layout->length - scan->offset, intervals = (size_t)((mcus - 1) / interval + 1);
    size_t row_length = (size_t)(jpeg_mcus_across(frame) * mcu_length);
    size_t sizes[] = {reserved, sizeof(scan_reader),
                      (row_length + TILE_BLOCKS * JPEG_COEFFICIENTS) * sizeof(int16_t),
                      intervals * sizeof(uint32_t), bytes + LANE_READ_AHEAD};
    uintptr_t next = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        take(&next, sizes[i]);
    if ((intervals - 1) * LEAST_INTERVAL_BYTES > bytes ||
        !buffer_allocate(memory, next, &(roccv_error){0}))
        return NULL;

    next = (uintptr_t)memory->data;
    take(&next, sizes[0]);
    scan_reader *reader = take(&next, sizes[1]);
    memset(&reader->kernels, 0, sizeof *reader - offsetof(scan_reader, kernels));
    reader->blocks = memset(take(&next, sizes[2]), 0, sizes[2]);
    reader->interval_ends = take(&next, sizes[3]);
    reader->text = take(&next, sizes[4]);
    reader->kernels = kernels;
    reader->frame = frame;
    reader->end_cursor = mcus * mcu_length;
    reader->interval_length = interval * mcu_length;
    reader->row_length = (int64_t)row_length;
    reader->restart_interval = reader->mcus_to_restart = (int)interval;
    reader->lane = reader->stretch.lanes = 1;
    if (!build_codes(&reader->codes, layout) ||
        !load_text(reader, file + scan->offset, file + layout->length, intervals))
        return NULL;
    list_slots(reader->slots);
    begin_interval(reader);
    return reader;
}

static int cursor_in_cycle(const scan_reader *reader)
{
    return (int)(reader->cursor % (reader->codes.cycle * JPEG_COEFFICIENTS));
}

static void run_stretch(scan_reader *reader)
{
    size_t first = (size_t)reader->bit / 8, size = reader->size - first;
    lane_text text = {reader->text + first, size < LONGEST_TEXT ? (int)size : LONGEST_TEXT,
                      (int)(reader->bit % 8), cursor_in_cycle(reader)};
    reader->kernels->run_lanes(&reader->codes, text, &reader->stretch);
    reader->stretch_bit = 8 * (int64_t)first;
    reader->lane = reader->tile = 0;
}

/* Moves on to the first tile that begins at `bit` or later, and returns where that is. Too little
 * may be left for lanes, or their stretch may be over. */
static int64_t seek_tile(scan_reader *reader, int64_t bit)
{
    const lane_stretch *stretch = &reader->stretch;
    for (; reader->lane < stretch->lanes; reader->lane++, reader->tile = 0)
        for (; reader->tile < stretch->tiles; reader->tile++)
            if (reader->stretch_bit + stretch->bits[reader->tile][reader->lane] >= bit)
                return reader->stretch_bit + stretch->bits[reader->tile][reader->lane];
    return stretch->lanes > 0 ? bit : INT64_MAX;
}

/* Where the cycle of blocks that the cursor is in begins. */
static int16_t *cycle_blocks(const scan_reader *reader, int64_t cursor, int in_cycle)
{
    return reader->blocks ? reader->blocks + (cursor - in_cycle - reader->row_cursor) : NULL;
}

/* Takes the lane's tiles until the cursor reaches `goal`, and returns whether there was one to
 * take. The end of an interval is left for decode_symbols() to find exactly. */
static bool take_tiles(scan_reader *reader, int64_t goal)
{
    const lane_stretch *stretch = &reader->stretch;
    int lane = reader->lane, tile = reader->tile;
    if (lane == stretch->lanes || stretch->cursors[tile][lane] != cursor_in_cycle(reader))
        return false;
    const int16_t *slots = reader->slots;
    int64_t cursor = reader->cursor, end_bit = reader->interval_end_bit - reader->stretch_bit;
    for (; tile < stretch->tiles && cursor < goal; tile++) {
        const lane_token *tokens = stretch->tokens[lane] + tile * TILE_TOKENS;
        int in_cycle = stretch->cursors[tile][lane];
        int64_t after = cursor - in_cycle + tokens[TILE_TOKENS - 1].cursor;
        if (in_cycle == FAULTY_TILE || after >= reader->interval_end_cursor ||
            stretch->bits[tile + 1][lane] > end_bit)
            break;
        int16_t *blocks = cycle_blocks(reader, cursor, in_cycle);
        if (blocks) {
            UNROLLED
            for (int i = TILE_TOKENS - 1; i >= 0; i--)
                blocks[slots[tokens[i].cursor]] = tokens[i].value;
        }
        cursor = after;
    }
    bool has_taken = tile > reader->tile;
    reader->cursor = cursor;
    reader->bit = reader->stretch_bit + stretch->bits[tile][lane];
    reader->tile = tile;
    return has_taken;
}

/* One by one, until the bit or the cursor reaches its goal. Returns false for a fault. */
static bool decode_symbols(scan_reader *reader, int64_t goal_bit, int64_t goal)
{
    const lane_codes *codes = &reader->codes;
    const uint8_t *text = reader->text;
    int64_t bit = reader->bit, cursor = reader->cursor;
    int block = cursor_in_cycle(reader) / JPEG_COEFFICIENTS;
    while (bit < goal_bit && cursor < goal) {
        int done = (int)(cursor & (JPEG_COEFFICIENTS - 1));
        int16_t unwanted[JPEG_COEFFICIENTS];
        int16_t *values = reader->blocks ? cycle_blocks(reader, cursor, done) : unwanted;
        const lane_code *dc =
            codes->tables +
            ((codes->chroma_blocks >> block & 1) * HUFFMAN_CHROMA_DC << LANE_TABLE_BITS);
        const lane_code *ac = dc + (1 << LANE_TABLE_BITS), *table = done > 0 ? ac : dc;
        cursor -= done;
        do {
            uint64_t next = load_be64(text + (bit >> 3)) << (bit & 7);
            lane_code code = table[lane_code_index((int)(next >> 48))];
            int value = (int)(next >> (64 - code.bits)) & code.value_mask;
            value -= 2 * value < code.value_mask ? code.value_mask : 0;
            bit += code.bits;
            done += code.advance;
            values[reader->slots[imin(done, JPEG_COEFFICIENTS)]] = (int16_t)value;
            table = ac;
        } while (done < JPEG_COEFFICIENTS && bit < goal_bit);
        if (done > JPEG_COEFFICIENTS && done < JPEG_COEFFICIENTS + LEAST_END_EXCESS)
            return false;
        cursor += imin(done, JPEG_COEFFICIENTS);
        block = block + 1 == codes->cycle ? 0 : block + 1;
    }
    reader->bit = bit;
    reader->cursor = cursor;
    return bit <= reader->interval_end_bit;
}

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The cursor may go up to a tile beyond `goal`. */
static bool read_up_to(scan_reader *reader, int64_t goal)
{
    while (reader->cursor < goal) {
        int64_t tile_bit = seek_tile(reader, reader->bit);
        if (reader->lane == reader->stretch.lanes && reader->lane > 0) {
            run_stretch(reader);
            continue;
        }
        if (tile_bit == reader->bit && take_tiles(reader, goal))
            continue;
        tile_bit = seek_tile(reader, reader->bit + 1);
        if (!decode_symbols(reader, lesser(tile_bit, reader->interval_end_bit + 1),
                            lesser(goal, reader->interval_end_cursor)))
            return false;
        if (reader->cursor < reader->interval_end_cursor)
            continue;
        if (reader->interval_end_bit - reader->bit >= 8)
            return false;
        if (reader->cursor < reader->end_cursor)
            begin_interval(reader);
    }
    return true;
}

/* A block's DC is coded as a difference from the last of its component. Sums wrap, as libjpeg's do.
 */
static void sum_dc(scan_reader *reader)
{
    int luma_blocks = jpeg_luma_blocks(reader->frame), mcu_blocks = jpeg_mcu_blocks(reader->frame);
    uint16_t luma = reader->dc_sums[JPEG_LUMA], blue = reader->dc_sums[JPEG_BLUE],
             red = reader->dc_sums[JPEG_RED];
    for (int16_t *dc = reader->blocks, *end = dc + reader->row_length; dc < end;) {
        if (reader->mcus_to_restart-- == 0) {
            reader->mcus_to_restart = reader->restart_interval - 1;
            luma = blue = red = 0;
        }
        for (int i = 0; i < luma_blocks; i++, dc += JPEG_COEFFICIENTS)
            *dc = (int16_t)(luma += *dc);
        if (mcu_blocks > 1) {
            dc[0] = (int16_t)(blue += dc[0]);
            dc[JPEG_COEFFICIENTS] = (int16_t)(red += dc[JPEG_COEFFICIENTS]);
            dc += 2 * JPEG_COEFFICIENTS;
        }
    }
    memcpy(reader->dc_sums, (uint16_t[]){luma, blue, red}, sizeof reader->dc_sums);
}

const int16_t *scan_read_row(scan_reader *reader)
{
    enum { SPILT = TILE_BLOCKS * JPEG_COEFFICIENTS };
    int16_t *blocks = reader->blocks;
    if (reader->cursor > 0) {
        memmove(blocks, blocks + reader->row_length, SPILT * sizeof *blocks);
        memset(blocks + SPILT, 0, (size_t)reader->row_length * sizeof *blocks);
        reader->row_cursor += reader->row_length;
    }
    if (!read_up_to(reader, reader->row_cursor + reader->row_length))
        return NULL;
    sum_dc(reader);
    return blocks;
}

bool scan_check_rest(scan_reader *reader)
{
    reader->blocks = NULL;
    return read_up_to(reader, reader->end_cursor);
}
