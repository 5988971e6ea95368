/* What only the user's own arguments may hold: commands, and ranges in braces. */
#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

enum { MOST_ARGUMENTS = 1 << 20, MOST_DIGITS = 9 };

typedef struct {
    ARRAY(char *) paths;
    byte_buffer are_commands; /* of bool */
    roccv_error *error;
} expansion;

typedef struct {
    const char *start, *end; /* with its braces */
    long first, last;
    int width; /* as in the shell, either number may ask for leading zeros */
} brace_range;

static const char *read_bound(const char *text, long *number, int *width)
{
    int digits = (int)strspn(text, "0123456789");
    *number = digits <= MOST_DIGITS ? strtol(text, NULL, 10) : 0;
    *width = imax(*width, digits);
    return digits > 0 && digits <= MOST_DIGITS ? text + digits : NULL;
}

static bool find_range(const char *text, brace_range *range)
{
    for (const char *at = text; (at = strchr(at, '{')); at++) {
        *range = (brace_range){at};
        const char *dots = read_bound(at + 1, &range->first, &range->width);
        const char *close = dots && strncmp(dots, "..", 2) == 0
                                ? read_bound(dots + 2, &range->last, &range->width)
                                : NULL;
        if (!close || *close != '}')
            continue;
        bool has_zeros = (at[1] == '0' && isdigit((uint8_t)at[2])) ||
                         (dots[2] == '0' && isdigit((uint8_t)dots[3]));
        range->width = has_zeros ? range->width : 0;
        range->end = close + 1;
        return true;
    }
    return false;
}

static bool add(expansion *all, const char *text, bool is_command)
{
    if (all->paths.count == MOST_ARGUMENTS)
        return FAIL(all->error, ROCCV_BAD_USAGE,
                    "braces may give at most %d inputs; use --files-from", MOST_ARGUMENTS);
    char *copy = strdup(text);
    if (copy ? buffer_append(&all->are_commands, &is_command, sizeof is_command, all->error) &&
                   array_append(&all->paths, all->error, copy)
             : FAIL_NO_MEMORY(all->error))
        return true;
    free(copy);
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each range in the text
static bool expand(expansion *all, const char *text)
{
    brace_range range;
    bool is_command = strncmp(text, ROCCV_PIPE, strlen(ROCCV_PIPE)) == 0,
         has_range = find_range(text, &range);
    if ((!is_command && !has_range) || lstat(text, &(struct stat){0}) == 0)
        return add(all, text, false);
    if (!has_range)
        return add(all, text, true);
    long step = range.last < range.first ? -1 : 1;
    for (long number = range.first; number != range.last + step; number += step) {
        char *one;
        if (asprintf(&one, "%.*s%0*ld%s", (int)(range.start - text), text, range.width, number,
                     range.end) < 0)
            return FAIL_NO_MEMORY(all->error);
        bool expanded = expand(all, one);
        free(one);
        if (!expanded)
            return false;
    }
    return true;
}

bool roccv_expand_inputs(roccv_input_options *inputs, roccv_error *error)
{
    expansion all = {.error = error};
    bool expanded = true;
    for (size_t i = 0; expanded && i < inputs->path_count; i++)
        expanded = expand(&all, inputs->paths[i]);
    inputs->paths = (const char *const *)all.paths.items;
    inputs->path_count = all.paths.count;
    inputs->are_commands = (const bool *)all.are_commands.data;
    return expanded;
}

void roccv_expanded_free(roccv_input_options *inputs)
{
    for (size_t i = 0; i < inputs->path_count; i++)
        free((void *)inputs->paths[i]);
    free((void *)inputs->paths);
    free((void *)inputs->are_commands);
}
