#include "lib/api/inputs.h"

#include "lib/base/error.h"

roccv_inputs *roccv_inputs_open(const roccv_job *job, roccv_inputs_info *info, roccv_error *error)
{
    roccv_inputs *inputs = allocate_zeroed(sizeof *inputs, error);
    if (!inputs)
        return NULL;
    input_list *list = &inputs->files.inputs;
    inputs->request = (roccv_job){job->pipeline, job->seed, .inputs = job->inputs};
    inputs->request.inputs.splits_samples = true;
    list->needs = (input_needs){"a loader", .is_shuffled = true, .needs_labels = true};
    if (!annotations_do_without(job->pipeline, error) ||
        !files_open(&inputs->files, &inputs->request, &(output_places){0}, error) ||
        (list->count == 0 && !FAIL(error, ROCCV_BAD_USAGE, "no inputs: no image was found"))) {
        roccv_inputs_close(inputs);
        return NULL;
    }
    *info = (roccv_inputs_info){list->count, list->skipped,
                                (const char *const *)list->classes.names.items,
                                list->classes.names.count};
    return inputs;
}

void roccv_inputs_close(roccv_inputs *inputs)
{
    files_close(&inputs->files);
    free(inputs);
}

bool roccv_inputs_describe(roccv_inputs *inputs, size_t index, char name[PATH_MAX], int32_t *label,
                           roccv_error *error)
{
    sample_source source = files_source(&inputs->files);
    input_sample sample = {0};
    if (index >= source.count)
        return FAIL(error, ROCCV_BAD_USAGE, "there is no input %zu", index);
    bool is_found = source.at(source.state, index, &sample, error) &&
                    path_print(name, error, "%s", sample.input.name);
    if (is_found && label && !(is_found = source.find_parts(source.state, &sample, error)))
        error_prefix(error, "%s", name);
    if (label)
        *label = sample.input.label;
    sample_free(&sample);
    return is_found;
}

void roccv_inputs_relabel(roccv_inputs *inputs, const int32_t *labels)
{
    inputs->files.labels = labels;
}
