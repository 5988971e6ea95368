#include "lib/source/files.h"

#include "lib/pipeline/pipeline.h"

bool files_open(file_source *files, const roccv_job *request, const output_places *outputs,
                roccv_error *error)
{
    const roccv_pipeline *pipeline = request->pipeline;
    input_list *inputs = &files->inputs;
    roccv_input_options options = request->inputs;
    options.masks = request->annotations.masks;
    files->seed = request->seed;
    FOR_EACH (stage, &pipeline->stages)
        inputs->opens_every_tar |= stage->def->needs_largest_shape;
    /* No output may replace a file that the pipeline reads. */
    return inputs_gather(inputs, &options, outputs, error) &&
           pipeline_list_side_files(pipeline, &inputs->side_patterns, error) &&
           buffer_append(&inputs->other_files, pipeline->files.data, pipeline->files.size, error) &&
           annotations_open(&files->annotations, request, inputs, error);
}

void files_close(file_source *files)
{
    coco_free(&files->annotations.boxes);
    inputs_free(&files->inputs);
}

static part_origin origin_of(const file_source *files, input_entry input)
{
    const byte_buffer *piped = &files->inputs.standard_input;
    switch (input.kind) {
    case INPUT_FILE: return (part_origin){FROM_FILE, .path = input.path};
    case INPUT_ROW: return (part_origin){FROM_ROW, .path = input.path, .offset = input.row};
    case INPUT_SYNTH:
        return (part_origin){FROM_SYNTH, .path = input.path, .offset = input.row,
                             .seed = files->seed};
    case INPUT_STDIN: return (part_origin){FROM_BYTES, .size = piped->size, .bytes = piped->data};
    default: return inputs_member_origin(&files->inputs, input);
    }
}

static void sample_at(void *state, size_t index, input_sample *sample)
{
    const file_source *files = state;
    input_entry input = inputs_at(&files->inputs, index);
    sample_begin(sample, input, index, origin_of(files, input));
}

static bool complete(void *state, input_sample *sample, roccv_error *error)
{
    const file_source *files = state;
    return annotations_add(&files->annotations, sample, error) &&
           (sample->input.kind != INPUT_MEMBER ||
            inputs_add_members(&files->inputs, sample, error));
}

sample_source files_source(file_source *files, size_t count)
{
    return (sample_source){files, count, sample_at, complete};
}
