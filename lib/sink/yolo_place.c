#include "lib/sink/yolo_place.h"

#include <sys/stat.h>

#include "lib/annotations/yolo.h"
#include "lib/sink/output_name.h"

bool yolo_is_output(const roccv_output_options *options)
{
    const char *typed = options->boxes;
    struct stat status;
    if (!typed || strcmp(typed, STANDARD_STREAM) == 0 || path_leads_to_descriptor(typed) >= 0)
        return false;
    return !*path_base(typed) ||
           (stat(typed, &status) == 0 ? S_ISDIR(status.st_mode) : !output_looks_like_a_file(typed));
}

/* A folder has one ledger, whatever shares it. */
static bool open_ledger(destination *plan, roccv_error *error)
{
    char prefix[PATH_MAX];
    if (!path_print(prefix, error, "%s/", plan->yolo))
        return false;
    output_ledger *own = &plan->ledgers[COUNT_OF(plan->ledgers) - 1];
    for (plan->yolo_ledger = plan->ledgers; plan->yolo_ledger < own; plan->yolo_ledger++)
        if (strcmp(plan->yolo_ledger->prefix, prefix) == 0)
            return true;
    bool opened = ledger_open(own, prefix, plan->inputs->options.shard, error);
    own->claims_all = false; /* no release without a ledger wrote such files */
    return opened;
}

bool yolo_place_open(destination *plan, const roccv_output_options *options, roccv_error *error)
{
    struct stat status;
    if (!yolo_is_output(options))
        return options->yolo_task == ROCCV_YOLO_AUTO ||
               FAIL(error, ROCCV_BAD_USAGE, "--yolo-task-out needs a folder as --boxes-out");
    if (!output_check_name(options->boxes, NAME_IS_LITERAL, error) ||
        !path_resolve(options->boxes, plan->yolo, error))
        return false;
    if (stat(plan->yolo, &status) == 0 && !S_ISDIR(status.st_mode))
        return FAIL(error, ROCCV_BAD_USAGE, "--boxes-out '%s' is not a folder", options->boxes);
    return open_ledger(plan, error);
}

bool yolo_path_of(const destination *plan, const input_sample *sample, result_number number,
                  char *path, roccv_error *error)
{
    char picture[PATH_MAX];
    bool is_named = plan->kind == TO_FOLDER || plan->kind == TO_TARS ||
                    (plan->kind == TO_FILE && !destination_takes_many(plan) &&
                     codec_for_extension(path_extension(plan->path)));
    if (!(is_named ? destination_of(plan, sample, &sample->picture, number, picture, error)
                   : destination_name(plan, sample->input, number, YOLO_EXTENSION, picture, error)))
        return false;
    const char *name = plan->kind == TO_FOLDER             ? picture + strlen(plan->path) + 1
                       : plan->kind == TO_FILE && is_named ? path_base(picture)
                                                           : picture;
    return path_print(path, error, "%s/%.*s" YOLO_EXTENSION, plan->yolo,
                      (int)(path_extension(name) - name), name);
}

bool yolo_data_path(const destination *plan, char *path, roccv_error *error)
{
    return path_print(path, error, "%s/" YOLO_DATA_FILE, plan->yolo);
}
