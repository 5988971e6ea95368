/* Taking checked values from a line of a manifest. After a fault each gives a harmless value, and
 * the first fault stays in `error`, so that a line is read in one go and checked once. */
#pragma once

#include <cJSON.h>

#include "lib/base/path.h"
#include "lib/record/recorded.h"

#define JSON_BLANKS " \t\r\n"

typedef struct {
    roccv_manifest *manifest;
    text_list *strings; /* where texts are kept */
    const char *line;
    size_t line_number, results;
    roccv_error *error;
} manifest_reader;

bool field_all_sound(const manifest_reader *reader);

/* Returns `holds`. If it does not, the fault is that `key` must be `kind`. */
bool field_expect(manifest_reader *reader, bool holds, const char *key, const char *kind);

/* NULL if there is none, which is no fault. */
const cJSON *field_find(const cJSON *object, const char *key);

/* An item's value, whose text lasts as long as the item. `key` is for the message. */
const char *field_as_text(manifest_reader *reader, const cJSON *item, const char *key);
int64_t field_as_whole(manifest_reader *reader, const cJSON *item, const char *key, double least,
                       double most);

int field_int(manifest_reader *reader, const cJSON *object, const char *key, int least);
bool field_flag(manifest_reader *reader, const cJSON *object, const char *key);
int field_choice(manifest_reader *reader, const cJSON *object, const char *key,
                 const char *const *choices);

/* Of the first such key anywhere in the line. */
uint64_t field_u64(manifest_reader *reader, const char *key);

/* The text that the rest return lasts as long as `strings`. */
const char *field_keep(manifest_reader *reader, const char *text);
const char *field_text(manifest_reader *reader, const cJSON *object, const char *key);
const char *field_hash(manifest_reader *reader, const cJSON *object, const char *key);

/* Each is NULL if there is no such key. The latter is the value as the line spells it. */
const char *field_optional_hash(manifest_reader *reader, const cJSON *object, const char *key);
const char *field_json(manifest_reader *reader, const char *key);

/* A recorded path, as it leads from the current folder. */
const char *field_locate(manifest_reader *reader, const char *recorded);

/* Likewise; NULL if there is none, or it went to standard output. */
const char *field_path(manifest_reader *reader, const cJSON *object, const char *key);
