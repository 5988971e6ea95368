/* The checks that keep a run from destroying its inputs, its own results or the user's files. */
#include "lib/sink/destination.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/base/atomic_file.h"
#include "lib/sink/claims.h"
#include "lib/sink/output_name.h"

/* Stands for a name or a file, so that a million of them can be sorted in little memory. */
typedef struct {
    uint64_t high, low;
    size_t input;
} keyed_input;

typedef struct {
    destination *plan;
    /* Resolved; empty if there is none. */
    char manifest[PATH_MAX], report[PATH_MAX], trace[PATH_MAX], labels[PATH_MAX], boxes[PATH_MAX];
    ARRAY(keyed_input)
    files; /* the inputs by device and inode; listed once an output is found to exist */
    bool overwrites;

    /* Of the files that are being visited. */
    claim_search claims;
    bool is_new_folder;
    const char *results; /* the main output, unless they are its own */
    roccv_error *error;
} output_check;

static int compare_keys(const void *left, const void *right)
{
    const keyed_input *a = left, *b = right;
    if (a->high != b->high)
        return a->high < b->high ? -1 : 1;
    return (a->low > b->low) - (a->low < b->low);
}

/* Stands in place of an input's index. */
#define SIDE_FILE SIZE_MAX

static bool list_file(output_check *check, const char *path, size_t input)
{
    struct stat status;
    return stat(path, &status) != 0 ||
           array_append(&check->files, check->error,
                        (keyed_input){status.st_dev, status.st_ino, input});
}

static bool list_side_files(output_check *check, const char *pattern)
{
    const input_list *inputs = check->plan->inputs;
    if (!side_path_varies(pattern))
        return list_file(check, pattern, SIDE_FILE);
    for (size_t i = 0; i < inputs->total; i++) {
        char path[PATH_MAX];
        if (side_path(pattern, inputs_at(inputs, i), path, &(roccv_error){0}) &&
            !list_file(check, path, SIDE_FILE))
            return false;
    }
    return true;
}

static bool list_input_files(output_check *check)
{
    const input_list *inputs = check->plan->inputs;
    if (!array_resize(&check->files, 0, check->error))
        return false;
    const char *previous = NULL; /* the rows of a batch share a path, as do a tar's members */
    for (size_t i = 0; i < inputs->total; i++) {
        input_entry entry = inputs_at(inputs, i);
        if (entry.kind != INPUT_SYNTH && entry.path != previous && !list_file(check, entry.path, i))
            return false;
        previous = entry.path;
    }
    FOR_EACH_TEXT (pattern, &inputs->side_patterns)
        if (!list_side_files(check, pattern))
            return false;
    FOR_EACH_TEXT (other, &inputs->other_files)
        if (!list_file(check, other, SIDE_FILE))
            return false;
    array_sort(&check->files, compare_keys);
    return true;
}

/* Files are compared by identity, which sees through every kind of link. */
static bool check_is_no_input(output_check *check, const char *path, const struct stat *status)
{
    if (!check->files.items && !list_input_files(check))
        return false;
    keyed_input key = {status->st_dev, status->st_ino, 0};
    const keyed_input *found = array_find(&check->files, compare_keys, &key);
    if (found && found->input == SIDE_FILE)
        return FAIL(check->error, ROCCV_BAD_USAGE,
                    "writing %s would overwrite a file that the job reads", path);
    return !found || FAIL(check->error, ROCCV_BAD_USAGE, "writing %s would overwrite the input %s",
                          path, inputs_at(check->plan->inputs, found->input).path);
}

static bool check_differs(output_check *check, const char *path, const char *other,
                          const char *role)
{
    struct stat status;
    return strcmp(path, other) != 0 || (stat(path, &status) == 0 && S_ISCHR(status.st_mode)) ||
           FAIL(check->error, ROCCV_BAD_USAGE, "%s would be both the %s and another output", path,
                role);
}

