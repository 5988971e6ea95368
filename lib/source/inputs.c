/* The list itself: adding samples, dealing them to shards, and reading them back. */
#include "lib/source/inputs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/sample/packed.h"
#include "lib/source/gather.h"

typedef struct {
    uint64_t offset, size, place, number;
} entry_place;

bool inputs_protect(input_list *inputs, const char *pattern, roccv_error *error)
{
    return buffer_add_text(&inputs->side_patterns, pattern, error);
}

const char *input_title(input_entry input, char *text)
{
    if (input.kind != INPUT_MEMBER)
        return input.kind == INPUT_FRAME || strcmp(input.path, STANDARD_STREAM) == 0 ? input.name
                                                                                     : input.path;
    snprintf(text, PATH_MAX, "%s:%s", strcmp(input.path, STANDARD_STREAM) ? input.path : "stdin",
             strchr(input.name, '/') + 1);
    return text;
}

static void free_gathering(gathering *g)
{
    if (!g)
        return;
    sample_free(&g->sample);
    buffer_free(&g->packed);
    table_free(&g->listings);
    buffer_free(&g->folders);
    free(g);
}

void inputs_free(input_list *inputs)
{
    FOR_EACH (survey, &inputs->surveys) {
        free(survey->sizes);
        free(survey->duplicate_of);
    }
    array_free(&inputs->surveys);
    part_rules_free(&inputs->rules);
    classes_free(&inputs->classes);
    spool_free(&inputs->listed);
    spool_free(&inputs->entries);
    spool_free(&inputs->own);
    spool_free(&inputs->all);
    buffer_free(&inputs->side_patterns);
    buffer_free(&inputs->other_files);
    free_gathering(inputs->rest);
}

bool gather_other_file(gathering *g, const char *path)
{
    if (strcmp(path, STANDARD_STREAM) == 0) {
        int flags = fcntl(STDIN_FILENO, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_WRONLY)
            return FAIL(g->error, ROCCV_BAD_USAGE, "standard input is closed");
        if (g->has_stdin)
            return FAIL(g->error, ROCCV_BAD_USAGE, "standard input can be read only once");
        g->has_stdin = true;
        path = "/dev/stdin";
    }
    return g->take || buffer_add_text(&g->inputs->other_files, path, g->error);
}

static bool is_others(roccv_shard shard, uint64_t turn)
{
    return shard.count > 1 && turn % (uint64_t)shard.count != (uint64_t)shard.index;
}

bool gather_turn(gathering *g, const char *name)
{
    roccv_shard shard = g->inputs->options.shard;
    if (!g->take)
        g->inputs->dealt = XXH3_64bits_withSeed(name, strlen(name), g->inputs->dealt);
    g->is_foreign = !shard.block && is_others(shard, g->turn);
    g->turn++;
    return !g->is_foreign;
}

/* Blocks are numbered through the whole job, so that shards write the tars that one run would. A
 * stream's fault is every shard's, since each has read the stream for itself. */
static void find_place(const input_list *inputs, input_entry *input, uint64_t *places)
{
    roccv_shard shard = inputs->options.shard;
    if (shard.block)
        input->is_foreign = is_others(shard, *places / (uint64_t)shard.block) &&
                            !(inputs->has_streams && input->kind == INPUT_FAULT);
    input->place = *places;
    *places += shard.block || !input->is_foreign;
}

static void count_sample(input_list *inputs, input_sample *sample)
{
    find_place(inputs, &sample->input, &inputs->places);
    inputs->total++;
    inputs->has_gaps |= sample->input.kind == INPUT_FAULT;
    if (sample->input.is_foreign)
        return;
    inputs->count++;
    FOR_EACH_PART (part, sample) {
        inputs->images += part_is_result(part);
        inputs->pictures += part->role == ROLE_PICTURE;
    }
}

static bool store_sample(gathering *g)
{
    input_list *inputs = g->inputs;
    const input_entry *input = &g->sample.input;
    g->packed.size = 0;
    if (!sample_pack(&g->sample, &g->packed, g->error))
        return false;
    entry_place entry = {spool_size(&inputs->entries) + sizeof entry.size, g->packed.size,
                         input->place, inputs->total - 1};
    return spool_append(&inputs->entries, &entry.size, sizeof entry.size, g->error) &&
           spool_append(&inputs->entries, g->packed.data, g->packed.size, g->error) &&
           (input->is_foreign || input->kind == INPUT_STREAM ||
            spool_append(&inputs->own, &entry, sizeof entry, g->error)) &&
           (!inputs->needs.opens_every_tar ||
            spool_append(&inputs->all, &entry, sizeof entry, g->error));
}

void gather_begin(gathering *g, input_entry input, part_origin picture)
{
    sample_clear(&g->sample);
    input.label = -1;
    sample_begin(&g->sample, input, 0, picture);
}

