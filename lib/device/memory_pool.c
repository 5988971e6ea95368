#include "lib/device/memory_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/device/gpu_executor.h"

enum { MOST_SPARES = 4 };

/* A stream that was given the memory, and the point that it had reached at the last release. */
typedef struct {
    gpu_stream *stream;
    gpu_event *done;
} memory_user;

struct roccv_memory {
    memory_pool *pool;
    size_t references;
    bool on_gpu;
    gpu_buffer buffer;
    gpu_event *written;
    ARRAY(memory_user) users;
    bool has_unknown_users; /* streams that may have been destroyed since, and so are not kept */
};

struct memory_pool {
    gpu_device gpu;
    pid_t process;
    pthread_mutex_t lock; /* guards what follows, and each memory's references and users */
    size_t taken;
    bool closed;
    int spare_count;
    roccv_memory *spares[MOST_SPARES]; /* oldest first */
};

memory_pool *pool_open(const gpu_device *gpu, roccv_error *error)
{
    memory_pool *pool = allocate_zeroed(sizeof *pool, error);
    if (pool)
        *pool = (memory_pool){*gpu, getpid(), PTHREAD_MUTEX_INITIALIZER};
    return pool;
}

bool pool_is_ours(const memory_pool *pool)
{
    return pool->process == getpid();
}

/* Any thread may release memory, so these two keep the device that it had selected. */
static int enter(memory_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    return gpu_select(&pool->gpu, pool->gpu.index);
}

static void leave(memory_pool *pool, int previous_device)
{
    gpu_select(&pool->gpu, previous_device);
    bool is_finished = pool->closed && pool->taken == 0;
    pthread_mutex_unlock(&pool->lock);
    if (is_finished)
        free(pool);
}

static void forget_events(roccv_memory *memory)
{
    const gpu_backend *backend = memory->pool->gpu.backend;
    FOR_EACH (user, &memory->users)
        backend->free_event(user->done);
    if (memory->written)
        backend->free_event(memory->written);
    memory->users.count = 0;
    memory->written = NULL;
    memory->has_unknown_users = false;
}

/* Freeing a GPU's memory waits for all of its streams. */
static void destroy(roccv_memory *memory)
{
    forget_events(memory);
    if (memory->on_gpu)
        gpu_buffer_free(&memory->pool->gpu, &memory->buffer);
    else
        free(memory->buffer.data);
    array_free(&memory->users);
    free(memory);
}

static roccv_memory *remove_spare(memory_pool *pool, int index)
{
    roccv_memory *spare = pool->spares[index];
    for (pool->spare_count--; index < pool->spare_count; index++)
        pool->spares[index] = pool->spares[index + 1];
    return spare;
}

void pool_close(memory_pool *pool)
{
    if (!pool)
        return;
    int previous = enter(pool);
    while (pool->spare_count > 0)
        destroy(remove_spare(pool, 0));
    pool->closed = true;
    leave(pool, previous);
}

static roccv_memory *create(memory_pool *pool, size_t bytes, bool on_gpu, roccv_error *error)
{
    gpu_buffer buffer = {.capacity = on_gpu ? 0 : align_up(bytes, MEMORY_ALIGNMENT)};
    roccv_memory *memory = malloc(sizeof *memory);
    if (memory && on_gpu)
        gpu_buffer_reserve(&pool->gpu, &buffer, bytes, error);
    else if (!memory || !(buffer.data = aligned_alloc(MEMORY_ALIGNMENT, buffer.capacity)))
        error_set_no_memory(error);
    if (!memory || !buffer.data) {
        free(memory);
        return NULL;
    }
    *memory = (roccv_memory){pool, .on_gpu = on_gpu, .buffer = buffer};
    return memory;
}

static roccv_memory *take(memory_pool *pool, size_t bytes, bool on_gpu, roccv_error *error)
{
    bytes = align_up(bytes + !bytes, MEMORY_ALIGNMENT);
    roccv_memory *memory = NULL;
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < pool->spare_count && !memory; i++) {
        size_t capacity = pool->spares[i]->buffer.capacity;
        if (pool->spares[i]->on_gpu == on_gpu && capacity >= bytes && capacity / 2 <= bytes)
            memory = remove_spare(pool, i);
    }
    memory = memory ? memory : create(pool, bytes, on_gpu, error);
    if (memory) {
        memory->references = 1;
        pool->taken++;
    }
    pthread_mutex_unlock(&pool->lock);
    return memory;
}

