#include "lib/io/sink.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/io/atomic_file.h"
#include "lib/io/codecs/npy.h"
#include "lib/io/destination.h"
#include "lib/io/encode.h"

struct result_sink {
    destination plan;
    int quality;
    char committed_path[PATH_MAX];
    atomic_file stack;
    image_shape row_shape;
    uint64_t rows;
};

bool sink_is_stack(const roccv_output_options *options)
{
    return destination_kind_of(options->path) == TO_STACK;
}

result_sink *sink_open(const roccv_output_options *options, const input_list *inputs,
                       const result_traits *traits, roccv_error *error)
{
    result_sink *sink = calloc(1, sizeof *sink);
    if (!sink) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    sink->quality = options->quality ? options->quality : DEFAULT_QUALITY;
    destination *plan = &sink->plan;
    if (destination_plan(plan, options, inputs, traits, error) &&
        destination_check(plan, options, error) &&
        (plan->kind != TO_STACK || atomic_open(&sink->stack, plan->path, error)))
        return sink;
    if (error->status == ROCCV_BAD_INPUT) /* an unusable name, which here is the user's */
        error->status = ROCCV_BAD_USAGE;
    free(sink);
    return NULL;
}

static bool has_own_files(const result_sink *sink)
{
    return sink->plan.kind == TO_FOLDER || sink->plan.kind == TO_FILE;
}

bool sink_store(const result_sink *sink, const sink_result *result, byte_buffer *scratch,
                roccv_error *error)
{
    char path[PATH_MAX];
    const image_codec *codec;
    encode_request request = {result->pixels, result->metadata, sink->quality};
    return !has_own_files(sink) ||
           (destination_of(&sink->plan, result->input, result->copy, path, &codec, error) &&
            encode_image(codec, request, sink->plan.traits.background, scratch, error) &&
            atomic_save(path, scratch->data, scratch->size, error));
}

typedef struct {
    char text[64];
} shape_text;

static shape_text describe(image_shape shape)
{
    shape_text description;
    snprintf(description.text, sizeof description.text, "%dx%d, %d channel%s, %s%s", shape.width,
             shape.height, shape.channels, shape.channels == 1 ? "" : "s",
             roccv_type_names[shape.type], shape.planar ? ", planar" : "");
    return description;
}

static bool check_row_shape(image_shape shape, image_shape first, roccv_error *error)
{
    bool same_size = shape.width == first.width && shape.height == first.height;
    if (same_size && shape.channels == first.channels && shape.type == first.type &&
        shape.planar == first.planar)
        return true;
    return FAIL(error, ROCCV_BAD_INPUT, "its shape (%s) is unlike the stack's first row (%s)%s",
                describe(shape).text, describe(first).text,
                same_size ? "" : "; resize or crop to one size, or write a folder");
}

static uint64_t expected_rows(const result_sink *sink)
{
    return sink->plan.inputs->count * sink->plan.traits.copies;
}

/* The header is written for a run with no failures, so that such a run can go down a pipe. */
static bool begin_stack(result_sink *sink, image_shape shape, roccv_error *error)
{
    npy_header header;
    sink->row_shape = shape;
    return npy_make_header(shape, expected_rows(sink), &header, error) &&
           atomic_write(&sink->stack, &header, sizeof header, error);
}

static bool append_row(result_sink *sink, const image_view *pixels, roccv_error *error)
{
    bool fits = sink->rows == 0 ? begin_stack(sink, pixels->shape, error)
                                : check_row_shape(pixels->shape, sink->row_shape, error);
    return fits && atomic_write(&sink->stack, pixels->data, shape_bytes(pixels->shape), error);
}

bool sink_commit(result_sink *sink, const sink_result *result, sink_place *place,
                 roccv_error *error)
{
    *place = (sink_place){.row = -1};
    if (has_own_files(sink)) {
        const image_codec *codec;
        place->path = sink->committed_path;
        return destination_of(&sink->plan, result->input, result->copy, sink->committed_path,
                              &codec, error);
    }
    if (sink->plan.kind == TO_STACK) {
        if (!append_row(sink, &result->pixels, error))
            return false;
        place->row = (int64_t)sink->rows++;
    }
    return true;
}

bool sink_publish(result_sink *sink, roccv_error *error)
{
    if (sink->rows == 0)
        return true;
    npy_header header;
    if (sink->rows != expected_rows(sink) &&
        !(npy_make_header(sink->row_shape, sink->rows, &header, error) &&
          atomic_patch(&sink->stack, &header, sizeof header, error)))
        return false;
    return atomic_publish(&sink->stack, error);
}

void sink_close(result_sink *sink)
{
    if (sink)
        atomic_discard(&sink->stack);
    free(sink);
}
