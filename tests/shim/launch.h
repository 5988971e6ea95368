/* Launching a kernel on the host, and the places where its threads wait for one another. */
#pragma once

#include <stdint.h>

#include "tests/shim/runtime.h"

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
        : x(width), y(height), z(depth)
    {
    }
};

extern dim3 gridDim, blockDim, blockIdx, threadIdx;
extern const int warpSize; /* $ROCCV_SHIM_WARP: 32, the default, or 64 */

struct decoder_job;
struct encoder_job;
template <typename Job> struct codec_list;
struct job_list;

namespace shim
{

/* As a default argument, the line of the call. */
struct call_site {
    const char *file;
    int line;
    call_site(const char *in = __builtin_FILE(), int at = __builtin_LINE()) : file(in), line(at)
    {
    }
};

/* What the lanes of a warp offered at one exchange: garbage for those that have returned. */
using warp_values = uint64_t[64];

int lane();
void wait_for_block(call_site site);
const warp_values &exchange_in_warp(uint64_t value, call_site site);

void run_grid(dim3 grid, dim3 block, void (*body)(void *), void *context);

/* $ROCCV_SHIM_WRONG is the address of a kernel, as nm prints it, whose results get a wrong bit. It
 * must be one that writes a result or a table. */
bool is_wrong(const void *kernel);
void spoil(const void *kernel, const job_list &list);
void spoil(const void *kernel, const codec_list<decoder_job> &list);
void spoil(const void *kernel, const codec_list<encoder_job> &list);

template <typename... Parameters, typename List, typename... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t /*shared_bytes*/,
            hipStream_t stream, List list, Arguments... arguments)
{
    running_kernel running(stream);
    auto call = [&] { kernel(list, arguments...); };
    auto body = [](void *context) { (*(decltype(call) *)context)(); };
    run_grid(grid, block, body, &call);
    if (is_wrong((const void *)kernel))
        spoil((const void *)kernel, list);
}

} // namespace shim

#define hipLaunchKernelGGL(...) shim::launch(__VA_ARGS__)
