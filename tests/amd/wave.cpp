#include "tests/amd/wave.h"

#include <algorithm>

static inline u32 modified(const Operand &from, u32 word)
{
    u32 at_top = word << (32 - from.shift - from.width);
    int down = 32 - from.width;
    u32 field = from.extends_sign ? u32(i32(at_top) >> down) : at_top >> down;
    return (field & ~from.cleared) ^ from.flipped;
}

static inline u64 modified(const Operand &from, u32 low, u32 high)
{
    return u64{(high & ~from.cleared) ^ from.flipped} << 32 | low;
}

u64 read_scalar(const Wave &wave, const Operand &from)
{
    if (from.kind == Operand::VECTOR)
        throw Fault("a vector register is read as a scalar");
    bool constant = from.kind == Operand::CONSTANT;
    u32 low = constant ? u32(from.constant) : wave.s[from.index];
    if (from.words == 1)
        return modified(from, low);
    return modified(from, low, constant ? from.constant >> 32 : wave.s[from.index + 1]);
}

void write_scalar(Wave &wave, const Operand &to, u64 value)
{
    if (to.kind != Operand::SCALAR)
        return;
    wave.s[to.index] = u32(value);
    if (to.words == 2)
        wave.s[to.index + 1] = value >> 32;
}

const u32 *read_lanes(const Wave &wave, const Operand &from, u32 *__restrict room)
{
    if (from.kind != Operand::VECTOR) {
        std::fill_n(room, MAX_LANES, u32(read_scalar(wave, from)));
        return room;
    }
    const u32 *words = wave.v[from.index];
    if (from.width == 32 && !(from.cleared | from.flipped))
        return words;
    for (int i = 0; i < wave.lanes(); i++)
        room[i] = modified(from, words[i]);
    return room;
}

const u64 *read_lanes(const Wave &wave, const Operand &from, u64 *__restrict room)
{
    if (from.kind != Operand::VECTOR)
        std::fill_n(room, MAX_LANES, read_scalar(wave, from));
    else if (from.words == 1)
        std::copy_n(wave.v[from.index], wave.lanes(), room);
    else
        for (int i = 0; i < wave.lanes(); i++)
            room[i] = modified(from, wave.v[from.index][i], wave.v[from.index + 1][i]);
    return room;
}

const u32 *read_mask(const Wave &wave, const Operand &from, u32 *room)
{
    u64 mask = read_scalar(wave, from);
    for (int word = 0; word < wave.mask_words; word++, mask >>= 32)
        for (int i = 0; i < 32; i++)
            room[32 * word + i] = u32(mask) >> i & 1;
    return room;
}

void write_lanes(Wave &wave, const Operand &to, const u32 *__restrict values)
{
    int shift = to.shift;
    u32 field = ~0u >> (32 - to.width) << shift, changed = to.keeps_rest ? field : ~0u;
    for (int word = 0; word < wave.mask_words; word++, values += 32) {
        u32 active = wave.s[EXEC + word], *old = wave.v[to.index] + 32 * word;
        for (int i = 0; i < 32; i++)
            old[i] ^= (old[i] ^ (values[i] << shift & field)) & changed & -(active >> i & 1);
    }
}

void write_lanes(Wave &wave, const Operand &to, const u64 *values)
{
    u32 halves[2][MAX_LANES] = {};
    for (int i = 0; i < wave.lanes(); i++) {
        halves[0][i] = u32(values[i]);
        halves[1][i] = values[i] >> 32;
    }
    write_lanes(wave, {Operand::VECTOR, 1, to.index}, halves[0]);
    write_lanes(wave, {Operand::VECTOR, 1, u16(to.index + 1)}, halves[1]);
}

void write_mask(Wave &wave, const Operand &to, const u32 *flags)
{
    u64 mask = 0;
    for (int word = 0; word < wave.mask_words; word++) {
        u32 bits = 0;
        for (int i = 0; i < 32; i++)
            bits |= flags[32 * word + i] << i;
        mask |= u64{bits} << 32 * word;
    }
    write_scalar(wave, to, mask & wave.mask_at(EXEC));
}
