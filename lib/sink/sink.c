#include "lib/sink/sink.h"

#include <stdlib.h>

#include "lib/codec/encode.h"
#include "lib/sink/destination.h"
#include "lib/sink/stack.h"
#include "lib/sink/webdataset.h"

struct result_sink {
    destination plan;
    stack_writer stack;
    tar_writer tars;
    bool hashes; /* for a manifest */
    char committed_path[PATH_MAX], committed_member[PATH_MAX];
};

bool sink_is_stack(const roccv_output_options *options)
{
    return destination_kind_of(options) == TO_STACK;
}

static bool open_stack(result_sink *sink, const char *labels, int threads, roccv_error *error)
{
    const destination *plan = &sink->plan;
    char resolved[PATH_MAX] = "";
    sink->stack = (stack_writer){plan->is_safetensors,
                                 plan->inputs->count * (size_t)plan->traits.copies, threads};
    return (!labels || path_resolve(labels, resolved, error)) &&
           stack_open(&sink->stack, plan->path, resolved, error);
}

result_sink *sink_open(const roccv_output_options *options, const input_list *inputs,
                       const result_traits *traits, int threads, roccv_error *error)
{
    result_sink *sink = calloc(1, sizeof *sink);
    if (!sink) {
        error_set_no_memory(error);
        return NULL;
    }
    destination *plan = &sink->plan;
    sink->tars.plan = plan;
    sink->hashes = options->manifest != NULL;
    if (destination_plan(plan, options, inputs, traits, error) &&
        destination_check(plan, options, error) &&
        (plan->kind != TO_STACK || open_stack(sink, options->labels, threads, error)))
        return sink;
    blame_the_command(error);
    sink_close(sink);
    return NULL;
}

const destination *sink_destination(const result_sink *sink)
{
    return &sink->plan;
}

/* A file that an earlier run left stays, unless it is not what the manifest is about to say. */
static bool store_file(const char *path, input_state state, content_hash hash, byte_buffer *encoded,
                       roccv_error *error)
{
    content_hash stored;
    return (state == INPUT_STORED && hash_file(path, &stored, &(roccv_error){0}) &&
            strcmp(stored.hex, hash.hex) == 0) ||
           atomic_save(path, encoded->data, encoded->size, error);
}

bool sink_store(const result_sink *sink, const sink_result *result, byte_buffer *scratch,
                roccv_error *error)
{
    const destination *plan = &sink->plan;
    input_state state = inputs_at(plan->inputs, result->input).state;
    if (plan->kind == TO_NOWHERE || plan->kind == TO_STACK ||
        (plan->kind == TO_FOLDER && state == INPUT_STORED && !sink->hashes))
        return true;

    char path[PATH_MAX];
    const image_codec *codec;
    encode_request request = {result->pixels, result->metadata, plan->quality};
    if (!destination_of(plan, result->input, result->copy, path, &codec, error) ||
        !encode_image(codec, request, plan->traits.background, scratch, error))
        return false;
    stored_result *stored = result->stored;
    stored->hashes = (written_hashes){0};
    if (sink->hashes)
        stored->hashes.own = hash_bytes(scratch->data, scratch->size);
    if (plan->kind != TO_TARS)
        return store_file(path, state, stored->hashes.own, scratch, error);
    if (!webdataset_pack(plan, result->input, path, scratch, stored, error))
        return false;
    if (sink->hashes && stored->bytes.size > stored->own_size)
        stored->hashes.companions = hash_bytes(stored->bytes.data + stored->own_size,
                                               stored->bytes.size - stored->own_size);
    return state != INPUT_LEFT_OUT ||
           FAIL(error, ROCCV_BAD_INPUT,
                "it failed when its tar was made, but no longer does; remove that tar and resume");
}

bool sink_reach(result_sink *sink, size_t input, roccv_error *error)
{
    return sink->plan.kind != TO_TARS || webdataset_reach(&sink->tars, input, error);
}

bool sink_commit(result_sink *sink, const sink_result *result, sink_place *place,
                 roccv_error *error)
{
    const destination *plan = &sink->plan;
    input_entry input = inputs_at(plan->inputs, result->input);
    char *path = sink->committed_path, *member = sink->committed_member;
    const image_codec *codec;
    *place = (sink_place){.row = -1};
    switch (plan->kind) {
    case TO_NOWHERE: return true;
    case TO_STACK:
        return stack_add_row(&sink->stack, result->pixels.shape, input.label, &place->row, error);
    case TO_TARS:
        *place = (sink_place){path, member, -1, result->stored->hashes};
        return destination_tar(plan, input, path, error) &&
               destination_of(plan, result->input, result->copy, member, &codec, error) &&
               (input.state != INPUT_TO_DO ||
                webdataset_append(&sink->tars, member, result->stored, error));
    default:
        *place = (sink_place){path, NULL, -1, result->stored->hashes};
        return destination_of(plan, result->input, result->copy, path, &codec, error);
    }
}

bool sink_fill_row(result_sink *sink, int64_t row, const void *pixels, roccv_error *error)
{
    return stack_fill_row(&sink->stack, row, pixels, error);
}

bool sink_publish(result_sink *sink, roccv_error *error)
{
    return stack_publish(&sink->stack, error) && webdataset_publish(&sink->tars, error);
}

void sink_close(result_sink *sink)
{
    if (!sink)
        return;
    stack_close(&sink->stack);
    atomic_discard(&sink->tars.file);
    free(sink);
}
