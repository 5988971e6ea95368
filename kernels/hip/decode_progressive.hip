/* From the scans of a progressive JPEG to its coefficients.
 *
 * A scan that refines can only be read in order, and with the scans before it, since it spends a
 * bit on each coefficient that those have made nonzero. So a block of threads takes one component
 * of one image, and has a crew for each of its scans. The component's blocks pass from crew to crew
 * in tiles, through shared memory, and all scans are read at once. Only a crew's first thread
 * reads. One more block of threads takes the DC scans. */
#include "kernels/hip/serial_bits.h"

enum { CREW_SIZE = per_vendor(32, 64), CREWS = JPEG_MOST_BANDS, TILE_BLOCKS = 16, QUAD = 4 };
enum { TILE_QUADS = TILE_BLOCKS * JPEG_COEFFICIENTS / QUAD };
static_assert(TILE_QUADS <= CREWS * CREW_SIZE, "a thread has four coefficients of a tile");

/* No picture needs more, and a coefficient that wrapped might pass for zero. */
enum { MOST_COEFFICIENT_BITS = 14 };

/* Masks have a bit for each coefficient, from the lowest. */
struct alignas(8) block_tile {
    int16_t coefficients[TILE_BLOCKS][JPEG_COEFFICIENTS];
    uint64_t nonzero[TILE_BLOCKS];
    uint8_t zeros[TILE_BLOCKS][JPEG_COEFFICIENTS]; /* the places of those in a refined band */
};

/* What a refining scan adds to the coefficients of a block that were nonzero already. */
struct corrections {
    uint64_t corrected;
    uint64_t bits; /* the last coefficient's is the lowest */
};

/* The blocks of a component that its own scans have: those that hold some of the image. */
struct block_grid {
    int across, down;
    int halvings_across, halvings_down,
        first_in_mcu; /* to find a block's MCU, and its place there */
};

DEVICE block_grid grid_of(const jpeg_frame &frame, int component)
{
    if (component == JPEG_LUMA)
        return {ceil_div(frame.width, JPEG_BLOCK), ceil_div(frame.height, JPEG_BLOCK),
                frame.across - 1, frame.down - 1, 0};
    return {jpeg_mcus_across(&frame), jpeg_mcus_down(&frame), 0, 0,
            jpeg_luma_blocks(&frame) + component - 1};
}

/* The number of the block at (x, y) among those of `mcus`, or -1 if it is not one of them. */
DEVICE int number_in(const decoder_job &job, image_rect mcus, const block_grid &grid, int x, int y)
{
    int column = (x >> grid.halvings_across) - mcus.x, row = (y >> grid.halvings_down) - mcus.y;
    if (column < 0 || column >= mcus.width || row < 0 || row >= mcus.height)
        return -1;
    return (row * mcus.width + column) * job.mcu_blocks + grid.first_in_mcu +
           ((y & grid.halvings_down) << grid.halvings_across) + (x & grid.halvings_across);
}

DEVICE uint64_t band_of(int first, int last)
{
    return ~0ull << first & ~0ull >> (JPEG_COEFFICIENTS - 1 - last);
}

struct band_reader : serial_reader {
    int first, last, low_bit;
    int empty_blocks; /* that are yet to be passed over */

    __device__ band_reader(const decoder_job &job, const jpeg_scan &scan)
        : serial_reader(job, scan), first(scan.first), last(scan.last), low_bit(scan.low_bit),
          empty_blocks(0)
    {
    }

    /* Returns whether the symbol ends this block, and perhaps the next ones. */
    __device__ bool take_ends(int symbol)
    {
        int run = symbol >> 4;
        if ((symbol & 15) != 0 || run == HUFFMAN_LONGEST_RUN)
            return false;
        empty_blocks = (1 << run) + (int)take(run);
        return true;
    }

    /* Each returns the coefficients that it has made nonzero. */
    __device__ uint64_t read_first_bits(const serial_codes &codes, int16_t *block)
    {
        uint64_t made = 0;
        for (int place = first; empty_blocks == 0; place++) {
            int symbol = take_symbol(codes), value_bits = symbol & 15;
            if (take_ends(symbol))
                break;
            place += symbol >> 4;
            if (place > last || value_bits + low_bit > MOST_COEFFICIENT_BITS) {
                is_faulty = true;
                return made;
            }
            block[place] = (int16_t)(take_value(value_bits) * (1 << low_bit));
            made |= (uint64_t)(value_bits > 0) << place;
            if (place == last)
                return made;
        }
        empty_blocks--;
        return made;
    }

    __device__ void take_corrections(uint64_t *taken, int wanted)
    {
#pragma unroll 1
        while (wanted > imin(count, MOST_TAKEN_BITS)) {
            refill();
            int some = imin(wanted, MOST_TAKEN_BITS);
            *taken = *taken << some | take(some);
            wanted -= some;
        }
        *taken = *taken << wanted | take(wanted);
    }

