#include "lib/pipeline/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/error.h"
#include "lib/base/utf8.h"

enum { CONTEXT_BYTES = 100, LONGEST_COMPARED = 32, MOST_LISTED = 12 };

bool span_is(text_span span, const char *word)
{
    size_t length = (size_t)(span.end - span.start);
    return strlen(word) == length && strncasecmp(span.start, word, length) == 0;
}

int span_index(text_span span, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (span_is(span, words[i]))
            return i;
    return -1;
}

text_span span_trimmed(text_span span)
{
    for (size_t length; span.start < span.end && (length = utf8_space_length(span.start));)
        span.start += length;
    span.end = span.start + utf8_trimmed_length(span.start, (size_t)(span.end - span.start));
    return span;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The line around `place`, or as much of it as is worth showing. */
static text_span context_of(const char *text, const char *place)
{
    text_span line = {place, place};
    while (line.start > text && !strchr("\r\n", line.start[-1]) &&
           (place - line.start < CONTEXT_BYTES || continues_character(line.start[0])))
        line.start--;
    while (!strchr("\r\n", line.end[0]) &&
           (line.end - place < CONTEXT_BYTES || continues_character(line.end[0])))
        line.end++;
    return line;
}

static bool is_punctuation(int32_t code)
{
    return (code >= 0x80 && code < 0xc0) || code == 0xd7 || (code >= 0x2000 && code < 0x3040) ||
           (code >= 0xfe00 && code < 0xff66);
}

/* A word processor's dashes, spaces and quotation marks look just like the right ones. */
static void name_lookalike(text_span place, char *cause, size_t room)
{
    const char *at = place.start;
    do {
        int32_t code = utf8_code_at(at);
        if (is_punctuation(code < 0 ? (uint8_t)*at : code)) {
            snprintf(cause + strlen(cause), room - strlen(cause),
                     code < 0 ? " (the byte 0x%02X is not UTF-8; retype it)"
                              : " (it holds U+%04X, which is not ASCII; retype it)",
                     code < 0 ? (uint8_t)*at : code);
            return;
        }
        for (at++; code >= 0x80 && at < place.end && continues_character(*at);)
            at++;
    } while (at < place.end);
}

void text_report(const pipeline_text *source, text_span place, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    name_lookalike(place, cause, sizeof cause);

    text_span line = context_of(source->text, place.start);
    char marker[2 * CONTEXT_BYTES + 8];
    size_t columns = 0;
    for (const char *at = line.start; at < place.start && columns < CONTEXT_BYTES + 4; at++)
        if (!continues_character(*at))
            marker[columns++] = *at == '\t' ? '\t' : ' ';
    marker[columns++] = '^';
    for (const char *at = place.start + 1; at < place.end && at < line.end; at++)
        if (!continues_character(*at))
            marker[columns++] = '~';

    error_set(source->error, ROCCV_BAD_USAGE, "%s\n  %.*s\n  %.*s", cause,
              (int)(line.end - line.start), line.start, (int)columns, marker);
    if (source->name) {
        int number = 1;
        for (const char *at = source->text; at < place.start; at++)
            number += *at == '\n' || (*at == '\r' && at[1] != '\n');
        error_prefix(source->error, "%s:%d", source->name, number);
    }
}

/* The edits from `typed` to the nearest prefix of `word` or the reverse, doubled, plus one unless
 * the whole words were compared: so "gaussian" finds "gauss", but "crpo" prefers "crop". */
static int word_distance(text_span typed, const char *word)
{
    int rows = imin((int)(typed.end - typed.start), LONGEST_COMPARED);
    int columns = imin((int)strlen(word), LONGEST_COMPARED);
    int edits[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            int letter = tolower((unsigned char)typed.start[i - 1]);
            int best = imin(edits[i - 1][j - 1] + (letter != word[j - 1]),
                            imin(edits[i - 1][j], edits[i][j - 1]) + 1);
            bool swapped = i > 1 && j > 1 && letter == word[j - 2] &&
                           tolower((unsigned char)typed.start[i - 2]) == word[j - 1];
            edits[i][j] = swapped ? imin(best, edits[i - 2][j - 2] + 1) : best;
        }
    int shared = imin(rows, columns);
    return imin(2 * edits[rows][columns], shared >= 4 ? 2 * edits[shared][shared] + 3 : INT16_MAX);
}

/* What other tools call the same thing. */
static const char *synonym_among(text_span typed, const char *const *words)
{
    static const char *const synonyms[][2] = {
        {"area", "box"},           {"bilinear", "linear"},
        {"triangle", "linear"},    {"bicubic", "cubic"},
        {"point", "nearest"},      {"mirror", "flip"},
        {"hflip", "flip"},         {"vflip", "flip"},
        {"mirror", "reflect"},     {"scale", "resize"},
        {"centercrop", "crop"},    {"randomcrop", "rcrop"},
        {"gaussianblur", "gauss"}, {"randomresizedcrop", "rrc"},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        for (const char *const *word = words; span_is(typed, synonyms[i][0]) && *word; word++)
            if (strcmp(*word, synonyms[i][1]) == 0)
                return *word;
    return NULL;
}

/* The word that `typed` is a slip for, or NULL: a suggestion that is wrong gets taken. */
static const char *nearest_word(text_span typed, const char *const *words)
{
    const char *nearest = NULL;
    int least = INT16_MAX;
    for (; *words; words++) {
        int distance = word_distance(typed, *words);
        int shorter = imin((int)(typed.end - typed.start), (int)strlen(*words));
        if (distance < least && distance <= (shorter < 3   ? 0
                                             : shorter < 4 ? 2
                                             : shorter < 7 ? 3
                                                           : 5)) {
            least = distance;
            nearest = *words;
        }
    }
    return nearest;
}

void text_report_unknown(const pipeline_text *source, text_span place, const char *kind,
                         const char *const *words)
{
    int count = 0;
    while (words[count])
        count++;
    char list[256] = "", advice[96] = "";
    for (int i = 0; i < count && count <= MOST_LISTED; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s%s", i ? ", " : " (one of ",
                 words[i], i + 1 == count ? ")" : "");
    const char *meant = synonym_among(place, words);
    meant = meant ? meant : nearest_word(place, words);
    if (meant)
        snprintf(advice, sizeof advice, "; did you mean '%s'?", meant);
    else if (!list[0])
        snprintf(advice, sizeof advice, "; see 'roccv ops'");
    text_report(source, place, "unknown %s '%.*s'%s%s", kind, SPAN_ARGS(place), advice, list);
}

bool text_print_quoted(byte_buffer *text, const char *word, bool is_nested, roccv_error *error)
{
    if (*word && !strpbrk(word, ",|=#'\" \t\r\n\v\f") && !(is_nested && strpbrk(word, "()")))
        return buffer_print(text, error, "%s", word);
    char mark = strchr(word, '\'') ? '"' : '\'';
    bool printed = buffer_append(text, &mark, 1, error);
    for (const char *at = word; printed && *at; at++)
        printed =
            buffer_append(text, at, 1, error) && (*at != mark || buffer_append(text, at, 1, error));
    return printed && buffer_print(text, error, "%c", mark);
}
