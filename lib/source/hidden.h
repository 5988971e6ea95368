/* Files and folders that are never inputs or classes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a name starts with a dot, or is one that a system gives to a folder of its own. */
bool is_hidden_name(const char *name, size_t length);

/* Whether any of the names in a path is. */
bool is_hidden_path(const char *path);
