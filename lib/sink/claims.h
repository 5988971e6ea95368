/* Telling roccv's own files from the user's, among outputs whose names nobody typed.
 *
 * Before a run writes such files, it claims their names in the record of their folder, and when it
 * ends it adds their sizes. A file is roccv's own if a record in its folder, or in one above, has
 * its name and no other size. */
#pragma once

#include <sys/types.h>

#include "lib/sink/record_file.h"

/* One record's claims. */
typedef struct {
    char path[PATH_MAX]; /* of the record; empty if there is none */
    cJSON *record;
    const char *hashes; /* with sizes, sorted; NULL if the record has no list, and claims all */
    size_t count;
} claim_list;

/* A size of 0 goes with any claim of the name: an empty file is what a power cut leaves. */
bool claims_list(const claim_list *list, const char *path, off_t size);

typedef struct {
    claim_list own, other; /* the record that the run would claim in, and the last other to help */
    bool claims_all;
} claim_search;

/* Begins to search for the plan's results, or its masks. Close the search even if this fails. */
bool claims_open(claim_search *search, const destination *plan, part_role role, roccv_error *error);

/* Whether a run has claimed a file that destination_visit() gave. */
bool claims_hold(claim_search *search, const char *path, off_t size);

void claims_close(claim_search *search);

/* Claims every file of the plan that destination_visit() gives. */
bool claims_store(const destination *plan, roccv_error *error);

/* Records the sizes of those files, once written. `input_count` is from before --resume set any
 * aside. */
bool claims_settle(const destination *plan, size_t input_count, roccv_error *error);
