#include "lib/sink/guard.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "lib/base/threads.h"
#include "lib/resume/record_file.h"
#include "lib/sink/output_name.h"
#include "lib/sink/read_files.h"
#include "lib/sink/sample_names.h"
#include "lib/sink/yolo_place.h"

enum { FILES_AT_ONCE = 4096 };

/* An output whose name nobody typed. */
typedef struct {
    size_t path; /* an offset into the texts */
    output_ledger *ledger;
    bool is_in_the_way;
    struct stat status;
} unnamed_file;

struct output_guard {
    destination *plan;
    const roccv_output_options *options;
    bool is_new_folder[2];                  /* of the results, and of the masks */
    char records[RECORD_OUTPUTS][PATH_MAX]; /* resolved; empty if there is none */
    char results[PATH_MAX];                 /* likewise */
    read_files read;
    output_ledger other; /* the last of another folder that knew a file */

    hash_table names;  /* of what is written: one past where the title of its input is */
    byte_spool titles; /* each begins with 'm' if it is of a mask */
    uint64_t next_tar; /* those before it have been checked */
    size_t results_so_far;
    char last_folder[PATH_MAX], last_resolved[PATH_MAX]; /* of a file from a stream of names */
    ARRAY(struct stat) replaced; /* the files that named outputs are to replace */
    bool has_met_input;          /* among the outputs, which is no fault of one input */

    ARRAY(unnamed_file) batch;
    byte_buffer texts;
};

static bool note_written(const output_guard *guard, const char *path, roccv_error *error)
{
    return !guard->plan->listing || buffer_add_text(guard->plan->listing, path, error);
}

static bool check_differs(const char *path, const char *other, const char *role, roccv_error *error)
{
    struct stat status;
    return strcmp(path, other) != 0 || (stat(path, &status) == 0 && S_ISCHR(status.st_mode)) ||
           FAIL(error, ROCCV_BAD_USAGE, "%s would be both the %s and another output", path, role);
}

static bool check_is_apart(const output_guard *guard, const char *path, roccv_error *error)
{
    for (int i = 0; i < RECORD_OUTPUTS; i++)
        if (!check_differs(path, guard->records[i], record_outputs[i].role, error))
            return false;
    return true;
}

/* The file that a descriptor leads to, if it is one; or else the path itself. */
static bool find_target(const char *resolved, char *target, roccv_error *error)
{
    int descriptor = path_descriptor(resolved);
    char link[PATH_MAX];
    struct stat status;
    if (descriptor >= 0 && !atomic_was_given(descriptor))
        return FAIL(error, ROCCV_MACHINE_FAILED, "cannot write %s: %s",
                    descriptor == STDOUT_FILENO ? "to standard output" : resolved, strerror(errno));
    bool is_file = descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                   path_print(link, error, "/proc/self/fd/%d", descriptor) &&
                   realpath(link, target);
    return is_file || path_print(target, error, "%s", resolved);
}

/* An output that the user named may replace anything but an input. */
static bool check_named(output_guard *guard, const char *resolved, char *target, roccv_error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (!find_target(resolved, path, error))
        return false;
    bool replaces =
        strcmp(path, STANDARD_STREAM) != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return (!replaces || (read_files_check(&guard->read, path, &status, error) &&
                          array_append(&guard->replaced, error, status))) &&
           check_is_apart(guard, path, error) && path_print(target, error, "%s", path);
}

static bool check_record(output_guard *guard, const char *typed, char *target, roccv_error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (!*path_base(typed) || (stat(typed, &status) == 0 && S_ISDIR(status.st_mode)))
        return FAIL(error, ROCCV_BAD_USAGE, "'%s' must name a file, not a folder", typed);
    if (is_own_record(path_base(typed)))
        return FAIL(error, ROCCV_BAD_USAGE, "%s is the name of roccv's own record", typed);
    return output_check_name(typed, NAME_IS_LITERAL, error) && path_resolve(typed, path, error) &&
           check_named(guard, path, target, error) && note_written(guard, path, error);
}

/* A run may have written here with an output further up, or further down. A record with no ledger
 * is believed of its own run's folder, but not from above it. */
