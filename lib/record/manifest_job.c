/* The job that a manifest records, for doing it again. */
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/record/recorded.h"

bool roccv_manifest_give_commands(roccv_manifest *manifest, const roccv_input_options *given,
                                  roccv_error *error)
{
    size_t next = 0;
    for (size_t i = 0; i < given->path_count; i++)
        if (!given->are_commands[i])
            return FAIL(error, ROCCV_BAD_USAGE, "%s is no " ROCCV_PIPE " command", given->paths[i]);
    if (given->path_count != manifest->commands)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "%s: the job read %zu " ROCCV_PIPE
                    " command%s, and %zu %s given. A manifest does not "
                    "record them, so give them again after its name",
                    manifest->path, manifest->commands, manifest->commands == 1 ? "" : "s",
                    given->path_count, given->path_count == 1 ? "is" : "are");
    for (size_t i = 0; i < manifest->input_paths.count; i++)
        if (manifest->are_commands.items[i])
            manifest->input_paths.items[i] = given->paths[next++];
    manifest->commands = 0;
    return true;
}

roccv_job roccv_manifest_job(const roccv_manifest *manifest)
{
    return manifest->job;
}

bool roccv_manifest_has_outputs(const roccv_manifest *manifest)
{
    return manifest->output || manifest->job.inputs.masks_output || manifest->boxes_output;
}

static bool reads_standard_input(const roccv_input_options *inputs)
{
    for (size_t i = 0; i < inputs->path_count; i++)
        if (strcmp(inputs->paths[i], STANDARD_STREAM) == 0)
            return true;
    return false;
}

bool roccv_manifest_whole_job(const roccv_manifest *manifest, roccv_job *job, roccv_error *error)
{
    if (manifest->has_lost_outputs || reads_standard_input(&manifest->job.inputs))
        return FAIL(error, ROCCV_BAD_USAGE,
                    "%s: the job used standard input or output, so run it again yourself",
                    manifest->path);
    *job = manifest->job;
    job->decode.profile = manifest->profile;
    job->output = manifest->written;
    const char *format = manifest->job.output.as_format;
    if (format && (!job->output.format || strcmp(format, "auto") == 0))
        job->output.format = strcmp(format, "auto") == 0 ? NULL : format;
    return true;
}
