/* One of YOLO's text files, as lines of numbers. */
#include <errno.h>
#include <unistd.h>

#include "lib/annotations/yolo.h"
#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/base/load.h"
#include "lib/base/utf8.h"

#define LINE_ENDS "\r\n"

enum { LONGEST_QUOTE = 24 };

bool yolo_file_load(yolo_file *file, const char *path, roccv_error *error)
{
    byte_buffer *text = &file->text;
    text->size = 0;
    file->next = "";
    file->line = 1;
    file->exists = access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
    if (!file->exists)
        return true;
    if (!load_file(path, text, error) || !buffer_append(text, "", 1, error))
        return false;
    const char *start = (const char *)text->data;
    if (has_utf16_mark(start, text->size))
        return FAIL(error, ROCCV_BAD_INPUT, "it is UTF-16 text; save it as UTF-8");
    if (strlen(start) + 1 < text->size)
        return FAIL(error, ROCCV_BAD_INPUT, "it is not text");
    file->next = start + (HAS_SIGNATURE(start, text->size, 0, BYTE_ORDER_MARK) ? 3 : 0);
    return true;
}

void yolo_file_free(yolo_file *file)
{
    buffer_free(&file->text);
    array_free(&file->values);
}

static const char *past_spaces(const char *at)
{
    for (size_t length; (length = utf8_space_length(at));)
        at += length;
    return at;
}

static bool ends_line(const char *at)
{
    return strchr(LINE_ENDS, *at) != NULL;
}

bool yolo_file_has_line(yolo_file *file)
{
    const char *at = file->next;
    for (; *(at = past_spaces(at)) && ends_line(at); at++)
        file->line += at[0] == '\n' || at[1] != '\n';
    file->next = at;
    return *at != '\0';
}

static bool take_number(const char **at, double *number, roccv_error *error)
{
    char *end;
    const char *word = *at;
    *number = strtod(word, &end);
    *at = past_spaces(end);
    if (end > word && isfinite(*number) && (*at > end || ends_line(end)))
        return true;
    return FAIL(error, ROCCV_BAD_INPUT, "'%.*s' is not a number%s",
                imin((int)strcspn(word, " \t" LINE_ENDS), LONGEST_QUOTE), word,
                *end == ',' || *end == ';' ? "; put spaces between numbers, and a point in them"
                                           : "");
}

bool yolo_file_take_line(yolo_file *file, roccv_error *error)
{
    const char *at = file->next;
    double number;
    file->next += strcspn(at, LINE_ENDS);
    file->values.count = 0;
    if (!take_number(&at, &number, error))
        return false;
    if (number < 0 || number >= YOLO_MOST_CLASSES || number != floor(number))
        return FAIL(error, ROCCV_BAD_INPUT, "the class must be a whole number from 0 to %d, not %g",
                    YOLO_MOST_CLASSES - 1, number);
    file->category = (int64_t)number;
    while (!ends_line(at))
        if (!take_number(&at, &number, error) || !array_append(&file->values, error, number))
            return false;
    return true;
}
