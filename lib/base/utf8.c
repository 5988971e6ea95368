#include "lib/base/utf8.h"

#include <utf8proc.h>

#include <ctype.h>
#include <stdlib.h>

/* The length of the character at `bytes`, or 0 if it is malformed. */
static int decode(const uint8_t *bytes, uint32_t *code_point)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    *code_point = bytes[0];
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
    *code_point = code;
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static int character_length(const uint8_t *bytes)
{
    return decode(bytes, &(uint32_t){0});
}

int32_t utf8_code_at(const char *text)
{
    uint32_t code;
    return decode((const uint8_t *)text, &code) ? (int32_t)code : -1;
}

size_t utf8_space_length(const char *text)
{
    uint32_t code;
    int length = decode((const uint8_t *)text, &code);
    bool is_space = code == ' ' || code == '\t' || code == '\v' || code == '\f' || code == 0xa0 ||
                    (code >= 0x2000 && code <= 0x200f) || (code >= 0x202a && code <= 0x202f) ||
                    code == 0x205f || code == 0x2060 || code == 0x3000 || code == 0xfeff;
    return is_space ? (size_t)length : 0;
}

size_t utf8_trimmed_length(const char *text, size_t size)
{
    enum { LONGEST_SPACE = 3 };
    for (size_t back = 1; back <= LONGEST_SPACE && back <= size; back++)
        if (utf8_space_length(text + size - back) == back) {
            size -= back;
            back = 0;
        }
    return size;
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

char *utf8_composed(const char *text)
{
    char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)text);
    return composed ? composed : strdup(text);
}
