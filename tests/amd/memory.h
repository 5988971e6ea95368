/* What a kernel may address. A device address is the host's address of the same bytes. */
#pragma once

#include <span>

#include "tests/amd/instruction.h"

/* The high words of the flat addresses of LDS and scratch. No host pointer has them. */
constexpr u64 LDS_APERTURE = 0x1000000, SCRATCH_APERTURE = 0x2000000;

/* What memory and registers hold before anything is written to them. */
constexpr uint8_t UNWRITTEN_BYTE = 0xcd;

/* Returns null if there is no room. */
uint8_t *allocate_global(size_t bytes);
void free_global(void *memory);

/* The allocation that holds all these bytes. Throws a Fault if none does. */
std::span<uint8_t> allocation_around(u64 address, size_t bytes);