static bool is_in_other_ledger(output_guard *guard, const unnamed_file *file, const char *path)
{
    output_ledger *other = &guard->other;
    uint64_t size = (uint64_t)file->status.st_size;
    if (*other->prefix && strncmp(path, other->prefix, strlen(other->prefix)) == 0 &&
        ledger_has_file(other, path, size))
        return true;
    for (size_t length = strlen(path); length > 0; length--) {
        char prefix[PATH_MAX], settings[PATH_MAX];
        roccv_error ignored;
        if (path[length - 1] != '/' || !path_print(prefix, &ignored, "%.*s", (int)length, path) ||
            !path_print(settings, &ignored, "%s" SETTINGS_FILE, prefix) ||
            access(settings, F_OK) != 0)
            continue;
        ledger_close(other);
        bool is_open = ledger_open(other, prefix, (roccv_shard){0}, &ignored);
        other->claims_all &=
            length >= (size_t)(path_base(file->ledger->prefix) - file->ledger->prefix);
        if (is_open && ledger_has_file(other, path, size))
            return true;
    }
    return false;
}

/* A device or pipe is written in place, but a link that leads nowhere would be lost. */
static void look_at_output(void *context, size_t index, int thread)
{
    (void)thread;
    const output_guard *guard = context;
    unnamed_file *file = &guard->batch.items[index];
    const char *path = (const char *)guard->texts.data + file->path;
    struct stat *status = &file->status;
    file->is_in_the_way =
        lstat(path, status) == 0 &&
        ((S_ISLNK(status->st_mode) && stat(path, status) != 0) || S_ISREG(status->st_mode));
}

static bool is_given_up(const roccv_output_options *options, const char *path)
{
    return options->overwrite ||
           (options->may_replace && options->may_replace(options->may_replace_context, path));
}

static bool check_may_replace(output_guard *guard, const unnamed_file *file, const char *path,
                              roccv_error *error)
{
    guard->has_met_input = !read_files_check(&guard->read, path, &file->status, error);
    return !guard->has_met_input &&
           (ledger_has_file(file->ledger, path, (uint64_t)file->status.st_size) ||
            is_given_up(guard->options, path) || is_in_other_ledger(guard, file, path) ||
            FAIL(error, ROCCV_BAD_USAGE,
                 "%s is already there, and roccv has no record of writing it; write elsewhere, or "
                 "give --overwrite to replace such files",
                 path));
}

static bool check_batch(output_guard *guard, roccv_error *error)
{
    threads_share_waits(guard->batch.count, look_at_output, guard);
    bool is_safe = true;
    FOR_EACH (file, &guard->batch) {
        const char *path = (const char *)guard->texts.data + file->path;
        is_safe = is_safe &&
                  (!file->is_in_the_way || check_may_replace(guard, file, path, error)) &&
                  ledger_claim(file->ledger, path, error);
    }
    guard->batch.count = guard->texts.size = 0;
    return is_safe;
}

static bool add_to_batch(output_guard *guard, const char *path, output_ledger *ledger,
                         roccv_error *error)
{
    return array_append(&guard->batch, error, (unnamed_file){guard->texts.size, ledger}) &&
           buffer_add_text(&guard->texts, path, error) &&
           (guard->batch.count < FILES_AT_ONCE || check_batch(guard, error));
}

static bool add_unnamed(output_guard *guard, const char *path, bool is_mask, roccv_error *error)
{
    output_ledger *ledger = destination_ledger(guard->plan, is_mask);
    if (!check_is_apart(guard, path, error) || !note_written(guard, path, error) ||
        (is_mask && !check_differs(path, guard->results, "result", error)))
        return false;
    if (guard->is_new_folder[is_mask])
        return ledger_claim(ledger, path, error);
    return add_to_batch(guard, path, ledger, error);
}

static bool fail_collision(const output_guard *guard, uint64_t place, const char *title,
                           const char *path, roccv_error *error)
{
    char other[PATH_MAX + 1] = "";
    uint64_t left = spool_size(&guard->titles) - place;
    if (!spool_read(&guard->titles, place, other, left < PATH_MAX ? left : PATH_MAX, error))
        return false;
    if (*title != 'm' && *other != 'm')
        return FAIL(error, ROCCV_BAD_INPUT,
                    "%s and %s would both be written to %s%s; --on-collision rename keeps both",
                    other + 1, title + 1, guard->plan->kind == TO_TARS ? "the sample of " : "",
                    path);
    const char *mask = *other == 'm' ? other : title, *rest = mask == other ? title : other;
    return FAIL(error, ROCCV_BAD_INPUT,
                "the mask of %s and the %s of %s would both be written to %s", mask + 1,
                *rest == 'm' ? "mask" : "result", rest + 1, path);
}

static bool take_name(output_guard *guard, const output_name *name, roccv_error *error)
{
    char text[PATH_MAX], title[PATH_MAX];
    uint64_t place = spool_size(&guard->titles) + 1;
    snprintf(title, sizeof title, "%c%s", name->kind == NAME_OF_MASK ? 'm' : 'r',
             input_title(name->input, text));
    return table_swap(&guard->names, name->key, place, &place, error) &&
           spool_append(&guard->titles, title, strlen(title) + 1, error) &&
           (place == 0 || fail_collision(guard, place - 1, title, name->path, error));
}

