/* Command-line options as tables, which drive both the parsing and --help. */
#pragma once

#include "cli/command.h"

typedef struct option_def option_def;
struct option_def {
    const char *name;
    const char *value; /* what --help calls it; NULL for a flag, which sets a bool */
    const char *help;
    size_t offset; /* of its field in the group's target */
    /* Complains and returns false if `text` is no good. */
    bool (*parse)(const option_def *option, const char *text, void *field);
    double min, max;
    const char *const *choices;
    char letter;
    bool adds_up; /* it may be given again with another value */
    /* It changes no result, so a later value counts, as when a script passes on its arguments. */
    bool is_limit;
};

bool option_text(const option_def *option, const char *text, void *field);   /* const char * */
bool option_image(const option_def *option, const char *text, void *field);  /* its path */
bool option_int(const option_def *option, const char *text, void *field);    /* min to max */
bool option_u64(const option_def *option, const char *text, void *field);    /* from min */
bool option_choice(const option_def *option, const char *text, void *field); /* an enum */

/* For a parse function of one's own: complains that the option must be `expected`. */
bool option_refuse(const option_def *option, const char *text, const char *expected);

typedef struct {
    const char *title;
    const option_def *options; /* ends with one that has no name */
    void *target;
} option_group;

typedef struct {
    const char *const *words;
    int count;
} operand_list;

enum { KEEP_GOING = -1 };

/* `groups` ends with one that has no options. Returns KEEP_GOING; or the status to exit with,
 * after a mistake, --help or --version. */
int options_parse(const command *self, const option_group *groups, int argc, char **argv,
                  operand_list *operands);

/* Complains, and shows the command's usage. */
int usage_error(const command *self, const char *mistake);
