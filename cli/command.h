/* The commands, and how they talk to the user. Data goes to stdout, and all else to stderr. */
#pragma once

#include "lib/roccv.h"

typedef struct {
    const char *name;
    const char *arguments; /* as the usage line shows them */
    const char *summary;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name; returns the exit status */
} command;

extern const command command_run, command_bench, command_explain, command_ops, command_devices;
extern const command command_verify, command_compare, command_preview, command_stats;

/* Prints "roccv: MESSAGE" and returns `status`. */
__attribute__((format(printf, 2, 3))) int complain(roccv_status status, const char *format, ...);

int complain_of(const roccv_error *error);

/* The last message of a failure, for a report that must say why it is empty. */
const char *last_complaint(void);

/* Returns it; or if it is NULL, exits for want of memory. */
void *needed(void *memory);

/* What follows a noun that there are `count` of. */
static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
