#include "cli/bench/braces.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/roccv/catalogue.h"

/* Braces without a comma are a file's {name}, and in quotes they are the file's own. */
static const char *find_list(const char *text)
{
    char quote = '\0';
    for (const char *at = text; *at; at++)
        if (quote)
            quote = *at == quote ? '\0' : quote;
        else if (strchr("'\"", *at) && at > text && strchr("=, '\"", at[-1]))
            quote = *at;
        else if (*at == '{' && at[1 + strcspn(at + 1, ",{}")] == ',' &&
                 at[1 + strcspn(at + 1, "{}")] == '}')
            return at;
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each list
static bool expand(const char *text, int lists, pipeline_taker *add, void *context,
                   roccv_error *error)
{
    const char *open = find_list(text);
    if (!open)
        return add(context, text, error);
    if (lists == MOST_LISTS)
        return roccv_fail(error, "a pipeline may have at most %d lists in braces", MOST_LISTS);
    const char *close = strchr(open, '}');
    char *chosen = malloc(strlen(text) + 1);
    if (!chosen)
        return roccv_fail(error, "out of memory");
    bool added = true;
    for (const char *value = open + 1; added && value <= close;) {
        value += strspn(value, " ");
        size_t length = strcspn(value, ",}");
        sprintf(chosen, "%.*s%.*s%s", (int)(open - text), text, (int)length, value, close + 1);
        added = expand(chosen, lists + 1, add, context, error);
        value += length + 1;
    }
    free(chosen);
    return added;
}

bool expand_braces(const char *text, pipeline_taker *add, void *context, roccv_error *error)
{
    return expand(text, 0, add, context, error);
}