static bool add_yolo_file(output_guard *guard, const char *path, roccv_error *error)
{
    return check_is_apart(guard, path, error) && note_written(guard, path, error) &&
           check_differs(path, guard->results, "result", error) &&
           add_to_batch(guard, path, guard->plan->yolo_ledger, error);
}

static bool check_yolo_folder(output_guard *guard, roccv_error *error)
{
    const destination *plan = guard->plan;
    char data[PATH_MAX];
    return check_is_apart(guard, plan->yolo, error) &&
           (plan->kind == TO_FOLDER ||
            check_differs(plan->yolo, guard->results, "result", error)) &&
           yolo_data_path(plan, data, error) && add_yolo_file(guard, data, error);
}

static bool check_tar(output_guard *guard, input_entry input, roccv_error *error)
{
    const destination *plan = guard->plan;
    uint64_t number = destination_tar_number(plan, input);
    char path[PATH_MAX];
    if (!plan->tar_size || destination_is_others(plan, input) || number < guard->next_tar)
        return true;
    guard->next_tar = number + 1;
    return destination_tar(plan, number, path, error) && add_unnamed(guard, path, false, error);
}

static bool check_name(void *guard, const output_name *name, roccv_error *error)
{
    return (!name->may_clash || take_name(guard, name, error)) &&
           (!name->is_own_file ||
            (name->kind == NAME_OF_BOXES
                 ? add_yolo_file(guard, name->path, error)
                 : add_unnamed(guard, name->path, name->kind == NAME_OF_MASK, error)));
}

static bool check_names(output_guard *guard, const input_sample *sample, roccv_error *error)
{
    return input_duplicate_of(sample->input) ||
           names_visit(guard->plan, sample, check_name, guard, error);
}

static bool check_sample(void *guard, input_sample *sample, roccv_error *error)
{
    return check_tar(guard, sample->input, error) && check_names(guard, sample, error);
}

/* A program that is still listing a folder may come upon what this job has written. */
static bool check_is_no_output(output_guard *guard, const char *path, roccv_error *error)
{
    char folder[PATH_MAX], resolved[PATH_MAX];
    uint64_t is_result = 0;
    if (!path_print(folder, error, "%.*s.", (int)(path_base(path) - path), path) ||
        (strcmp(folder, guard->last_folder) != 0 &&
         !(path_resolve(folder, guard->last_resolved, error) &&
           path_print(guard->last_folder, error, "%s", folder))) ||
        !path_print(resolved, error, "%s/%s", guard->last_resolved, path_base(path)) ||
        !table_get(&guard->names, table_key_of_text(resolved, 0), &is_result, error))
        return false;
    return !is_result || FAIL(error, ROCCV_BAD_INPUT, "it is one of this job's own results");
}

static bool check_is_not_replaced(void *context, const char *path, bool is_input,
                                  roccv_error *error)
{
    const output_guard *guard = context;
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    FOR_EACH (output, &guard->replaced)
        if (output->st_dev == status.st_dev && output->st_ino == status.st_ino)
            return FAIL(error, ROCCV_BAD_USAGE, "an output would overwrite %s %s",
                        is_input ? "the input" : "a file that the job reads,", path);
    return true;
}

bool guard_vet(void *context, input_sample *sample, roccv_error *error)
{
    const output_guard *guard = context;
    return guard->replaced.count == 0 ||
           read_files_visit(guard->plan->inputs, sample, check_is_not_replaced, context, error);
}

/* A file that may not be written fails its input; but a tar is many inputs'. */
bool guard_admit(void *context, input_sample *sample, roccv_error *error)
{
    output_guard *guard = context;
    input_entry input = sample->input;
    const destination *plan = guard->plan;
    bool may_replace = ((plan->kind == TO_FOLDER || plan->tar_size) && !guard->is_new_folder[0]) ||
                       (destination_has_mask_folder(plan) && !guard->is_new_folder[1]);
    if (may_replace && !read_files_add(&guard->read, sample, error))
        return false;
    FOR_EACH_PART (part, sample)
        guard->results_so_far +=
            part_is_result(part) && input.kind != INPUT_FAULT && !input.is_foreign;
    if (!destination_check_count(guard->plan, guard->results_so_far, error) ||
        !(check_tar(guard, input, error) && check_batch(guard, error)))
        return blame_the_command(error);
    if (input.kind == INPUT_FILE && !check_is_no_output(guard, input.path, error))
        return false;
    bool is_safe = check_names(guard, sample, error) && check_batch(guard, error);
    guard->batch.count = guard->texts.size = 0;
    if (!is_safe && error->status == ROCCV_BAD_USAGE && !guard->has_met_input)
        error->status = ROCCV_BAD_INPUT;
    return is_safe;
}

