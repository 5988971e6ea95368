#include "tests/amd/code_object.h"

#include <cstring>
#include <elf.h>
#include <sstream>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

#include "tests/amd/decode.h"
#include "tests/amd/memory.h"

/* A count, and then each entry's offset, size and name, as clang-offload-bundler writes them. */
static std::string_view code_in_bundle(const void *bundle, const std::string &target)
{
    constexpr std::string_view MAGIC = "__CLANG_OFFLOAD_BUNDLE__";
    const char *start = (const char *)bundle, *at = start + MAGIC.size();
    auto next = [&] {
        u64 number;
        memcpy(&number, std::exchange(at, at + sizeof number), sizeof number);
        return number;
    };
    for (u64 count = MAGIC == std::string_view(start, MAGIC.size()) ? next() : 0; count; count--) {
        u64 offset = next(), size = next(), length = next();
        if (std::string_view(at, length).ends_with("--" + target))
            return {start + offset, size};
        at += length;
    }
    throw Fault("the module has no code for " + target);
}

static std::string llvm_output(const std::string &command)
{
    FILE *pipe = popen((LLVM_TOOLS "/" + command).c_str(), "r"); // NOLINT(cert-env33-c)
    std::string output;
    char buffer[1 << 16];
    for (size_t count; pipe && (count = fread(buffer, 1, sizeof buffer, pipe)) > 0;)
        output.append(buffer, count);
    if (!pipe || pclose(pipe) != 0)
        throw Fault(command + " failed");
    return output;
}

template <class T> static std::span<const T> table(std::string_view file, u64 offset, u64 count)
{
    return {(const T *)(file.data() + offset), count};
}

CodeObject::CodeObject(const void *bundle, std::string target_name) : target(std::move(target_name))
{
    std::string_view file = code_in_bundle(bundle, target);
    /* LLVM's tools inherit this file. */
    int copy = memfd_create("code object", 0);
    if (write(copy, file.data(), file.size()) != ssize_t(file.size()))
        throw Fault("cannot copy a code object");
    path = "/proc/self/fd/" + std::to_string(copy);
    read_metadata();
    load(file);
}

void CodeObject::read_metadata()
{
    std::istringstream words(llvm_output("llvm-readelf --notes " + path));
    Kernel kernel = {};
    /* The keys of each argument and kernel are in alphabetical order. */
    Argument argument = {};
    for (std::string key, name; words >> key;) {
        if (key == ".offset:") {
            words >> argument.offset;
        } else if (key == ".size:") {
            words >> argument.size;
        } else if (key == ".value_kind:" && words >> argument.kind) {
            kernel.arguments.push_back(argument);
        } else if (key == ".max_flat_workgroup_size:") {
            words >> kernel.most_threads;
        } else if (key == ".symbol:" && words >> name) {
            kernels[name] = std::exchange(kernel, {});
        }
    }
}

void CodeObject::load(std::string_view file)
{
    const Elf64_Ehdr &header = table<Elf64_Ehdr>(file, 0, 1)[0];
    auto segments = table<Elf64_Phdr>(file, header.e_phoff, header.e_phnum);
    u64 bytes = 0;
    for (const Elf64_Phdr &segment : segments)
        bytes = std::max(bytes, segment.p_vaddr + segment.p_memsz);
    image = (uint8_t *)memset(allocate_global(bytes), 0, bytes);
    for (const Elf64_Phdr &segment : segments)
        file.copy((char *)image + segment.p_vaddr, segment.p_filesz, segment.p_offset);

    auto sections = table<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
    for (const Elf64_Shdr &section : sections) {
        if (section.sh_type == SHT_RELA)
            throw Fault("the code needs relocating, which the interpreter does not do");
        if (section.sh_type != SHT_SYMTAB)
            continue;
        const char *names = file.data() + sections[section.sh_link].sh_offset;
        for (const Elf64_Sym &symbol :
             table<Elf64_Sym>(file, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
            if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
                function_sizes[symbol.st_value] = symbol.st_size;
            else if (auto found = kernels.find(names + symbol.st_name); found != kernels.end())
                found->second.descriptor = (const KernelDescriptor *)(image + symbol.st_value);
        }
    }
}

int CodeObject::generation() const
{
    return std::stoi(target.substr(3, target.size() - 5));
}

const Kernel &CodeObject::kernel(const std::string &name) const
{
    return kernels.at(name + ".kd");
}

const Function &CodeObject::function_at(u64 address)
{
    auto found = function_sizes.lower_bound(address - u64(image));
    if (found == function_sizes.end() || address - u64(image) >= found->first + found->second)
        throw Fault("a jump to no function");
    auto [start, bytes] = *found;
    if (!functions.contains(start)) {
        std::string listing =
            llvm_output("llvm-objdump -d --start-address=" + std::to_string(start) +
                        " --stop-address=" + std::to_string(start + bytes) + " " + path);
        Target of = {generation(), kernels.begin()->second.descriptor->mask_words()};
        functions[start] = decode(listing, of, start, bytes, u64(image));
    }
    return functions[start];
}