bool gather_sample(gathering *g, bool takes_turn)
{
    input_entry *input = &g->sample.input;
    if (takes_turn || (g->inputs->options.shard.block && !g->take))
        gather_turn(g, input->name);
    input->is_foreign = g->is_foreign;
    if (input->kind == INPUT_STREAM)
        g->inputs->has_streams = true;
    else
        count_sample(g->inputs, &g->sample);
    if (g->take)
        return g->take(g->context, &g->sample, g->error);
    g->error->status = ROCCV_OK;
    return store_sample(g) && !(g->is_sampling && g->inputs->count >= g->inputs->needs.most);
}

gather_mark gather_mark_here(const gathering *g)
{
    const input_list *in = g->inputs;
    return (gather_mark){g->turn,
                         in->count,
                         in->total,
                         in->images,
                         in->pictures,
                         in->places,
                         in->dealt,
                         spool_size(&in->entries),
                         spool_size(&in->own),
                         in->skipped};
}

void gather_go_back(gathering *g, const gather_mark *mark)
{
    input_list *inputs = g->inputs;
    g->turn = mark->turn;
    inputs->count = mark->count;
    inputs->total = mark->total;
    inputs->images = mark->images;
    inputs->pictures = mark->pictures;
    inputs->places = mark->places;
    inputs->dealt = mark->dealt;
    inputs->skipped = mark->skipped;
    spool_truncate(&inputs->entries, mark->entries);
    spool_truncate(&inputs->own, mark->own);
    spool_truncate(&inputs->all,
                   inputs->needs.opens_every_tar ? mark->total * sizeof(entry_place) : 0);
}

bool gather_fault(gathering *g, const char *path, const char *name, const char *cause)
{
    gather_begin(g, (input_entry){INPUT_FAULT, path, name},
                 (part_origin){FROM_NOWHERE, .path = cause});
    return gather_sample(g, false);
}

/* The page's number goes between the key and the suffix of each of the sample's files. */
static bool gather_pages(gathering *g, uint32_t pages)
{
    byte_buffer file = {0};
    bool is_gathered = sample_pack(&g->sample, &file, g->error);
    for (uint32_t page = 1; is_gathered && page <= pages; page++) {
        input_entry *input = &g->sample.input;
        sample_clear(&g->sample);
        is_gathered = sample_unpack(&g->sample, file.data, g->error);
        size_t length = strlen(input->name);
        char name[PATH_MAX];
        FOR_EACH_PART (part, &g->sample)
            is_gathered = is_gathered &&
                          path_print(name, g->error, "%.*s-%04u%s", input->key_length, part->name,
                                     page, part_suffix(&g->sample, part)) &&
                          (part->name = sample_copy_text(&g->sample, name, g->error));
        if (!is_gathered)
            break;
        input->name = g->sample.picture.name;
        input->key_length += strlen(input->name) - length;
        input->row = g->sample.picture.page = page;
        is_gathered = gather_sample(g, true);
    }
    buffer_free(&file);
    return is_gathered;
}

bool gather_file(gathering *g, file_facts facts)
{
    input_entry file = g->sample.input;
    g->sample.input.found_extension = file.found_extension = facts.found;
    g->sample.input.key_length = (uint16_t)(input_stem_end(file) - file.name);
    if (facts.pages > 0)
        return gather_pages(g, facts.pages);
    if (facts.rows == 0)
        return gather_sample(g, true);
    for (uint32_t row = 0; row < facts.rows; row++) {
        char name[PATH_MAX];
        if (!path_print(name, g->error, "%.*s-%05u", (int)(input_stem_end(file) - file.name),
                        file.name, row))
            return false;
        gather_begin(g,
                     (input_entry){INPUT_ROW, file.path, name, row, .repeat = file.repeat,
                                   .found_extension = facts.found, .class_from = file.class_from},
                     (part_origin){FROM_ROW, .path = file.path, .offset = row});
        if (!gather_sample(g, true))
            return false;
    }
    return true;
}

static bool check_any(const input_list *inputs, const gathering *g)
{
    /* A shard that has not looked into every tar cannot tell. */
    if (inputs->total > 0 || inputs->options.may_be_missing || inputs->is_partial)
        return true;
    if (inputs->skipped.count == 0)
        return FAIL(g->error, ROCCV_BAD_USAGE, "no inputs: no image was found");
    return FAIL(g->error, ROCCV_BAD_USAGE,
                "no inputs: %zu found, but none with the extension of an image (%s)%s",
                inputs->skipped.count, roccv_describe_skipped(&inputs->skipped).text,
                g->has_skipped_tar ? "; tars are read when they are named, as in FOLDER/*.tar"
                                   : "");
}

