/* From llvm-objdump's listing to instructions. */
#pragma once

#include "tests/amd/instruction.h"

struct Target {
    int generation; /* 9 for gfx942 */
    int mask_words;
};

/* Throws a Fault that lists each unknown instruction, whether or not it would be reached. */
Function decode(const std::string &listing, Target target, u64 address, u64 bytes, u64 loaded_at);
