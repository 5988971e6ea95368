/* The pipeline language:
 *
 *     pipeline = item { ("|" | newline) item }
 *     item     = "@" (preset | path) | name [ "=" argument { "," argument } ]
 *     argument = [ key "=" ] value
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/pipeline/argument.h"
#include "lib/pipeline/catalogue.h"
#include "lib/pipeline/pipeline.h"

enum { MAX_NESTING = 8, MAX_FILE_BYTES = 1 << 20 };

typedef struct {
    pipeline_text source;
    const char *at;
    int nesting;
    roccv_pipeline *pipeline;
} parser;

static bool parse_items(parser *p);

static void skip_blanks(parser *p)
{
    while (utf8_space_length(p->at))
        p->at += utf8_space_length(p->at);
    if (*p->at == '#' && p->source.name)
        p->at += strcspn(p->at, "\r\n");
}

static bool accept(parser *p, char mark)
{
    skip_blanks(p);
    return *p->at == mark && ++p->at;
}

static bool at_end_of_item(parser *p)
{
    skip_blanks(p);
    return strchr("|\r\n", *p->at) != NULL;
}

static text_span here(const parser *p)
{
    return (text_span){p->at, p->at};
}

/* Inside quotes, the mark itself is written twice. */
static const char *closing_mark(const char *open)
{
    const char *close = strchr(open + 1, *open);
    while (close && close[1] == *open)
        close = strchr(close + 2, *open);
    return close;
}

/* Reads a quoted text, or else up to one of `stops` or the end of the item. */
static bool read_token(parser *p, const char *stops, text_span *token)
{
    skip_blanks(p);
    const char *start = p->at;
    if (*start == '"' || *start == '\'') {
        const char *close = closing_mark(start);
        if (!close)
            return MISTAKE(&p->source, here(p), "this quotation mark is never closed");
        *token = (text_span){start + 1, close};
        p->at = close + 1;
        return true;
    }
    while (!strchr("|\r\n", *p->at) && !strchr(stops, utf8_space_length(p->at) ? ' ' : *p->at) &&
           !(*p->at == '#' && p->source.name))
        p->at++;
    *token = span_trimmed((text_span){start, p->at});
    return true;
}

/* Where each argument of a stage was written; `p` is the one after the stage's own. */
typedef struct {
    text_span name, args[MAX_STAGE_ARGS + 1];
    int count, unkeyed_count;
    bool has_key;
} stage_places;

typedef struct {
    const char *names[MAX_STAGE_ARGS + 2];
} key_list;

static key_list keys_of(const stage_def *def)
{
    key_list keys = {0};
    int count = stage_arg_count(def);
    for (int i = 0; i <= count; i++)
        keys.names[i] = i < count ? def->args[i].name : probability_def.name;
    return keys;
}

static int index_by_key(parser *p, const stage_def *def, text_span key)
{
    key_list keys = keys_of(def);
    int index = span_index(key, keys.names);
    if (index < 0)
        text_report_unknown(&p->source, key, "argument", keys.names);
    return index;
}

/* Whether what looks like a key is the start of a path, such as split=train/a.png. */
static bool begins_path(const stage_def *def, const stage_places *places, text_span key)
{
    key_list keys = keys_of(def);
    return !places->has_key && places->unkeyed_count < def->positional &&
           def->args[places->unkeyed_count].kind == ARG_FILE && span_index(key, keys.names) < 0;
}

/* Says what a value that is one too many was probably meant to be. */
static void report_surplus(const parser *p, const stage_def *def, text_span value)
{
    char advice[96];
    snprintf(advice, sizeof advice, "see 'roccv ops %s'", def->name);
    arg_kind last = def->positional ? def->args[def->positional - 1].kind : ARG_NUMBER;
    bool is_number = strchr("0123456789-.", *value.start) != NULL;
    if (is_number && last == ARG_SIZE)
        snprintf(advice, sizeof advice, "a size is written WIDTHxHEIGHT");
    if (is_number && (last == ARG_LIST || last == ARG_CHANNELS))
        snprintf(advice, sizeof advice, "a list is written 1:2:3");
    if (last == ARG_FILE && !is_number)
        snprintf(advice, sizeof advice, "a path with a comma goes in quotes");
    /* Backwards, so that the first argument to take the word is the one named. */
    for (int i = stage_arg_count(def) - 1; i >= def->positional; i--)
        if (def->args[i].kind == ARG_CHOICE && span_index(value, def->args[i].choices) >= 0)
            snprintf(advice, sizeof advice, "write %s=%.*s", def->args[i].name, SPAN_ARGS(value));
    text_report(&p->source, value, "%s takes %d argument%s without a key; %s", def->name,
                def->positional, def->positional == 1 ? "" : "s", advice);
}

