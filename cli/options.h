/* The command line, parsed and explained from tables of options. */
#pragma once

#include "cli/command.h"
#include "lib/roccv/options.h"

/* The path of an image file to write. */
bool set_image(roccv_setting s);

typedef struct {
    const char *title;
    const roccv_option *options; /* ends with one that has no name */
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
