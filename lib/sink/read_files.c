#include "lib/sink/read_files.h"

#include "lib/base/error.h"
#include "lib/base/threads.h"

enum { FILES_AT_ONCE = 4096 };
#define NO_INPUT UINT64_MAX

typedef struct {
    size_t path; /* an offset into the texts */
    bool is_input, exists;
    table_key identity;
} file_to_find;

typedef struct {
    read_files *files;
    ARRAY(file_to_find) batch;
    byte_buffer texts;
} file_search;

static table_key identity_of(const struct stat *status)
{
    uint64_t identity[] = {status->st_dev, status->st_ino};
    return table_key_of(identity, sizeof identity, 0);
}

static void find_file(void *context, size_t index, int thread)
{
    (void)thread;
    const file_search *search = context;
    file_to_find *file = &search->batch.items[index];
    struct stat status = {0};
    file->exists = stat((const char *)search->texts.data + file->path, &status) == 0;
    file->identity = identity_of(&status);
}

static bool find_batch(file_search *search, roccv_error *error)
{
    read_files *files = search->files;
    threads_share_waits(search->batch.count, find_file, search);
    FOR_EACH (file, &search->batch) {
        const char *path = (const char *)search->texts.data + file->path;
        uint64_t place = file->is_input ? spool_size(&files->paths) + 1 : NO_INPUT;
        if (file->exists &&
            !(table_swap(&files->by_identity, file->identity, place, &place, error) &&
              spool_append(&files->paths, path, strlen(path) + 1, error)))
            return false;
    }
    search->batch.count = search->texts.size = 0;
    return true;
}

static bool add_file(void *context, const char *path, bool is_input, roccv_error *error)
{
    file_search *search = context;
    char *last = search->files->last;
    return strcmp(path, last) == 0 ||
           (path_print(last, error, "%s", path) &&
            array_append(&search->batch, error, (file_to_find){search->texts.size, is_input}) &&
            buffer_add_text(&search->texts, path, error) &&
            (search->batch.count < FILES_AT_ONCE || find_batch(search, error)));
}

bool read_files_visit(const input_list *inputs, const input_sample *sample,
                      read_file_visitor *visit, void *context, roccv_error *error)
{
    input_entry input = sample->input;
    char path[PATH_MAX];
    if (input.kind != INPUT_SYNTH && strlen(input.path) < PATH_MAX &&
        !visit(context, input.path, true, error))
        return false;
    FOR_EACH_PART (part, sample)
        if (!part->is_first && part->origin.kind == FROM_FILE &&
            !visit(context, part->origin.path, part->name != NULL, error))
            return false;
    FOR_EACH_TEXT (pattern, &inputs->side_patterns)
        if (side_path_varies(pattern) && side_path(pattern, input, path, &(roccv_error){0}) &&
            !visit(context, path, false, error))
            return false;
    return true;
}

static bool add_sample(void *context, input_sample *sample, roccv_error *error)
{
    const file_search *search = context;
    return read_files_visit(search->files->inputs, sample, add_file, context, error);
}

/* `sample` may be NULL. */
bool read_files_add(read_files *files, const input_sample *sample, roccv_error *error)
{
    const input_list *inputs = files->inputs;
    file_search search = {files};
    bool listed = true;
    if (!files->are_listed) {
        FOR_EACH_TEXT (pattern, &inputs->side_patterns)
            listed =
                listed && (side_path_varies(pattern) || add_file(&search, pattern, false, error));
        FOR_EACH_TEXT (other, &inputs->other_files)
            listed = listed && add_file(&search, other, false, error);
        listed = files->are_listed = listed && inputs_walk(inputs, add_sample, &search, error);
    }
    listed = listed && (!sample || read_files_visit(inputs, sample, add_file, &search, error)) &&
             find_batch(&search, error);
    array_free(&search.batch);
    buffer_free(&search.texts);
    return listed;
}

bool read_files_check(read_files *files, const char *path, const struct stat *status,
                      roccv_error *error)
{
    uint64_t place;
    if ((!files->are_listed && !read_files_add(files, NULL, error)) ||
        !table_get(&files->by_identity, identity_of(status), &place, error))
        return false;
    if (place == 0 || place == NO_INPUT)
        return place == 0 || FAIL(error, ROCCV_BAD_USAGE,
                                  "writing %s would overwrite a file that the job reads", path);
    char input[PATH_MAX];
    uint64_t left = spool_size(&files->paths) - (place - 1);
    return spool_read(&files->paths, place - 1, input, left < sizeof input ? left : sizeof input,
                      error) &&
           FAIL(error, ROCCV_BAD_USAGE, "writing %s would overwrite the input %s", path, input);
}

void read_files_free(read_files *files)
{
    table_free(&files->by_identity);
    spool_free(&files->paths);
}
