/* A sink takes a job's results. Each result passes through all the job's sinks, in three rounds:
 *
 *     store    on any thread, in any order: the slow work, such as encoding and writing a file
 *     commit   one at a time, in input order: what needs that order, such as numbering a row
 *     fill     on any thread again: writing into the place that the commit has reserved
 *
 * Within a round the sinks take their turns, so a later one sees where an earlier has put a result.
 * A result that is RESULT_RESUMED has no pixels, and skips the first round.
 */
#pragma once

#include "lib/device/timeline.h"

/* What one draw has made of one part of its sample. */
typedef struct {
    const sample_part *from;
    image_view pixels; /* of an image, packed unless it was placed; of boxes, only the size */
    const roccv_box *boxes;
    size_t box_count;
    content_hash hash; /* of those, if a sink needs hashes and there are any; else empty */

    /* Set by the sink that writes it. Texts last until the next commit. */
    const char *path;       /* of its own file, or of its tar; or NULL */
    const char *member;     /* its name in that tar, or the id of its image in a COCO file */
    int64_t row;            /* of a stack or batch, or -1 */
    content_hash written;   /* of the bytes */
    const uint8_t *encoded; /* those, if the sink writes them in its commit */
    size_t encoded_size;

    const char *line; /* that an earlier manifest has for it, if it is resumed */

    /* The engine's. */
    int jpeg_quality; /* at which a GPU could encode it for the sinks, or 0 */
    byte_span scan;   /* that one has made of it */
    bool is_due;      /* to be computed */
    bool is_placed;
    bool checks_fill; /* it is a mask again, with another fill */
    image_plan plan;
} result_part;

typedef enum {
    RESULT_GOOD,
    RESULT_FAILED,
    RESULT_RESUMED /* an earlier run made it, and every sink has it still */
} result_state;

/* A file of its own that a part is written to. */
typedef struct written_file {
    struct written_file *next;
    const sample_part *from;
    const char *path;
    uint64_t size;
    content_hash hash;
    bool is_new; /* this run has made it */
} written_file;

/* One view of one draw of a sample. The views of a draw lie side by side, and fail together. */
typedef struct {
    input_sample *sample;
    int copy, view, view_count;
    result_state state;
    const char *failure;
    roccv_reason left_out; /* if that is no fault */
    result_part *parts;    /* the first picture, the other images, and then the boxes */
    int part_count;
    bool was_written; /* some sink did not have these very bytes already */
    uint64_t carried; /* a hash of what it has carried along, by output_load_carried(); or 0 */
    written_file *files;
    content_hash companions;   /* of the members that follow the picture's in a tar, or empty */
    const char *measure_lines; /* that --measures is to get */
    void *ticket; /* what the sink that holds the pictures leaves for itself, from round to round */
} sample_result;

/* `part` points to each of its images that part_is_result(). */
// NOLINTBEGIN(bugprone-macro-parentheses): it is declared here
#define FOR_EACH_IMAGE(part, result)                                                         \
    for (result_part *part = (result)->parts; part < (result)->parts + (result)->part_count; \
         part++)                                                                             \
        if (part_is_result(part->from))
/* `each` points to each view of its draw. */
#define FOR_EACH_VIEW(each, result)                       \
    for (sample_result *each = (result) - (result)->view; \
         each < (result) - (result)->view + (result)->view_count; each++)
// NOLINTEND(bugprone-macro-parentheses)

/* What it has made of one of its sample's parts, or NULL. That may be NULL too. */
result_part *result_of(const sample_result *result, const sample_part *from);

/* The same, for what sample_find() gives. */
result_part *result_find(const sample_result *result, part_role role);

/* Empty unless the result is good. */
const measure_set *measures_of(const sample_result *result);

/* For a sink that needs every result to be computed again. */
bool sink_recalls_nothing(void *state, sample_result *result);

/* Fails the result, and returns whether the job can go on: as it can after ROCCV_BAD_INPUT. */
bool result_fail(sample_result *result, roccv_error *error);

