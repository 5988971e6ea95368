/* The hidden JSON file in a folder of outputs, or beside tars, which the shards of a job share. It
 * holds their settings: see lib/record/settings.h. */
#pragma once

#include <cJSON.h>

#include "lib/roccv.h"

#define SETTINGS_FILE ".roccv-settings.json"
#define LEDGER_SUFFIX ".roccv-done"
#define RECORD_VERSION_KEY "roccv_settings"
#define RECORD_LEDGER_KEY "has_ledger"

enum { SETTINGS_VERSION = 1 };

/* Whether a file of this name is that record, or part of a ledger. */
bool is_own_record(const char *name);

/* `*record` is NULL if there is none, and else the caller's. One that is damaged or newer fails. */
bool record_read(const char *path, cJSON **record, roccv_error *error);

/* Whether the record with this prefix was begun by a release that kept no ledger, and so stands for
 * every file there; and, unless it is NULL, has this setting. */
bool record_claims_all(const char *prefix, const char *setting);

typedef bool record_edit(cJSON *record, void *context, roccv_error *error);

/* Edits the record, or a new one if it cannot be read, while other processes wait their turn. */
bool record_update(const char *path, record_edit *edit, void *context, roccv_error *error);

/* Does work that puts a new file in the place of `path`, while other processes wait their turn. */
bool with_file_locked(const char *path, bool (*work)(void *context, roccv_error *error),
                      void *context, roccv_error *error);
