/* The parts of a data set that --split deals the inputs to. */
#pragma once

#include "lib/roccv.h"

enum { MOST_SPLITS = 32 };

/* Zeroed, there are none. */
typedef struct {
    int count;
    struct {
        char name[32];
        double end; /* the sum of the shares up to its own */
    } items[MOST_SPLITS];
} split_list;

/* Reads "train=90,val=10", or NULL. */
bool splits_read(split_list *splits, const char *text, roccv_error *error);

/* By a hash of the input's name and the seed, and of nothing else. */
const char *splits_choose(const split_list *splits, const char *name, uint64_t seed);
