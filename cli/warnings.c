#include "cli/warnings.h"

#include <stdlib.h>

#include "cli/command.h"

enum { MOST_KINDS = 256 };

typedef struct warning_tally {
    struct warning_tally *next;
    size_t others;    /* inputs that have it, after the first */
    const char *path; /* of the first; it follows `text` */
    char text[];
} warning_tally;

static void print_warning(const char *path, size_t others, const char *text)
{
    if (others == 0)
        complain(ROCCV_OK, "%s: warning: %s", path, text);
    else
        complain(ROCCV_OK, "%s: warning: %s (%zu inputs in all)", path, text, others + 1);
}

void warnings_add(warning_list *warnings, const char *path, const char *text)
{
    warning_tally **link = &warnings->first;
    for (; *link; link = &(*link)->next)
        if (strcmp((*link)->text, text) == 0) {
            (*link)->others++;
            return;
        }
    size_t text_size = strlen(text) + 1, path_size = strlen(path) + 1;
    warning_tally *tally =
        warnings->kinds < MOST_KINDS ? calloc(1, sizeof *tally + text_size + path_size) : NULL;
    if (!tally) {
        print_warning(path, 0, text);
        return;
    }
    tally->path = memcpy(mempcpy(tally->text, text, text_size), path, path_size);
    *link = tally;
    warnings->kinds++;
}

void warnings_print(warning_list *warnings)
{
    for (warning_tally *tally = warnings->first, *next; tally; tally = next) {
        next = tally->next;
        print_warning(tally->path, tally->others, tally->text);
        free(tally);
    }
    *warnings = (warning_list){0};
}
