/* Sharing work between threads. Where the system refuses a thread, the others do its part. */
#pragma once

#include <stddef.h>

/* `thread` tells apart the calls that are under way together, and is less than their number. */
typedef void thread_work(void *context, size_t item, int thread);

/* Does each item once, on the caller's thread and up to `threads` - 1 from a pool that the process
 * keeps. It is for short work, and may be nested, or called on several threads or after a fork. */
void threads_share(size_t items, int threads, thread_work *work, void *context);

/* The same for long work, with a thread for each item. They have all ended when it returns. */
void threads_run(int items, thread_work *work, void *context);

enum { MOST_WAITING_THREADS = 256 };

/* The same for items that only ask something of storage. They are done on the caller's thread while
 * that is quick, and else on many threads, which then wait together. */
void threads_share_waits(size_t items, thread_work *work, void *context);
