/* Where results go: a folder of files, one image, a stacked tensor, tars, or nowhere. */
#pragma once

#include "lib/base/hash.h"
#include "lib/sample/metadata.h"
#include "lib/source/inputs.h"

typedef struct result_sink result_sink;

/* What the command line alone says about the results. It decides their names and formats. */
typedef struct {
    int copies;         /* --repeat; at least 1 */
    bool beyond_u16;    /* an image file comes out as a float, i8 or u32, --dtype included */
    bool bf16;          /* results are bf16 */
    bool planar;        /* an image file comes out planar */
    bool normalised;    /* values leave 0..1, so that no image format can hold them */
    bool thresholded;   /* results are two-level, which a lossy format would spoil */
    bool is_coded;      /* their channels are no colours, which it would spoil too */
    bool holds_classes; /* --color index, whose numbers must stay exact */
    roccv_background background; /* for alpha that a format cannot hold */
} result_traits;

/* Of a result's file, and of the members that follow it in a tar. Empty if there are none. */
typedef struct {
    content_hash own, companions;
} written_hashes;

/* What waits for a result's commit: its members of a tar, and the hashes for a manifest. */
typedef struct {
    byte_buffer bytes;
    size_t own_size; /* of its own, which come before those that its sample shares */
    written_hashes hashes;
} stored_result;

typedef struct {
    size_t input; /* its index in the list */
    int copy;
    image_view pixels;       /* packed, and in host memory */
    image_metadata metadata; /* the input's; a profile that no longer fits is left out */
    stored_result *stored;   /* kept by the caller from the store to the commit */
} sink_result;

/* Whether the output is one stacked tensor, which makes RGB the default colour. */
bool sink_is_stack(const roccv_output_options *options);

/* Refuses, as ROCCV_BAD_USAGE and before writing anything, outputs that would overwrite an input
 * or each other, the manifest and report among them. `options` and `inputs` must outlive it. */
result_sink *sink_open(const roccv_output_options *options, const input_list *inputs,
                       const result_traits *traits, int threads, roccv_error *error);

const struct destination *sink_destination(const result_sink *sink);

/* Writes the result if it is a file of its own, or packs it for a tar. Any thread may call it, in
 * any order, each with a `scratch` that it keeps between calls. */
bool sink_store(const result_sink *sink, const sink_result *result, byte_buffer *scratch,
                roccv_error *error);

/* Where a result went. */
typedef struct {
    const char *path;   /* its own file or its tar, or NULL; good until the next commit */
    const char *member; /* its name in the tar, or NULL; likewise */
    int64_t row;        /* its row of the stack, or -1 */
    written_hashes hashes;
} sink_place;

/* Comes to an input, failed or not, before its commits. A tar that ends before it is published. */
bool sink_reach(result_sink *sink, size_t input, roccv_error *error);

/* Follows a successful store, one call at a time and in input order. It numbers a stack's row, and
 * does not read the pixels. A shape unlike the first row's is ROCCV_BAD_INPUT. */
bool sink_commit(result_sink *sink, const sink_result *result, sink_place *place,
                 roccv_error *error);

/* Writes the pixels of a row that has been committed. Any thread may call it, in any order. */
bool sink_fill_row(result_sink *sink, int64_t row, const void *pixels, roccv_error *error);

/* Gives a stack or the last tar its final name. A stack with no rows is not written. */
bool sink_publish(result_sink *sink, roccv_error *error);

/* Discards whatever is not published. `sink` may be NULL. */
void sink_close(result_sink *sink);
