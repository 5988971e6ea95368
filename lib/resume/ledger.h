/* The ledger of a folder of outputs, or of a set of tars: what roccv has written there, and from
 * what. It tells roccv's own files from the user's, and finished results from stale ones.
 *
 * An entry says that inputs of some identity gave certain bytes under a name. That never stops
 * being true, and is checked against the file before it is believed. So entries need no order and
 * no time, and one that is lost or damaged costs only work. Each shard has files of its own, and
 * reads the others' only for a name that its own lack. */
#pragma once

#include <pthread.h>
#include <stdio.h>

#include "lib/base/hash.h"
#include "lib/base/path.h"
#include "lib/base/table.h"
#include "lib/resume/record_file.h"

/* An offset that makes an entry last only until the next run has ended. */
#define LEDGER_PASSING UINT64_MAX

/* As it lies in the files, after a first one that holds their format's name and version. */
typedef struct {
    table_key name;
    uint64_t identity;     /* of the sample and the settings */
    uint64_t offset, size; /* in a tar, or else of the whole file */
    uint64_t hash;         /* of those bytes */
} ledger_entry;

typedef struct {
    char prefix[PATH_MAX]; /* of its files, before LEDGER_SUFFIX; empty if there is no ledger */
    char own[PATH_MAX];    /* this shard's settled file */
    bool claims_all;       /* the folder is from a release that kept no ledger */
    uint64_t settings;     /* a hash of this run's */

    /* What earlier runs have left. */
    pthread_mutex_t lock; /* guards these three */
    byte_spool earlier;
    hash_table by_name;
    bool has_others; /* shards' files have been read */

    /* This run's log, which it holds a lock on. */
    byte_spool pending;
    char log_path[PATH_MAX];
    FILE *log;
    double flushed;
} output_ledger;

/* Reads this shard's files, and writes nothing. `prefix` is a folder with its slash, and then the
 * hidden name of any tars. Close it even if this fails. */
bool ledger_open(output_ledger *ledger, const char *prefix, roccv_shard shard, roccv_error *error);
void ledger_close(output_ledger *ledger);

/* Stands for a file below the ledger's folder; or with `inner`, for something inside it. */
table_key ledger_name(const output_ledger *ledger, const char *path, const char *inner);

/* Whether roccv wrote the file. A size survives the copying of a folder, as no time does, and costs
 * no reading. A size of 0 goes with any entry: an empty file is what a power cut leaves. */
bool ledger_has_file(output_ledger *ledger, const char *path, uint64_t size);

/* Gives the entries of this name and identity in turn. `*cursor` begins as 0. */
bool ledger_recall(output_ledger *ledger, table_key name, uint64_t identity, uint64_t *cursor,
                   ledger_entry *entry);

/* Says that this run may write the file, before it does, so that it is known even after a kill. */
bool ledger_claim(output_ledger *ledger, const char *path, roccv_error *error);

/* Begins the log, with the claims so far. */
bool ledger_begin(output_ledger *ledger, roccv_error *error);

/* Any thread may call it, once the log is begun. `identity` is the sample's. */
bool ledger_add(output_ledger *ledger, ledger_entry entry, roccv_error *error);

static inline uint64_t ledger_hash(content_hash hash)
{
    return hash_name(hash.hex);
}

/* Whether any run is writing here, other than this one. */
bool ledger_is_in_use(const output_ledger *ledger);

/* Joins the log to the shard's settled file, and removes the logs of runs that have died. */
bool ledger_settle(output_ledger *ledger, roccv_error *error);
