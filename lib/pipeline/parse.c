/* The pipeline language:
 *
 *     pipeline = item { ("|" | newline) item }
 *     item     = "@" (preset | path) | name [ "=" argument { "," argument } ]
 *     argument = [ key "=" ] value | "(" pipeline ")"
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"
#include "lib/pipeline/argument.h"
#include "lib/pipeline/catalogue.h"
#include "lib/pipeline/check.h"
#include "lib/pipeline/format.h"
#include "lib/pipeline/pipeline.h"

enum { MAX_NESTING = 8, MAX_DEPTH = 16, MAX_FILE_BYTES = 1 << 20 };

typedef struct {
    pipeline_text source;
    const char *at;
    int nesting; /* of files */
    int open;    /* parentheses, in this text */
    roccv_pipeline *pipeline;
    stage_context *context;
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
    return strchr("|\r\n", *p->at) != NULL || (p->open && *p->at == ')');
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
    /* A path may hold parentheses of its own. */
    for (int own = 0;
         !strchr("|\r\n", *p->at) && !strchr(stops, utf8_space_length(p->at) ? ' ' : *p->at) &&
         !(*p->at == '#' && p->source.name) && !(*p->at == ')' && p->open && own == 0);
         p->at++)
        own += (*p->at == '(') - (*p->at == ')');
    *token = span_trimmed((text_span){start, p->at});
    return true;
}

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

static bool report_stray_branch(const parser *p, const stage_def *def, text_span value)
{
    if (stage_has_branches(def))
        return MISTAKE(&p->source, value, "%s takes pipelines in parentheses first, as in %s",
                       def->name, def->examples[0]);
    return MISTAKE(&p->source, value,
                   "only group, oneof, someof and views take a pipeline in parentheses");
}

static bool parse_argument(parser *p, pipeline_stage *stage, stage_places *places)
{
    const char *start = p->at;
    text_span key, value;
    if (stage_has_branches(stage->def) && accept(p, '('))
        return report_stray_branch(p, stage->def, (text_span){p->at - 1, p->at});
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
    if (def->kind == ARG_BRANCHES || (*value.start == '(' && def->kind < ARG_FILE))
        return report_stray_branch(p, stage->def, value);
    if (arg->given)
        return MISTAKE(&p->source, key, "%s is given twice", def->name);

    places->args[index] = (text_span){key.start, value.end};
    bool parsed = arg_parse(&p->source, value, def, arg);
    arg->keyed = is_keyed;
    arg->place = (uint8_t)places->count++;
    return parsed;
}

static void skip_line_breaks(parser *p)
{
    while (accept(p, '\n') || accept(p, '\r'))
        continue;
}

static pipeline_stage *stage_at(const parser *p, size_t index)
{
    return &p->pipeline->stages.items[index];
}

/* After its opening parenthesis. Each branch begins where its stage does. */
static bool parse_branch(parser *p, size_t owner, stage_places *places)
{
    text_span opening = {p->at - 1, p->at};
    size_t first = p->pipeline->stages.count;
    stage_context inner = *p->context, *outer = p->context;
    inner.owner = stage_at(p, owner)->def;
    inner.follows_stage |= inner.owner->branching == BRANCHES_CHANGE_NOTHING;
    if (++inner.depth > MAX_DEPTH)
        return MISTAKE(&p->source, opening, "groups are nested at most %d deep", MAX_DEPTH);
    p->context = &inner;
    p->open++;
    bool parsed = parse_items(p) && (accept(p, ')') || MISTAKE(&p->source, opening,
                                                               "this parenthesis is never closed"));
    p->open--;
    p->context = outer;
    if (!parsed)
        return false;

    pipeline_stage *stage = stage_at(p, owner);
    stage->descendants += stage_at(p, first)->branch_length =
        (int)(p->pipeline->stages.count - first);
    stage->args->given = true;
    places->count = places->unkeyed_count = 1;
    places->args[0] =
        (text_span){places->args[0].start ? places->args[0].start : opening.start, p->at};
    places->branches[stage->args->count++] = (text_span){opening.start, p->at};
    return true;
}

static bool parse_arguments(parser *p, size_t index, stage_places *places)
{
    bool has_branches = stage_has_branches(stage_at(p, index)->def);
    do {
        if (has_branches)
            skip_line_breaks(p);
        if (!(has_branches && places->count == places->unkeyed_count && places->count <= 1 &&
                      accept(p, '(')
                  ? parse_branch(p, index, places)
                  : parse_argument(p, stage_at(p, index), places)))
            return false;
    } while (accept(p, ','));
    return true;
}

static bool parse_stage(parser *p)
{
    text_span branches[MAX_STAGES];
    stage_places places = {.branches = branches};
    size_t index = p->pipeline->stages.count;
    if (!read_token(p, "=, ", &places.name))
        return false;
    if (places.name.start == places.name.end)
        return MISTAKE(&p->source, places.name, "a stage is missing here");
    if (*places.name.start == '(')
        return MISTAKE(
            &p->source, places.name,
            "stages in parentheses are an argument, as in group=(gauss=3|noise=5),p=0.5");
    if (index == MAX_STAGES)
        return MISTAKE(&p->source, places.name, "a pipeline has at most %d stages", MAX_STAGES);
    if (p->context->format.tensor)
        return MISTAKE(&p->source, places.name, "no stage can follow %s, which gives %s",
                       stage_at(p, index - 1)->def->name, p->context->format.tensor);
    int kind = stage_index(&p->source, places.name);
    if (kind < 0 ||
        !array_append(&p->pipeline->stages, p->source.error, (pipeline_stage){stage_table[kind]}) ||
        (accept(p, '=') && !parse_arguments(p, index, &places)))
        return false;
    if (!at_end_of_item(p))
        return MISTAKE(&p->source, here(p),
                       "expected '|' before the next stage, or arguments as in %s",
                       stage_table[kind]->examples[0]);
    return stage_check(&p->source, stage_at(p, index), &places, p->context, p->pipeline);
}

static bool parse_nested(const parser *outer, const char *name, const char *text)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    parser inner = {{text, name, outer->source.error},
                    text,
                    outer->nesting + 1,
                    0,
                    outer->pipeline,
                    outer->context};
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
        else if (*p->at == '\0' || (p->open && *p->at == ')'))
            return true;
    }
}

roccv_pipeline *pipeline_parse_at(const char *text, const char *root, roccv_error *error)
{
    parser p = {{text, NULL, error, root},
                text,
                .pipeline = allocate_zeroed(sizeof *p.pipeline, error),
                &(stage_context){usual_format(TYPE_U8)}};
    static atomic_uint_fast64_t serials;
    if (p.pipeline && parse_items(&p) &&
        pipeline_print(&p.pipeline->text, p.pipeline, NULL, error)) {
        p.pipeline->serial = ++serials;
        return p.pipeline;
    }
    roccv_pipeline_free(p.pipeline);
    return NULL;
}

roccv_pipeline *roccv_pipeline_parse(const char *text, roccv_error *error)
{
    return pipeline_parse_at(text, NULL, error);
}
