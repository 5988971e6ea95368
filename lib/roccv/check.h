/** @file
 * Looking at data: its statistics, and whether it is as a manifest records.
 */
#pragma once

#include "lib/roccv/compare.h"

/** Counts the formats and sizes of a job's results, and finds their mean and deviation. Returns
 * that as the JSON of `roccv stats`, to free(); or NULL. Either way, free the report afterwards. */
char *roccv_stats(const roccv_job *job, roccv_report *report, roccv_error *error);

typedef struct roccv_manifest roccv_manifest;

/** The manifest's paths are taken from `root`, or from its own folder if that is NULL. */
roccv_manifest *roccv_manifest_read(const char *path, const char *root, roccv_error *error);

/** A manifest holds no command. Give its job's again, as roccv_expand_inputs() has left them,
 * before it is verified. They must outlive it. */
bool roccv_manifest_give_commands(roccv_manifest *manifest, const roccv_input_options *given,
                                  roccv_error *error);

/** Does the work again, and writes nothing. */
roccv_job roccv_manifest_job(const roccv_manifest *manifest);

/** The job as it was given, which writes its outputs and the manifest again. It fails if that
 * cannot be done after a verification. */
bool roccv_manifest_whole_job(const roccv_manifest *manifest, roccv_job *job, roccv_error *error);

/** Whether the job wrote anything but the manifest. */
bool roccv_manifest_has_outputs(const roccv_manifest *manifest);

void roccv_manifest_free(roccv_manifest *manifest);

typedef enum {
    ROCCV_RESULT_CHANGED,
    ROCCV_INPUT_CHANGED,
    ROCCV_INPUT_MISSING,
    ROCCV_INPUT_ADDED,
    ROCCV_OUTPUT_CHANGED,
    ROCCV_OUTPUT_MISSING,
    ROCCV_FINDING_KINDS
} roccv_finding_kind;

typedef struct {
    roccv_finding_kind kind;
    char *text; /**< the name of what it is about, and any details */
} roccv_finding;

/** All is as recorded if there are no findings. */
typedef struct {
    roccv_finding *findings;
    size_t finding_count, counts[ROCCV_FINDING_KINDS];
    size_t corrected; /**< changed results that a fault, since corrected, accounts for */
    size_t matches, same_failures, same_outputs;
    size_t
        lossy_outputs; /**< that decode to the right size, of which an old manifest tells no more */
} roccv_verdict;

/** Runs the manifest's job, once, with any engine options and observer; and with `outputs`, reads
 * back the files that it wrote. Either way, free the verdict and the report afterwards. */
bool roccv_verify(roccv_manifest *manifest, const roccv_job *job, bool outputs,
                  roccv_verdict *verdict, roccv_report *report, roccv_error *error);

void roccv_verdict_free(roccv_verdict *verdict);

/** The outputs that some manifests list. */
typedef struct roccv_listing roccv_listing;

roccv_listing *roccv_listing_open(roccv_error *error);
bool roccv_listing_add(roccv_listing *listing, roccv_manifest *manifest, roccv_error *error);
void roccv_listing_close(roccv_listing *listing);

/** Whether a roccv_listing has the file. It suits roccv_output_options.may_replace. */
bool roccv_listing_has(const void *listing, const char *path);

/** Gives the shape and type of a result that is a file, or a raw `member` of a tar. */
bool roccv_listing_describe(const roccv_listing *listing, const char *path, const char *member,
                            roccv_array *array);

typedef void roccv_path_visitor(void *context, const char *path);

/** Visits the files in the jobs' folders of outputs that are not listed, hidden, or read by them.
 */
void roccv_listing_find_unlisted(const roccv_listing *listing, roccv_path_visitor *visit,
                                 void *context);

/** Removes and visits the listed files that `kept` does not list; but only those that are in one of
 * its folders of outputs, and still have any hash that was recorded. */
void roccv_listing_remove(const roccv_listing *listing, const roccv_listing *kept,
                          roccv_path_visitor *visit, void *context);