static bool check_is_apart(output_check *check, const char *path)
{
    return check_differs(check, path, check->manifest, "manifest") &&
           check_differs(check, path, check->report, "report") &&
           check_differs(check, path, check->trace, "trace") &&
           check_differs(check, path, check->labels, "labels") &&
           check_differs(check, path, check->boxes, "boxes");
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
static bool check_named(output_check *check, const char *resolved, char *target)
{
    char path[PATH_MAX];
    struct stat status;
    if (!find_target(resolved, path, check->error))
        return false;
    bool replaces =
        strcmp(path, STANDARD_STREAM) != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    check->plan->replaces_files |= replaces;
    return (!replaces || check_is_no_input(check, path, &status)) && check_is_apart(check, path) &&
           path_print(target, check->error, "%s", path);
}

static bool add_side_file(output_check *check, const char *typed, char *slot)
{
    char path[PATH_MAX];
    struct stat status;
    if (!typed)
        return true;
    if (!*path_base(typed) || (stat(typed, &status) == 0 && S_ISDIR(status.st_mode)))
        return FAIL(check->error, ROCCV_BAD_USAGE, "'%s' must name a file, not a folder", typed);
    if (strstr(path_base(typed), SETTINGS_FILE))
        return FAIL(check->error, ROCCV_BAD_USAGE, "%s is the name of roccv's own record", typed);
    return output_check_name(typed, NAME_IS_LITERAL, check->error) &&
           path_resolve(typed, path, check->error) && check_named(check, path, slot);
}

/* One that the job named may replace only roccv's own file. A device or pipe is written in place,
 * but a link that leads nowhere would be lost. */
static bool check_unnamed(void *context, const char *path, roccv_error *error)
{
    output_check *check = context;
    struct stat status;
    if (!check_is_apart(check, path) || !check_differs(check, path, check->results, "result"))
        return false;
    if (check->is_new_folder || lstat(path, &status) != 0 ||
        (!(S_ISLNK(status.st_mode) && stat(path, &status) != 0) && !S_ISREG(status.st_mode)))
        return true;
    check->plan->replaces_files = true;
    if (!check_is_no_input(check, path, &status))
        return false;
    if (check->plan->replaces_foreign_files || claims_hold(&check->claims, path, status.st_size))
        return true;
    check->plan->replaces_foreign_files = true;
    return check->overwrites ||
           FAIL(error, ROCCV_BAD_USAGE,
                "%s is already there, and roccv has no record of writing it; write elsewhere, or "
                "give --overwrite to replace such files",
                path);
}

static bool check_files(output_check *check, part_role role, const char *results)
{
    const destination *plan = check->plan;
    check->results = results;
    check->is_new_folder = (role == ROLE_MASK || plan->kind == TO_FOLDER) &&
                           access(role == ROLE_MASK ? plan->masks : plan->path, F_OK) != 0;
    bool safe = claims_open(&check->claims, plan, role, check->error) &&
                destination_visit(plan, role, check_unnamed, check, check->error);
    claims_close(&check->claims);
    return safe;
}

static keyed_input keyed_by_name(const char *start, const char *end, size_t input)
{
    XXH128_hash_t hash = XXH3_128bits(start, (size_t)(end - start));
    return (keyed_input){hash.high64, hash.low64, input};
}

/* Sorts the names, and returns the first of two that are the same, or NULL. */
static const keyed_input *find_twins(keyed_input *names, size_t count)
{
    qsort(names, count, sizeof *names, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (compare_keys(&names[i - 1], &names[i]) == 0)
            return &names[i - 1];
    return NULL;
}

static bool fail_collision(const output_check *check, size_t a, size_t b)
{
    char path[PATH_MAX], first[PATH_MAX], second[PATH_MAX];
    const destination *plan = check->plan;
    return destination_of(plan, ROLE_PICTURE, inputs_at(plan->inputs, a), 0, path, check->error) &&
           FAIL(check->error, ROCCV_BAD_USAGE, "%s and %s would both be written to %s%s",
                input_title(inputs_at(plan->inputs, a < b ? a : b), first),
                input_title(inputs_at(plan->inputs, a < b ? b : a), second),
                plan->kind == TO_TARS ? "the sample of " : "", path);
}

/* If two inputs collide at all, their first copies do. In a tar, two files that share a key would
 * be read as one sample. */
static bool check_names(output_check *check, keyed_input *names)
{
    const destination *plan = check->plan;
    size_t count = plan->inputs->total;
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX] = "";
        if (!destination_of(plan, ROLE_PICTURE, inputs_at(plan->inputs, i), 0, path, check->error))
            return false;
        bool by_key = plan->kind == TO_TARS && inputs_at(plan->inputs, i).kind != INPUT_MEMBER;
        names[i] = keyed_by_name(path, by_key ? path_suffixes(path) : strchr(path, '\0'), i);
    }
    const keyed_input *twins = find_twins(names, count);
    return !twins || fail_collision(check, twins[0].input, twins[1].input);
}