bool inputs_gather(input_list *inputs, const output_places *outputs, roccv_error *error)
{
    const roccv_input_options *options = &inputs->options;
    gathering *g = inputs->rest = allocate_zeroed(sizeof *g, error);
    if (!g)
        return false;
    *g = (gathering){inputs, outputs, error, .interrupt = -1};
    inputs->entries.stays_in_memory = inputs->own.stays_in_memory = inputs->needs.is_shuffled;
    bool gathered = part_rules_parse(&inputs->rules, options, error) &&
                    classes_open(&inputs->classes, &options->classes, error) &&
                    (!options->classes.path || gather_other_file(g, options->classes.path)) &&
                    gather_arguments(g) && gather_list(g);
    sort_skipped(&inputs->skipped);
    gathered =
        gathered && (inputs->has_streams || check_any(inputs, g)) &&
        classes_settle(&inputs->classes, inputs->needs.needs_labels, outputs->folders, error);
    FOR_EACH (name, &inputs->classes.names)
        if (inputs->needs.needs_labels)
            inputs->dealt = XXH3_64bits_withSeed(*name, strlen(*name), inputs->dealt);
    if (!inputs->has_streams) {
        free_gathering(g);
        inputs->rest = NULL;
    }
    return gathered;
}

static bool read_entry(const input_list *inputs, uint64_t offset, size_t size, input_sample *sample,
                       roccv_error *error)
{
    if (inputs->needs.is_shuffled)
        return sample_unpack(sample, inputs->entries.tail.data + offset, error);
    uint8_t *packed = sample_allocate(sample, size, error);
    return packed && spool_read(&inputs->entries, offset, packed, size, error) &&
           sample_unpack(sample, packed, error);
}

static void give_number(const input_list *inputs, input_sample *sample, size_t number)
{
    sample->number = sample->turn = number;
    sample->input.survey = number < inputs->surveys.count ? &inputs->surveys.items[number] : NULL;
}

static bool sample_at(const input_list *inputs, const byte_spool *places, size_t index,
                      input_sample *sample, roccv_error *error)
{
    entry_place entry;
    if (!spool_read(places, index * sizeof entry, &entry, sizeof entry, error) ||
        !read_entry(inputs, entry.offset, entry.size, sample, error))
        return false;
    sample->index = index;
    give_number(inputs, sample, entry.number);
    sample->input.place = entry.place;
    return true;
}

bool inputs_at(const input_list *inputs, size_t index, input_sample *sample, roccv_error *error)
{
    return sample_at(inputs, &inputs->own, index, sample, error);
}

bool inputs_any_at(const input_list *inputs, size_t index, input_sample *sample, roccv_error *error)
{
    return sample_at(inputs, &inputs->all, index, sample, error);
}

static bool visit_entries(const input_list *inputs, sample_visitor *visit, void *context,
                          roccv_error *error)
{
    input_sample sample = {0};
    bool goes_on = true;
    for (uint64_t at = 0, size = 0; goes_on && at < spool_size(&inputs->entries);
         at += sizeof size + size) {
        goes_on = spool_read(&inputs->entries, at, &size, sizeof size, error) &&
                  read_entry(inputs, at + sizeof size, size, &sample, error) &&
                  visit(context, &sample, error);
        sample_clear(&sample);
    }
    sample_free(&sample);
    return goes_on;
}

typedef struct {
    const input_list *inputs;
    sample_visitor *visit;
    void *context;
    uint64_t places, number;
} list_walk;

static bool walk_one(void *context, input_sample *sample, roccv_error *error)
{
    list_walk *walk = context;
    if (sample->input.kind == INPUT_STREAM)
        return true;
    find_place(walk->inputs, &sample->input, &walk->places);
    if (walk->inputs->needs.is_surveyed)
        give_number(walk->inputs, sample, walk->number++);
    return walk->visit(walk->context, sample, error);
}

bool inputs_walk(const input_list *inputs, sample_visitor *visit, void *context, roccv_error *error)
{
    return visit_entries(inputs, walk_one, &(list_walk){inputs, visit, context}, error) ||
           error->status == ROCCV_OK;
}

static bool flow_one(void *context, input_sample *sample, roccv_error *error)
{
    gathering *g = context;
    g->is_foreign = sample->input.is_foreign;
    if (sample->input.kind == INPUT_STREAM)
        return sample->input.row == STREAM_OF_NAMES ? read_list(g) : read_stream(g, sample->input);
    count_sample(g->inputs, sample);
    return g->take(g->context, sample, error);
}

bool inputs_flow(input_list *inputs, sample_visitor *visit, void *context, int interrupt,
                 roccv_error *error)
{
    gathering *g = inputs->rest;
    g->take = visit;
    g->context = context;
    g->interrupt = interrupt;
    g->error = error;
    inputs->count = inputs->total = inputs->images = inputs->pictures = inputs->places = 0;
    bool has_flowed = visit_entries(inputs, flow_one, g, error);
    sort_skipped(&inputs->skipped);
    return has_flowed && check_any(inputs, g);
}
