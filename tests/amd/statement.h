/* One instruction as llvm-objdump prints it, under the name that the table of operations has. */
#pragma once

#include <map>
#include <optional>

#include "tests/amd/instruction.h"

struct Statement {
    std::string name;
    std::vector<std::string> operands;
    std::map<std::string, std::string> modifiers;

    /* The half of its register that a load or store moves, if not all of it. */
    std::optional<int> half;

    explicit Statement(const std::string &text);

    /* These remove the modifier, so that any which is not understood is left. */
    std::optional<std::string> take(const std::string &modifier);
    i32 take_number(const std::string &modifier);
    u32 take_flags(const std::string &modifier, u32 otherwise = 0); /* [1,1,0] is 3 */
};

/* Whether it only waits, or advises the hardware. */
bool has_no_effect(const std::string &text);
