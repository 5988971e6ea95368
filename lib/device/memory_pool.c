#include "lib/device/memory_pool.h"

#include <pthread.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/device/gpu_executor.h"
#include "lib/device/gpu_progress.h"

enum { MOST_SPARES = 4 };

/* A stream that was given the memory, and the point that it had reached at the last release. The
 * writer's own gets no event until another stream wants the memory, since that is seldom. */
typedef struct {
    gpu_stream *stream;
    gpu_event *done;
} memory_user;

struct roccv_memory {
    memory_pool *pool;
    size_t references;
    bool on_gpu;
    gpu_buffer buffer;
    uint64_t written; /* the mark, or 0 */
    gpu_stream *writer;
    bool is_graphs;
    ARRAY(memory_user) users;
    bool has_unknown_users; /* streams that may have been destroyed since, and so are not kept */
};

struct memory_pool {
    gpu_device gpu;
    unsigned forks;
    pthread_mutex_t lock; /* guards what follows, and each memory's references and users */
    gpu_progress progress;
    size_t taken;
    bool closed;
    int spare_count;
    roccv_memory *spares[MOST_SPARES]; /* oldest first */
};

/* That led to this process. Asking for its id instead would be a system call. */
static unsigned forks;

static void count_fork(void)
{
    forks++;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

memory_pool *pool_open(const gpu_device *gpu, roccv_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    memory_pool *pool = allocate_zeroed(sizeof *pool, error);
    if (pool)
        *pool = (memory_pool){*gpu, forks, PTHREAD_MUTEX_INITIALIZER, {gpu->backend}};
    return pool;
}

bool pool_is_ours(const memory_pool *pool)
{
    return pool->forks == forks;
}

/* Any thread may release memory, so these two keep the device that it had selected. */
static int enter(memory_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    return gpu_select(&pool->gpu, pool->gpu.index);
}

static void leave(memory_pool *pool, int previous_device)
{
    bool is_finished = pool->closed && pool->taken == 0;
    if (is_finished)
        progress_free(&pool->progress);
    gpu_select(&pool->gpu, previous_device);
    pthread_mutex_unlock(&pool->lock);
    if (is_finished)
        free(pool);
}

static void forget_events(roccv_memory *memory)
{
    const gpu_backend *backend = memory->pool->gpu.backend;
    FOR_EACH (user, &memory->users)
        backend->free_event(user->done);
    memory->users.count = 0;
    memory->written = 0;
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
    FOR_EACH (user, &memory->users) {
        if (failure || user->stream == writer)
            continue;
        failure = user->done ? NULL : backend->mark(user->stream, &user->done);
        failure = failure ? failure : backend->follow(writer, user->done);
    }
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

bool pool_mark(memory_pool *pool, gpu_stream *stream, roccv_memory *written, roccv_error *error)
{
    pthread_mutex_lock(&pool->lock);
    gpu_failure failure = progress_mark(&pool->progress, stream);
    pthread_mutex_unlock(&pool->lock);
    if (written) {
        written->written = pool->progress.marked;
        written->writer = stream;
    }
    return gpu_check(failure, error);
}

uint64_t pool_last_mark(const memory_pool *pool)
{
    return pool->progress.marked;
}

bool pool_follow(memory_pool *pool, gpu_stream *stream, roccv_error *error)
{
    return gpu_check(progress_follow(&pool->progress, pool->progress.marked, stream), error);
}

bool pool_wait(memory_pool *pool, uint64_t mark, roccv_error *error)
{
    return gpu_check(progress_wait(&pool->progress, mark), error);
}

bool pool_has_passed(memory_pool *pool, uint64_t mark)
{
    return progress_has_passed(&pool->progress, mark);
}

void memory_give_to_graph(roccv_memory *memory)
{
    memory->is_graphs = true;
    roccv_memory_retain(memory);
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

static bool mark_users(roccv_memory *memory)
{
    const gpu_backend *backend = memory->pool->gpu.backend;
    FOR_EACH (user, &memory->users) {
        if (memory->written && user->stream == memory->writer)
            continue;
        if (backend->is_capturing(user->stream)) /* where an event would mean nothing later */
            memory->has_unknown_users = true;
        else if (backend->mark(user->stream, &user->done))
            return false;
    }
    return true;
}

static void put_back(memory_pool *pool, roccv_memory *memory)
{
    bool is_reusable = !pool->closed && mark_users(memory);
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

/* With the lock. */
static bool follow_writer(const roccv_memory *memory, gpu_stream *stream, roccv_error *error)
{
    return !memory->written || stream == memory->writer ||
           gpu_check(progress_follow(&memory->pool->progress, memory->written, stream), error);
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
    bool downloaded = gpu_executor_open(&executor, gpu, NULL, error);
    pthread_mutex_lock(&memory->pool->lock);
    downloaded =
        downloaded && follow_writer(memory, gpu->backend->stream_of(executor.queue), error);
    pthread_mutex_unlock(&memory->pool->lock);
    downloaded = downloaded &&
                 (!memory->is_graphs || gpu_check(gpu->backend->wait_for_device(), error)) &&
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