/* Visits the tars of the series that lie past this job's last. */
static bool check_later_tars(output_guard *guard, bool removes, roccv_error *error)
{
    const destination *plan = guard->plan;
    char path[PATH_MAX];
    if (!plan->tar_size || plan->inputs->has_gaps)
        return true;
    const char *base = path_base(plan->path);
    size_t before = (size_t)(output_counter(plan->path) - base);
    uint64_t end = (plan->inputs->places + (uint64_t)plan->tar_size - 1) / (uint64_t)plan->tar_size;
    DIR *folder = path_print(path, error, "%.*s.", (int)(base - plan->path), plan->path)
                      ? opendir(path)
                      : NULL;
    bool is_safe = true;
    for (const struct dirent *entry; is_safe && folder && (entry = readdir(folder));) {
        uint64_t number =
            strlen(entry->d_name) > before ? strtoull(entry->d_name + before, NULL, 10) : 0;
        unnamed_file file = {.ledger = destination_ledger(guard->plan, false)};
        if (number < end || !destination_tar(plan, number, path, &(roccv_error){0}) ||
            strcmp(path_base(path), entry->d_name) != 0 || stat(path, &file.status) != 0)
            continue;
        is_safe = check_may_replace(guard, &file, path, error);
        if (is_safe && removes)
            unlink(path);
    }
    if (folder)
        closedir(folder);
    return is_safe;
}

static bool check_results(output_guard *guard, roccv_error *error)
{
    const destination *plan = guard->plan;
    char path[PATH_MAX];
    for (int i = 0; i < plan->stacks; i++)
        if ((plan->kind == TO_STACK && !destination_stack(plan, i, path, error)) ||
            !check_named(guard, plan->kind == TO_STACK ? path : plan->path, guard->results,
                         error) ||
            (plan->kind != TO_FOLDER && !plan->tar_size &&
             !note_written(guard, plan->kind == TO_STACK ? path : plan->path, error)))
            return false;
    return true;
}

static bool check_all(output_guard *guard, const roccv_output_options *options, roccv_error *error)
{
    destination *plan = guard->plan;
    char mask[PATH_MAX];
    for (int i = 0; i < RECORD_OUTPUTS; i++) {
        const char *typed = *record_output_path(options, i);
        if (typed && !(typed == options->labels && plan->writes_cls) &&
            !(record_output_path(options, i) == &options->boxes && *plan->yolo) &&
            !check_record(guard, typed, guard->records[i], error))
            return false;
    }
    guard->is_new_folder[0] = plan->kind == TO_FOLDER && access(plan->path, F_OK) != 0;
    guard->is_new_folder[1] = access(plan->masks, F_OK) != 0;
    bool has_unnamed = plan->kind == TO_FOLDER || plan->kind == TO_TARS ||
                       destination_has_mask_folder(plan) || *plan->yolo;
    return (plan->kind == TO_NOWHERE || check_results(guard, error)) &&
           (!plan->is_one_mask || (check_named(guard, plan->masks, mask, error) &&
                                   note_written(guard, plan->masks, error) &&
                                   check_differs(mask, guard->results, "result", error))) &&
           (!*plan->yolo || check_yolo_folder(guard, error)) &&
           (plan->inputs->has_streams || !has_unnamed ||
            (inputs_walk(plan->inputs, check_sample, guard, error) && check_batch(guard, error) &&
             check_later_tars(guard, false, error)));
}

output_guard *guard_open(destination *plan, const roccv_output_options *options, roccv_error *error)
{
    output_guard *guard = allocate_zeroed(sizeof *guard, error);
    if (!guard)
        return NULL;
    guard->plan = plan;
    guard->options = options;
    guard->read.inputs = plan->inputs;
    if (check_all(guard, options, error))
        return guard;
    guard_close(guard);
    return NULL;
}

bool guard_finish(output_guard *guard, roccv_error *error)
{
    return check_later_tars(guard, true, error);
}

void guard_close(output_guard *guard)
{
    if (!guard)
        return;
    read_files_free(&guard->read);
    ledger_close(&guard->other);
    table_free(&guard->names);
    spool_free(&guard->titles);
    array_free(&guard->batch);
    array_free(&guard->replaced);
    buffer_free(&guard->texts);
    free(guard);
}
