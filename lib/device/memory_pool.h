/* Memory for results that outlive the call that made them. It is used again once it is released,
 * because allocating it costs more than filling it: page faults on the host, a stall on a GPU. */
#pragma once

#include "lib/device/machine.h"
#include "lib/roccv/memory.h"

enum { MEMORY_ALIGNMENT = 256 }; /* what DLPack asks for */

typedef struct memory_pool memory_pool;

/* `gpu` is copied, and has no backend for the host's memory. */
memory_pool *pool_open(const gpu_device *gpu, roccv_error *error);

/* Memory that has been taken stays good until it is released. */
void pool_close(memory_pool *pool);

/* False in a forked child, which has neither its parent's threads nor its GPU. */
bool pool_is_ours(const memory_pool *pool);

/* On a GPU, which must be selected, only `writer` may touch the memory at first: it is made to wait
 * for the former users. Unless the host then waits for it, it must end with memory_written(). */
roccv_memory *pool_take(memory_pool *pool, size_t bytes, gpu_stream *writer, roccv_error *error);
bool memory_written(roccv_memory *memory, gpu_stream *writer, roccv_error *error);
