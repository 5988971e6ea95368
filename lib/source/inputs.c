#include "lib/source/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/load.h"
#include "lib/codec/codec.h"
#include "lib/codec/synth/synth.h"
#include "lib/source/gather.h"
#include "lib/source/npy_batch.h"

/* The folders from the one given down to the one being read: meeting one again is a loop. */
typedef struct folder_chain {
    const struct folder_chain *parent;
    struct stat status;
} folder_chain;

typedef struct {
    gathering *g;
    size_t name_offset; /* where names begin in the paths below the folder given */
    int32_t mention;    /* of the class whose folder is being read, or -1 */
} folder_walk;

input_entry inputs_at(const input_list *inputs, size_t index)
{
    const input_record *record = record_at(inputs, index);
    return (input_entry){record->kind,
                         string_at(inputs, record->path),
                         string_at(inputs, record->name),
                         record->row,
                         record->label,
                         record->place,
                         record->state,
                         record->repeat,
                         found_extension(record->found_extension)};
}

bool inputs_protect(input_list *inputs, const char *pattern, roccv_error *error)
{
    return buffer_add_text(&inputs->side_patterns, pattern, error);
}

void inputs_set_state(input_list *inputs, size_t index, input_state state)
{
    record_at(inputs, index)->state = (uint8_t)state;
}

const char *input_title(input_entry input, char *text)
{
    if (input.kind != INPUT_MEMBER)
        return input.kind == INPUT_STDIN ? input.name : input.path;
    snprintf(text, PATH_MAX, "%s:%s", input.path, strchr(input.name, '/') + 1);
    return text;
}

void inputs_set_aside(input_list *inputs, const bool *marks)
{
    size_t kept = 0;
    for (size_t i = 0; i < inputs->count; i++)
        if (!marks[i]) {
            input_record record = *record_at(inputs, i);
            *record_at(inputs, i) = *record_at(inputs, kept);
            *record_at(inputs, kept++) = record;
        }
    inputs->count = kept;
}

void inputs_free(input_list *inputs)
{
    buffer_free(&inputs->listed);
    array_free(&inputs->records);
    buffer_free(&inputs->strings);
    array_free(&inputs->members);
    buffer_free(&inputs->standard_input);
    buffer_free(&inputs->side_patterns);
    buffer_free(&inputs->other_files);
    *inputs = (input_list){0};
}

bool gather_string(gathering *g, const char *text)
{
    return buffer_add_text(&g->inputs->strings, text, g->error);
}

bool gather_record(gathering *g, input_record record)
{
    if (!array_append(&g->inputs->records, g->error, record))
        return false;
    g->inputs->total = ++g->inputs->count;
    return true;
}

bool gather_other_file(gathering *g, const char *path)
{
    if (strcmp(path, STANDARD_STREAM) == 0) {
        int flags = fcntl(STDIN_FILENO, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_WRONLY)
            return FAIL(g->error, ROCCV_BAD_USAGE, "standard input is closed");
        path = "/dev/stdin";
    }
    return buffer_add_text(&g->inputs->other_files, path, g->error);
}

/* Adds `count` inputs like `record` that share a path, named STEM-00000 and so on. */
static bool add_series(gathering *g, input_record record, const char *path, const char *stem,
                       int stem_length, uint32_t count)
{
    record.path = g->inputs->strings.size;
    if (!gather_string(g, path))
        return false;
    for (record.row = 0; record.row < count; record.row++) {
        char name[PATH_MAX];
        record.name = g->inputs->strings.size;
        if (!path_print(name, g->error, "%.*s-%05u", stem_length, stem, record.row) ||
            !gather_string(g, name) || !gather_record(g, record))
            return false;
    }
    return true;
}

