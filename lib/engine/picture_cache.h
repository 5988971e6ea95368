/* The pictures that were decoded last, so that a sample and those that take it as a partner share
 * one decode. It changes no result: what is not here is decoded again. */
#pragma once

#include <pthread.h>

#include "lib/sample/sample.h"

/* With no slots it keeps nothing. Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    ARRAY(struct cached_picture *) slots; /* by turn, going round */
    size_t bytes;
} picture_cache;

/* The cache begins zeroed, or was last closed. */
bool cache_open(picture_cache *cache, size_t slots, roccv_error *error);
void cache_close(picture_cache *cache);

/* Points the decoded pixels of the sample's whole picture at memory that is good until it is
 * dropped. If it `*is_new`, decode the picture there, and if that succeeds, share it. */
bool cache_take(picture_cache *cache, input_sample *sample, bool *is_new, roccv_error *error);
void cache_share(picture_cache *cache, const input_sample *sample);
void cache_drop(input_sample *sample);
