#include "lib/codec/jpeg/ahead.h"

#include <pthread.h>
#include <stdalign.h>

#include "lib/base/threads.h"

/* A batch repays taking a lock, and the ring of them stays in the cache. */
enum { BATCH_MCUS = 256, RING_BATCHES = 8, RING_MCUS = BATCH_MCUS * RING_BATCHES, CACHE_LINE = 64 };

/* Copies of all that the Huffman decoder changes or escapes through, which libjpeg never sees. */
typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_source_mgr source;
    jpeg_entropy entropy;
    jpeg_trap trap;
    roccv_error error;
} scan_copy;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads apart
typedef struct {
    scan_copy scan; /* of the thread that `is_filling` */

    boolean (*decode_mcu)(j_decompress_ptr jpeg, JBLOCKROW *blocks);
    JBLOCK *blocks;
    size_t mcu_blocks, mcu_count, first_wanted, end_wanted;
    jpeg_row_reader *read;
    void *context;

    alignas(CACHE_LINE) size_t mcu, column; /* that libjpeg takes next */
    size_t first_column, last_column;
    bool has_read;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, emptied; /* batches */
    bool is_filling, is_damaged, is_over;
} mcu_ring;

/* NULL if its row is not wanted. */
static JBLOCK *blocks_of(const mcu_ring *ring, size_t mcu)
{
    bool is_wanted = mcu >= ring->first_wanted && mcu < ring->end_wanted;
    return is_wanted ? ring->blocks + mcu % RING_MCUS * ring->mcu_blocks : NULL;
}

static void decode_next(mcu_ring *ring)
{
    const jpeg_entropy *entropy = &ring->scan.entropy;
    JBLOCK *first = blocks_of(ring, entropy->mcu);
    if (!first || entropy->column < entropy->first_column ||
        entropy->column > entropy->last_column) {
        ring->decode_mcu(&ring->scan.jpeg, NULL);
        return;
    }
    JBLOCKROW blocks[D_MAX_BLOCKS_IN_MCU];
    memset(first, 0, ring->mcu_blocks * sizeof *first);
    for (size_t i = 0; i < ring->mcu_blocks; i++)
        blocks[i] = first + i;
    ring->decode_mcu(&ring->scan.jpeg, blocks);
}

static bool decode_batch(mcu_ring *ring)
{
    const jpeg_entropy *entropy = &ring->scan.entropy;
    if (setjmp(ring->scan.trap.escape))
        return false;
    do
        decode_next(ring);
    while (entropy->mcu % BATCH_MCUS != 0 && entropy->mcu < ring->mcu_count);
    return true;
}

/* With the lock held: decodes a batch if that can be done now, or else waits for a change. */
static void fill_or_wait(mcu_ring *ring)
{
    if (ring->is_filling || ring->filled - ring->emptied == RING_BATCHES) {
        pthread_cond_wait(&ring->changed, &ring->lock);
        return;
    }
    ring->is_filling = true;
    pthread_mutex_unlock(&ring->lock);
    bool is_sound = decode_batch(ring);
    pthread_mutex_lock(&ring->lock);
    ring->is_filling = false;
    ring->is_damaged = !is_sound;
    ring->filled += is_sound;
    pthread_cond_signal(&ring->changed);
}

static void keep_filling(mcu_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    while (!ring->is_over && !ring->is_damaged && ring->filled * BATCH_MCUS < ring->mcu_count)
        fill_or_wait(ring);
    pthread_mutex_unlock(&ring->lock);
}

/* It decodes the batch itself if need be, since the second thread may never come. */
static bool await_batch(mcu_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    ring->emptied = ring->mcu / BATCH_MCUS;
    if (ring->filled - ring->emptied <= RING_BATCHES / 2) /* worth waking for */
        pthread_cond_signal(&ring->changed);
    while (ring->filled == ring->emptied && !ring->is_damaged)
        fill_or_wait(ring);
    bool is_sound = !ring->is_damaged;
    pthread_mutex_unlock(&ring->lock);
    return is_sound;
}

static boolean take_mcu(j_decompress_ptr jpeg, JBLOCKROW *blocks)
{
    mcu_ring *ring = jpeg->client_data;
    if (ring->mcu % BATCH_MCUS == 0 && !await_batch(ring))
        jpeg_escape((jpeg_trap *)jpeg->err);
    JBLOCK *first = blocks_of(ring, ring->mcu++);
    if (blocks && first && ring->column >= ring->first_column && ring->column <= ring->last_column)
        for (size_t i = 0; i < ring->mcu_blocks; i++)
            memcpy(blocks[i], first + i, sizeof *first);
    ring->column = ring->column + 1 == jpeg->MCUs_per_row ? 0 : ring->column + 1;
    return TRUE;
}

static void keep_emptying(mcu_ring *ring)
{
    ring->has_read = ring->read(ring->context);
    pthread_mutex_lock(&ring->lock);
    ring->is_over = true;
    pthread_cond_signal(&ring->changed);
    pthread_mutex_unlock(&ring->lock);
}

/* Items are taken in order, so a thread that is alone begins with the one that can do both. */
static void take_side(void *ring, size_t item, int thread)
{
    (void)thread;
    (item == 0 ? keep_emptying : keep_filling)(ring);
}

static void copy_scan(scan_copy *scan, j_decompress_ptr jpeg, const jpeg_entropy *entropy)
{
    *scan = (scan_copy){*jpeg, *jpeg->src, *entropy};
    scan->jpeg.src = &scan->source;
    scan->jpeg.progress = &scan->entropy.monitor;
    scan->jpeg.err = jpeg_set_trap(&scan->trap, &scan->error);
}

bool jpeg_read_ahead(j_decompress_ptr jpeg, jpeg_entropy *entropy, size_t first_row,
                     size_t last_row, jpeg_row_reader *read, void *context)
{
    byte_buffer memory = {0};
    if (!buffer_allocate(&memory, sizeof(JBLOCK[RING_MCUS]) * jpeg->blocks_in_MCU,
                         &(roccv_error){0}))
        return read(context);
    mcu_ring ring = {
        .decode_mcu = jpeg->entropy->decode_mcu,
        .blocks = (JBLOCK *)memory.data,
        .mcu_blocks = (size_t)jpeg->blocks_in_MCU,
        .mcu_count = entropy->mcu_count,
        .first_wanted = first_row * jpeg->MCUs_per_row,
        .end_wanted = (last_row + 1) * jpeg->MCUs_per_row,
        .read = read,
        .context = context,
        .first_column = entropy->first_column,
        .last_column = entropy->last_column,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    copy_scan(&ring.scan, jpeg, entropy);
    jpeg->client_data = &ring;
    jpeg->entropy->decode_mcu = take_mcu;
    threads_share(2, 2, take_side, &ring);
    jpeg->entropy->decode_mcu = ring.decode_mcu;
    jpeg->client_data = NULL;
    *entropy = ring.scan.entropy;
    *jpeg->src = ring.scan.source;
    buffer_free(&memory);
    if (ring.is_damaged)
        *((jpeg_trap *)jpeg->err)->error = ring.scan.error;
    return ring.has_read && !ring.is_damaged;
}
