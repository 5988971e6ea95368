#include "lib/pipeline/argument.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/pipeline/file_arg.h"

#define OR " or "

enum { LONGEST_NAME = 32 };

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
        snprintf(described.text, sizeof described.text, "%s from %.10g to %.10g", kind, def->min,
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

static bool check_order(const pipeline_text *source, text_span text, const arg_def *def, double low,
                        double high)
{
    return low <= high || MISTAKE(source, text, "a range runs upwards: write %s..%s",
                                  arg_number_text(def, high).text, arg_number_text(def, low).text);
}

/* One number is both ends. */
static bool parse_ends(const pipeline_text *source, text_span text, const arg_def *def, double *low,
                       double *high)
{
    const char *dots = find(text, "..");
    return parse_number(source, (text_span){text.start, dots ? dots : text.end}, def, low) &&
           parse_number(source, (text_span){dots ? dots + 2 : text.start, text.end}, def, high) &&
           check_order(source, text, def, *low, *high);
}

static int count_items(text_span text)
{
    int count = 1;
    for (const char *at = text.start; at < text.end; at++)
        count += *at == ':';
    return count;
}

/* Takes the first item off a list. */
static text_span next_item(text_span *list)
{
    const char *colon = find(*list, ":");
    text_span item = {list->start, colon ? colon : list->end};
    list->start = colon ? colon + 1 : list->end;
    return item;
}

static bool parse_list(const pipeline_text *source, text_span text, const arg_def *def,
                       stage_arg *arg)
{
    arg->count = count_items(text);
    arg->is_range = find(text, "..") != NULL;
    if (def->kind == ARG_CHANNELS && arg->count != 3 && arg->count != 4)
        return MISTAKE(source, text,
                       "%s has %d values; give one, or one for each of 3 or 4 channels", def->name,
                       arg->count);
    if (def->is_paint && arg->count != 3 && arg->count != 4)
        return MISTAKE(source, text, "a colour must be R:G:B, R:G:B:A or one level of grey");
    if (arg->is_range && arg->count > MAX_RANGED_ITEMS)
        return MISTAKE(source, text, "a list with ranges has at most %d values", MAX_RANGED_ITEMS);

    double *list = allocate_zeroed(2 * (size_t)arg->count * sizeof *list, source->error);
    arg->list = list;
    for (int i = 0; list && i < arg->count; i++)
        if (!parse_ends(source, next_item(&text), def, &list[i], &list[arg->count + i]))
            return false;
    return list != NULL;
}

/* Names become parts of paths, and of the suffixes of a tar's members. */
static bool parse_names(const pipeline_text *source, text_span text, stage_arg *arg)
{
    char *names = allocate_zeroed((size_t)(text.end - text.start) + 1, source->error);
    arg->names = names;
    arg->count = count_items(text);
    for (int i = 0; names && i < arg->count; i++) {
        text_span name = span_trimmed(next_item(&text));
        bool is_plain = name.end > name.start && name.end - name.start <= LONGEST_NAME;
        for (const char *at = name.start; at < name.end; at++)
            is_plain &= isalnum((unsigned char)(*names++ = *at)) || *at == '_' || *at == '-';
        if (!is_plain)
            return MISTAKE(source, name, "a name is up to %d letters, digits, - and _",
                           LONGEST_NAME);
        names++;
    }
    return names != NULL;
}

static bool parse_text(const pipeline_text *source, text_span text, stage_arg *arg)
{
    char words[PATH_MAX];
    return text_unquote(source, text, words) &&
           ((arg->text = strdup(words)) || FAIL_NO_MEMORY(source->error));
}

static bool parse_choice(const pipeline_text *source, text_span text, const arg_def *def,
                         stage_arg *arg)
{
    arg->number = span_index(text, def->choices);
    if (arg->number < 0)
        text_report_unknown(source, text, def->name, def->choices);
    return arg->number >= 0;
}

static bool parse_range(const pipeline_text *source, text_span text, const arg_def *def,
                        stage_arg *arg)
{
    static const arg_def stride_def = {"the step after by", .numbers = NUMBERS_WHOLE, 1,
                                       UINT16_MAX};
    const char *by = find(text, " by ");
    double stride = 0;
    if (by &&
        !parse_number(source, (text_span){by + strlen(" by "), text.end}, &stride_def, &stride))
        return false;
    arg->stride = (int)stride;
    arg->is_range = def->kind != ARG_INTERVAL;
    if (by && (def->numbers < NUMBERS_WHOLE || (def->numbers == NUMBERS_ODD && arg->stride % 2)))
        return MISTAKE(source, text,
                       def->numbers == NUMBERS_ODD
                           ? "%s is odd, so the step must be even"
                           : "%s takes any number in a range; for a few, write A or B or C",
                       def->name);
    return parse_ends(source, (text_span){text.start, by ? by : text.end}, def, &arg->number,
                      &arg->second);
}

/* Takes the unit off the text. */
static arg_unit take_unit(text_span *text, const arg_def *def)
{
    if (!def->is_relative || text->end - text->start < 2)
        return UNIT_PLAIN;
    bool is_size = def->kind == ARG_SIZE;
    arg_unit unit = text->end[-1] == '%'                       ? UNIT_PERCENT
                    : is_size && tolower(text->end[-1]) == 'x' ? UNIT_WIDTH
                    : is_size && tolower(*text->start) == 'x'  ? UNIT_HEIGHT
                                                               : UNIT_PLAIN;
    text->start += unit == UNIT_HEIGHT;
    text->end -= unit == UNIT_PERCENT || unit == UNIT_WIDTH;
    return unit;
}

static bool parse_value(const pipeline_text *source, text_span text, const arg_def *def,
                        stage_arg *arg)
{
    arg->is_word = def->kind != ARG_CHOICE && def->choices && isalpha((unsigned char)*text.start);
    if (def->kind == ARG_CHOICE || arg->is_word)
        return parse_choice(source, text, def, arg);
    if ((def->kind == ARG_LIST || def->kind == ARG_CHANNELS) && find(text, ":"))
        return parse_list(source, text, def, arg);

    static const arg_def percent_def = {"a percentage", .numbers = NUMBERS_DOUBLE, FLT_MIN, 1e6};
    arg->unit = take_unit(&text, def);
    if (arg->unit == UNIT_PERCENT && !find(text, ".."))
        return parse_number(source, text, &percent_def, &arg->number);
    const char *times = find(text, "x") ? find(text, "x") : find(text, "X");
    if (def->kind == ARG_SIZE && times && !arg->unit)
        return parse_number(source, (text_span){text.start, times}, def, &arg->number) &&
               parse_number(source, (text_span){times + 1, text.end}, def, &arg->second);
    if (find(text, ".."))
        return parse_range(source, text, def, arg);
    bool parsed = parse_number(source, text, def, &arg->number);
    arg->second = def->kind == ARG_INTERVAL ? arg->number : 0;
    return parsed;
}

bool arg_parse(const pipeline_text *source, text_span text, const arg_def *def, stage_arg *arg)
{
    *arg = (stage_arg){.given = true};
    if (def->kind == ARG_FILE || def->kind == ARG_INPUT || def->kind == ARG_FONT)
        return file_arg_parse(source, text, def, &arg->file);
    if (def->kind == ARG_NAMES)
        return parse_names(source, text, arg);
    if (def->kind == ARG_TEXT)
        return parse_text(source, text, arg);

    for (const char *joint; (joint = find(text, OR)); text.start = joint + strlen(OR)) {
        stage_arg *next = allocate_zeroed(sizeof *next, source->error);
        arg->next = next;
        if (!next || !parse_value(source, span_trimmed((text_span){text.start, joint}), def, arg))
            return false;
        arg = next;
        arg->given = true;
    }
    return parse_value(source, span_trimmed(text), def, arg);
}

void arg_free(stage_arg *arg)
{
    file_arg_free(arg->file);
    free((void *)arg->names);
    for (const stage_arg *value = arg, *next; value; value = next) {
        next = value->next;
        free((void *)value->list);
        if (value != arg)
            free((void *)value);
    }
}

static bool print_names(byte_buffer *text, stage_arg arg, roccv_error *error)
{
    for (int i = 0; i < arg.count; i++)
        if (!buffer_print(text, error, "%s%s", i ? ":" : "", arg_name(arg, i)))
            return false;
    return true;
}

static bool print_value(byte_buffer *text, const arg_def *def, stage_arg arg, roccv_error *error)
{
    if (def->kind == ARG_CHOICE || arg.is_word)
        return buffer_print(text, error, "%s", def->choices[arg_int(arg)]);
    for (int i = 0; i < arg_length(arg); i++) {
        double low = arg_item(arg, i),
               high = arg.list && arg.is_range ? arg.list[arg.count + i] : low;
        if (!buffer_print(text, error, "%s%s", i ? ":" : "", arg_number_text(def, low).text) ||
            (high > low && !buffer_print(text, error, "..%s", arg_number_text(def, high).text)))
            return false;
    }
    if (!arg.list && (arg.is_range || def->kind == ARG_INTERVAL))
        return buffer_print(text, error, "..%s", arg_number_text(def, arg.second).text) &&
               (!arg.stride || buffer_print(text, error, " by %d", arg.stride));
    return arg.second == 0 || buffer_print(text, error, "x%d", arg_height(arg));
}

bool arg_print(byte_buffer *text, const arg_def *def, stage_arg arg, roccv_error *error)
{
    static const char *const endings[] = {"", "%", "x", ""};
    if (def->kind == ARG_NAMES)
        return print_names(text, arg, error);
    for (const stage_arg *value = &arg; value; value = value->next)
        if (!buffer_print(text, error, "%s", value->unit == UNIT_HEIGHT ? "x" : "") ||
            !print_value(text, def, *value, error) ||
            !buffer_print(text, error, "%s", endings[value->unit]) ||
            (value->next && !buffer_print(text, error, OR)))
            return false;
    return true;
}

bool arg_describe(byte_buffer *text, const arg_def *def, roccv_error *error)
{
    static const char *const forms[] = {
        [ARG_NUMBER] = "",
        [ARG_INTERVAL] = "LOW..HIGH, each ",
        [ARG_SIZE] = "N or WxH, each ",
        [ARG_LIST] = "a list, each ",
        [ARG_CHANNELS] = "one value or one per channel, each ",
        [ARG_FILE] = "a file, whose path may hold {name} or {stem}",
        [ARG_INPUT] = ("a file, or " INPUT_PREFIX " and an input's name"),
        [ARG_FONT] = "a file",
        [ARG_TEXT] = "any text; in quotes if it holds , | = or #",
        [ARG_NAMES] = "names, with : between them",
        [ARG_BRANCHES] = "pipelines, each in parentheses",
    };
    if (def->kind >= ARG_FILE)
        return buffer_print(text, error, "%s", forms[def->kind]);
    bool has_numbers = def->kind != ARG_CHOICE;
    if (has_numbers && !buffer_print(text, error, "%s%s", forms[def->kind], numbers_text(def).text))
        return false;
    for (int i = 0; def->choices && def->choices[i]; i++) {
        const char *joint = i == 0 && !has_numbers ? "" : def->choices[i + 1] ? ", " : " or ";
        if (!buffer_print(text, error, "%s%s", joint, def->choices[i]))
            return false;
    }
    return !def->is_relative ||
           buffer_print(text, error, def->kind == ARG_SIZE ? "; or Wx, xH or N%%" : "; or N%%");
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
