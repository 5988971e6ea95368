/* A comparison of two files or folders. compare.c sets it up, pairs.c pairs the files, values.c
 * compares each pair, and verdict.c and pictures.c tell what was found. */
#pragma once

#include <cJSON.h>

#include "cli/command.h"
#include "cli/junit.h"
#include "lib/roccv/check.h"

typedef struct {
    const char *path;
    roccv_images *images;
} side;

/* A file, member or tensor. It has several images if it is a stack, or a tar has its name again. */
typedef struct side_file {
    const char *name;
    int side;
    size_t first, count;
    struct side_file *partner;
} side_file;

enum { MOST_WORDS = 64 };

typedef struct {
    const char *words[MOST_WORDS];
    int count;
} word_list;

/* Of one file's values. */
typedef struct {
    double amount;
    bool is_percentage;
} allowance;

/* One element of a pair, and where it lies. */
typedef struct {
    const char *file;
    roccv_array shape; /* with no data, and of the type that it was compared in */
    roccv_element_pair values;
} located_pair;

typedef struct {
    const char *path; /* of an image or a folder, or NULL */
    bool is_folder;
    document figures; /* of the folder's page */
    size_t figure_count;
    image_view heat_map; /* of the worst pair so far */
    int status;
} diff_output;

typedef struct {
    roccv_tolerance tolerance;
    allowance max_differing;
    word_list excluded, manifests;
    roccv_decode_options decode;
    diff_output diff;
    junit_report junit;
    int common_type; /* that --dtype names, or ROCCV_NO_TYPE */
    bool json, of_folders;

    side sides[2];
    roccv_listing *listing; /* of the manifests, once a raw file has needed them */
    roccv_difference total;
    located_pair worst;
    size_t files, differing, left_out;
    size_t all_margin; /* files of which --margin leaves nothing */
    cJSON *differences;
    const char *misplaced;  /* a member that is at another place in the other tar */
    const char *blind_path; /* a file in which the tolerance spans black to white */
    bool hides_difference;  /* ...and which differs */
    bool has_fair_pair;     /* in some other file it does not */
} comparison;

static inline roccv_image_place place_of(const comparison *c, const side_file *file)
{
    return roccv_images_place(c->sides[file->side].images, file->first);
}

/* pairs.c: goes through both sides, and notes each file. */
void compare_files(comparison *c);

/* values.c: compares a file of the first side with its partner. */
void compare_pair(comparison *c, const side_file *file);

/* raw.c */

/* Reads those that were named. Returns the exit status, as do all the others that return an int. */
int read_manifests(comparison *c);

/* Gives the raw ones of a pair their shape and type, or says why it cannot. */
bool shape_raw_files(comparison *c, const side_file *file, roccv_array arrays[2],
                     roccv_error *error);

/* verdict.c */

__attribute__((format(printf, 3, 4))) void note_difference(comparison *c, const char *file,
                                                           const char *format, ...);
void note_values(comparison *c, const side_file *file, const roccv_array_pair *pair,
                 const roccv_difference *found);
void print_totals(const comparison *c);
int write_json(const comparison *c);

/* pictures.c */

int diff_open(comparison *c);
void diff_note_worst(comparison *c, const roccv_array_pair *pair, uint64_t index);

/* `pair` is NULL if the files could not be compared by their values. */
void diff_add(comparison *c, const char *file, const char *reason, const roccv_array_pair *pair,
              uint64_t index);
int diff_finish(comparison *c);
