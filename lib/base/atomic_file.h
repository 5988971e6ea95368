/* A file that appears under its name whole or not at all. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

#include "lib/roccv.h"

/* Zeroed, it is closed. It must not move while it is open. */
typedef struct atomic_file {
    struct atomic_file *next;
    bool is_open;
    bool is_synced;    /* to the disk before it is named. It is, unless this is cleared */
    bool outlives_run; /* set it to have its temporary left for a later run to read */
    int descriptor;
    _Atomic uint64_t bytes_written;
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* empty for a device or pipe, which is written in place */
    FILE *spool;              /* where the bytes wait, if a pipe is to get them; or NULL */
} atomic_file;

/* Makes the folders above `path` as needed. A link to a file is replaced, so resolve a path that
 * the user gave. A file that is replaced hands on its owner, group and permissions. */
bool atomic_open(atomic_file *file, const char *path, roccv_error *error);

/* Whether the process was started with this descriptor, open for writing. If not, errno says so. */
bool atomic_was_given(int descriptor);

/* It leaves `path` as it was, and the cause of a failure in errno. */
bool atomic_make_folders_above(char *path);

bool atomic_write(atomic_file *file, const void *bytes, size_t size, roccv_error *error);

/* The same, as a piece_taker. */
bool atomic_take(void *file, const void *bytes, size_t size, roccv_error *error);

/* Opens a file that is to be written out of order and with atomic_write_at() alone. */
bool atomic_open_seekable(atomic_file *file, const char *path, roccv_error *error);

/* Any thread may call it. */
bool atomic_write_at(atomic_file *file, uint64_t offset, const void *bytes, size_t size,
                     roccv_error *error);

bool atomic_truncate(atomic_file *file, uint64_t size, roccv_error *error);

/* Gives the file its name, and closes it. Discard it if this fails. */
bool atomic_publish(atomic_file *file, roccv_error *error);

/* Closes and removes the file, if it is open. */
void atomic_discard(atomic_file *file);

/* Removes the temporaries of all open files, when the process is about to end. */
void atomic_abandon_all(void);

/* Whether a run that is still going has locked the file. */
bool file_is_held(int descriptor);

/* The name that a temporary of `path` takes when `number` others are there. False if too long. */
bool atomic_temporary(const char *path, int number, char *temporary);

/* Removes the temporaries of `path` that killed runs have left. */
void atomic_clear(const char *path);

/* Opens, writes and publishes, without the wait for the disk. */
bool atomic_save(const char *path, const void *bytes, size_t size, roccv_error *error);
