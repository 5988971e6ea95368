/* Operands from their text. */
#pragma once

#include "tests/amd/operation.h"

Operand parse_operand(std::string text, Type type, int mask_words);

void select_half(Operand &operand, int half);

/* By SDWA's name for it, such as BYTE_1. */
void select_field(Operand &operand, const std::string &field);
