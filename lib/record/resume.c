#include "lib/record/resume.h"

#include <stdlib.h>

#include "lib/base/atomic_file.h"
#include "lib/base/hash.h"
#include "lib/base/tar.h"
#include "lib/record/settings.h"
#include "lib/sample/input.h"

typedef struct {
    const destination *plan;
    input_list *inputs;
    double since;
    manifest_writer *manifest;
    bool *marks;             /* of the inputs to set aside */
    size_t remaining;        /* of those that have been looked at */
    ARRAY(uint64_t) members; /* the sorted hashes of a tar's names */
    roccv_error *error;
} sieve;

/* When the file was last written; or, with `or_touched`, moved or given other permissions. */
static double file_time(const char *path, bool or_touched)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    return modified_at(or_touched ? &(struct stat){.st_mtim = status.st_ctim} : &status);
}

/* The latest time of the input and of the files that are read beside it. */
static double input_time(const input_list *inputs, input_entry input, bool or_touched)
{
    if (input.kind == INPUT_STDIN)
        return INFINITY;
    double latest = input.kind == INPUT_SYNTH ? 0 : file_time(input.path, or_touched);
    FOR_EACH_TEXT (pattern, &inputs->side_patterns) {
        char path[PATH_MAX];
        if (side_path(pattern, input, path, &(roccv_error){0}))
            latest = fmax(latest, file_time(path, or_touched));
    }
    return latest;
}

/* When the output was finished, or -1. An empty one is what a power cut leaves. */
static double output_time(const sieve *s, const char *path)
{
    struct stat status;
    atomic_clear(path);
    bool is_finished = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                       modified_at(&status) >= s->since;
    return is_finished ? modified_at(&status) : -1;
}

static bool has_masks(const sieve *s, size_t index, double changed)
{
    bool has_all = true;
    char path[PATH_MAX];
    for (int copy = 0; s->plan->masks[0] && copy < s->plan->traits.copies; copy++)
        has_all &= destination_of(s->plan, ROLE_MASK, inputs_at(s->plan->inputs, index), copy, path,
                                  &(roccv_error){0}) &&
                   output_time(s, path) >= changed;
    return has_all;
}

/* Inputs must come here in order. `is_whole` tells that every copy is stored. */
static bool decide(sieve *s, size_t index, input_state state, bool is_whole, double changed)
{
    is_whole &= has_masks(s, index, changed);
    bool is_done = is_whole;
    inputs_set_state(s->inputs, index, state);
    if (is_whole && s->manifest &&
        !manifest_keep(s->manifest, inputs_at(s->inputs, index).name, fmax(changed, s->since),
                       s->remaining, &is_done, s->error))
        return false;
    if (is_done && s->plan->writes_boxes)
        inputs_set_state(s->inputs, index, INPUT_FOR_BOXES);
    s->marks[index] = is_done && !s->plan->writes_boxes;
    s->remaining += !s->marks[index];
    return true;
}

static bool sift_files(sieve *s, size_t index)
{
    double oldest = INFINITY;
    for (int copy = 0; copy < s->plan->traits.copies; copy++) {
        char path[PATH_MAX];
        if (!destination_of(s->plan, ROLE_PICTURE, inputs_at(s->plan->inputs, index), copy, path,
                            s->error))
            return false;
        oldest = fmin(oldest, output_time(s, path));
    }
    double changed = oldest < 0 ? 0 : input_time(s->inputs, inputs_at(s->inputs, index), false);
    return decide(s, index, changed <= oldest ? INPUT_STORED : INPUT_TO_DO, changed <= oldest,
                  changed);
}

static int compare_hashes(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool note_member(void *context, const tar_member *member, roccv_error *error)
{
    sieve *s = context;
    return array_append(&s->members, error, hash_name(member->name));
}

static bool list_members(sieve *s, const char *path)
{
    roccv_error damage;
    if (!array_resize(&s->members, 0, &damage) || !tar_scan(path, note_member, s, &damage))
        return false;
    array_sort(&s->members, compare_hashes);
    return true;
}

static int copies_in_tar(const sieve *s, size_t index)
{
    int count = 0;
    for (int copy = 0; copy < s->plan->traits.copies; copy++) {
        char member[PATH_MAX];
        count += destination_of(s->plan, ROLE_PICTURE, inputs_at(s->plan->inputs, index), copy,
                                member, &(roccv_error){0}) &&
                 array_find(&s->members, compare_hashes, &(uint64_t){hash_name(member)});
    }
    return count;
}

/* A tar is finished or not as a whole. Inputs that failed when it was made are tried again all the
 * same, so that they are named and counted as they were then. */
static bool sift_tar(sieve *s, size_t first, size_t end)
{
    char path[PATH_MAX];
    if (!destination_tar(s->plan, inputs_at(s->inputs, first), path, s->error))
        return false;
    double finished = output_time(s, path), changed = 0;
    bool is_finished = finished >= 0 && list_members(s, path);
    for (size_t i = first; is_finished && i < end; i++) {
        bool had_failed = copies_in_tar(s, i) == 0;
        changed = fmax(changed, input_time(s->inputs, inputs_at(s->inputs, i), had_failed));
        is_finished = changed <= finished;
    }
    for (size_t i = first; i < end; i++) {
        int copies = is_finished ? copies_in_tar(s, i) : 0;
        input_state state = !is_finished ? INPUT_TO_DO : copies ? INPUT_STORED : INPUT_LEFT_OUT;
        if (!decide(s, i, state, copies == s->plan->traits.copies, changed))
            return false;
    }
    return true;
}

static size_t end_of_tar(const sieve *s, size_t first)
{
    uint32_t number = destination_tar_number(s->plan, inputs_at(s->inputs, first));
    size_t end = first;
    while (end < s->inputs->count &&
           destination_tar_number(s->plan, inputs_at(s->inputs, end)) == number)
        end++;
    return end;
}

static void clear_beside(const roccv_output_options *options)
{
    const char *paths[] = {options->boxes, options->report, options->trace};
    char resolved[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && path_resolve(paths[i], resolved, &(roccv_error){0}))
            atomic_clear(resolved);
}

bool resume_sift(const destination *plan, const roccv_output_options *options, input_list *inputs,
                 double since, manifest_writer *manifest, roccv_error *error)
{
    clear_beside(options);
    ARRAY(bool) marks = {0};
    bool sifted = array_resize(&marks, inputs->count, error);
    sieve s = {plan, inputs, since, manifest, marks.items, .error = error};
    for (size_t first = 0, end; sifted && first < inputs->count; first = end) {
        end = plan->kind == TO_TARS ? end_of_tar(&s, first) : first + 1;
        sifted = plan->kind == TO_TARS ? sift_tar(&s, first, end) : sift_files(&s, first);
    }
    if (sifted)
        inputs_set_aside(inputs, s.marks);
    array_free(&marks);
    array_free(&s.members);
    return sifted;
}