static int index_by_position(parser *p, const stage_def *def, stage_places *places, text_span value)
{
    if (places->has_key)
        text_report(&p->source, value, "an argument without a key must come before those with one");
    else if (places->unkeyed_count == def->positional)
        report_surplus(p, def, value);
    else
        return places->unkeyed_count++;
    return -1;
}

static bool parse_argument(parser *p, pipeline_stage *stage, stage_places *places)
{
    const char *start = p->at;
    text_span key, value;
    if (!read_token(p, ",=", &key))
        return false;
    bool is_keyed = !begins_path(stage->def, places, key) && accept(p, '=');
    p->at = is_keyed ? p->at : start;
    if (!read_token(p, ",", &value))
        return false;
    if (value.start == value.end)
        return MISTAKE(&p->source, value, "a value is missing here");

    places->has_key |= is_keyed;
    int index = is_keyed ? index_by_key(p, stage->def, key)
                         : index_by_position(p, stage->def, places, value);
    if (index < 0)
        return false;
    bool is_own = index < stage_arg_count(stage->def);
    const arg_def *def = is_own ? &stage->def->args[index] : &probability_def;
    stage_arg *arg = is_own ? &stage->args[index] : &stage->probability;
    if (arg->given)
        return MISTAKE(&p->source, key, "%s is given twice", def->name);

    places->args[index] = (text_span){key.start, value.end};
    bool parsed = arg_parse(&p->source, value, def, arg);
    arg->keyed = is_keyed;
    arg->place = (uint8_t)places->count++;
    return parsed;
}

static bool check_stage(parser *p, const pipeline_stage *stage, const stage_places *places)
{
    const stage_def *def = stage->def;
    stage_arg args[MAX_STAGE_ARGS];
    int count = stage_arg_count(def);
    for (int i = 0; i < count; i++) {
        if (def->args[i].presence == REQUIRED && !stage->args[i].given)
            return MISTAKE(&p->source, places->name, "%s needs its %s, as in %s", def->name,
                           def->args[i].name, def->examples[0]);
        args[i] = stage_argument(stage, i);
    }

    arg_conflict conflict = def->check ? def->check(args) : (arg_conflict){0};
    if (conflict.cause)
        return MISTAKE(&p->source,
                       args[conflict.arg].given ? places->args[conflict.arg] : places->name, "%s",
                       conflict.cause);
    if (stage->probability.given && def->reformat && def->reformat(args, &(result_format){0}))
        return MISTAKE(&p->source, places->args[count],
                       "%s cannot take p: the results would differ in type, channels or layout",
                       def->name);
    return true;
}

static bool parse_stage(parser *p)
{
    stage_places places = {0};
    if (!read_token(p, "=, ", &places.name))
        return false;
    if (places.name.start == places.name.end)
        return MISTAKE(&p->source, places.name, "a stage is missing here");
    if (pipeline_length(p->pipeline) == MAX_STAGES)
        return MISTAKE(&p->source, places.name, "a pipeline has at most %d stages", MAX_STAGES);
    const char *tensor = pipeline_format(p->pipeline, TYPE_U8).tensor;
    if (tensor)
        return MISTAKE(&p->source, places.name, "no stage can follow %s, which gives %s",
                       pipeline_stage_at(p->pipeline, pipeline_length(p->pipeline) - 1)->def->name,
                       tensor);
    int index = stage_index(&p->source, places.name);
    if (index < 0)
        return false;
    const stage_def *def = stage_table[index];
    if (!array_append(&p->pipeline->stages, p->source.error, (pipeline_stage){.def = def}))
        return false;
    pipeline_stage *stage = &p->pipeline->stages.items[p->pipeline->stages.count - 1];

    if (accept(p, '=')) {
        do {
            if (!parse_argument(p, stage, &places))
                return false;
        } while (accept(p, ','));
    }
    if (!at_end_of_item(p))
        return MISTAKE(&p->source, here(p),
                       "expected '|' before the next stage, or arguments as in %s",
                       def->examples[0]);
    return check_stage(p, stage, &places) &&
           stage_print(&p->pipeline->text, stage, (path_spelling){0}, p->source.error);
}

