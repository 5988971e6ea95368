#include "lib/pipeline/argument.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/pipeline/file_arg.h"

static double as_held(const arg_def *def, double number)
{
    return def->numbers == NUMBERS_FLOAT ? (float)number : number;
}

/* With the fewest digits that read back the same. */
short_text arg_number_text(const arg_def *def, double number)
{
    short_text printed;
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(printed.text, sizeof printed.text, "%.*g", digits, number);
        if (as_held(def, strtod(printed.text, NULL)) == as_held(def, number))
            break;
    }
    return printed;
}

static short_text numbers_text(const arg_def *def)
{
    static const char *const kinds[] = {"a number", "a number", "a whole number", "an odd number"};
    short_text described;
    const char *kind = kinds[def->numbers];
    if (isinf(def->min))
        snprintf(described.text, sizeof described.text, "%s", kind);
    else if (isinf(def->max) && def->min == FLT_MIN)
        snprintf(described.text, sizeof described.text, "%s above 0", kind);
    else if (isinf(def->max))
        snprintf(described.text, sizeof described.text, "%s from %g up", kind, def->min);
    else if (def->min == FLT_MIN)
        snprintf(described.text, sizeof described.text, "%s above 0, up to %g", kind, def->max);
    else
        snprintf(described.text, sizeof described.text, "%s from %g to %g", kind, def->min,
                 def->max);
    return described;
}

static bool parse_number(const pipeline_text *source, text_span text, const arg_def *def,
                         double *number)
{
    text = span_trimmed(text);
    size_t length = (size_t)(text.end - text.start);
    char digits[64] = "", *end = digits;
    if (length < sizeof digits)
        memcpy(digits, text.start, length);
    /* strtod alone would also take hexadecimal, "inf" and "nan". */
    bool decimal = length > 0 && strspn(digits, "0123456789+-.eE") == length;
    double value = decimal ? strtod(digits, &end) : 0;

    bool valid = decimal && *end == '\0' && fabs(value) <= FLT_MAX;
    *number = valid ? as_held(def, value) : 0;
    valid = valid && *number >= def->min && *number <= def->max &&
            (def->numbers < NUMBERS_WHOLE || value == floor(value)) &&
            (def->numbers != NUMBERS_ODD || fmod(value, 2) != 0);
    return valid || MISTAKE(source, text, "%s must be %s, not '%.*s'", def->name,
                            numbers_text(def).text, SPAN_ARGS(text));
}

static const char *find(text_span text, const char *separator)
{
    return memmem(text.start, (size_t)(text.end - text.start), separator, strlen(separator));
}

static bool parse_pair(const pipeline_text *source, text_span text, text_span separator,
                       const arg_def *def, stage_arg *arg)
{
    return parse_number(source, (text_span){text.start, separator.start}, def, &arg->number) &&
           parse_number(source, (text_span){separator.end, text.end}, def, &arg->second);
}

static bool parse_list(const pipeline_text *source, text_span text, const arg_def *def,
                       stage_arg *arg)
{
    arg->count = 1;
    for (const char *at = text.start; at < text.end; at++)
        arg->count += *at == ':';
    if (def->kind == ARG_CHANNELS && arg->count != 3 && arg->count != 4)
        return MISTAKE(source, text,
                       "%s has %d values; give one, or one for each of 3 or 4 channels", def->name,
                       arg->count);

    double *list = calloc((size_t)arg->count, sizeof *list);
    if (!list)
        return FAIL_NO_MEMORY(source->error);
    arg->list = list;
    for (int i = 0; i < arg->count; i++) {
        const char *end = i + 1 < arg->count ? find(text, ":") : text.end;
        if (!parse_number(source, (text_span){text.start, end}, def, &list[i]))
            return false;
        text.start = end + (end < text.end);
    }
    return true;
}

static bool parse_choice(const pipeline_text *source, text_span text, const arg_def *def,
                         stage_arg *arg)
{
    arg->number = span_index(text, def->choices);
    if (arg->number < 0)
        text_report_unknown(source, text, def->name, def->choices);
    return arg->number >= 0;
}

bool arg_parse(const pipeline_text *source, text_span text, const arg_def *def, stage_arg *arg)
{
    *arg = (stage_arg){.given = true};
    if (def->kind == ARG_FILE)
        return file_arg_parse(source, text, def, &arg->file);
    arg->is_word = def->kind == ARG_NUMBER && def->choices && isalpha((unsigned char)*text.start);
    if (def->kind == ARG_CHOICE || arg->is_word)
        return parse_choice(source, text, def, arg);
    if ((def->kind == ARG_LIST || def->kind == ARG_CHANNELS) && find(text, ":"))
        return parse_list(source, text, def, arg);

    const char *times = find(text, "x") ? find(text, "x") : find(text, "X");
    if (def->kind == ARG_SIZE && times)
        return parse_pair(source, text, (text_span){times, times + 1}, def, arg);

    const char *dots = find(text, "..");
    if (dots) {
        arg->is_range = def->kind != ARG_INTERVAL;
        return parse_pair(source, text, (text_span){dots, dots + 2}, def, arg) &&
               (arg->number <= arg->second ||
                MISTAKE(source, text, "a range runs upwards: write %s..%s",
                        arg_number_text(def, arg->second).text,
                        arg_number_text(def, arg->number).text));
    }

    bool parsed = parse_number(source, text, def, &arg->number);
    arg->second = def->kind == ARG_INTERVAL ? arg->number : 0;
    return parsed;
}

bool arg_print(byte_buffer *text, const arg_def *def, stage_arg arg, roccv_error *error)
{
    if (def->kind == ARG_CHOICE || arg.is_word)
        return buffer_print(text, error, "%s", def->choices[arg_int(arg)]);
    for (int i = 0; i < arg_length(arg); i++)
        if (!buffer_print(text, error, "%s%s", i ? ":" : "",
                          arg_number_text(def, arg_item(arg, i)).text))
            return false;
    if (arg.is_range || def->kind == ARG_INTERVAL)
        return buffer_print(text, error, "..%s", arg_number_text(def, arg.second).text);
    return arg.second == 0 || buffer_print(text, error, "x%d", arg_height(arg));
}

bool arg_describe(byte_buffer *text, const arg_def *def, roccv_error *error)
{
    static const char *const forms[] = {
        [ARG_NUMBER] = "",
        [ARG_INTERVAL] = "LOW..HIGH, each ",
        [ARG_SIZE] = "N or WxH, each ",
        [ARG_LIST] = "a list, each ",
        [ARG_CHANNELS] = "one value or one per channel, each ",
    };
    if (def->kind == ARG_FILE)
        return buffer_print(text, error, "a file, whose path may hold {name} or {stem}");
    bool has_numbers = def->kind != ARG_CHOICE;
    if (has_numbers && !buffer_print(text, error, "%s%s", forms[def->kind], numbers_text(def).text))
        return false;
    for (int i = 0; def->choices && def->choices[i]; i++) {
        const char *joint = i == 0 && !has_numbers ? "" : def->choices[i + 1] ? ", " : " or ";
        if (!buffer_print(text, error, "%s%s", joint, def->choices[i]))
            return false;
    }
    return true;
}

const char *arg_joint(const arg_def *def)
{
    switch (def->kind) {
    case ARG_NUMBER:
    case ARG_INTERVAL: return "..";
    case ARG_SIZE: return "x";
    case ARG_LIST:
    case ARG_CHANNELS: return ":";
    default: return NULL;
    }
}
