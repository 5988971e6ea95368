/* A comparison of two files or folders: compare.c sets it up, pairs.c makes it, and verdict.c tells
 * what it found. */
#pragma once

#include <cJSON.h>

#include "cli/command.h"
#include "lib/roccv/check.h"

/* One of the two operands, and the file of it that is being compared. */
typedef struct {
    const char *path;
    roccv_images *images;
    size_t first, count; /* the file's images: several if it is a stack */
} side;

/* The difference over some images, and where in them it is largest. */
typedef struct {
    roccv_difference sums;
    size_t images[2];
} tally;

enum { MOST_PATTERNS = 64 };

typedef struct {
    const char *patterns[MOST_PATTERNS];
    int count;
} pattern_list;

typedef struct {
    roccv_tolerance tolerance;
    pattern_list excluded;
    roccv_decode_options decode;
    const char *heat_map;
    bool json;

    side sides[2];
    bool of_folders;
    tally total;
    size_t files, differing;
    cJSON *differences;
    size_t left_out;
    const char *misplaced;  /* a member that is at another place in the other tar */
    const char *blind_path; /* a file in which the tolerance spans black to white */
    bool hides_difference;  /* ...and which differs */
    bool has_fair_pair;     /* in some other file it does not */
} comparison;

static inline roccv_image_place place_of(const comparison *c, int which, size_t index)
{
    return roccv_images_place(c->sides[which].images, index);
}

/* pairs.c */

/* Goes through both sides, and notes each file that differs. */
void compare_files(comparison *c);

/* verdict.c. Those that return an int give the exit status, after complaining. */

__attribute__((format(printf, 3, 4))) void note_difference(comparison *c, const char *file,
                                                           const char *format, ...);
void print_totals(const comparison *c);
int write_json(const comparison *c);
int write_heat_map(const comparison *c);
