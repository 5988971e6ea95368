#include "lib/io/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/io/codec.h"
#include "lib/io/codecs/npy.h"
#include "lib/io/codecs/synth.h"
#include "lib/io/path.h"

/* A file's name is the tail of its path, so it costs no more text. */
typedef struct {
    size_t path, name; /* offsets into the strings */
    uint32_t row;
    input_kind kind;
} input_record;

/* The folders from the one given down to the one being read: meeting one again is a loop. */
typedef struct folder_chain {
    const struct folder_chain *parent;
    struct stat status;
} folder_chain;

typedef struct {
    input_list *inputs;
    size_t name_offset; /* where names begin in the paths below the folder given */
    roccv_error *error;
} folder_walk;

input_entry inputs_at(const input_list *inputs, size_t index)
{
    const input_record *record = (const input_record *)inputs->records.data + index;
    const char *strings = (const char *)inputs->strings.data;
    return (input_entry){record->kind, strings + record->path, strings + record->name, record->row};
}

void inputs_free(input_list *inputs)
{
    buffer_free(&inputs->records);
    buffer_free(&inputs->strings);
    *inputs = (input_list){0};
}

static bool add_string(input_list *inputs, const char *text, roccv_error *error)
{
    return buffer_append(&inputs->strings, text, strlen(text) + 1, error);
}

static bool add_record(input_list *inputs, input_record record, roccv_error *error)
{
    if (!buffer_append(&inputs->records, &record, sizeof record, error))
        return false;
    inputs->count++;
    return true;
}

/* Adds `count` inputs that share a path, named STEM-00000 and so on. */
static bool add_series(input_list *inputs, input_kind kind, const char *path, const char *stem,
                       int stem_length, uint32_t count, roccv_error *error)
{
    size_t path_offset = inputs->strings.size;
    if (!add_string(inputs, path, error))
        return false;
    for (uint32_t row = 0; row < count; row++) {
        char name[PATH_MAX];
        input_record record = {path_offset, inputs->strings.size, row, kind};
        if (!path_print(name, error, "%.*s-%05u", stem_length, stem, row) ||
            !add_string(inputs, name, error) || !add_record(inputs, record, error))
            return false;
    }
    return true;
}

/* `name` points into `path`. */
static bool add_file(input_list *inputs, const char *path, const char *name, bool may_be_batch,
                     roccv_error *error)
{
    uint32_t rows = may_be_batch ? npy_batch_rows(path) : 0;
    if (rows > 0)
        return add_series(inputs, INPUT_ROW, path, name, (int)(path_extension(name) - name), rows,
                          error);
    size_t offset = inputs->strings.size;
    return add_string(inputs, path, error) &&
           add_record(inputs, (input_record){offset, offset + (name - path), 0, INPUT_FILE}, error);
}

static bool add_synth(input_list *inputs, const char *description, roccv_error *error)
{
    synth_matrix matrix;
    if (!synth_parse(description, &matrix, error))
        return false;
    for (int i = 0; i < synth_variant_count(&matrix); i++) {
        synth_variant variant = synth_variant_at(&matrix, i);
        if (!add_series(inputs, INPUT_SYNTH, variant.description, variant.stem,
                        (int)strlen(variant.stem), matrix.count, error))
            return false;
    }
    return true;
}

static bool chain_holds(const folder_chain *chain, const struct stat *status)
{
    for (; chain; chain = chain->parent)
        if (chain->status.st_dev == status->st_dev && chain->status.st_ino == status->st_ino)
            return true;
    return false;
}

static bool walk_folder(const folder_walk *walk, const char *path, const folder_chain *chain);