static bool parse_nested(const parser *outer, const char *name, const char *text)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    parser inner = {{text, name, outer->source.error}, text, outer->nesting + 1, outer->pipeline};
    return parse_items(&inner);
}

/* Reads a whole file as a string, or returns what is wrong with it. */
static const char *read_text(const char *path, char text[MAX_FILE_BYTES + 1])
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return strerror(errno);
    size_t size = fread(text, 1, MAX_FILE_BYTES, file);
    const char *fault = ferror(file)               ? strerror(errno)
                        : memchr(text, '\0', size) ? "it is not UTF-8 text; save it as UTF-8"
                        : size == MAX_FILE_BYTES   ? "it is too large to be a pipeline"
                                                   : NULL;
    fclose(file);
    text[size] = '\0';
    return fault;
}

static bool parse_file(parser *p, text_span path_text)
{
    char *path = strndup(path_text.start, (size_t)(path_text.end - path_text.start));
    char *text = malloc(MAX_FILE_BYTES + 1);
    bool parsed = (path && text) || FAIL_NO_MEMORY(p->source.error);
    if (parsed) {
        const char *fault = read_text(path, text);
        parsed = fault ? MISTAKE(&p->source, path_text, "cannot read %s: %s", path, fault)
                       : buffer_add_text(&p->pipeline->files, path, p->source.error) &&
                             parse_nested(p, path, text);
    }
    free(text);
    free(path);
    return parsed;
}

static bool parse_reference(parser *p)
{
    text_span name;
    if (!read_token(p, "", &name))
        return false;
    if (!at_end_of_item(p))
        return MISTAKE(&p->source, here(p), "expected '|' before the next stage");
    if (p->nesting == MAX_NESTING)
        return MISTAKE(&p->source, name, "files are nested %d deep; does one include itself?",
                       MAX_NESTING);

    int preset = span_index(name, roccv_preset_names);
    if (preset >= 0)
        return parse_nested(p, roccv_preset_names[preset], roccv_preset_texts[preset]);
    if (strcspn(name.start, "./") < (size_t)(name.end - name.start))
        return parse_file(p, name);
    text_report_unknown(&p->source, name, "preset", roccv_preset_names);
    return false;
}

static void skip_line_breaks(parser *p)
{
    while (accept(p, '\n') || accept(p, '\r'))
        continue;
}

static bool parse_items(parser *p)
{
    skip_line_breaks(p);
    if (*p->at == '\0' && p->source.name)
        return FAIL(p->source.error, ROCCV_BAD_USAGE,
                    "%s holds no stages; write copy in it to leave images as they are",
                    p->source.name);
    for (;;) {
        if (!(accept(p, '@') ? parse_reference(p) : parse_stage(p)))
            return false;
        /* A bar may end a line or begin the next. */
        skip_line_breaks(p);
        if (accept(p, '|'))
            skip_line_breaks(p);
        else if (*p->at == '\0')
            return true;
    }
}

roccv_pipeline *pipeline_parse_at(const char *text, const char *root, roccv_error *error)
{
    parser p = {{text, NULL, error, root}, text, 0, calloc(1, sizeof(roccv_pipeline))};
    if (p.pipeline ? parse_items(&p) : FAIL_NO_MEMORY(error))
        return p.pipeline;
    roccv_pipeline_free(p.pipeline);
    return NULL;
}

roccv_pipeline *roccv_pipeline_parse(const char *text, roccv_error *error)
{
    return pipeline_parse_at(text, NULL, error);
}
