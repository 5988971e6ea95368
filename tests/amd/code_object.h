/* The code of one source file for one target: an ELF file, from the bundle in the module. */
#pragma once

#include <map>
#include <string_view>

#include "tests/amd/instruction.h"

/* As LLVM's AMDGPU guide lays it out. */
struct KernelDescriptor {
    u32 lds_bytes, scratch_bytes, argument_bytes, reserved;
    i64 entry_offset;
    u32 more_reserved[5], resources3, resources1, resources2;
    u16 properties, preloaded_arguments;

    int mask_words() const
    {
        return properties >> 10 & 1 ? 1 : 2;
    }
};

struct Argument {
    u32 offset, size;
    std::string kind;
};

struct Kernel {
    const KernelDescriptor *descriptor;
    std::vector<Argument> arguments;
    u32 most_threads;
};

class CodeObject
{
    std::string path;
    uint8_t *image = nullptr;
    std::map<u64, u64, std::greater<>> function_sizes;
    std::map<u64, Function> functions;
    std::map<std::string, Kernel> kernels;

    void load(std::string_view file);
    void read_metadata();

  public:
    const std::string target;

    CodeObject(const void *bundle, std::string target_name);

    int generation() const;
    const Kernel &kernel(const std::string &name) const;

    /* Decoded when it is first asked for. */
    const Function &function_at(u64 address);
};