// NOLINTNEXTLINE(misc-no-recursion): folders nest, and PATH_MAX bounds the depth
static bool walk_entry(const folder_walk *walk, const char *path, bool is_file,
                       const folder_chain *chain)
{
    /* Most entries are known to be files, which saves a system call each. A dangling link goes on
     * as a file, to fail by name. */
    folder_chain entry = {.parent = chain};
    bool is_special = !is_file && stat(path, &entry.status) == 0 && !S_ISREG(entry.status.st_mode);
    if (is_special && S_ISDIR(entry.status.st_mode))
        return chain_holds(chain, &entry.status) || walk_folder(walk, path, &entry);

    const image_codec *codec = codec_for_extension(path_extension(path));
    if (is_special || !codec) {
        walk->inputs->skipped++;
        return true;
    }
    return add_file(walk->inputs, path, path + walk->name_offset, codec == &npy_codec, walk->error);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool walk_folder(const folder_walk *walk, const char *path, const folder_chain *chain)
{
    DIR *folder = opendir(path);
    if (!folder && strlen(path) <= walk->name_offset)
        return FAIL(walk->error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    if (!folder)
        return add_file(walk->inputs, path, path + walk->name_offset, false, walk->error);

    const char *separator = *path_base(path) ? "/" : "";
    char child[PATH_MAX];
    bool walked = true;
    for (const struct dirent *entry; walked && (errno = 0, entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            walked = path_print(child, walk->error, "%s%s%s", path, separator, entry->d_name) &&
                     walk_entry(walk, child, entry->d_type == DT_REG, chain);
    if (walked && errno != 0)
        walked = FAIL(walk->error, ROCCV_MACHINE_FAILED, "%s: %s", path, strerror(errno));
    closedir(folder);
    return walked;
}

static int compare_records(const void *left, const void *right, void *strings)
{
    const input_record *a = left, *b = right;
    int order = strcmp((const char *)strings + a->path, (const char *)strings + b->path);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static bool add_folder(input_list *inputs, const char *path, const folder_chain *chain,
                       roccv_error *error)
{
    size_t first = inputs->count;
    folder_walk walk = {inputs, strlen(path) + (*path_base(path) != '\0'), error};
    if (!walk_folder(&walk, path, chain))
        return false;
    if (inputs->count > first)
        qsort_r((input_record *)inputs->records.data + first, inputs->count - first,
                sizeof(input_record), compare_records, inputs->strings.data);
    return true;
}

static bool add_argument(input_list *inputs, const char *path, const folder_chain *excluded,
                         roccv_error *error)
{
    if (HAS_SIGNATURE(path, strlen(path), 0, SYNTH_PREFIX))
        return add_synth(inputs, path, error);

    folder_chain argument = {.parent = excluded};
    if (stat(path, &argument.status) != 0)
        return FAIL(error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    if (S_ISDIR(argument.status.st_mode))
        return add_folder(inputs, path, &argument, error);

    const image_codec *codec = codec_for_extension(path_extension(path));
    bool may_be_batch = S_ISREG(argument.status.st_mode) && (!codec || codec == &npy_codec);
    return add_file(inputs, path, path_base(path), may_be_batch, error);
}

static bool is_missing(const char *path)
{
    return !HAS_SIGNATURE(path, strlen(path), 0, SYNTH_PREFIX) && access(path, F_OK) != 0;
}

bool inputs_gather(input_list *inputs, const roccv_input_options *options, const char *output,
                   roccv_error *error)
{
    /* At the head of every chain, the output folder is passed over just as a loop is. */
    folder_chain output_folder = {0};
    output = output ? output : options->former_output;
    bool output_exists = output && stat(output, &output_folder.status) == 0;
    for (size_t i = 0; i < options->path_count; i++)
        if (!(options->may_be_missing && is_missing(options->paths[i])) &&
            !add_argument(inputs, options->paths[i], output_exists ? &output_folder : NULL, error))
            return false;

    if (options->may_be_missing)
        return true;
    if (inputs->count == 0 && inputs->skipped > 0)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "no inputs: %zu found, but none with the extension of an image",
                    inputs->skipped);
    return inputs->count > 0 || FAIL(error, ROCCV_BAD_USAGE, "no inputs: no image was found");
}
