/* The sinks that write what the output options name. */
#pragma once

#include "lib/sink/destination.h"
#include "lib/sink/sink.h"

/* Each adds a sink for a plan that has been checked, and that outlives the list. */

/* A file for each part in this role: in a folder, or the one file that was named. */
bool folder_sink_open(sink_list *sinks, const destination *plan, part_role role,
                      roccv_error *error);
bool stack_sink_open(sink_list *sinks, const destination *plan, int threads, roccv_error *error);
bool tar_sink_open(sink_list *sinks, const destination *plan, roccv_error *error);

/* It follows the sink of the pictures, whose names it records. */
struct coco_set;
bool coco_sink_open(sink_list *sinks, const destination *plan, const char *path,
                    const struct coco_set *set, roccv_error *error);

/* Those of the masks and the pictures. */
bool outputs_open(sink_list *sinks, const destination *plan, int threads, roccv_error *error);

/* Replaces `file` with an image's bytes in the plan's format, and hashes them if that is needed. */
bool output_encode(const destination *plan, const sample_result *result, result_part *part,
                   byte_buffer *file, roccv_error *error);
