/* The sinks that write what the output options name. */
#pragma once

#include "lib/sink/destination.h"
#include "lib/sink/sink.h"

/* Each adds a sink for a plan that has been checked, and that outlives the list. */

/* Files in a folder, or the one file that was named: of the results, or of the masks. */
bool folder_sink_open(sink_list *sinks, destination *plan, bool takes_masks, roccv_error *error);
bool frame_sink_open(sink_list *sinks, const destination *plan, roccv_error *error);
bool stack_sink_open(sink_list *sinks, const destination *plan, int threads, roccv_error *error);
bool tar_sink_open(sink_list *sinks, destination *plan, roccv_error *error);

/* It follows the sink of the pictures, whose names it records. */
struct coco_set;
bool coco_sink_open(sink_list *sinks, const destination *plan, const char *path,
                    struct coco_set *set, roccv_error *error);

/* It comes before the sink of the pictures: one that a run left with no labels would pass for a
 * background. */
struct yolo_writer;
bool yolo_sink_open(sink_list *sinks, const destination *plan, const struct yolo_writer *writer,
                    roccv_error *error);

/* The first refuses options that make no sense. */
bool measures_check(const roccv_output_options *options, const roccv_pipeline *pipeline,
                    roccv_error *error);
bool measures_sink_open(sink_list *sinks, const roccv_output_options *options,
                        const roccv_pipeline *pipeline, roccv_error *error);

/* Adds a sink that only tells of the formats, which the job may ask about from then on. */
void outputs_declare(sink_list *sinks, destination *plan);

/* Those of the masks and the pictures. */
bool outputs_open(sink_list *sinks, destination *plan, int threads, roccv_error *error);

/* Replaces `file` with an image's bytes in the plan's format, and hashes them. */
bool output_encode(const destination *plan, const sample_result *result, result_part *part,
                   byte_buffer *file, roccv_error *error);

/* For a stack or tar with no results, which is not written. An older one must not pass for it, so
 * that goes; unless inputs have failed, and then the job does. */
bool output_leave_empty(const char *path, bool has_failures, roccv_error *error);

/* Replaces `bytes` with those of a part that is carried along, and adds them to a hash of all such.
 */
bool output_load_carried(const sample_part *part, byte_buffer *bytes, uint64_t *hash,
                         roccv_error *error);
