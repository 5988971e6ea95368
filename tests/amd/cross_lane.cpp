/* Instructions that move values between lanes, or know which lane they are in. */
#include "tests/amd/operation.h"

static int named_lane(const Wave &wave, const Operand &from)
{
    return int(read_scalar(wave, from) % wave.lanes());
}

static void read_first_lane(Wave &wave, const Instruction &in)
{
    int lane = std::countr_zero(wave.mask_at(EXEC)) % MAX_LANES;
    write_scalar(wave, in.to, Source<u32>(wave, in.from[0]).lanes[lane]);
}

static void read_lane(Wave &wave, const Instruction &in)
{
    write_scalar(wave, in.to, wave.v[in.from[0].index][named_lane(wave, in.from[1])]);
}

static void write_lane(Wave &wave, const Instruction &in)
{
    wave.v[in.to.index][named_lane(wave, in.from[1])] = read_scalar(wave, in.from[0]);
}

/* Counts the bits of half a mask that belong to lower lanes. */
template <int FIRST_LANE> static void count_lower(Wave &wave, const Instruction &in)
{
    Source<u32> mask(wave, in.from[0]), base(wave, in.from[1]);
    u32 counts[MAX_LANES];
    for (int i = 0; i < wave.lanes(); i++)
        counts[i] =
            base.lanes[i] + std::popcount(mask.lanes[i] & ((u64{1} << i) - 1) >> FIRST_LANE);
    write_lanes(wave, in.to, counts);
}

/* An inactive lane gives zero. */
static void gather(Wave &wave, const Instruction &in)
{
    const u32 *addresses = wave.v[in.from[0].index], *values = wave.v[in.from[1].index];
    u32 gathered[MAX_LANES];
    for (int i = 0; i < wave.lanes(); i++) {
        u32 lane = (addresses[i] + in.offsets[0]) / 4 % wave.lanes();
        gathered[i] = wave.mask_at(EXEC) >> lane & 1 ? values[lane] : 0;
    }
    write_lanes(wave, in.to, gathered);
}

static void swap_registers(Wave &wave, const Instruction &in)
{
    u32 *a = wave.v[in.to.index], *b = wave.v[in.from[0].index];
    for_active_lanes(wave, [&](int lane) { std::swap(a[lane], b[lane]); });
}

void define_cross_lane()
{
    define("v_readfirstlane_b32", {read_first_lane, {{}}});
    define("v_readlane_b32", {read_lane, {{}, {}}});
    define("v_writelane_b32", {write_lane, {{}, {}}});
    define("v_mbcnt_lo_u32_b32", {count_lower<0>, {{}, {}}});
    define("v_mbcnt_hi_u32_b32", {count_lower<32>, {{}, {}}});
    define("ds_bpermute_b32", {gather, {{}, {}}});
    define("v_swap_b32", {swap_registers, {{}}});
}
