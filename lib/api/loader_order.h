/* Which inputs one rank of a loader takes in each epoch, and how they fall into batches. */
#pragma once

#include "lib/base/array.h"

typedef struct {
    roccv_loader_options options; /* resolved */
    uint64_t seed;
    size_t inputs;
    size_t batches, results, visits; /* of this rank in an epoch; a visit is to one input */
    ARRAY(size_t) shuffled;          /* every rank's inputs, in the order of `shuffled_epoch` */
    int shuffled_epoch;
} loader_order;

/* Each visit makes `copies` results, but the last may make more than the epoch needs. */
bool order_open(loader_order *order, roccv_loader_options options, uint64_t seed, size_t inputs,
                int copies, roccv_error *error);
void order_close(loader_order *order);

size_t order_input(loader_order *order, int epoch, size_t visit);

/* How many of the epoch's results are in this batch and those before it. */
size_t order_batch_end(const loader_order *order, size_t batch);
