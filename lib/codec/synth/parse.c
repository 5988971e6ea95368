/* The grammar of `synth:` descriptions. */
#include "lib/codec/synth/synth.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/error.h"

enum { MAX_COUNT = 100000000 };
enum { KEY_SIZE, KEY_CHANNELS, KEY_DTYPE, KEY_COUNT };

static const char *const kind_names[] = {"noise", "gradient", "checker",  "photo",
                                         "flat",  "impulse",  "extremes", NULL};
static const char *const key_names[] = {"size", "channels", "dtype", "count", NULL};

static int find_name(const char *const *names, const char *word)
{
    for (int i = 0; names[i]; i++)
        if (strcasecmp(names[i], word) == 0)
            return i;
    return -1;
}

/* A number from 1 to `limit` at `*text`, which moves past it; else 0. */
static int take_number(char **text, int limit)
{
    long long number = isdigit((unsigned char)**text) ? strtoll(*text, text, 10) : 0;
    return number <= limit ? (int)number : 0;
}

static bool add_size(synth_matrix *matrix, char *text)
{
    int width = take_number(&text, ROCCV_MAX_SIDE), height = width;
    if (tolower((unsigned char)*text) == 'x') {
        text++;
        height = take_number(&text, ROCCV_MAX_SIDE);
    }
    matrix->sizes[matrix->size_count].width = width;
    matrix->sizes[matrix->size_count++].height = height;
    return width && height && !*text;
}

static bool add_value(synth_matrix *matrix, int key, char *value, roccv_error *error)
{
    if (imax(matrix->size_count, imax(matrix->channel_count, matrix->type_count)) ==
        SYNTH_MAX_VALUES)
        return FAIL(error, ROCCV_BAD_USAGE, "a list must have fewer than %d values",
                    SYNTH_MAX_VALUES);

    char *rest = value;
    int number;
    switch (key) {
    case KEY_SIZE:
        return add_size(matrix, value) ||
               FAIL(error, ROCCV_BAD_USAGE, "'%s' is not a size such as 640x480, of 1 to %d a side",
                    value, ROCCV_MAX_SIDE);
    case KEY_CHANNELS:
        number = matrix->channels[matrix->channel_count++] = take_number(&rest, MAX_CHANNELS);
        return (number && !*rest) ||
               FAIL(error, ROCCV_BAD_USAGE, "channels must be 1 to 4, not '%s'", value);
    case KEY_DTYPE:
        number = matrix->types[matrix->type_count++] = find_name(roccv_type_names, value);
        return (number >= 0 && number < TYPE_U32) ||
               FAIL(error, ROCCV_BAD_USAGE, "dtype must be u8, i8, u16, f16, bf16 or f32, not '%s'",
                    value);
    default:
        if (matrix->count)
            return FAIL(error, ROCCV_BAD_USAGE, "count takes one value");
        matrix->count = (uint32_t)take_number(&rest, MAX_COUNT);
        return (matrix->count && !*rest) ||
               FAIL(error, ROCCV_BAD_USAGE, "count must be 1 to %d, not '%s'", MAX_COUNT, value);
    }
}

/* A word with no key continues the list before it, so commas part a list as colons do. */
static bool parse_words(char *text, synth_matrix *matrix, roccv_error *error)
{
    char *position, *word = strtok_r(text, ",: ", &position);
    int kind = word ? find_name(kind_names, word) : -1, key = -1;
    if (kind < 0)
        return FAIL(error, ROCCV_BAD_USAGE, "the kind must be %s",
                    roccv_list_words(kind_names).text);
    matrix->kind = (synth_kind)kind;

    while ((word = strtok_r(NULL, ",: ", &position))) {
        char *equals = strchr(word, '=');
        if (equals) {
            *equals = '\0';
            key = find_name(key_names, word);
        }
        if (key < 0)
            return FAIL(error, ROCCV_BAD_USAGE,
                        "'%s' is not one of size=, channels=, dtype= and count=", word);
        if (!add_value(matrix, key, equals ? equals + 1 : word, error))
            return false;
    }
    return true;
}

bool synth_parse(const char *description, synth_matrix *matrix, roccv_error *error)
{
    *matrix = (synth_matrix){.sizes = {{1920, 1080}}, .channels = {3}, .types = {TYPE_U8}};
    char text[1024];
    const char *words = description + strlen(SYNTH_PREFIX);
    if (snprintf(text, sizeof text, "%.*s", (int)strcspn(words, "\n"), words) >= (int)sizeof text)
        return FAIL(error, ROCCV_BAD_USAGE, "the synth: description is too long");
    if (!parse_words(text, matrix, error)) {
        error_prefix(error, "%s", description);
        return false;
    }
    matrix->size_count = imax(matrix->size_count, 1);
    matrix->channel_count = imax(matrix->channel_count, 1);
    matrix->type_count = imax(matrix->type_count, 1);
    matrix->count = matrix->count ? matrix->count : 1;
    return true;
}

int synth_variant_count(const synth_matrix *matrix)
{
    return matrix->size_count * matrix->channel_count * matrix->type_count;
}

synth_variant synth_variant_at(const synth_matrix *matrix, int index)
{
    const char *kind = kind_names[matrix->kind];
    const char *type = roccv_type_names[matrix->types[index % matrix->type_count]];
    index /= matrix->type_count;
    int channels = matrix->channels[index % matrix->channel_count];
    index /= matrix->channel_count;
    int width = matrix->sizes[index].width, height = matrix->sizes[index].height;

    synth_variant variant;
    snprintf(variant.description, sizeof variant.description,
             SYNTH_PREFIX "%s,size=%dx%d,channels=%d,dtype=%s", kind, width, height, channels,
             type);
    snprintf(variant.stem, sizeof variant.stem, "%s-%dx%d-c%d-%s", kind, width, height, channels,
             type);
    return variant;
}
