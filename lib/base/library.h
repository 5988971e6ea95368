/* Libraries that are loaded on first use. Linked, each would bring many more into every run. */
#pragma once

#include "lib/base/array.h"

/* Set all but `state`. `functions` is a structure of nothing but a pointer for each name. */
typedef struct {
    const char *need;         /* "tars need" */
    const char *file;         /* the soname */
    const char *package;      /* Debian's name for it */
    const char *const *names; /* ends with NULL */
    void *functions;
    _Atomic enum { LIBRARY_UNTRIED, LIBRARY_LOADED, LIBRARY_MISSING } state;
} lazy_library;

/* Any thread may call it. A library that is missing is ROCCV_BAD_INPUT. */
bool library_load(lazy_library *library, roccv_error *error);
