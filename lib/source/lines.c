#include "lib/source/lines.h"

#include <ctype.h>
#include <sys/stat.h>

#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/stream.h"
#include "lib/base/utf8.h"

enum { LONGEST_LINE = 1 << 20 };

static bool check_is_text(const byte_buffer *text, bool null_separated, roccv_error *error)
{
    if (has_utf16_mark(text->data, text->size))
        return FAIL(error, ROCCV_BAD_USAGE, "the list is UTF-16 text; save it as UTF-8");
    return null_separated || !memchr(text->data, '\0', text->size) ||
           FAIL(error, ROCCV_BAD_USAGE, "the list holds NUL bytes; if they end its names, give -0");
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

void line_trim(char *line)
{
    const char *start = line;
    while (utf8_space_length(start))
        start += utf8_space_length(start);
    size_t length = utf8_trimmed_length(start, strlen(start));
    memmove(line, start, length);
    line[length] = '\0';
}

/* As a spreadsheet, a shell or Explorer's "Copy as path" quotes it. Inside, the first writes the
 * mark as "", and the second as '\''. */
void line_unquote(char *line)
{
    char mark = line[0], *kept = line;
    size_t length = strlen(line);
    if (length < 2 || (mark != '"' && mark != '\'') || line[length - 1] != mark)
        return;
    line[length - 1] = '\0';
    const char *inner = mark == '"' ? "\"\"" : "'\\''";
    for (const char *at = line + 1; *at; kept++) {
        *kept = *at;
        at += strncmp(at, inner, strlen(inner)) == 0 ? strlen(inner) : 1;
    }
    *kept = '\0';
}

/* Takes backslashes for Windows' separators, or else for a shell's escapes, if that finds a file.
 */
static void resolve_backslashes(char *line)
{
    char separated[PATH_MAX], escaped[PATH_MAX], *kept = escaped;
    if (!path_print(separated, &(roccv_error){0}, "%s", line))
        return;
    for (char *at = separated; (at = strchr(at, '\\'));)
        *at = '/';
    for (const char *at = line; (*kept++ = *(at += at[0] == '\\' && at[1]));)
        at++;
    const char *meant = !exists(separated) && exists(escaped) ? escaped : separated;
    memcpy(line, meant, strlen(meant) + 1);
}

/* A name may hold any of these, so a line that names a file as it stands is left alone. */
static bool tidy(char *line, roccv_error *error)
{
    size_t length = strlen(line);
    bool is_plain = !utf8_space_length(line) && utf8_trimmed_length(line, length) == length &&
                    *line != '"' && *line != '\'' && !strchr(line, '\\');
    if (is_plain || exists(line))
        return true;
    line_trim(line);
    line_unquote(line);
    if (!strchr(line, '\\') || exists(line))
        return true;
    if (isalpha((unsigned char)line[0]) && line[1] == ':' && line[2] == '\\')
        return FAIL(error, ROCCV_BAD_USAGE,
                    "%s begins with a Windows drive; list the files as this machine names them",
                    line);
    resolve_backslashes(line);
    return true;
}

/* Leaves each entry of `text`, which ends with a NUL, followed by one NUL. */
static bool split(byte_buffer *text, line_style style, roccv_error *error)
{
    bool null_separated = style == LINES_ENDING_WITH_NUL;
    char *kept = (char *)text->data;
    const char *end = kept + text->size;
    for (char *at = kept, *next; at < end; at = next) {
        if (HAS_SIGNATURE(at, (size_t)(end - at), 0, BYTE_ORDER_MARK))
            at += strlen(BYTE_ORDER_MARK);
        size_t length = strcspn(at, null_separated ? "" : "\r\n");
        next = at + length + 1;
        while (!null_separated && length > 0 && strchr(" \t", at[length - 1]))
            length--;
        memmove(kept, at, length);
        kept[length] = '\0';
        if (style == LINES_OF_PATHS && !tidy(kept, error))
            return false;
        kept += *kept ? strlen(kept) + 1 : 0;
    }
    text->size = (size_t)(kept - (char *)text->data);
    return true;
}

/* The bytes of the lines that have ended. */
static size_t whole_lines(const byte_stream *stream, line_style style)
{
    const char *endings = style == LINES_ENDING_WITH_NUL ? "" : "\r\n";
    size_t size = stream_size(stream);
    while (!stream->has_ended && size > 0 && !strchr(endings, stream_bytes(stream)[size - 1]))
        size--;
    return size;
}

bool lines_read(const char *path, line_style style, int interrupt, line_taker *take, void *context,
                roccv_error *error)
{
    byte_stream stream;
    byte_buffer text = {0};
    bool goes_on = stream_open(&stream, path, false, interrupt, error);
    while (goes_on && !stream.has_ended && (goes_on = stream_read(&stream, error))) {
        size_t size = whole_lines(&stream, style);
        text.size = 0;
        goes_on = buffer_append(&text, stream_bytes(&stream), size, error) &&
                  check_is_text(&text, style == LINES_ENDING_WITH_NUL, error) &&
                  buffer_append(&text, "", 1, error) && split(&text, style, error) &&
                  take(context, &text, error) &&
                  (stream_size(&stream) - size < LONGEST_LINE ||
                   FAIL(error, ROCCV_BAD_USAGE, "a line of it is longer than any name"));
        stream.used += size;
    }
    stream_close(&stream);
    buffer_free(&text);
    return goes_on;
}
