#include "tests/amd/memory.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <sstream>

/* Never destroyed, since memory may be freed as the program exits. */
static auto &sizes = *new std::map<u64, size_t, std::greater<>>;

uint8_t *allocate_global(size_t bytes)
{
    void *memory;
    if (posix_memalign(&memory, 256, bytes) != 0)
        return nullptr;
    sizes[u64(memory)] = bytes;
    return (uint8_t *)memset(memory, UNWRITTEN_BYTE, bytes);
}

void free_global(void *memory)
{
    if (memory && !sizes.erase(u64(memory)))
        throw Fault("memory is freed that was not allocated");
    free(memory);
}

std::span<uint8_t> allocation_around(u64 address, size_t bytes)
{
    auto below = sizes.lower_bound(address);
    if (below != sizes.end() && address - below->first + bytes <= below->second)
        return {(uint8_t *)below->first, below->second};
    std::ostringstream message;
    message << bytes << " bytes at " << (void *)address << " are in no allocation";
    if (below != sizes.end())
        message << ": they begin " << address - below->first << " into one of " << below->second;
    throw Fault(message.str());
}
