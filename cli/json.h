/* The JSON that several commands write. */
#pragma once

#include <cJSON.h>

#include "lib/roccv.h"

/* Writes and frees `json`, whose texts need not be UTF-8, and returns the exit status. "-" is
 * standard output. */
int json_write(const char *path, cJSON *json);

/* `gpu` is the model of the GPU that was used, or NULL. */
cJSON *json_machine(const char *gpu);

/* Adds "skipped" and "skipped_by_extension". */
void json_add_skipped(cJSON *object, const roccv_skipped *skipped);