    /* A symbol's run counts only zeros, and each other coefficient that it passes has a bit. */
    __device__ uint64_t read_next_bits(const serial_codes &codes, block_tile *tile, int block,
                                       corrections *found)
    {
        uint64_t band = band_of(first, last), made = 0, taken = 0;
        found->corrected = band & tile->nonzero[block];
        int zeros = __popcll(band & ~found->corrected), passed = 0, place = first - 1;
        while (empty_blocks == 0 && place < last) {
            int symbol = take_symbol(codes), value_bits = symbol & 15, run = symbol >> 4;
            if (take_ends(symbol))
                break;
            if (passed + run >= zeros || value_bits > 1) {
                is_faulty = true;
                break;
            }
            int next = tile->zeros[block][passed + run], value = 2 * take(value_bits) - value_bits;
            tile->coefficients[block][next] = (int16_t)(value * (1 << low_bit));
            made |= (uint64_t)value_bits << next;
            take_corrections(&taken, next - place - (run + 1));
            passed += run + 1;
            place = next;
        }
        take_corrections(&taken, last - place - (zeros - passed));
        found->bits = taken;
        empty_blocks -= empty_blocks > 0;
        return made;
    }
};

/* All threads do this for a reader, which would take far longer to count its way to each zero. */
DEVICE void list_zeros(uint8_t *places, uint64_t zeros, int first)
{
    uint32_t own = (uint32_t)(zeros >> first);
    places += __popcll(zeros & ~(~0ull << first));
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        if (own >> i & 1)
            *places++ = (uint8_t)(first + i);
}

DEVICE void correct_quad(int16_t *quad, int first, corrections found, int low_bit)
{
    uint64_t later = found.corrected >> first;
    uint32_t own = (uint32_t)later & 15, bits = (uint32_t)(found.bits >> __popcll(later >> QUAD));
#pragma unroll
    for (int i = QUAD - 1; i >= 0; i--) {
        int more = (int)(own >> i & bits & 1) << low_bit;
        quad[i] = (int16_t)(quad[i] < 0 ? quad[i] - more : quad[i] + more);
        bits >>= own >> i & 1;
    }
}

struct band_memory {
    serial_codes codes[CREWS];
    block_tile tiles[CREWS];
    corrections found[CREWS][TILE_BLOCKS];
    uint64_t refined[CREWS]; /* the band; or 0, where the scan gives the first bits */
    int low_bits[CREWS];
};

/* Finds the scan that this crew reads, and returns how many the component has. */
DEVICE int find_band(const decoder_job &job, int component, int crew, const jpeg_scan **own)
{
    int count = 0;
    *own = in_global(job.scans);
    for (const jpeg_scan *scan = *own, *end = scan + job.scan_count; scan < end; scan++)
        if (scan->first > 0 && scan->components == 1 << component && count++ == crew)
            *own = scan;
    return count;
}

DEVICE void read_bands(const decoder_job &job, int component, band_memory *memory)
{
    int thread = (int)threadIdx.x, crew = thread / CREW_SIZE, member = thread % CREW_SIZE;
    const jpeg_scan *scan;
    int crews = find_band(job, component, crew, &scan);
    bool refines = scan->refines, is_reader = member == 0 && crew < crews;
    serial_codes *codes = &memory->codes[crew];
    count_serial_codes(codes, tables_of(job) + scan->first_table, member);
    if (member == 0) {
        memory->refined[crew] = refines ? band_of(scan->first, scan->last) : 0;
        memory->low_bits[crew] = scan->low_bit;
    }
    for (int i = thread; i < CREWS * (int)(sizeof(block_tile) / sizeof(uint2));
         i += CREWS * CREW_SIZE)
        ((uint2 *)memory->tiles)[i] = make_uint2(0, 0);
    __syncthreads();
    fill_serial_codes(codes, member, CREW_SIZE);

    band_reader reader(job, *scan);
    block_grid grid = grid_of(job.frame, component);
    int blocks = grid.across * grid.down, tiles = ceil_div(blocks, TILE_BLOCKS);
    int own_block = thread / (JPEG_COEFFICIENTS / QUAD), first = thread * QUAD % JPEG_COEFFICIENTS;
    for (int round = 0; round < tiles + crews - 1; round++) {
        __syncthreads();
#pragma unroll 1
        for (int of = 0; of < crews && thread < TILE_QUADS; of++) {
            block_tile *due = &memory->tiles[(round - of) & (CREWS - 1)];
            if (memory->refined[of])
                list_zeros(due->zeros[own_block], memory->refined[of] & ~due->nonzero[own_block],
                           first);
        }
        __syncthreads();

        int tile = round - crew;
        block_tile *read = &memory->tiles[tile & (CREWS - 1)];
        int count = is_reader && tile >= 0 ? imin(TILE_BLOCKS, blocks - tile * TILE_BLOCKS) : 0;
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            if (reader.begin_unit())
                reader.is_faulty |= reader.empty_blocks > 0;
            read->nonzero[i] |=
                refines ? reader.read_next_bits(*codes, read, i, &memory->found[crew][i])
                        : reader.read_first_bits(*codes, read->coefficients[i]);
        }
        __syncthreads();

#pragma unroll 1
        for (int of = 0; of < crews && thread < TILE_QUADS; of++) {
            int block = (round - of) * TILE_BLOCKS + own_block;
            if (block < 0 || block >= blocks)
                continue;
            block_tile *passed = &memory->tiles[(round - of) & (CREWS - 1)];
            int16_t *quad = &passed->coefficients[own_block][first];
            if (memory->refined[of])
                correct_quad(quad, first, memory->found[of][own_block], memory->low_bits[of]);
            if (of < crews - 1)
                continue;
            int kept = number_in(job, job.mcus, grid, block % grid.across, block / grid.across);
            uint2 done;
            memcpy(&done, __builtin_assume_aligned(quad, sizeof done), sizeof done);
            if (kept >= 0)
                *(uint2 *)(in_global(job.coefficients) + (size_t)kept * JPEG_COEFFICIENTS + first) =
                    done;
            memset(__builtin_assume_aligned(quad, sizeof done), 0, sizeof done);
            if (first == 0)
                passed->nonzero[own_block] = 0;
        }
    }
    if (is_reader && (!reader.ends_soundly() || reader.empty_blocks > 0))
        refuse(job);
}

