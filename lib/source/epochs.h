/* A source that goes round another for ever: the samples that one rank of a loader takes in each
 * epoch, and how they fall into batches. */
#pragma once

#include <pthread.h>

#include "lib/roccv/memory.h"
#include "lib/source/source.h"

typedef struct {
    int epoch;
    ARRAY(size_t) samples; /* of every rank */
} shuffled_epoch;

typedef struct {
    sample_source all;
    roccv_loader_options options; /* resolved */
    uint64_t seed;
    int copies; /* the results of a visit to one sample; the last may make more than the epoch needs
                 */
    size_t batches, results, visits; /* of this rank in an epoch */
    int first_epoch;
    pthread_mutex_t lock;
    shuffled_epoch shuffled[2]; /* one may be ending as the next begins */
} epoch_order;

/* Close it even if this fails. */
bool epochs_open(epoch_order *order, sample_source all, roccv_loader_options options, uint64_t seed,
                 int copies, roccv_error *error);
void epochs_close(epoch_order *order);

/* Epoch E draws the copies from E times `copies` times the repeats. */
sample_source epochs_from(epoch_order *order, int first_epoch);

size_t epochs_batch_size(const epoch_order *order, size_t batch);
