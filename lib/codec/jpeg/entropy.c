#include "lib/codec/jpeg/entropy.h"

#include "lib/codec/codec.h"
#include "lib/codec/jpeg/markers.h"

/* A damaged MCU is read to its end before anyone looks where that is. */
enum { LONGEST_MCU = D_MAX_BLOCKS_IN_MCU * JPEG_COEFFICIENTS * 4, READ_AHEAD = 16 };
enum { ZEROS_OF_A_HOLE = 8, SCAN_PER_STRAY_BYTE = 48 };

static jpeg_entropy *entropy_of(j_decompress_ptr jpeg)
{
    return (jpeg_entropy *)jpeg->progress;
}

static _Noreturn void refuse(j_decompress_ptr jpeg, const char *cause)
{
    jpeg_trap *trap = (jpeg_trap *)jpeg->err;
    if (jpeg->src->bytes_in_buffer == 0)
        (void)FAIL_TRUNCATED(trap->error);
    else
        error_set(trap->error, ROCCV_BAD_INPUT, "%s", cause);
    jpeg_escape(trap);
}

/* Leaves the source at the next marker, or at its end. */
static size_t unstuff(struct jpeg_source_mgr *source, uint8_t *data)
{
    const uint8_t *end = source->next_input_byte + source->bytes_in_buffer;
    size_t size = jpeg_unstuff(data, &source->next_input_byte, end);
    source->bytes_in_buffer = (size_t)(end - source->next_input_byte);
    memset(data + size, 0, READ_AHEAD);
    return size;
}

static void begin_interval(j_decompress_ptr jpeg, jpeg_entropy *entropy)
{
    size_t left = entropy->mcu_count - entropy->mcu, most = jpeg->restart_interval;
    entropy->interval_end = entropy->mcu + (most && most < left ? most : left);
    entropy->size = unstuff(jpeg->src, entropy->data);
    entropy->reader = bits_open(entropy->data);
    memset(entropy->dc_sums, 0, sizeof entropy->dc_sums);
}

INLINE bool take_whole_block(bit_reader *reader, jpeg_entropy *entropy, int component, JCOEF *block)
{
    const huffman_lookup *dc = &entropy->lookups[2 * component], *ac = dc + 1;
    return take_first_dc(reader, dc, 1, &entropy->dc_sums[component], block) &&
           take_all_ac(reader, ac, block);
}

/* Whether the data ends within a byte, which is filled with ones as the standard has it. */
static bool is_padded_at(const jpeg_entropy *entropy, size_t bit)
{
    return bit % 8 == 0 || (entropy->data[bit / 8] | 0xff00 >> bit % 8) % 256 == 0xff;
}

/* Damage that adds blocks leaves the true end of the scan over, which is more blocks. */
static bool goes_on_as_a_scan(j_decompress_ptr jpeg, jpeg_entropy entropy)
{
    for (int i = 0;; i = (i + 1) % jpeg->blocks_in_MCU) {
        bool is_block = take_whole_block(&entropy.reader, &entropy, jpeg->MCU_membership[i], NULL);
        size_t taken = bits_taken(&entropy.reader, entropy.data);
        if (!is_block || taken + 8 > 8 * entropy.size)
            return is_block && taken <= 8 * entropy.size && is_padded_at(&entropy, taken);
    }
}

/* Zeros decode as blocks, so a scan whose tail was never written has blocks to spare. A sound one
 * may end in a few zeros too, but the programs that add filler write no progressive files. */
static bool ends_in_a_hole(j_decompress_ptr jpeg, const uint8_t *data, size_t used)
{
    static const uint8_t hole[ZEROS_OF_A_HOLE];
    size_t count = jpeg->progressive_mode && jpeg->src->bytes_in_buffer > 0 ? 1 : sizeof hole;
    return used >= count && memcmp(data + used - count, hole, count) == 0;
}

/* Some cameras leave a few stray bytes after a sound scan. A decoder that damage has put out of
 * step needs a long way to fall back in, so after a short scan they cannot be told from its end. */
static bool has_stray_bytes(j_decompress_ptr jpeg, const jpeg_entropy *entropy, size_t taken)
{
    return !jpeg->progressive_mode && (8 * entropy->size - taken) * SCAN_PER_STRAY_BYTE <= taken &&
           is_padded_at(entropy, taken) && !goes_on_as_a_scan(jpeg, *entropy);
}

static bool ends_soundly(j_decompress_ptr jpeg, const jpeg_entropy *entropy)
{
    size_t taken = bits_taken(&entropy->reader, entropy->data), used = (taken + 7) / 8;
    if (used == entropy->size && jpeg->src->bytes_in_buffer > 0)
        return true;
    return !ends_in_a_hole(jpeg, entropy->data, used) &&
           (jpeg_is_filler(entropy->data + used, entropy->size - used) ||
            has_stray_bytes(jpeg, entropy, taken));
}

static void end_interval(j_decompress_ptr jpeg, jpeg_entropy *entropy)
{
    if (entropy->band.empty_blocks > 0 || !ends_soundly(jpeg, entropy))
        refuse(jpeg, JPEG_LEFT_OVER);
    if (entropy->mcu == entropy->mcu_count)
        return;
    struct jpeg_source_mgr *source = jpeg->src;
    if (source->bytes_in_buffer == 0 ||
        source->next_input_byte[1] != JPEG_RST0 + entropy->restarts++ % JPEG_RESTART_MARKERS)
        refuse(jpeg, "damaged or truncated JPEG: a restart marker is missing");
    source->next_input_byte += 2;
    source->bytes_in_buffer -= 2;
    begin_interval(jpeg, entropy);
}

