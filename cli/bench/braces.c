/* Pipelines with lists in braces, which stand for each choice from them, as in a shell. */
#include <stdlib.h>

#include "cli/bench/sweep.h"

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
bool expand_braces(const char *text, bool (*add)(void *, const char *, roccv_error *),
                   void *context, roccv_error *error)
{
    const char *open = find_list(text);
    if (!open)
        return add(context, text, error);
    const char *close = strchr(open, '}');
    char *chosen = needed(malloc(strlen(text) + 1));
    bool added = true;
    for (const char *value = open + 1; added && value <= close;) {
        value += strspn(value, " ");
        size_t length = strcspn(value, ",}");
        sprintf(chosen, "%.*s%.*s%s", (int)(open - text), text, (int)length, value, close + 1);
        added = expand_braces(chosen, add, context, error);
        value += length + 1;
    }
    free(chosen);
    return added;
}