static bool fail_mask_collision(const output_check *check, size_t mask, size_t other,
                                const char *kind)
{
    char path[PATH_MAX], first[PATH_MAX], second[PATH_MAX];
    const destination *plan = check->plan;
    return destination_of(plan, ROLE_MASK, inputs_at(plan->inputs, mask), 0, path, check->error) &&
           FAIL(check->error, ROCCV_BAD_USAGE,
                "the mask of %s and the %s of %s would both be written to %s",
                input_title(inputs_at(plan->inputs, mask), first), kind,
                input_title(inputs_at(plan->inputs, other), second), path);
}

/* Masks may share a folder with images of another format. */
static bool check_mask_names(output_check *check, keyed_input *names)
{
    const destination *plan = check->plan;
    size_t count = plan->inputs->total;
    char path[PATH_MAX];
    for (size_t i = 0; i < count; i++) {
        if (!destination_of(plan, ROLE_MASK, inputs_at(plan->inputs, i), 0, path, check->error))
            return false;
        names[i] = keyed_by_name(path, strchr(path, '\0'), i);
    }
    const keyed_input *twins = find_twins(names, count);
    if (twins)
        return fail_mask_collision(check, twins[0].input, twins[1].input, "mask");
    for (size_t i = 0; plan->kind == TO_FOLDER && i < count; i++) {
        if (!destination_of(plan, ROLE_PICTURE, inputs_at(plan->inputs, i), 0, path, check->error))
            return false;
        keyed_input image = keyed_by_name(path, strchr(path, '\0'), i);
        const keyed_input *mask = bsearch(&image, names, count, sizeof image, compare_keys);
        if (mask)
            return fail_mask_collision(check, mask->input, i, "result");
    }
    return true;
}

static bool check_masks(output_check *check, const char *results)
{
    char target[PATH_MAX];
    if (!check->plan->is_one_mask)
        return check_files(check, ROLE_MASK, results);
    return check_named(check, check->plan->masks, target) &&
           check_differs(check, target, results, "result");
}

bool destination_check(destination *plan, const roccv_output_options *options, roccv_error *error)
{
    output_check check = {.plan = plan, .overwrites = options->overwrite, .error = error};
    char results[PATH_MAX] = "";
    bool safe = add_side_file(&check, options->manifest, check.manifest) &&
                add_side_file(&check, options->report, check.report) &&
                add_side_file(&check, options->trace, check.trace) &&
                add_side_file(&check, plan->writes_cls ? NULL : options->labels, check.labels) &&
                add_side_file(&check, options->boxes, check.boxes);
    plan->replaces_files = false; /* those are no results */
    safe = safe && (plan->kind == TO_NOWHERE || check_named(&check, plan->path, results)) &&
           (!destination_is_resumable(plan) || check_files(&check, ROLE_PICTURE, "")) &&
           (!plan->masks[0] || check_masks(&check, results));
    array_free(&check.files);

    ARRAY(keyed_input) names = {0};
    if (safe && (plan->kind == TO_FOLDER || plan->kind == TO_TARS))
        safe = array_resize(&names, plan->inputs->total, error) && check_names(&check, names.items);
    if (safe && destination_has_mask_folder(plan))
        safe = array_resize(&names, plan->inputs->total, error) &&
               check_mask_names(&check, names.items);
    array_free(&names);
    return safe;
}
