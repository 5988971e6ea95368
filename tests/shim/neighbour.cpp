/* What a test needs to play another library that shares the shim's devices, through ctypes. */
#include <string.h>

#include "tests/shim/devices.h"
#include "tests/shim/runtime.h"

#pragma GCC visibility push(default)
extern "C" {

int shim_selected_device()
{
    return shim::selected_device();
}

void shim_select_device(int device)
{
    hipSetDevice(device);
}

bool shim_has_context(int device)
{
    auto lock = shim::lock_devices();
    return shim::has_context(device);
}

void *shim_allocate(size_t size)
{
    void *memory = nullptr;
    hipMalloc(&memory, size);
    return memory;
}

hipStream_t shim_create_stream()
{
    hipStream_t stream;
    hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
    return stream;
}

void shim_destroy_stream(hipStream_t stream)
{
    hipStreamDestroy(stream);
}

void shim_copy_late(hipStream_t stream, void *to, const void *from, size_t size)
{
    auto lock = shim::lock_devices();
    shim::require_here(stream, "a stream");
    shim::defer(stream, [=] { memcpy(to, from, size); });
}

void shim_wait_for_device()
{
    hipDeviceSynchronize();
}

int shim_device_waits()
{
    return shim::device_waits;
}

int shim_host_waits()
{
    return shim::host_waits;
}

int shim_launches()
{
    return shim::launches;
}

int shim_copies()
{
    return shim::copies;
}

void shim_leave_error()
{
    shim::fail(hipErrorInvalidValue);
}
}
#pragma GCC visibility pop
