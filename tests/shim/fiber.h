/* Stacks that take turns on one thread, switched with no system call and known to ASan. */
#pragma once

#include <stddef.h>

namespace shim
{

/* A zeroed fiber stands for the stack of the thread that first switches away from it. */
struct fiber {
    void (*entry)(); /* set until the fiber first runs */
    const void *stack;
    size_t stack_bytes;
    void *registers[5];
};

/* `entry` runs at the first switch to the fiber, and must not return. */
void fiber_create(fiber *created, void (*entry)());

/* Suspends the running fiber, `from`, until another one switches back to it. */
void fiber_switch(fiber *from, fiber *to);

} // namespace shim
