#include "lib/record/manifest_fields.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/json_scan.h"
#include "lib/base/utf8.h"

bool field_all_sound(const manifest_reader *reader)
{
    return reader->error->status == ROCCV_OK;
}

bool field_expect(manifest_reader *reader, bool holds, const char *key, const char *kind)
{
    if (!holds && field_all_sound(reader))
        error_set(reader->error, ROCCV_BAD_USAGE, "the manifest is damaged: \"%s\" must be %s", key,
                  kind);
    return holds;
}

const cJSON *field_find(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

const char *field_as_text(manifest_reader *reader, const cJSON *item, const char *key)
{
    return field_expect(reader, cJSON_IsString(item), key, "text") ? item->valuestring : "";
}

int64_t field_as_whole(manifest_reader *reader, const cJSON *item, const char *key, double least,
                       double most)
{
    double value = cJSON_GetNumberValue(item);
    bool valid = value >= least && value <= most && value == floor(value);
    return (int64_t)(field_expect(reader, valid, key, "a whole number in range") ? value : least);
}

int field_int(manifest_reader *reader, const cJSON *object, const char *key, int least)
{
    return (int)field_as_whole(reader, field_find(object, key), key, least, INT_MAX);
}

/* cJSON's numbers are doubles, so the digits are taken from the line. Only a key can be followed
 * by a colon. */
uint64_t field_u64(manifest_reader *reader, const char *key)
{
    char quoted[32];
    int length = snprintf(quoted, sizeof quoted, "\"%s\"", key);
    const char *at = reader->line;
    while ((at = strstr(at, quoted))) {
        at += length + strspn(at + length, JSON_BLANKS);
        if (*at == ':')
            break;
    }
    const char *digits = at ? at + 1 + strspn(at + 1, JSON_BLANKS) : "";
    char *end;
    errno = 0;
    uint64_t number = strtoull(digits, &end, 10);
    field_expect(reader, isdigit((uint8_t)*digits) && errno == 0 && strchr(",}" JSON_BLANKS, *end),
                 key, "a whole number below 2^64");
    return number;
}

bool field_flag(manifest_reader *reader, const cJSON *object, const char *key)
{
    field_expect(reader, cJSON_IsBool(field_find(object, key)), key, "true or false");
    return cJSON_IsTrue(field_find(object, key));
}

int field_choice(manifest_reader *reader, const cJSON *object, const char *key,
                 const char *const *choices)
{
    const char *text = field_as_text(reader, field_find(object, key), key);
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    field_expect(reader, false, key, "a value that this version of roccv knows");
    return 0;
}

static const char *keep_part(manifest_reader *reader, const char *text, size_t length)
{
    char *copy = strndup(text, length);
    if (copy ? array_append(reader->strings, reader->error, copy) : FAIL_NO_MEMORY(reader->error))
        return copy;
    free(copy);
    return "";
}

const char *field_keep(manifest_reader *reader, const char *text)
{
    return keep_part(reader, text, strlen(text));
}

const char *field_text(manifest_reader *reader, const cJSON *object, const char *key)
{
    return field_keep(reader, field_as_text(reader, field_find(object, key), key));
}

const char *field_hash(manifest_reader *reader, const cJSON *object, const char *key)
{
    const char *hash = field_text(reader, object, key);
    size_t digits = sizeof(content_hash) - 1;
    field_expect(reader, strlen(hash) == digits && strspn(hash, "0123456789abcdef") == digits, key,
                 "32 hexadecimal digits");
    return hash;
}

const char *field_optional_hash(manifest_reader *reader, const cJSON *object, const char *key)
{
    return field_find(object, key) ? field_hash(reader, object, key) : NULL;
}

const char *field_json(manifest_reader *reader, const char *key)
{
    const char *line = reader->line;
    json_scanner json = {line, line, line + strlen(line), reader->error};
    json_span name;
    for (size_t count = 0; json_next_member(&json, &count, &name);) {
        json_span value = json_take(&json);
        if (json_key_is(name, key))
            return keep_part(reader, value.start, (size_t)(value.end - value.start));
    }
    return NULL;
}

const char *field_locate(manifest_reader *reader, const char *recorded)
{
    char path[PATH_MAX] = "";
    path_print(path, reader->error, "%s%s", recorded[0] == '/' ? "" : reader->manifest->root,
               recorded);
    if (strstr(path, "\\x") && access(path, F_OK) != 0)
        utf8_unescape(path);
    return field_keep(reader, path);
}

const char *field_path(manifest_reader *reader, const cJSON *object, const char *key)
{
    const cJSON *item = field_find(object, key);
    const char *output = item ? field_as_text(reader, item, key) : "-";
    return strcmp(output, "-") == 0 ? NULL : field_locate(reader, output);
}
