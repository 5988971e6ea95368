/* The hidden JSON file in a folder of outputs, or beside tars, which the shards of a job share. It
 * holds their settings (settings.h) and the names that they have claimed (claims.h). */
#pragma once

#include <cJSON.h>

#include "lib/sink/destination.h"

#define SETTINGS_FILE ".roccv-settings.json"
#define RECORD_VERSION_KEY "roccv_settings"
#define RECORD_CLAIMS_KEY "claimed"

enum { SETTINGS_VERSION = 1 };

/* The record of the plan's folder or tars. */
bool record_locate(const destination *plan, char *path, roccv_error *error);

/* `*record` is NULL if there is none, and else the caller's. One that is damaged or newer fails. */
bool record_read(const char *path, cJSON **record, roccv_error *error);

/* Returns false if it is out of memory. */
typedef bool record_edit(cJSON *record, const void *context);

/* Edits the record, or a new one if it cannot be read, while other processes wait their turn. */
bool record_update(const char *path, record_edit *edit, const void *context, roccv_error *error);
