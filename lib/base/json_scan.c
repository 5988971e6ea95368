#include "lib/base/json_scan.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"

enum { MOST_DEPTH = 200 };

void json_advance(json_position *position, const char *place)
{
    for (; position->at < place; position->at++) {
        position->line += *position->at == '\n';
        position->column = *position->at == '\n' ? 1 : position->column + 1;
    }
}

void json_fault(json_scanner *scanner, const char *place, const char *format, ...)
{
    scanner->at = scanner->end;
    if (!json_is_sound(scanner))
        return;
    json_position position = {scanner->text, 1, 1};
    json_advance(&position, place);
    char cause[sizeof scanner->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(scanner->error, ROCCV_BAD_USAGE, "line %zu, column %zu: %s", position.line,
              position.column, cause);
}

static void fault_expecting(json_scanner *scanner, const char *wanted)
{
    if (scanner->at == scanner->end)
        json_fault(scanner, scanner->at, "the JSON is truncated");
    else
        json_fault(scanner, scanner->at, "this is not valid JSON: %s should be here", wanted);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

char json_peek(json_scanner *scanner)
{
    while (is_blank(*scanner->at))
        scanner->at++;
    return *scanner->at;
}

static bool accept(json_scanner *scanner, char c)
{
    bool is_there = *scanner->at == c;
    scanner->at += is_there;
    return is_there;
}

static void pass_digits(json_scanner *scanner)
{
    const char *first = scanner->at;
    while (*scanner->at >= '0' && *scanner->at <= '9')
        scanner->at++;
    if (scanner->at == first)
        fault_expecting(scanner, "a digit");
}

static void pass_number(json_scanner *scanner)
{
    accept(scanner, '-');
    if (!accept(scanner, '0'))
        pass_digits(scanner);
    if (accept(scanner, '.'))
        pass_digits(scanner);
    if (accept(scanner, 'e') || accept(scanner, 'E')) {
        if (!accept(scanner, '+'))
            accept(scanner, '-');
        pass_digits(scanner);
    }
}

static void pass_escape(json_scanner *scanner)
{
    if (accept(scanner, 'u')) {
        for (int i = 0; i < 4; i++)
            if (isxdigit((uint8_t)*scanner->at))
                scanner->at++;
            else
                fault_expecting(scanner, "a hexadecimal digit");
    } else if (*scanner->at && strchr("\"\\/bfnrt", *scanner->at)) {
        scanner->at++;
    } else {
        fault_expecting(scanner, "a second backslash");
    }
}

static void pass_string(json_scanner *scanner)
{
    scanner->at++;
    while ((uint8_t)*scanner->at >= ' ' && *scanner->at != '"')
        if (*scanner->at++ == '\\')
            pass_escape(scanner);
    if (!accept(scanner, '"'))
        fault_expecting(scanner, "a closing quote");
}

/* Python writes the last three, though JSON lacks them. */
static bool pass_word(json_scanner *scanner)
{
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strncmp(scanner->at, words[i], strlen(words[i])) == 0) {
            scanner->at += strlen(words[i]);
            return true;
        }
    return false;
}

static bool next_before(json_scanner *scanner, size_t *count, char closing)
{
    if (*count == 0 && json_peek(scanner))
        scanner->at++;
    json_peek(scanner);
    if (accept(scanner, closing))
        return false;
    if ((*count)++ > 0 && !accept(scanner, ','))
        fault_expecting(scanner, closing == ']' ? "a comma or ]" : "a comma or }");
    return json_is_sound(scanner);
}

bool json_next_item(json_scanner *scanner, size_t *count)
{
    return next_before(scanner, count, ']');
}

bool json_next_member(json_scanner *scanner, size_t *count, json_span *key)
{
    if (!next_before(scanner, count, '}'))
        return false;
    if (json_peek(scanner) != '"')
        fault_expecting(scanner, "a key in double quotes");
    *key = json_take(scanner);
    json_peek(scanner);
    if (!accept(scanner, ':'))
        fault_expecting(scanner, "a colon");
    return json_is_sound(scanner);
}

static void pass_value(json_scanner *scanner, int depth)
{
    char first = json_peek(scanner);
    size_t count = 0;
    if (depth == MOST_DEPTH)
        json_fault(scanner, scanner->at, "values are nested more than %d deep", MOST_DEPTH);
    else if ((first >= '0' && first <= '9') || (first == '-' && scanner->at[1] != 'I'))
        pass_number(scanner);
    else if (first == '"')
        pass_string(scanner);
    else if (first == '[')
        while (json_next_item(scanner, &count))
            pass_value(scanner, depth + 1);
    else if (first == '{')
        while (json_next_member(scanner, &count, &(json_span){0}))
            pass_value(scanner, depth + 1);
    else if (!pass_word(scanner))
        fault_expecting(scanner, "a value");
}

json_span json_take(json_scanner *scanner)
{
    json_peek(scanner);
    const char *start = scanner->at;
    pass_value(scanner, 0);
    return (json_span){json_is_sound(scanner) ? start : scanner->at, scanner->at};
}

double json_take_number(json_scanner *scanner)
{
    json_span value = json_take(scanner);
    if (*value.start == '"')
        value = (json_span){value.start + 1, value.end - 1};
    char *end;
    double number = strtod(value.start, &end);
    return end == value.end && end > value.start && isfinite(number) ? number : NAN;
}

bool json_key_is(json_span key, const char *name)
{
    size_t length = strlen(name);
    return (size_t)(key.end - key.start) == length + 2 && memcmp(key.start + 1, name, length) == 0;
}

bool json_append_compact(byte_buffer *text, json_span value, roccv_error *error)
{
    char *to = buffer_extend(text, (size_t)(value.end - value.start), error);
    if (!to)
        return false;
    bool in_string = false;
    for (const char *at = value.start; at < value.end; at++) {
        in_string ^= *at == '"';
        if (*at == '\\')
            *to++ = *at++;
        if (in_string || !is_blank(*at))
            *to++ = *at;
    }
    text->size = (size_t)(to - (char *)text->data);
    return true;
}
