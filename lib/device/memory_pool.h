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

/* For the rest, the pool's GPU must be selected. */

/* On a GPU only `writer` may touch the memory at first: it is made to wait for the former users,
 * and must already follow the pool's last mark. */
roccv_memory *pool_take(memory_pool *pool, size_t bytes, gpu_stream *writer, roccv_error *error);

/* Work that the host does not wait for ends in a mark, which whoever uses the memory that it has
 * `written` will follow. That may be NULL. Marks are as in gpu_progress.h, and made by one thread.
 */
bool pool_mark(memory_pool *pool, gpu_stream *stream, roccv_memory *written, roccv_error *error);
uint64_t pool_last_mark(const memory_pool *pool);
bool pool_follow(memory_pool *pool, gpu_stream *stream, roccv_error *error); /* the last mark */
bool pool_wait(memory_pool *pool, uint64_t mark, roccv_error *error);
bool pool_has_passed(memory_pool *pool, uint64_t mark);

/* For memory that a graph writes whenever it is replayed. It is never released. */
void memory_give_to_graph(roccv_memory *memory);
