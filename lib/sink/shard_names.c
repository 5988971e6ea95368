/* Keeping the shards of a job from writing to the same file. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/sink/yolo_place.h"

#define PLACEHOLDER "{shard}"

static bool is_stream(const char *path)
{
    struct stat status;
    return strcmp(path, STANDARD_STREAM) == 0 ||
           (stat(path, &status) == 0 && S_ISCHR(status.st_mode));
}

static bool fill_in(const char *path, int index, char *filled, roccv_error *error)
{
    char done[PATH_MAX] = "";
    for (const char *at; (at = strstr(path, PLACEHOLDER)); path = at + strlen(PLACEHOLDER))
        if (!path_print(filled, error, "%s%.*s%d", done, (int)(at - path), path, index) ||
            !path_print(done, error, "%s", filled))
            return false;
    return path_print(filled, error, "%s%s", done, path);
}

/* A shard leaves out its own output only. It would take another's for inputs, and then deal them
 * differently from the shards that started earlier. */
static bool check_outside_inputs(const roccv_input_options *inputs, const char *path,
                                 roccv_error *error)
{
    char output[PATH_MAX], folder[PATH_MAX];
    if (inputs->shard.count < 2 || !path || !strstr(path, PLACEHOLDER))
        return true;
    if (!path_resolve(path, output, error))
        return false;
    for (size_t i = 0; i < inputs->path_count; i++) {
        size_t length = realpath(inputs->paths[i], folder) ? strlen(folder) : 0;
        if (length && strncmp(output, folder, length) == 0 && output[length] == '/' &&
            !strstr(output + length, "/."))
            return FAIL(error, ROCCV_BAD_USAGE,
                        "shards would read each other's %s; put it outside %s", path,
                        inputs->paths[i]);
    }
    return true;
}

char *roccv_name_shard_outputs(roccv_job *job, roccv_error *error)
{
    roccv_output_options *output = &job->output;
    roccv_shard *shard = &job->inputs.shard;
    int tar_size = destination_tar_size(output);
    if (shard->count > 1 && tar_size && !strstr(output->path, PLACEHOLDER))
        shard->block = tar_size;

    struct {
        const char **path;
        bool may_be_shared;
    } outputs[2 + RECORD_OUTPUTS] = {
        {&output->path, tar_size || destination_kind_of(output) == TO_FOLDER},
        {&output->masks, !destination_is_one_mask(output)}};
    for (int i = 0; i < RECORD_OUTPUTS; i++) {
        outputs[2 + i].path = record_output_path(output, i);
        outputs[2 + i].may_be_shared =
            (outputs[2 + i].path == &output->labels && destination_kind_of(output) == TO_TARS) ||
            (outputs[2 + i].path == &output->boxes && yolo_is_output(output));
    }
    char *names = malloc(COUNT_OF(outputs) * PATH_MAX);
    bool named = (names || FAIL_NO_MEMORY(error)) &&
                 (destination_kind_of(output) == TO_TARS ||
                  (check_outside_inputs(&job->inputs, output->path, error) &&
                   check_outside_inputs(&job->inputs, output->labels, error)));
    for (size_t i = 0; named && i < COUNT_OF(outputs); i++) {
        const char *path = *outputs[i].path;
        if (path && strstr(path, PLACEHOLDER)) {
            named = fill_in(path, shard->index, names + i * PATH_MAX, error);
            *outputs[i].path = names + i * PATH_MAX;
        } else if (path && shard->count > 1 && !outputs[i].may_be_shared && !is_stream(path)) {
            named = FAIL(error, ROCCV_BAD_USAGE,
                         "every shard would write %s: put " PLACEHOLDER " in its name", path);
        }
    }
    if (named)
        return names;
    blame_the_command(error);
    free(names);
    return NULL;
}
