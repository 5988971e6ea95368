/* Reporting a failure to the caller. */
#pragma once

#include <stdarg.h>

#include "lib/roccv.h"

__attribute__((format(printf, 3, 4))) void error_set(roccv_error *error, roccv_status status,
                                                     const char *format, ...);

__attribute__((format(printf, 3, 0))) void error_set_list(roccv_error *error, roccv_status status,
                                                          const char *format, va_list arguments);
void error_set_no_memory(roccv_error *error);

/* calloc(), which sets the error if it fails. */
void *allocate_zeroed(size_t size, roccv_error *error);

/* Puts "PREFIX: " in front of the message. */
__attribute__((format(printf, 2, 3))) void error_prefix(roccv_error *error, const char *format,
                                                        ...);

/* Returns false, having made a bad input's error the command line's: for a name that was typed. */
static inline bool blame_the_command(roccv_error *error)
{
    if (error->status == ROCCV_BAD_INPUT)
        error->status = ROCCV_BAD_USAGE;
    return false;
}

/* For `return FAIL(...)`. A macro, so that compilers and analysers see the false. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), false)
#define FAIL_NO_MEMORY(error) (error_set_no_memory(error), false)
