#include "lib/pipeline/source.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/error.h"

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
    while (span.start < span.end && isspace((unsigned char)span.start[0]))
        span.start++;
    while (span.start < span.end && isspace((unsigned char)span.end[-1]))
        span.end--;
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

void source_report(const pipeline_source *source, text_span place, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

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

void source_report_unknown(const pipeline_source *source, text_span place, const char *kind,
                           const char *const *words)
{
    int count = 0, nearest = 0;
    for (; words[count]; count++)
        if (word_distance(place, words[count]) < word_distance(place, words[nearest]))
            nearest = count;

    char list[256] = "";
    for (int i = 0; i < count && count <= MOST_LISTED; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s%s", i ? ", " : " (one of ",
                 words[i], i + 1 == count ? ")" : "");
    source_report(source, place, "unknown %s '%.*s'; did you mean '%s'?%s", kind, SPAN_ARGS(place),
                  words[nearest], list);
}