static gpu_failure follow_users(const roccv_memory *memory, gpu_stream *writer)
{
    const gpu_backend *backend = memory->pool->gpu.backend;
    gpu_failure failure = memory->has_unknown_users ? backend->wait_for_device() : NULL;
    FOR_EACH (user, &memory->users)
        failure = failure ? failure : backend->follow(writer, user->done);
    return failure;
}

roccv_memory *pool_take(memory_pool *pool, size_t bytes, gpu_stream *writer, roccv_error *error)
{
    roccv_memory *memory = take(pool, bytes, pool->gpu.backend != NULL, error);
    if (!memory || !memory->on_gpu)
        return memory;
    if (!gpu_check(follow_users(memory, writer), error)) {
        roccv_memory_release(memory);
        return NULL;
    }
    forget_events(memory);
    return memory;
}

bool memory_written(roccv_memory *memory, gpu_stream *writer, roccv_error *error)
{
    return gpu_check(memory->pool->gpu.backend->mark(writer, &memory->written), error);
}

uint8_t *roccv_memory_data(const roccv_memory *memory)
{
    return memory->buffer.data;
}

/* A forked child leaves its parent's memory alone, for the lock may have been held at the fork. */
void roccv_memory_retain(roccv_memory *memory)
{
    memory_pool *pool = memory->pool;
    if (!pool_is_ours(pool))
        return;
    pthread_mutex_lock(&pool->lock);
    memory->references++;
    pthread_mutex_unlock(&pool->lock);
}

static void put_back(memory_pool *pool, roccv_memory *memory)
{
    bool is_reusable = !pool->closed;
    FOR_EACH (user, &memory->users)
        is_reusable = is_reusable && !pool->gpu.backend->mark(user->stream, &user->done);
    if (is_reusable && pool->spare_count == MOST_SPARES)
        destroy(remove_spare(pool, 0));
    if (is_reusable)
        pool->spares[pool->spare_count++] = memory;
    else
        destroy(memory);
    pool->taken--;
}

static void release(roccv_memory *memory)
{
    memory_pool *pool = memory->pool;
    int previous = enter(pool);
    if (--memory->references == 0)
        put_back(pool, memory);
    leave(pool, previous);
}

void roccv_memory_release(roccv_memory *memory)
{
    if (memory && pool_is_ours(memory->pool))
        release(memory);
}

static bool check_process(const roccv_memory *memory, roccv_error *error)
{
    return pool_is_ours(memory->pool) ||
           FAIL(error, ROCCV_MACHINE_FAILED,
                "this result belongs to the process that forked this one");
}

static bool follow_writer(const roccv_memory *memory, gpu_stream *stream, roccv_error *error)
{
    return !memory->written ||
           gpu_check(memory->pool->gpu.backend->follow(stream, memory->written), error);
}

bool roccv_memory_use(roccv_memory *memory, void *stream, bool stream_lasts, roccv_error *error)
{
    if (!memory->on_gpu)
        return true;
    if (!check_process(memory, error))
        return false;
    int previous = enter(memory->pool);
    bool is_known = false;
    FOR_EACH (user, &memory->users)
        is_known |= user->stream == stream;
    bool ordered =
        follow_writer(memory, stream, error) &&
        (is_known || !stream_lasts || array_append(&memory->users, error, (memory_user){stream}));
    memory->has_unknown_users |= !stream_lasts;
    leave(memory->pool, previous);
    return ordered;
}

static bool download(const roccv_memory *memory, void *to, const void *from, size_t bytes,
                     roccv_error *error)
{
    const gpu_device *gpu = &memory->pool->gpu;
    int previous = gpu_select(gpu, gpu->index);
    gpu_executor executor;
    bool downloaded = gpu_executor_open(&executor, gpu, NULL, error) &&
                      follow_writer(memory, gpu->backend->stream_of(executor.queue), error) &&
                      gpu_transfer(&executor, GPU_DOWNLOAD, to, from, bytes, error) &&
                      gpu_wait(&executor, 0, error);
    gpu_executor_close(&executor);
    gpu_select(gpu, previous);
    return downloaded;
}

roccv_memory *roccv_memory_copy_to_host(const roccv_memory *memory, const void *from, size_t bytes,
                                        roccv_error *error)
{
    roccv_memory *copy =
        check_process(memory, error) ? take(memory->pool, bytes, false, error) : NULL;
    if (copy && !memory->on_gpu)
        memcpy(copy->buffer.data, from, bytes);
    if (copy && memory->on_gpu && !download(memory, copy->buffer.data, from, bytes, error)) {
        release(copy);
        return NULL;
    }
    return copy;
}
