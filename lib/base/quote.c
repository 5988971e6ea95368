#include "lib/base/quote.h"

#include <cJSON.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"

bool json_print_string(byte_buffer *text, const char *value, roccv_error *error)
{
    byte_buffer escaped = {0};
    cJSON *string = cJSON_CreateStringReference(utf8_escape(value, &escaped, error));
    char *quoted = cJSON_GetStringValue(string) ? cJSON_PrintUnformatted(string) : NULL;
    bool ok = quoted ? buffer_print(text, error, "%s", quoted) : FAIL_NO_MEMORY(error);
    cJSON_free(quoted);
    cJSON_Delete(string);
    buffer_free(&escaped);
    return ok;
}

static bool would_be_misread(const char *value)
{
    char *end;
    (void)strtod(value, &end);
    bool is_number = !*end && strspn(value, "0123456789.eE ") == strlen(value);
    return *value && (is_number || strchr("=+-@\t\r", *value));
}

bool csv_print_text(byte_buffer *text, const char *value, roccv_error *error)
{
    byte_buffer escaped = {0};
    const char *at = utf8_escape(value, &escaped, error);
    bool ok = at && buffer_print(text, error, would_be_misread(at) ? "\"'" : "\"");
    for (; ok && *at; at++)
        ok = buffer_append(text, (char[]){*at, '"'}, *at == '"' ? 2 : 1, error);
    buffer_free(&escaped);
    return ok && buffer_print(text, error, "\"");
}

char *roccv_as_csv(const char *text)
{
    byte_buffer cell = {0};
    if (!csv_print_text(&cell, text, &(roccv_error){0}))
        buffer_free(&cell);
    return (char *)cell.data;
}