INLINE boolean end_mcu(j_decompress_ptr jpeg, jpeg_entropy *entropy, bit_reader reader,
                       bool is_sound)
{
    entropy->reader = reader;
    if (bits_taken(&reader, entropy->data) > 8 * entropy->size)
        refuse(jpeg, JPEG_ENDS_EARLY);
    if (!is_sound)
        refuse(jpeg, "damaged JPEG: its data holds a code that cannot be there");
    if (++entropy->mcu == entropy->interval_end)
        end_interval(jpeg, entropy);
    return TRUE;
}

/* libjpeg gives no blocks for the rows that it skips. */
static boolean decode_sequential(j_decompress_ptr jpeg, JBLOCKROW *blocks)
{
    jpeg_entropy *entropy = entropy_of(jpeg);
    size_t column = entropy->column;
    entropy->column = column + 1 == jpeg->MCUs_per_row ? 0 : column + 1;
    bit_reader reader = entropy->reader;
    bool is_sound = true;
    if (blocks && column >= entropy->first_column && column <= entropy->last_column)
        for (int i = 0; i < jpeg->blocks_in_MCU; i++)
            is_sound &= take_whole_block(&reader, entropy, jpeg->MCU_membership[i], *blocks[i]);
    else
        for (int i = 0; i < jpeg->blocks_in_MCU; i++)
            is_sound &= take_whole_block(&reader, entropy, jpeg->MCU_membership[i], NULL);
    return end_mcu(jpeg, entropy, reader, is_sound);
}

static boolean decode_progressive(j_decompress_ptr jpeg, JBLOCKROW *blocks)
{
    jpeg_entropy *entropy = entropy_of(jpeg);
    bit_reader reader = entropy->reader;
    scan_band *band = &entropy->band;
    bool is_sound = true, is_first = jpeg->Ah == 0;
    for (int i = 0; i < jpeg->blocks_in_MCU; i++) {
        int component = jpeg->MCU_membership[i];
        const huffman_lookup *dc = &entropy->lookups[2 * component], *ac = dc + 1;
        JCOEF *block = *blocks[i];
        if (band->first > 0)
            is_sound &= is_first ? take_first_ac(&reader, ac, band, block)
                                 : take_more_ac(&reader, ac, band, block);
        else if (is_first)
            is_sound &= take_first_dc(&reader, dc, band->unit, &entropy->dc_sums[component], block);
        else
            take_more_dc(&reader, band, block);
    }
    return end_mcu(jpeg, entropy, reader, is_sound);
}

/* A progressive scan need not define the tables that it does not use. */
static void build_lookups(j_decompress_ptr jpeg, huffman_lookup *lookups)
{
    bool has_all = !jpeg->progressive_mode;
    for (int i = 0; i < jpeg->comps_in_scan; i++) {
        const jpeg_component_info *component = jpeg->cur_comp_info[i];
        if (has_all || (jpeg->Ss == 0 && jpeg->Ah == 0))
            huffman_build(&lookups[2 * i], jpeg->dc_huff_tbl_ptrs[component->dc_tbl_no], true);
        if (has_all || jpeg->Ss > 0)
            huffman_build(&lookups[2 * i + 1], jpeg->ac_huff_tbl_ptrs[component->ac_tbl_no], false);
    }
}

/* By now libjpeg has read and checked the scan's header, and has chosen a decoder of its own. */
static void begin_any_new_scan(j_common_ptr common)
{
    j_decompress_ptr jpeg = (j_decompress_ptr)common;
    jpeg_entropy *entropy = entropy_of(jpeg);
    if (entropy->scan_number == jpeg->input_scan_number)
        return;
    entropy->scan_number = jpeg->input_scan_number;
    entropy->mcu = entropy->column = entropy->restarts = 0;
    entropy->mcu_count = (size_t)jpeg->MCUs_per_row * jpeg->MCU_rows_in_scan;
    entropy->band = (scan_band){jpeg->Ss, jpeg->Se, jpeg->progressive_mode ? 1 << jpeg->Al : 1};
    build_lookups(jpeg, entropy->lookups);
    begin_interval(jpeg, entropy);
    jpeg->entropy->decode_mcu = jpeg->progressive_mode ? decode_progressive : decode_sequential;
}

void entropy_start(j_decompress_ptr jpeg, jpeg_entropy *entropy, byte_buffer *memory)
{
    jpeg_trap *trap = (jpeg_trap *)jpeg->err;
    size_t lookup_bytes = sizeof(huffman_lookup[2 * MAX_COMPS_IN_SCAN]);
    if (!buffer_allocate(memory,
                         lookup_bytes + jpeg->src->bytes_in_buffer + LONGEST_MCU + READ_AHEAD,
                         trap->error))
        jpeg_escape(trap);
    *entropy = (jpeg_entropy){.monitor = {begin_any_new_scan},
                              .lookups = (huffman_lookup *)memory->data,
                              .data = memory->data + lookup_bytes,
                              .last_column = SIZE_MAX};
    jpeg->progress = &entropy->monitor;
    jpeg_start_decompress(jpeg);
    begin_any_new_scan((j_common_ptr)jpeg);
}

void entropy_check_rest(j_decompress_ptr jpeg)
{
    while (entropy_of(jpeg)->mcu < entropy_of(jpeg)->mcu_count)
        decode_sequential(jpeg, NULL);
}
