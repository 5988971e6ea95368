/* The shim's devices: which one a thread is on, and which owns each stream, event and allocation.
 * Using anything on another device, or after its end, aborts, since callers ignore some errors. */
#pragma once

#include <functional>
#include <mutex>
#include <stddef.h>
#include <string>

namespace shim
{

constexpr int NO_DEVICE = -1;

/* Hold it for any call below. */
std::unique_lock<std::mutex> lock_devices();

/* $ROCCV_SHIM_GPUS lists their architectures. By default there is one, of a kind that is tried, so
 * that no check by the CPU comes between a test and a fault. */
int device_count();
std::string architecture_of(int device);

/* As in CUDA, a thread begins with no device, and any work then makes a context on device 0. */
int selected_device();
void select_device(int device);
int working_device();
bool has_context(int device);

void adopt(const void *object, size_t size, int device);
void disown(const void *object, const char *kind);

/* A null stream is the working device's own. Memory that no device owns is the host's. */
void require_here(const void *object, const char *kind);
void require_reachable(const void *memory, bool on_device);

/* With several devices, allocations are whole pages, so that a kernel can be kept from the others'.
 */
size_t allocation_alignment();
void fence_other_devices(bool fenced);

/* Another library's work, which is done as late as the order of streams allows. */
void defer(const void *stream, std::function<void()> work);
void note_deferred(const void *stream, const void *event);
bool has_deferred(const void *event);
void finish_deferred(const void *stream_or_event);
void finish_all_deferred();

} // namespace shim
