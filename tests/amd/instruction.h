/* A decoded instruction. */
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;

struct Wave;

/* What the hardware would fault on or get silently wrong, or what the interpreter does not know. */
using Fault = std::runtime_error;

struct Operand {
    enum Kind : uint8_t { NONE, VECTOR, SCALAR, CONSTANT } kind = NONE;
    uint8_t words = 1;
    u16 index = 0; /* of the first register */

    /* The bits of the register that are meant. A result clears the rest, unless it keeps them. */
    uint8_t shift = 0, width = 32;
    bool extends_sign = false, keeps_rest = false;

    /* Absolute value and negation, as masks of a source's highest word. */
    u32 cleared = 0, flipped = 0;
    u64 constant = 0;
};

enum Unit { VECTOR_UNIT, SCALAR_UNIT, LDS_UNIT, MEMORY_UNIT, NO_UNIT };

struct Instruction {
    void (*run)(Wave &, const Instruction &);
    Operand to, carry, from[4];
    i32 offsets[2];
    Unit unit; /* that it is counted for */
    u32 line;  /* of its function's listing */
    u64 next_address;
};

/* A kernel, or a function that one calls. */
struct Function {
    std::vector<Instruction> code;
    std::vector<std::string> listing;
    u64 address;
    std::vector<u32> index_of_word; /* in `code`, for each four bytes from `address` */
};
