/* Shards deal their inputs in turn, so they cover a job only if all have seen the same list. Until
 * the last has ended, their record holds a hash of that list, and those that have. */
#pragma once

#include <cJSON.h>

#include "lib/source/inputs.h"

#define SHARDS_KEY "shards"

/* Each edits the record, and fails if this shard's list is not the others'. */
bool shards_begin(cJSON *record, const roccv_job *request, const input_list *inputs,
                  roccv_error *error);
bool shards_finish(cJSON *record, const roccv_job *request, const input_list *inputs,
                   roccv_error *error);
