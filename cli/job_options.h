/* The options that several commands share. Each table's target is a roccv_job. */
#pragma once

#include "cli/options.h"

extern const option_def input_options[];      /* --files-from and --shard */
extern const option_def annotation_options[]; /* --masks and --boxes */
extern const option_def seed_options[];       /* --seed */
extern const option_def decode_options[];     /* how inputs become pixels */
extern const option_def engine_options[];     /* those that change no pixel */

/* "auto", "cpu", "gpu" or "gpu:N", into a roccv_device. */
bool option_device(const option_def *option, const char *text, void *field);

/* Reads the operands PIPELINE INPUT... into the job, runs `body`, and returns its exit status. */
int with_pipeline(roccv_job *job, operand_list operands, int (*body)(roccv_job *, void *),
                  void *context);
