/* Runs a grid one block at a time, and a block one thread at a time.
 *
 * Each thread runs as far as it can before the next one starts, and so does each warp. The order is
 * reversed in every other block. So where a barrier is missing, some thread reads too early or too
 * late, and results are wrong on every run instead of on a rare one. */
#include "tests/shim/launch.h"

#include <algorithm>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/shim/fiber.h"

/* The bounds of all __shared__ variables, from shared.ld. */
extern "C" uint8_t shim_shared_begin[], shim_shared_end[];

static int warp_size_from_environment()
{
    const char *text = getenv("ROCCV_SHIM_WARP");
    if (!text || strcmp(text, "32") == 0)
        return 32;
    if (strcmp(text, "64") == 0)
        return 64;
    fprintf(stderr, "shim: ROCCV_SHIM_WARP is '%s', and must be 32 or 64\n", text);
    abort();
}

dim3 gridDim, blockDim, blockIdx, threadIdx;
const int warpSize = warp_size_from_environment();

namespace shim
{

namespace
{

enum class thread_state { FRESH, READY, AT_EXCHANGE, AT_BARRIER, RETURNED };

struct thread {
    dim3 index;
    thread_state state;
    fiber *stack;   /* once started */
    call_site site; /* while waiting */
    uint64_t offer; /* while at an exchange */
};

constexpr uint64_t GARBAGE = 0x9e3779b97f4a7c15;

void (*kernel_body)(void *);
void *kernel_context;

thread threads[MAX_BLOCK_THREADS], *running;
int thread_count;
warp_values exchanged;

/* Threads [warp_begin, warp_end) are the running warp; `cursor` is the next of them to run. */
int warp_begin, warp_end, cursor;
int direction = 1;
int returned_count;

fiber launcher, fibers[MAX_BLOCK_THREADS], *idle_fibers[MAX_BLOCK_THREADS];
int fiber_count, idle_count;

[[noreturn]] void report_divergence(const thread &waiting, const thread &other)
{
    fprintf(stderr, "%s:%d: in block (%u,%u,%u), thread %d waits at this %s, but thread %d ",
            waiting.site.file, waiting.site.line, blockIdx.x, blockIdx.y, blockIdx.z,
            (int)(&waiting - threads),
            waiting.state == thread_state::AT_BARRIER ? "barrier" : "warp operation",
            (int)(&other - threads));
    if (other.state == thread_state::RETURNED)
        fprintf(stderr, "has returned\n");
    else
        fprintf(stderr, "waits at %s:%d\n", other.site.file, other.site.line);
    abort();
}

void require_same_wait(const thread &waiting, const thread &other)
{
    if (other.state != waiting.state || other.site.line != waiting.site.line ||
        other.site.file != waiting.site.file)
        report_divergence(waiting, other);
}

const thread *find_thread(int begin, int end, thread_state state)
{
    const thread *found = std::find_if(threads + begin, threads + end,
                                       [state](const thread &t) { return t.state == state; });
    return found == threads + end ? nullptr : found;
}

/* Completes the exchange that the running warp waits at, if there is one. */
bool release_warp()
{
    const thread *first = find_thread(warp_begin, warp_end, thread_state::AT_EXCHANGE);
    if (!first)
        return false;
    for (int i = warp_begin; i < warp_end; i++)
        if (threads[i].state != thread_state::RETURNED)
            require_same_wait(*first, threads[i]);

    std::fill_n(exchanged, warpSize, GARBAGE);
    for (int i = warp_begin; i < warp_end; i++) {
        if (threads[i].state == thread_state::RETURNED)
            continue;
        exchanged[i - warp_begin] = threads[i].offer;
        threads[i].state = thread_state::READY;
    }
    return true;
}

/* Opens the barrier that the block waits at, unless all its threads have returned. */
bool release_block()
{
    if (returned_count == thread_count)
        return false;
    const thread *first = find_thread(0, thread_count, thread_state::AT_BARRIER);
    for (int i = 0; i < thread_count; i++)
        require_same_wait(*first, threads[i]);
    for (int i = 0; i < thread_count; i++)
        threads[i].state = thread_state::READY;
    return true;
}

void enter_warp(int begin)
{
    warp_begin = begin;
    warp_end = std::min(begin + warpSize, thread_count);
    cursor = direction > 0 ? warp_begin : warp_end - 1;
}

void enter_first_warp()
{
    enter_warp(direction > 0 ? 0 : (thread_count - 1) / warpSize * warpSize);
}

/* The thread to run now that the last one has stopped, or null at the end of the block. */
thread *next_thread()
{
    for (;;) {
        while (cursor >= warp_begin && cursor < warp_end) {
            thread *next = &threads[cursor];
            cursor += direction;
            if (next->state != thread_state::RETURNED)
                return next;
        }
        int next_warp = warp_begin + direction * warpSize;
        if (release_warp())
            enter_warp(warp_begin);
        else if (next_warp >= 0 && next_warp < thread_count)
            enter_warp(next_warp);
        else if (release_block())
            enter_first_warp();
        else
            return nullptr;
    }
}

void run_threads();

fiber *take_fiber()
{
    if (idle_count > 0)
        return idle_fibers[--idle_count];
    fiber_create(&fibers[fiber_count], run_threads);
    return &fibers[fiber_count++];
}

/* Leaves the running fiber, `self`, for the next thread's, or for the launcher after the last. */
void yield(fiber *self)
{
    fiber *next = &launcher;
    running = next_thread();
    if (running) {
        if (running->state == thread_state::FRESH)
            running->stack = take_fiber();
        threadIdx = running->index;
        next = running->stack;
    }
    if (next != self)
        fiber_switch(self, next);
}

/* The fiber that became idle last is taken first, so threads that never wait share one fiber and
 * follow each other round this loop with no switch. */
void run_threads()
{
    for (;;) {
        kernel_body(kernel_context);
        running->state = thread_state::RETURNED;
        returned_count++;
        idle_fibers[idle_count++] = running->stack;
        yield(running->stack);
    }
}

void wait(thread_state state, call_site site)
{
    running->state = state;
    running->site = site;
    yield(running->stack);
}

/* Not memset, which the sanitizer would stop at the red zones between variables. */
void fill_with_garbage(uint8_t *bytes, size_t size)
{
    static uint8_t seed;
    uint8_t value = seed += 101;
    for (size_t i = 0; i < size; i++)
        bytes[i] = value += 37;
}

void run_block()
{
    fill_with_garbage(shim_shared_begin, (uintptr_t)shim_shared_end - (uintptr_t)shim_shared_begin);
    for (int i = 0; i < thread_count; i++)
        threads[i].state = thread_state::FRESH;
    returned_count = 0;
    direction = -direction;
    enter_first_warp();
    yield(&launcher);
}

bool fits(dim3 size, dim3 limit)
{
    return size.x > 0 && size.y > 0 && size.z > 0 && size.x <= limit.x && size.y <= limit.y &&
           size.z <= limit.z;
}

bool is_launchable(dim3 grid, dim3 block)
{
    return fits(grid, {INT32_MAX, UINT16_MAX, UINT16_MAX}) &&
           fits(block, {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64}) &&
           block.x * block.y * block.z <= MAX_BLOCK_THREADS;
}

void number_threads(dim3 block)
{
    thread_count = 0;
    for (unsigned z = 0; z < block.z; z++)
        for (unsigned y = 0; y < block.y; y++)
            for (unsigned x = 0; x < block.x; x++)
                threads[thread_count++].index = {x, y, z};
}

} // namespace

int lane()
{
    return (int)(running - threads) - warp_begin;
}

void wait_for_block(call_site site)
{
    wait(thread_state::AT_BARRIER, site);
}

const warp_values &exchange_in_warp(uint64_t value, call_site site)
{
    running->offer = value;
    wait(thread_state::AT_EXCHANGE, site);
    return exchanged;
}

void run_grid(dim3 grid, dim3 block, void (*body)(void *), void *context)
{
    if (!is_launchable(grid, block)) {
        fail(hipErrorInvalidConfiguration);
        return;
    }
    gridDim = grid;
    blockDim = block;
    kernel_body = body;
    kernel_context = context;
    number_threads(block);
    for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
                run_block();
}

} // namespace shim