/* What a thread lends to the sinks. */
typedef struct {
    timeline *times;
    byte_buffer *scratch;
} sink_worker;

enum {
    NEEDS_PIXELS = 1,       /* in the host's memory, while they are stored */
    NEEDS_PIXELS_LATER = 2, /* until the last round; alone, it leaves them on their device */
    NEEDS_HASHES = 4,       /* and each plan's replay */
    NEEDS_PLANS = 8,        /* even of the results that are resumed */
    NEEDS_ENCODING = 16, /* what output_encode() does: the pixels, unless a GPU has encoded them */
    NEEDS_MEASURES = 32, /* and the boxes that stages trace. Hashes cover these too */
    NEEDS_METADATA = 64  /* EXIF and XMP */
};

/* Every function is optional, and is given the sink's own state. False ends the job; to fail only
 * the result, return result_fail(). */
typedef struct {
    unsigned needs;
    /* The format that it will write an input's pictures in, which decides what becomes of colours.
     */
    const struct image_codec *(*codec_for)(void *state, input_entry input);
    /* For a part that has been planned: see result_part. */
    int (*jpeg_quality)(void *state, const sample_result *result, const result_part *part);
    /* Before anything is computed, in a job that is done at once: points `pixels` at where the
     * results are to be, which come view by view, and sets `is_placed`. */
    bool (*place)(void *state, sample_result *const *results, size_t count, roccv_error *error);

    /* In a job that resumes, on any thread: whether it has the result from an earlier run. If all
     * that can tell say so, the result is not computed. */
    bool (*recall)(void *state, sample_result *result);

    bool (*store)(void *state, sample_result *result, sink_worker *worker,
                  roccv_error *error); /* good ones only */
    bool (*commit)(void *state, sample_result *result, roccv_error *error);
    bool (*fill)(void *state, sample_result *result, roccv_error *error);

    /* After every commit of a result that has failed, however late: takes back what was stored. */
    void (*retract)(void *state, const sample_result *result);
    /* The pixels that have been committed on a GPU are about to be overwritten. */
    bool (*flush)(void *state, roccv_error *error);
    /* After the last result of a job that has not stopped: gives files their names. */
    bool (*finish)(void *state, roccv_error *error);
    /* Always. It discards whatever is not finished. */
    void (*close)(void *state);
} sink_type;

typedef struct {
    const sink_type *type;
    void *state;
    bool owns_state;
} result_sink;

enum { MOST_SINKS = 12 };

/* Zeroed, it is empty. */
typedef struct {
    unsigned needs; /* of them all */
    bool fills;
    int count;
    result_sink items[MOST_SINKS];
} sink_list;

/* Adds a sink whose state is the caller's. */
void sinks_add(sink_list *sinks, const sink_type *type, void *state);

/* Adds one with `size` zeroed bytes of state, which the list frees. Returns them, or NULL. */
void *sinks_create(sink_list *sinks, const sink_type *type, size_t size, roccv_error *error);

/* Each calls that function of every sink that has one. */
const struct image_codec *sinks_codec_for(const sink_list *sinks, input_entry input);
int sinks_jpeg_quality(const sink_list *sinks, const sample_result *result,
                       const result_part *part);
bool sinks_place(const sink_list *sinks, sample_result *const *results, size_t count,
                 roccv_error *error);
bool sinks_recall(const sink_list *sinks, sample_result *result);
bool sinks_store(const sink_list *sinks, sample_result *result, sink_worker *worker,
                 roccv_error *error);
bool sinks_commit(const sink_list *sinks, sample_result *result, roccv_error *error);
bool sinks_fill(const sink_list *sinks, sample_result *result, roccv_error *error);
bool sinks_flush(const sink_list *sinks, roccv_error *error);
bool sinks_finish(const sink_list *sinks, roccv_error *error);
void sinks_close(sink_list *sinks);