/* `name` points into `path`. */
static bool add_file(gathering *g, const char *path, const char *name, bool may_be_batch,
                     int32_t mention, uint8_t found)
{
    may_be_batch |= found && codec_holds_arrays(codec_for_extension(found_extension(found)));
    uint32_t rows = may_be_batch ? npy_batch_rows(path) : 0;
    size_t offset = g->inputs->strings.size;
    input_record record = {offset,
                           offset + (name - path),
                           .label = mention,
                           .kind = rows ? INPUT_ROW : INPUT_FILE,
                           .found_extension = found,
                           .is_mention = mention >= 0};
    const char *stem_end = found ? strchr(name, '\0') : path_extension(name);
    return rows ? add_series(g, record, path, name, (int)(stem_end - name), rows)
                : gather_string(g, path) && gather_record(g, record);
}

/* Only a regular file is looked into: a pipe can't be read twice. */
static uint8_t find_extension(const gathering *g, const char *path)
{
    struct stat status;
    bool looks = g->options->by_content && !codec_for_extension(path_extension(path)) &&
                 stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return looks ? extension_of_file(path) : 0;
}

static bool add_synth(gathering *g, const char *description)
{
    synth_matrix matrix;
    if (!synth_parse(description, &matrix, g->error))
        return false;
    for (int i = 0; i < synth_variant_count(&matrix); i++) {
        synth_variant variant = synth_variant_at(&matrix, i);
        if (!add_series(g, (input_record){.label = -1, .kind = INPUT_SYNTH}, variant.description,
                        variant.stem, (int)strlen(variant.stem), matrix.count))
            return false;
    }
    return true;
}

static bool add_stdin(gathering *g)
{
    if (g->has_stdin)
        return FAIL(g->error, ROCCV_BAD_USAGE, "standard input can be read only once");
    g->has_stdin = true;
    if (!gather_other_file(g, STANDARD_STREAM))
        return false;
    if (!load_standard_input(&g->inputs->standard_input, g->error)) {
        error_prefix(g->error, "standard input");
        return blame_the_command(g->error);
    }
    size_t offset = g->inputs->strings.size;
    const byte_buffer *bytes = &g->inputs->standard_input;
    return gather_string(g, STANDARD_STREAM) && gather_string(g, "stdin") &&
           gather_record(
               g, (input_record){offset, offset + sizeof STANDARD_STREAM, .label = -1,
                                 .kind = INPUT_STDIN,
                                 .found_extension = extension_of_bytes(bytes->data, bytes->size)});
}

static bool chain_holds(const folder_chain *chain, const struct stat *status)
{
    for (; chain; chain = chain->parent)
        if (chain->status.st_dev == status->st_dev && chain->status.st_ino == status->st_ino)
            return true;
    return false;
}

static bool walk_folder(folder_walk walk, const char *path, const folder_chain *chain);