/* Sums wrap, as libjpeg's do. A bit is added with no need to wait for the value that it joins. */
DEVICE void read_dc(serial_reader *reader, const jpeg_scan &scan, const serial_codes &codes,
                    uint32_t *sum, int16_t *dc, int block)
{
    if (scan.refines) {
        reader->refill();
        atomicOr((uint32_t *)dc + block / 2, reader->take(1) << (scan.low_bit + block % 2 * 16));
    } else {
        *sum += reader->take_value(reader->take_symbol(codes));
        dc[block] = (int16_t)(*sum << scan.low_bit);
    }
}

DEVICE void read_dc_scan(const decoder_job &job, jpeg_scan scan, const serial_codes *codes,
                         uint32_t *sums)
{
    serial_reader reader(job, scan);
    bool is_alone = (scan.components & (scan.components - 1)) == 0;
    image_rect all = {0, 0, job.mcus_across, jpeg_mcus_down(&job.frame)};
    block_grid grid = grid_of(job.frame, is_alone ? scan.components / 2 : JPEG_BLUE);
    for (int y = 0, mcu = 0; y < grid.down; y++)
        for (int x = 0; x < grid.across; x++, mcu++) {
            if (reader.begin_unit() || mcu == 0)
                sums[JPEG_LUMA] = sums[JPEG_BLUE] = sums[JPEG_RED] = 0;
            int first = is_alone ? number_in(job, all, grid, x, y) : mcu * job.mcu_blocks;
#pragma unroll 1
            for (int i = 0; i < (is_alone ? 1 : job.mcu_blocks); i++) {
                int component = is_alone ? scan.components / 2 : imax(i - job.luma_blocks + 1, 0);
                if (scan.components >> component & 1)
                    read_dc(&reader, scan, codes[component], &sums[component], in_global(job.dc),
                            first + i);
            }
        }
    if (!reader.ends_soundly())
        refuse(job);
}

DEVICE void read_dc_scans(const decoder_job &job, serial_codes *codes)
{
    __shared__ uint32_t sums[JPEG_COMPONENTS];
    int crew = (int)threadIdx.x / CREW_SIZE, member = (int)threadIdx.x % CREW_SIZE;
    for (int i = 0; i < job.scan_count; i++) {
        jpeg_scan scan = in_global(job.scans)[i];
        if (scan.first > 0)
            continue;
        bool has_table = !scan.refines && scan.components >> crew & 1;
        int table = scan.first_table + __popcll(scan.components & ((1 << crew) - 1));
        if (has_table)
            count_serial_codes(codes + crew, tables_of(job) + table, member);
        __syncthreads();
        if (has_table)
            fill_serial_codes(codes + crew, member, CREW_SIZE);
        __syncthreads();
        if (threadIdx.x == 0)
            read_dc_scan(job, scan, codes, sums);
        __syncthreads();
    }
}

static __global__ __launch_bounds__(CREWS *CREW_SIZE) void read_progression(decoder_list list)
{
    __shared__ band_memory memory;
    uint32_t number;
    const decoder_job &job = find_job(list, &number);
    if ((int)number < job.frame.components)
        read_bands(job, (int)number, &memory);
    else
        read_dc_scans(job, memory.codes);
}

void read_progressions(decoder_list list, uint32_t blocks, hipStream_t stream)
{
    hipLaunchKernelGGL(read_progression, dim3(blocks), dim3(CREWS * CREW_SIZE), 0, stream, list);
}
