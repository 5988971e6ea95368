#include "lib/base/error.h"

#include <stdio.h>
#include <stdlib.h>

void error_set_list(roccv_error *error, roccv_status status, const char *format, va_list arguments)
{
    vsnprintf(error->message, sizeof error->message, format, arguments);
    error->status = status;
    error->lacks_memory = false;
    error->left_out = ROCCV_NOT_LEFT_OUT;
}

void error_set(roccv_error *error, roccv_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, status, format, arguments);
    va_end(arguments);
}

void error_set_no_memory(roccv_error *error)
{
    error_set(error, ROCCV_MACHINE_FAILED, "out of memory");
    error->lacks_memory = true;
}

void error_prefix(roccv_error *error, const char *format, ...)
{
    char prefix[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);

    roccv_error cause = *error;
    error_set(error, cause.status, "%s: %s", prefix, cause.message);
    error->lacks_memory = cause.lacks_memory;
    error->left_out = cause.left_out;
}

void *allocate_zeroed(size_t size, roccv_error *error)
{
    void *memory = calloc(1, size);
    if (!memory)
        error_set_no_memory(error);
    return memory;
}

bool roccv_fail(roccv_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, ROCCV_BAD_USAGE, format, arguments);
    va_end(arguments);
    return false;
}
