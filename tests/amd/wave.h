/* A wave's registers, and how operands are read from them and written to them. */
#pragma once

#include <bit>
#include <span>

#include "tests/amd/instruction.h"

class CodeObject;

enum { MAX_LANES = 64 };

/* Scalar registers are numbered as in the encoding. */
enum { VCC = 106, FIRST_TRAP_REGISTER = 108, M0 = 124, EXEC = 126, SCALARS = 128 };

/* SPARE is the interpreter's own. */
enum { FIRST_ACCUMULATOR = 256, SPARE = 512, VECTORS };

struct Wave {
    alignas(64) u32 v[VECTORS][MAX_LANES];
    u32 s[SCALARS];
    bool scc;
    int mask_words; /* 1 or 2 */

    enum { RUNNING, AT_BARRIER, ENDED } state;
    CodeObject *object;
    const Function *function;
    const Instruction *next;

    std::span<uint8_t> lds;       /* its block's */
    std::vector<uint8_t> scratch; /* an equal part for each lane */

    int lanes() const
    {
        return 32 * mask_words;
    }

    u64 mask_at(int index) const
    {
        return s[index] | (mask_words == 2 ? u64{s[index + 1]} << 32 : 0);
    }

    Operand mask_operand(u16 index) const
    {
        return {Operand::SCALAR, uint8_t(mask_words), index};
    }
};

template <class F> void for_active_lanes(const Wave &wave, F visit)
{
    for (u64 left = wave.mask_at(EXEC); left; left &= left - 1)
        visit(std::countr_zero(left));
}

u64 read_scalar(const Wave &wave, const Operand &from);
void write_scalar(Wave &wave, const Operand &to, u64 value);

/* Each lane's value, in the register itself or else in `room`. */
const u32 *read_lanes(const Wave &wave, const Operand &from, u32 *room);
const u64 *read_lanes(const Wave &wave, const Operand &from, u64 *room);
const u32 *read_mask(const Wave &wave, const Operand &from, u32 *room);

/* An inactive lane keeps its value, and gives a mask a zero. */
void write_lanes(Wave &wave, const Operand &to, const u32 *values);
void write_lanes(Wave &wave, const Operand &to, const u64 *values);
void write_mask(Wave &wave, const Operand &to, const u32 *flags);
