/* The checks that keep a run from destroying its inputs, its own results or the user's files. No
 * file may be an input, or be written twice, by this shard or another; and a file whose name nobody
 * typed may replace only what roccv wrote. */
#pragma once

#include "lib/sink/destination.h"

typedef struct output_guard output_guard;

/* Checks the outputs that the user named; and all the rest too, unless the list has streams. */
output_guard *guard_open(destination *plan, const roccv_output_options *options,
                         roccv_error *error);

/* A sample_visitor, which checks the outputs of each sample as streams flow. */
bool guard_admit(void *guard, input_sample *sample, roccv_error *error);

/* Another, for any thread: it ends the job before a named output replaces one of the sample's
 * files. */
bool guard_vet(void *guard, input_sample *sample, roccv_error *error);

/* After the job: removes the tars that an earlier, longer series has left. */
bool guard_finish(output_guard *guard, roccv_error *error);

/* `guard` may be NULL. */
void guard_close(output_guard *guard);
