/* Fibers over the compiler's own setjmp, which saves three words; swapcontext calls the kernel. */
#include "tests/shim/fiber.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <utility>

/* Null unless the program runs under AddressSanitizer. */
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void **fake_stack, const void *stack,
                                                  size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_stack,
                                                   size_t *old_size);
}

namespace shim
{

static constexpr size_t STACK_BYTES = size_t{256} << 10;
static constexpr size_t GUARD_BYTES = size_t{64} << 10;

static fiber *leaving, *entering;

static void finish_switch(void *fake_stack)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack, &leaving->stack_bytes);
}

static void run_entry()
{
    finish_switch(nullptr);
    std::exchange(entering->entry, nullptr)();
}

[[gnu::noinline]] static void start(fiber *fresh)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = const_cast<void *>(fresh->stack);
    context.uc_stack.ss_size = fresh->stack_bytes;
    context.uc_link = nullptr;
    makecontext(&context, run_entry, 0);
    setcontext(&context);
}

/* The built-in jump may not share a function with its target. */
[[gnu::noinline]] static void resume(fiber *suspended)
{
    __builtin_longjmp(suspended->registers, 1);
}

void fiber_create(fiber *created, void (*entry)())
{
    /* Stacks whose tops were all equally aligned would compete for the same few cache sets. */
    static size_t count;
    size_t stagger = count++ % 64 * 576;

    char *memory = (char *)mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) {
        perror("shim: no memory for a stack");
        abort();
    }
    *created = {entry, memory + GUARD_BYTES, STACK_BYTES - stagger, {}};
}

void fiber_switch(fiber *from, fiber *to)
{
    void *fake_stack = nullptr;
    leaving = from;
    entering = to;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_bytes);
    if (__builtin_setjmp(from->registers) == 0)
        (entering->entry ? start : resume)(entering);
    finish_switch(fake_stack);
}

} // namespace shim
