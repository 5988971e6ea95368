/* Inputs that are named one by one, as arguments or in a list. Storage is asked about many at once.
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/load.h"
#include "lib/base/tar.h"
#include "lib/base/threads.h"
#include "lib/codec/codec.h"
#include "lib/codec/synth/synth.h"
#include "lib/source/gather.h"

enum { NAMES_AT_ONCE = 4096 };

typedef struct {
    const char *text;
    bool is_command;

    int failure; /* of stat() */
    mode_t type; /* 0 if that was not asked */
    bool is_compressed;
    bool has_picture;  /* that it is a part or sidecar of */
    uint32_t sidecars; /* a bit for each rule, if that file is there */
    file_facts facts;
} named_input;

typedef struct {
    gathering *g;
    bool are_listed;
    ARRAY(named_input) names;
} name_batch;

static bool is_file_name(const name_batch *batch, const named_input *named)
{
    return batch->are_listed || !(named->is_command || strcmp(named->text, STANDARD_STREAM) == 0 ||
                                  HAS_SIGNATURE(named->text, strlen(named->text), 0, SYNTH_PREFIX));
}

static bool path_of(const name_batch *batch, const char *text, char *path, roccv_error *error)
{
    const char *folder =
        batch->are_listed && text[0] != '/' ? batch->g->inputs->options.list.folder : NULL;
    return path_print(path, error, "%s%s%s", folder ? folder : "", folder ? "/" : "", text);
}

/* Whether the path, less its last `suffix` bytes, is the stem of a picture. */
static bool has_picture(const char *path, size_t suffix)
{
    char picture[PATH_MAX];
    int stem = (int)(strlen(path) - suffix);
    for (const image_codec *const *codec = codec_table; *codec; codec++)
        for (const char *const *extension = (*codec)->extensions; *extension; extension++)
            for (int is_upper = 0; is_upper < 2; is_upper++) {
                if (!path_print(picture, &(roccv_error){0}, "%.*s%s", stem, path, *extension))
                    return false;
                for (char *at = picture + stem; is_upper && *at; at++)
                    *at = (char)toupper((unsigned char)*at);
                if (strcmp(picture, path) != 0 && access(picture, F_OK) == 0)
                    return true;
            }
    return false;
}

static void look_beside(const part_rules *rules, const char *path, named_input *named)
{
    const part_rule *own = part_rule_ending(rules, path);
    named->has_picture = own && has_picture(path, strlen(own->suffix));
    for (size_t i = 0; i < rules->all.count && !named->has_picture; i++) {
        char beside[PATH_MAX];
        const part_rule *rule = &rules->all.items[i];
        if (rule->role == ROLE_CARRIED && part_rule_path(rule, path, beside, &(roccv_error){0}) &&
            access(beside, F_OK) == 0)
            named->sidecars |= 1u << i;
    }
}

static bool is_compressed(const char *path)
{
    byte_buffer head = {0};
    bool is = load_range(path, 0, 16, &head, &(roccv_error){0}) &&
              tar_is_compressed(head.data, head.size);
    buffer_free(&head);
    return is;
}

/* A listed picture costs no call at all. */
static void look_at(void *context, size_t index, int thread)
{
    (void)thread;
    const name_batch *batch = context;
    const input_list *inputs = batch->g->inputs;
    named_input *named = &batch->names.items[index];
    char path[PATH_MAX];
    struct stat status = {0};
    if (!is_file_name(batch, named) || !path_of(batch, named->text, path, &(roccv_error){0}))
        return;
    if (!batch->are_listed || names_a_tar(path))
        named->failure = stat(path, &status) == 0 ? 0 : errno;
    named->type = status.st_mode & S_IFMT;
    if (names_a_tar(path)) {
        named->is_compressed = named->type == S_IFREG && is_compressed(path);
    } else if (batch->are_listed || named->type == S_IFREG) {
        const image_codec *codec = codec_for_extension(path_extension(path));
        named->facts = look_at_file(&inputs->options, path,
                                    codec_holds_arrays(codec) || (!codec && !batch->are_listed));
        look_beside(&inputs->rules, path, named);
    }
}

static bool add_synth(gathering *g, const char *description)
{
    synth_matrix matrix;
    if (!synth_parse(description, &matrix, g->error))
        return false;
    for (int i = 0; i < synth_variant_count(&matrix); i++) {
        synth_variant variant = synth_variant_at(&matrix, i);
        for (uint32_t row = 0; row < matrix.count; row++) {
            char name[PATH_MAX];
            input_entry input = {INPUT_SYNTH, variant.description, name, row};
            snprintf(name, sizeof name, "%s-%05u", variant.stem, row);
            if (!count_repeats(g, input.path, name, &input.repeat))
                return false;
            gather_begin(g, input,
                         (part_origin){FROM_SYNTH, .path = input.path, .offset = row,
                                       .stamp = g->inputs->needs.seed});
            if (!gather_sample(g, true))
                return false;
        }
    }
    return true;
}

