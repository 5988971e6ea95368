/* Running a kernel. Blocks run one after another, and each wave of a block up to its next barrier.
 */
#pragma once

#include <array>

#include "tests/amd/code_object.h"

struct Launch {
    std::array<u32, 3> grid, block;
    void **arguments;
    size_t dynamic_lds_bytes;
};

struct Counts {
    u64 launches, waves, instructions[NO_UNIT + 1];
};

void dispatch(CodeObject &object, const std::string &name, const Launch &launch, Counts &counts);
