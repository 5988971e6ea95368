/* The calls by which the compiler's host code registers and launches kernels. */
#include <cxxabi.h>
#include <fstream>
#include <memory>
#include <sstream>

#include "tests/amd/dispatch.h"
#include "tests/amd/runtime.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))

struct Bundle {
    const void *bytes;
    std::unique_ptr<CodeObject> object; /* loaded by the first launch */
};

struct Registration {
    Bundle *bundle;
    std::string name;
    Counts counts;
};

/* By the host's handle. Never destroyed, since a thread may launch while the program exits. */
static auto &registrations = *new std::map<const void *, Registration>;

static thread_local struct {
    dim3 grid, block;
    size_t lds_bytes;
    hipStream_t stream;
} configuration;

static std::string demangled(const std::string &name)
{
    std::unique_ptr<char, void (*)(void *)> text(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
    return text ? text.get() : name;
}

/* Appends a line for each kernel, launched or not: launches, waves, instructions of the vector,
 * scalar, LDS and memory units, and its name. */
__attribute__((destructor)) static void write_counts()
{
    const char *path = getenv("ROCCV_AMD_COUNTS");
    if (!path)
        return;
    std::ostringstream lines;
    for (const auto &[handle, kernel] : registrations) {
        lines << kernel.counts.launches << '\t' << kernel.counts.waves << '\t';
        for (int unit = 0; unit < NO_UNIT; unit++)
            lines << kernel.counts.instructions[unit] << '\t';
        lines << demangled(kernel.name) << '\n';
    }
    std::ofstream(path, std::ios::app) << lines.str();
}

/* Appends a line for each launch: a block's threads and dynamic LDS, and the kernel's name. */
static void log_launch(const std::string &name, dim3 block, size_t lds_bytes)
{
    if (const char *path = getenv("ROCCV_AMD_LAUNCHES"))
        std::ofstream(path, std::ios::app)
            << block.x * block.y * block.z << '\t' << lds_bytes << '\t' << demangled(name) << '\n';
}

struct BundleWrapper {
    u32 magic, version;
    const void *bytes;
};

EXPORTED Bundle *__hipRegisterFatBinary(const BundleWrapper *wrapper)
{
    return new Bundle{wrapper->bytes};
}

EXPORTED void __hipUnregisterFatBinary(Bundle *)
{
}

/* The rest of the arguments of these two say nothing of use. */
EXPORTED void __hipRegisterFunction(Bundle *bundle, const void *handle, const char *name)
{
    registrations[handle] = {bundle, name};
}

EXPORTED void __hipRegisterVar()
{
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t lds_bytes, hipStream_t stream)
{
    configuration = {grid, block, lds_bytes, stream};
    return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *lds_bytes,
                                     hipStream_t *stream)
{
    *grid = configuration.grid;
    *block = configuration.block;
    *lds_bytes = configuration.lds_bytes;
    *stream = configuration.stream;
    return hipSuccess;
}

hipError_t hipLaunchKernel(const void *handle, dim3 grid, dim3 block, void **arguments,
                           size_t lds_bytes, hipStream_t)
{
    std::lock_guard lock(device_mutex);
    auto &[bundle, name, counts] = registrations.at(handle);
    log_launch(name, block, lds_bytes);
    try {
        if (!bundle->object)
            bundle->object = std::make_unique<CodeObject>(bundle->bytes, target_name());
        Launch launch = {
            {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, arguments, lds_bytes};
        dispatch(*bundle->object, name, launch, counts);
    } catch (const Fault &fault) {
        /* Not an error code, since roccv might then carry on without the GPU. */
        fprintf(stderr, "%s, %s: %s\n", target_name().c_str(), demangled(name).c_str(),
                fault.what());
        abort();
    }
    return hipSuccess;
}
