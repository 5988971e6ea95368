/* The outcome of checks as JUnit's XML, which CI servers show. */
#pragma once

#include <stdbool.h>

#include "cli/document.h"

typedef enum { CASE_PASSED, CASE_FAILED, CASE_BROKEN, CASE_SKIPPED, CASE_OUTCOMES } case_outcome;

/* Set `path`, or leave it NULL to have the functions do nothing, and zero the rest. */
typedef struct {
    const char *path;
    size_t counts[CASE_OUTCOMES];
    document cases;
} junit_report;

/* `message` says why a case has not passed. */
void junit_add(junit_report *report, const char *group, const char *name, case_outcome outcome,
               const char *message);

/* Writes and frees it, and returns the greater of `status` and its own. A check that could not be
 * made at all is a broken case, so that a server does not show a pass. */
int junit_finish(junit_report *report, const char *suite, int status);
