#include "lib/codec/encoding.h"

#include <stdlib.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

static const char *const option_names[] = {"chroma", "progressive", "lossless",
                                           "bits",   "effort",      NULL};

static const char *const *const option_values[ENCODER_OPTIONS] = {
    WORDS("420", "422", "444"), WORDS("0", "1"), WORDS("0", "1"), WORDS("1", "8"),
    WORDS("1", "2", "3", "4", "5", "6", "7", "8", "9")};

/* -1 if the text's first `length` characters are none of the words. */
static int find_word(const char *text, size_t length, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strlen(words[i]) == length && strncmp(text, words[i], length) == 0)
            return i;
    return -1;
}

static bool fail_unknown(const char *text, const char *format, unsigned taken, roccv_error *error)
{
    const char *known[ENCODER_OPTIONS + 1] = {0}, **next = known;
    for (int i = 0; i < ENCODER_OPTIONS; i++)
        if (taken >> i & 1)
            *next++ = option_names[i];
    return FAIL(error, ROCCV_BAD_USAGE, "--format: %s has no option '%.*s'%s%s%s", format,
                (int)strcspn(text, ",="), text, taken ? "; it takes " : "",
                taken ? roccv_list_words(known).text : "",
                strncmp(text, "quality", strlen("quality")) == 0 ? "; give --quality" : "");
}

bool encoding_read_options(encoding_choice *choice, const char *text, const char *format,
                           unsigned taken, roccv_error *error)
{
    while (*text) {
        text += strspn(text, ", ");
        size_t length = strcspn(text, ",=");
        int option = find_word(text, length, option_names);
        if (option < 0 || !(taken >> option & 1))
            return fail_unknown(text, format, taken, error);
        text += length + (text[length] == '=');
        length = strcspn(text, ",");
        if (find_word(text, length, option_values[option]) < 0 || choice->given >> option & 1)
            return FAIL(error, ROCCV_BAD_USAGE, "--format: %s takes one value, which is %s",
                        option_names[option], roccv_list_words(option_values[option]).text);
        choice->given |= 1u << option;
        choice->values[option] = (int)strtol(text, NULL, 10);
        text += length;
    }
    return !(choice->quality && encoding_value(choice, OPTION_LOSSLESS, 0)) ||
           FAIL(error, ROCCV_BAD_USAGE, "--quality cannot go with lossless=1");
}

bool encoding_read_keeps(encoding_choice *choice, const char *text, roccv_error *error)
{
    while (text) {
        text += strspn(text, " ");
        size_t length = strcspn(text, ",");
        int kind = find_word(text, length, WORDS("exif", "gps", "xmp"));
        if (kind < 0)
            return FAIL(error, ROCCV_BAD_USAGE, "--keep takes exif, gps and xmp, not '%.*s'",
                        (int)length, text);
        choice->keeps |= 1u << kind;
        text = text[length] ? text + length + 1 : NULL;
    }
    return true;
}
