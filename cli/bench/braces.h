/* Pipelines with lists in braces, which stand for each choice from them, as in a shell. */
#pragma once

#include "lib/roccv.h"

enum { MOST_LISTS = 10 };

typedef bool pipeline_taker(void *context, const char *text, roccv_error *error);

/* Gives `add` each pipeline that `text` stands for, until that fails. */
bool expand_braces(const char *text, pipeline_taker *add, void *context, roccv_error *error);