static bool add_tar(gathering *g, const char *path)
{
    char stem[PATH_MAX];
    tar_stem(path, stem);
    bool opens = gather_turn(g, stem) || g->inputs->needs.opens_every_tar;
    g->inputs->is_partial |= !opens;
    return gather_other_file(g, path) &&
           (g->take || classes_mention(&g->inputs->classes, stem, g->error)) &&
           count_repeats(g, path, path_base(path), &g->repeat) &&
           (!opens || gather_tar(g, path, stem, NULL));
}

static bool add_file(const name_batch *batch, const named_input *named, const char *path)
{
    gathering *g = batch->g;
    class_table *classes = &g->inputs->classes;
    input_entry input = {INPUT_FILE, path, path_base(path)};
    if (batch->are_listed) {
        input.name = path + strlen(path) - strlen(path_confined(named->text));
        input.class_from = strchr(input.name, '/') ? CLASS_IN_LIST : CLASS_NONE;
    }
    bool is_image =
        named->facts.found || codec_for_extension(path_extension(path)) || !*path_extension(path);
    if (!count_repeats(g, path, input.name, &input.repeat) ||
        (input.class_from && is_image && g->inputs->needs.needs_labels && !classes->are_given &&
         !classes_note_listed(classes, path, g->error)))
        return false;
    gather_begin(g, input, (part_origin){FROM_FILE, .path = path});
    const part_rules *rules = &g->inputs->rules;
    for (size_t i = 0; i < rules->all.count; i++)
        if ((rules->all.items[i].role != ROLE_CARRIED || named->sidecars >> i & 1) &&
            !part_rule_add(&rules->all.items[i], &g->sample, g->error))
            return blame_the_command(g->error);
    return gather_file(g, named->facts);
}

static bool add_named(const name_batch *batch, const named_input *named)
{
    gathering *g = batch->g;
    char path[PATH_MAX];
    if (!is_file_name(batch, named))
        return named->is_command || strcmp(named->text, STANDARD_STREAM) == 0
                   ? gather_stream(g, named->text, named->is_command)
                   : add_synth(g, named->text);
    if (!path_of(batch, named->text, path, g->error))
        return blame_the_command(g->error);
    /* One that has gone missing keeps its turn, so that the rest stay in their shards. */
    if (named->failure && !batch->are_listed) {
        gather_turn(g, path);
        return g->inputs->options.may_be_missing ||
               FAIL(g->error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(named->failure));
    }
    if (named->type == S_IFDIR && !batch->are_listed)
        return gather_folder(g, path);
    /* Shards that share a series must all count a stream, and only one of them can read a FIFO. */
    bool is_one_image = g->inputs->options.shard.block && codec_for_extension(path_extension(path));
    if ((named->type == S_IFIFO && !is_one_image) || named->is_compressed)
        return gather_stream(g, path, false);
    return names_a_tar(path) ? add_tar(g, path)
                             : named->has_picture || add_file(batch, named, path);
}

static bool add_batch(name_batch *batch)
{
    threads_share_waits(batch->names.count, look_at, batch);
    FOR_EACH (named, &batch->names)
        if (!add_named(batch, named))
            return false;
    batch->names.count = 0;
    return true;
}

static bool add_name(name_batch *batch, const char *text, bool is_command)
{
    return array_append(&batch->names, batch->g->error, (named_input){text, is_command}) &&
           (batch->names.count < NAMES_AT_ONCE || add_batch(batch));
}

static bool end_batch(name_batch *batch, bool is_sound)
{
    is_sound = is_sound && add_batch(batch);
    array_free(&batch->names);
    return is_sound;
}

bool gather_arguments(gathering *g)
{
    const roccv_input_options *options = &g->inputs->options;
    name_batch batch = {g};
    bool added = true;
    for (size_t i = 0; added && i < options->path_count; i++)
        added =
            add_name(&batch, options->paths[i], options->are_commands && options->are_commands[i]);
    return end_batch(&batch, added);
}

bool gather_entries(gathering *g, const byte_buffer *entries)
{
    name_batch batch = {g, true};
    bool added = true;
    FOR_EACH_TEXT (entry, entries)
        added = added && add_name(&batch, entry, false);
    return end_batch(&batch, added);
}
