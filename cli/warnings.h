/* Warnings about inputs, gathered so that one which many share takes one line. */
#pragma once

#include <stddef.h>

/* Zeroed, it is empty. */
typedef struct {
    struct warning_tally *first;
    int kinds;
} warning_list;

void warnings_add(warning_list *warnings, const char *path, const char *text);

/* Prints them in the order that they were first met, and empties the list. */
void warnings_print(warning_list *warnings);
