#include "lib/sink/output_name.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>

#include "lib/base/array.h"
#include "lib/base/error.h"
#include "lib/codec/codec.h"
#include "lib/sample/input.h"

#define DIGITS "0123456789"

/* Whether `at` begins %d or the like, and not a word, as it does in 100%done and my%20dog. */
static bool is_directive(const char *at, char letter)
{
    size_t digits = strspn(at + 1, DIGITS);
    return digits <= 3 && at[1 + digits] == letter &&
           (at[1] == '0' || !isalpha((unsigned char)at[2 + digits]));
}

static const char *find_directive(const char *text, char letter)
{
    for (const char *at = text; (at = strchr(at, '%')); at++)
        if (is_directive(at, letter))
            return at;
    return NULL;
}

const char *output_counter(const char *typed)
{
    return find_directive(path_base(typed), 'd');
}

/* What follows the folders that exist. */
static const char *new_part(const char *typed)
{
    const char *part = typed;
    char folder[PATH_MAX];
    struct stat status;
    while (*part) {
        const char *end = strchrnul(part + 1, '/');
        if (!path_print(folder, &(roccv_error){0}, "%.*s", (int)(end - typed), typed) ||
            stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
            break;
        part = end + (*end == '/');
    }
    return part;
}

bool output_has(const char *typed, const char *placeholder)
{
    return typed && strstr(typed, placeholder);
}

bool output_fill_in(char *pattern, const char *placeholder, const char *text, roccv_error *error)
{
    char rest[PATH_MAX];
    for (char *at = pattern; (at = strstr(at, placeholder)); at = strchr(at, '\0') - strlen(rest)) {
        char start[PATH_MAX];
        *at = '\0';
        if (!path_print(start, error, "%s", pattern) ||
            !path_print(rest, error, "%s", at + strlen(placeholder)) ||
            !path_print(pattern, error, "%s%s%s", start, text, rest))
            return false;
    }
    return true;
}

bool output_name_view(const char *pattern, const char *view, char *named, roccv_error *error)
{
    bool goes_last = view && !output_has(pattern, VIEW_PLACEHOLDER);
    return path_print(named, error, "%s%s%s", pattern, goes_last ? "-" : "",
                      goes_last ? view : "") &&
           (!view || output_fill_in(named, VIEW_PLACEHOLDER, view, error));
}

static const char *earlier(const char *a, const char *b)
{
    return a && (!b || a < b) ? a : b;
}

static bool names_container(const char *typed)
{
    const char *extension = path_extension(typed);
    return strcasecmp(extension, ".npy") == 0 || strcasecmp(extension, ".safetensors") == 0 ||
           strcasecmp(extension, ".tar") == 0;
}

const char *output_pattern(const char *typed)
{
    const char *first = earlier(strstr(typed, "{stem}"), strstr(typed, "{name}"));
    const char *const *others =
        WORDS(VIEW_PLACEHOLDER, WIDTH_PLACEHOLDER, HEIGHT_PLACEHOLDER, SPLIT_PLACEHOLDER);
    for (bool names_files = first || !names_container(typed); names_files && *others; others++)
        first = earlier(first, strstr(typed, *others));
    while (first && first > typed && first[-1] != '/')
        first--;
    return first;
}

bool output_folder(const char *typed, char *folder, roccv_error *error)
{
    const char *pattern = output_pattern(typed);
    return pattern ? path_print(folder, error, "%.*s.", (int)(pattern - typed), typed)
                   : path_print(folder, error, "%s", typed);
}

bool output_locate(const char *typed, char *resolved, char *pattern, roccv_error *error)
{
    char folder[PATH_MAX];
    const char *start = output_pattern(typed), *extension = path_extension(typed);
    const char *end = codec_for_extension(extension) ? extension : strchr(extension, '\0');
    if (!output_folder(typed, folder, error) || !path_resolve(folder, resolved, error))
        return false;
    if (!start)
        return true;
    /* The result's own extension takes the place of the input's. */
    bool ends_with_name = !*end && end - start >= 6 && strcmp(end - 6, "{name}") == 0;
    return path_print(pattern, error, "%.*s%s", (int)(end - start) - 6 * ends_with_name, start,
                      ends_with_name || !*path_base(start) ? "{stem}"
                      : !*end && !side_path_varies(start)  ? "/{stem}"
                                                           : "");
}

bool output_looks_like_a_file(const char *typed)
{
    static const char *const long_ones[] = {".arrow",  ".feather",  ".jsonl",     ".msgpack",
                                            ".numpy",  ".parquet",  ".pickle",    ".safetensor",
                                            ".sqlite", ".tfrecord", ".tfrecords", ".beton"};
    const char *extension = path_extension(typed);
    for (size_t i = 0; i < COUNT_OF(long_ones); i++)
        if (strcasecmp(extension, long_ones[i]) == 0)
            return true;
    size_t length = strlen(extension);
    if (length < 3 || length > 5 || extension == path_base(typed))
        return false;
    /* Folders are named after versions and settings, such as set.v2 and zoom1.5x. */
    bool ends_number = isdigit((unsigned char)extension[1]) &&
                       isdigit((unsigned char)extension[-1]) && strcasecmp(extension, ".7z") != 0;
    bool is_version =
        strchr("vV" DIGITS, extension[1]) && strspn(extension + 2, DIGITS) == length - 2;
    for (size_t i = 1; i < length; i++)
        if (!isalnum((unsigned char)extension[i]))
            return false;
    return !ends_number && !is_version;
}

/* The next {word}, {0..9}, {a,b} or {} that is not a pattern which the output takes; or NULL. */
static const char *find_braces(const char *text, int takes)
{
    for (const char *at = text; (at = strchr(at, '{')); at++) {
        const char *end = at + 1;
        while (isalnum((unsigned char)*end) || (*end && strchr("_.,:", *end)))
            end++;
        char braces[sizeof HEIGHT_PLACEHOLDER] = "";
        memccpy(braces, at, '}', sizeof braces - 1);
        if (*end == '}' && !((takes & NAME_TAKES_PATTERN) && side_path_varies(braces)) &&
            !((takes & NAME_TAKES_FACTS) &&
              (output_has_sizes(braces) || output_has(braces, SPLIT_PLACEHOLDER))) &&
            !((takes & NAME_TAKES_VIEW) && strcmp(braces, VIEW_PLACEHOLDER) == 0))
            return at;
    }
    return NULL;
}

static const char *find_mistake(const char *typed, int takes)
{
    const char *part = new_part(typed), *braces = find_braces(part, takes);
    const char *counter = find_directive(part, 'd');
    if (part == typed && typed[0] == '~' && (typed[1] == '/' || !typed[1]))
        return "the shell did not expand ~; write $HOME";
    if (part == typed && typed[0] == '=')
        return "a short option takes its value after a space, not after =";
    if (strstr(typed, "://"))
        return "roccv writes only to this machine's files; -o - can feed an uploader";
    if (braces && takes && strncmp(braces, VIEW_PLACEHOLDER, strlen(VIEW_PLACEHOLDER)) == 0)
        return takes & NAME_TAKES_COUNTER
                   ? "a tar keeps the views of an input in one sample, so its name takes no {view}"
                   : "{view} needs the stage views";
    if (braces && takes && !(takes & NAME_TAKES_FACTS) &&
        (output_has_sizes(part) || output_has(part, SPLIT_PLACEHOLDER)))
        return "{width}, {height} and {split} are for files in a folder";
    if ((takes & NAME_TAKES_COUNTER) && braces)
        return "a series of tars is named as in x-%03d.tar, and --shard-size is how many inputs "
               "each holds";
    if (!braces && !strchr(part, '*') && !find_directive(part, 's') &&
        (!counter || ((takes & NAME_TAKES_COUNTER) && counter == output_counter(typed) &&
                      !find_directive(counter + 1, 'd'))))
        return NULL;
    return takes & NAME_TAKES_COUNTER ? "a series of tars has one counter, in the name of its files"
           : takes & NAME_TAKES_PATTERN
               ? "of placeholders it takes only {stem} and {name}, as in out/{stem}_s.png, and "
                 "{view}, {width}, {height}, {split} and {shard}"
               : "it is one file, and takes no placeholder but the {shard} of 'roccv run'";
}

bool output_check_name(const char *typed, int takes, roccv_error *error)
{
    const char *mistake = typed ? find_mistake(typed, takes) : NULL;
    return !mistake || FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: %s", typed, mistake);
}
