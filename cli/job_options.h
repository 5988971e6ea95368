/* The options that several commands share. Each table's target is a roccv_job. */
#pragma once

#include "cli/options.h"

extern const roccv_option input_options[];      /* --files-from and --shard */
extern const roccv_option annotation_options[]; /* --masks and --boxes */

/* Reads the operands PIPELINE INPUT... into the job, runs `body`, and returns its exit status. */
int with_pipeline(roccv_job *job, operand_list operands, int (*body)(roccv_job *, void *),
                  void *context);
