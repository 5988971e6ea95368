/* The record of how a folder or a set of tars was made, which --resume must agree with. All the
 * shards that write to one place make the same record, and check there that they agree on the list.
 */
#pragma once

#include "lib/record/manifest.h"
#include "lib/sink/destination.h"

typedef struct {
    char path[PATH_MAX];
    struct cJSON *settings; /* of this run */
    destination *plan;
    const roccv_job *request;
} settings_record;

/* Compares the run with the record, and writes nothing. If it resumes, a difference is
 * ROCCV_BAD_USAGE. Close the record, which begins zeroed, even if this fails. */
bool settings_open(settings_record *record, destination *plan, const manifest_header *run,
                   roccv_error *error);

/* Stores them and begins the ledger, unless a run with other settings is writing there. */
bool settings_store(settings_record *record, roccv_error *error);

/* Notes that this shard has come to its end. */
bool settings_finish(settings_record *record, roccv_error *error);

void settings_close(settings_record *record);
