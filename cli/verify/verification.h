/* roccv verify. verify.c goes through the manifests, and findings.c tells what is found. */
#pragma once

#include <cJSON.h>

#include "cli/junit.h"
#include "lib/roccv/check.h"

typedef struct {
    const char *path;
    roccv_manifest *manifest;
    roccv_input_options commands;
    roccv_verdict verdict;
    bool checks_outputs;
} recorded_job;

typedef struct {
    roccv_job job; /* only its engine options count */
    const char *root;
    bool outputs, update, quiet, json;
    junit_report junit;

    recorded_job *jobs;
    int count;
    cJSON *manifests, *unlisted, *removed; /* the lists of the JSON */
} verification;

void note_verdict(verification *check, const recorded_job *recorded, const roccv_report *report);

/* Of a job that could not be read or run, after the complaint. */
void note_broken(verification *check, const recorded_job *recorded);

/* Each is a roccv_path_visitor of a verification. */
void note_unlisted(void *context, const char *path);
void note_removed(void *context, const char *path);

/* Writes the JSON and the XML, and returns the exit status. */
int finish_findings(verification *check, int status);