/* A first-level folder is a class even if it is empty, so that two splits agree on the numbers. */
// NOLINTNEXTLINE(misc-no-recursion): folders nest, and PATH_MAX bounds the depth
static bool enter_folder(folder_walk walk, const char *path, const folder_chain *chain)
{
    size_t name = walk.g->inputs->strings.size;
    return (walk.mention >= 0 || (gather_string(walk.g, path_base(path)) &&
                                  classes_mention(walk.g, name, &walk.mention))) &&
           walk_folder(walk, path, chain);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool walk_entry(folder_walk walk, const char *path, bool is_file, const folder_chain *chain)
{
    /* Most entries are known to be files, which saves a system call each. A dangling link goes on
     * as a file, to fail by name. */
    folder_chain entry = {.parent = chain};
    bool is_special = !is_file && stat(path, &entry.status) == 0 && !S_ISREG(entry.status.st_mode);
    if (is_special && S_ISDIR(entry.status.st_mode))
        return chain_holds(chain, &entry.status) || enter_folder(walk, path, &entry);

    const image_codec *codec = codec_for_extension(path_extension(path));
    uint8_t found = find_extension(walk.g, path);
    if (is_special || (!codec && !found)) {
        gather_skipped(walk.g, path, !is_special && !walk.g->options->by_content);
        walk.g->has_skipped_tar |= names_a_tar(path);
        return true;
    }
    return add_file(walk.g, path, path + walk.name_offset, codec_holds_arrays(codec), walk.mention,
                    found);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool walk_folder(folder_walk walk, const char *path, const folder_chain *chain)
{
    roccv_error *error = walk.g->error;
    DIR *folder = opendir(path);
    if (!folder && strlen(path) <= walk.name_offset)
        return FAIL(error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    if (!folder)
        return add_file(walk.g, path, path + walk.name_offset, false, walk.mention, 0);

    const char *separator = *path_base(path) ? "/" : "";
    char child[PATH_MAX];
    bool walked = true;
    for (const struct dirent *entry; walked && (errno = 0, entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            walked = path_print(child, error, "%s%s%s", path, separator, entry->d_name) &&
                     walk_entry(walk, child, entry->d_type == DT_REG, chain);
    if (walked && errno != 0)
        walked = FAIL(error, ROCCV_MACHINE_FAILED, "%s: %s", path, strerror(errno));
    closedir(folder);
    return walked;
}

static int compare_records(const void *left, const void *right, void *strings)
{
    const input_record *a = left, *b = right;
    int order = strcmp((const char *)strings + a->path, (const char *)strings + b->path);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static bool leave_out_results(gathering *g, const char *folder, size_t first, const char *output)
{
    input_list *inputs = g->inputs;
    if (!output || inputs->count == first)
        return true;
    bool *marks = calloc(inputs->count, sizeof *marks);
    bool marked = marks ? g->outputs->mark_results(inputs, first, folder, output, marks, g->error)
                        : FAIL_NO_MEMORY(g->error);
    size_t kept = first;
    for (size_t i = first; marked && i < inputs->count; i++)
        if (!marks[i])
            *record_at(inputs, kept++) = *record_at(inputs, i);
    inputs->total = inputs->count = kept;
    inputs->records.count = kept;
    free(marks);
    return marked;
}

static bool add_folder(gathering *g, const char *path, const folder_chain *chain)
{
    input_list *inputs = g->inputs;
    size_t first = inputs->count;
    if (!walk_folder((folder_walk){g, strlen(path) + (*path_base(path) != '\0'), -1}, path, chain))
        return false;
    if (inputs->count > first)
        qsort_r(record_at(inputs, first), inputs->count - first, sizeof(input_record),
                compare_records, inputs->strings.data);
    return leave_out_results(g, path, first, g->outputs->typed[0]) &&
           leave_out_results(g, path, first, g->outputs->typed[1]);
}

static bool is_foreign_turn(const gathering *g)
{
    roccv_shard shard = g->options->shard;
    return shard.count > 1 &&
           g->turn / (size_t)imax(shard.block, 1) % (size_t)shard.count != (size_t)shard.index;
}

/* Deals the inputs from `first` on to the shards: in turns, or all to one. */
static bool deal(gathering *g, size_t first, bool together)
{
    for (size_t i = first; i < g->inputs->count; i++) {
        record_at(g->inputs, i)->is_foreign = is_foreign_turn(g);
        g->turn += !together;
    }
    g->turn += together;
    return true;
}

static bool add_tar(gathering *g, const char *path)
{
    size_t first = g->inputs->count;
    bool together = g->options->shard.block == 0;
    bool opens = !together || !is_foreign_turn(g) || g->inputs->opens_every_tar;
    g->inputs->is_partial |= !opens;
    return gather_other_file(g, path) && gather_tar(g, path, opens) &&
           repeats_note_tar(g, path, first) && deal(g, first, together);
}

static bool add_argument(gathering *g, const char *path, const folder_chain *excluded)
{
    size_t first = g->inputs->count;
    if (HAS_SIGNATURE(path, strlen(path), 0, SYNTH_PREFIX))
        return add_synth(g, path) && deal(g, first, false);
    if (strcmp(path, STANDARD_STREAM) == 0)
        return add_stdin(g) && deal(g, first, false);

    /* One that has gone missing keeps its turn, so that the rest stay in their shards. */
    folder_chain argument = {.parent = excluded};
    if (stat(path, &argument.status) != 0)
        return g->options->may_be_missing
                   ? deal(g, first, true)
                   : FAIL(g->error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    if (S_ISDIR(argument.status.st_mode))
        return add_folder(g, path, &argument) && deal(g, first, false);
    if (names_a_tar(path))
        return add_tar(g, path);

    const image_codec *codec = codec_for_extension(path_extension(path));
    bool may_be_batch = S_ISREG(argument.status.st_mode) && (!codec || codec->is_array);
    return add_file(g, path, path_base(path), may_be_batch, -1, find_extension(g, path)) &&
           deal(g, first, false);
}

static bool add_entry(gathering *g, const char *entry)
{
    const char *folder = entry[0] == '/' ? NULL : g->options->list.folder;
    char path[PATH_MAX];
    if (!path_print(path, g->error, "%s%s%s", folder ? folder : "", folder ? "/" : "", entry))
        return blame_the_command(g->error);
    if (names_a_tar(path))
        return add_tar(g, path);
    size_t first = g->inputs->count;
    const char *name = path + strlen(path) - strlen(path_confined(entry));
    return add_file(g, path, name, codec_holds_arrays(codec_for_extension(path_extension(path))),
                    -1, find_extension(g, path)) &&
           deal(g, first, false);
}

static bool add_listed(gathering *g)
{
    size_t first = g->inputs->count;
    FOR_EACH_TEXT (entry, &g->inputs->listed)
        if (!add_entry(g, entry))
            return false;
    return classes_of_listed(g, first);
}

static bool check_any(const gathering *g)
{
    const input_list *inputs = g->inputs;
    /* A shard that has not looked into every tar cannot tell. */
    if (inputs->count > 0 || g->options->may_be_missing || inputs->is_partial)
        return true;
    if (inputs->skipped.count == 0)
        return FAIL(g->error, ROCCV_BAD_USAGE, "no inputs: no image was found");
    return FAIL(g->error, ROCCV_BAD_USAGE,
                "no inputs: %zu found, but none with the extension of an image (%s)%s",
                inputs->skipped.count, roccv_describe_skipped(&inputs->skipped).text,
                g->has_skipped_tar ? "; tars are read when they are named, as in FOLDER/*.tar"
                                   : "");
}

/* Blocks are numbered through the whole job, so that shards write the tars that one run would. */
static bool keep_own_shard(gathering *g)
{
    input_list *inputs = g->inputs;
    ARRAY(bool) marks = {0};
    if (!array_resize(&marks, inputs->count, g->error))
        return false;
    uint32_t place = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        input_record *record = record_at(inputs, i);
        marks.items[i] = record->is_foreign;
        record->place = place;
        place += g->options->shard.block || !record->is_foreign;
    }
    inputs_set_aside(inputs, marks.items);
    array_free(&marks);
    return true;
}

bool inputs_gather(input_list *inputs, const roccv_input_options *options,
                   const output_places *outputs, roccv_error *error)
{
    /* At the head of every chain, these folders are passed over just as a loop is. */
    const char *left_out[] = {outputs->folders[0], outputs->folders[1], options->masks};
    folder_chain links[COUNT_OF(left_out)];
    const folder_chain *excluded = NULL;
    for (size_t i = 0; i < COUNT_OF(left_out); i++) {
        links[i].parent = excluded;
        if (left_out[i] && stat(left_out[i], &links[i].status) == 0)
            excluded = &links[i];
    }
    gathering g = {inputs, options, .error = error, .outputs = outputs};
    bool gathered = read_listed(&g);
    for (size_t i = 0; gathered && i < options->path_count; i++)
        gathered = add_argument(&g, options->paths[i], excluded);
    gathered = gathered && add_listed(&g);
    sort_skipped(&inputs->skipped);
    gathered =
        gathered && check_any(&g) && classes_number(&g) && repeats_number(&g) && keep_own_shard(&g);
    array_free(&g.mentions);
    array_free(&g.listings);
    return gathered;
}
