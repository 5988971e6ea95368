#include "lib/base/utf8.h"

#include <ctype.h>
#include <stdlib.h>

/* The length of the character at `bytes`, or 0 if it is malformed. */
static int character_length(const uint8_t *bytes)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    int length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

const char *utf8_escape(const char *text, byte_buffer *escaped, roccv_error *error)
{
    escaped->size = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        int length = character_length(at);
        if (!(length ? buffer_append(escaped, at, (size_t)length, error)
                     : buffer_print(escaped, error, "\\x%02x", *at)))
            return NULL;
        at += imax(length, 1);
    }
    return buffer_append(escaped, "", 1, error) ? (const char *)escaped->data : NULL;
}

const char *utf8_first_fault(const char *text)
{
    for (int length; *text; text += length) {
        length = character_length((const uint8_t *)text);
        if (length == 0)
            return text;
    }
    return NULL;
}

void utf8_unescape(char *text)
{
    for (const char *at = text; (*text = *at++); text++) {
        if (*text != '\\' || at[0] != 'x' || !isxdigit((uint8_t)at[1]) || !isxdigit((uint8_t)at[2]))
            continue;
        long byte = strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
        if (byte >= 0x80) {
            *text = (char)byte;
            at += 3;
        }
    }
}

char *roccv_as_utf8(const char *text)
{
    byte_buffer escaped = {0};
    const char *valid = utf8_escape(text, &escaped, &(roccv_error){0});
    char *copy = valid ? strdup(valid) : NULL;
    buffer_free(&escaped);
    return copy;
}
