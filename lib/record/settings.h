/* The record of how a folder or a set of tars was made, which --resume must agree with.
 * All the shards that write to one place make the same record. */
#pragma once

#include <sys/stat.h>

#include "lib/record/manifest.h"
#include "lib/sink/record_file.h"

typedef struct {
    char path[PATH_MAX];
    struct cJSON *settings; /* of this run */
    bool is_stored;         /* the file says the same already */
    double since;           /* outputs that are older were made in some other way; or 0 */
} settings_record;

static inline double modified_at(const struct stat *status)
{
    return (double)status->st_mtim.tv_sec + 1e-9 * (double)status->st_mtim.tv_nsec;
}

/* Compares the run with the record, and writes nothing. If it resumes, a difference is
 * ROCCV_BAD_USAGE. Close the record, which begins zeroed, even if this fails. */
bool settings_open(settings_record *record, const destination *plan, const manifest_header *run,
                   roccv_error *error);

bool settings_store(const settings_record *record, roccv_error *error);

void settings_close(settings_record *record);
