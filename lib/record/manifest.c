#include "lib/record/manifest.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/atomic_file.h"
#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/base/utf8.h"
#include "lib/codec/synth/synth.h"
#include "lib/record/earlier_manifest.h"
#include "lib/roccv/check.h"

enum { FLUSH_BYTES = 1 << 16, LONGEST_LINE = 1 << 20 };

struct manifest_writer {
    atomic_file file;
    char folder[PATH_MAX]; /* resolved */
    byte_buffer pending, escaped;
    manifest_header header;
    size_t lines;
    /* Only at the end of a stream is the header known. Until then the lines wait here too. */
    byte_buffer beginning;
    byte_spool body;
    bool spools_lines;
    earlier_manifest earlier;
    roccv_error failure; /* the first, so that a line is built in one go and checked once */
};

/* Adds `item` to an object, or to an array if there is no key. Returns it, or NULL. */
static cJSON *add(manifest_writer *manifest, cJSON *parent, const char *key, cJSON *item)
{
    if (key ? cJSON_AddItemToObjectCS(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    error_set_no_memory(&manifest->failure);
    return NULL;
}

static void add_text(manifest_writer *manifest, cJSON *parent, const char *key, const char *text)
{
    const char *escaped = utf8_escape(text, &manifest->escaped, &manifest->failure);
    if (escaped)
        add(manifest, parent, key, cJSON_CreateString(escaped));
}

/* cJSON's own numbers are doubles, which cannot hold every seed. */
static void add_integer(manifest_writer *manifest, cJSON *parent, const char *key, uint64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    add(manifest, parent, key, cJSON_CreateRaw(digits));
}

static void add_path(manifest_writer *manifest, cJSON *parent, const char *key,
                     const char *resolved)
{
    char relative[PATH_MAX];
    if (resolved[0] != '/')
        add_text(manifest, parent, key, resolved);
    else if (path_relative(manifest->folder, resolved, relative, &manifest->failure))
        add_text(manifest, parent, key, relative);
}

static bool flush(manifest_writer *manifest, roccv_error *error)
{
    size_t size = manifest->pending.size;
    manifest->pending.size = 0;
    return (!manifest->spools_lines ||
            spool_append(&manifest->body, manifest->pending.data, size, error)) &&
           ((manifest->spools_lines && !manifest->file.temporary[0]) ||
            atomic_write(&manifest->file, manifest->pending.data, size, error));
}

static bool flush_if_full(manifest_writer *manifest, roccv_error *error)
{
    return manifest->pending.size < FLUSH_BYTES || flush(manifest, error);
}

/* Takes `item` and frees it. */
static bool print_item(manifest_writer *manifest, cJSON *item, const char *ending,
                       roccv_error *error)
{
    char *text = cJSON_PrintUnformatted(item);
    bool printed = text ? buffer_print(&manifest->pending, error, "%s%s", text, ending)
                        : FAIL_NO_MEMORY(error);
    cJSON_free(text);
    cJSON_Delete(item);
    if (manifest->failure.status != ROCCV_OK)
        return FAIL(error, ROCCV_MACHINE_FAILED, "the manifest: %s", manifest->failure.message);
    return printed;
}

static bool print_text(manifest_writer *manifest, const char *text, const char *ending,
                       roccv_error *error)
{
    const char *escaped = utf8_escape(text, &manifest->escaped, error);
    return escaped && print_item(manifest, cJSON_CreateString(escaped), ending, error);
}

bool manifest_folder(const char *path, char *folder, roccv_error *error)
{
    char typed[PATH_MAX];
    return path_print(typed, error, "%.*s.", (int)(path_base(path) - path), path) &&
           path_resolve(typed, folder, error);
}

/* An input that is a link keeps its own name, which seeds its draws. A command is not recorded: it
 * may hold a secret, and nothing in a manifest is ever run. */
static void add_input(manifest_writer *manifest, cJSON *inputs, const char *path, bool is_command)
{
    if (is_command) {
        add(manifest, inputs, NULL, cJSON_CreateNull());
        return;
    }
    char resolved[PATH_MAX], trimmed[PATH_MAX];
    roccv_error *error = &manifest->failure;
    if (strncmp(path, SYNTH_PREFIX, strlen(SYNTH_PREFIX)) == 0 ||
        strcmp(path, STANDARD_STREAM) == 0) {
        add_text(manifest, inputs, NULL, path);
        return;
    }
    int length = (int)strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    if (!path_print(trimmed, error, "%.*s", length, path))
        return;
    const char *base = path_base(trimmed);
    if (strspn(base, ".") == strlen(base) ? path_resolve(trimmed, resolved, error)
                                          : path_resolve_folder(trimmed, resolved, error))
        add_path(manifest, inputs, NULL, resolved);
}

/* The settings of --resume are in no folder, and hold the path as it was typed. */
static void add_typed_path(manifest_writer *manifest, cJSON *parent, const char *key,
                           const char *typed)
{
    char resolved[PATH_MAX];
    if (typed && !manifest->folder[0])
        add_text(manifest, parent, key, typed);
    else if (typed && path_resolve(typed, resolved, &manifest->failure))
        add_path(manifest, parent, key, resolved);
}

static void add_options(manifest_writer *manifest, cJSON *options, const manifest_header *header)
{
    const roccv_decode_options *decode = header->decode;
    const uint8_t *rgb = decode->background.rgb;
    char color[16];
    snprintf(color, sizeof color, "%d:%d:%d", rgb[0], rgb[1], rgb[2]);
    const char *backgrounds[] = {[ROCCV_BACKGROUND_WHITE] = "white",
                                 [ROCCV_BACKGROUND_RGB] = color,
                                 [ROCCV_BACKGROUND_NONE] = "none"};

    add_text(manifest, options, "color", roccv_color_names[decode->color]);
    add_text(manifest, options, "background", backgrounds[decode->background.kind]);
    add_text(manifest, options, "dtype", roccv_depth_names[decode->depth]);
    add_text(manifest, options, "input_layout", decode->planar_arrays ? "chw" : "hwc");
    add(manifest, options, "orient", cJSON_CreateBool(!decode->no_orient));
    add(manifest, options, "fast_decode", cJSON_CreateBool(decode->fast_decode));
    add_integer(manifest, options, "repeat", (uint64_t)header->copies);
    if (decode->max_pixels != 0 && decode->max_pixels != ROCCV_DEFAULT_MAX_PIXELS)
        add_integer(manifest, options, "max_pixels", decode->max_pixels);
    if (decode->profile != ROCCV_PROFILE_AUTO)
        add_text(manifest, options, "profile", roccv_profile_names[decode->profile]);
    if (header->request->inputs.parts)
        add_text(manifest, options, "parts", header->request->inputs.parts);
    add_typed_path(manifest, options, "masks", header->request->annotations.masks);
    if (header->request->annotations.masks || header->request->annotations.has_mask_fill)
        add_integer(manifest, options, "mask_fill",
                    (uint64_t)roccv_mask_fill(&header->request->annotations));
    if (header->request->annotations.mask_orientation != ROCCV_LABELS_AUTO)
        add_text(manifest, options, "mask_orientation",
                 roccv_label_orientation_names[header->request->annotations.mask_orientation]);
    add_typed_path(manifest, options, "boxes", header->request->annotations.boxes);
    if (header->request->annotations.box_orientation != ROCCV_LABELS_AUTO)
        add_text(manifest, options, "box_orientation",
                 roccv_label_orientation_names[header->request->annotations.box_orientation]);
}

cJSON *manifest_settings(const manifest_header *header)
{
    manifest_writer scratch = {0};
    cJSON *settings = cJSON_CreateObject();
    add_text(&scratch, settings, "pipeline", header->pipeline);
    add_integer(&scratch, settings, "seed", header->request->seed);
    add_options(&scratch, settings, header);
    buffer_free(&scratch.escaped);
    if (scratch.failure.status == ROCCV_OK)
        return settings;
    cJSON_Delete(settings);
    return NULL;
}

/* Leaves the object open. A line of an earlier manifest holds good if this much is the same. */
static bool begin_header(manifest_writer *manifest, const manifest_header *header,
                         roccv_error *error)
{
    cJSON *line = cJSON_CreateObject();
    add_integer(manifest, line, "roccv_manifest", MANIFEST_VERSION);
    add_integer(manifest, line, "revision", MANIFEST_REVISION);
    add_text(manifest, line, "pipeline", header->pipeline);
    add_integer(manifest, line, "seed", header->request->seed);
    cJSON *inputs = add(manifest, line, "inputs", cJSON_CreateArray());
    const roccv_input_options *given = &header->inputs->options;
    for (size_t i = 0; i < given->path_count; i++)
        add_input(manifest, inputs, given->paths[i], given->are_commands && given->are_commands[i]);
    cJSON *options = add(manifest, line, "options", cJSON_CreateObject());
    add_options(manifest, options, header);
    /* It decides only whether a mask is refused, and so is no setting that --resume must match. */
    if (header->request->annotations.masks && !header->request->annotations.has_mask_fill)
        add(manifest, options, "mask_fill_is_default", cJSON_CreateTrue());
    if (header->decode->keeps_bands) /* likewise for a TIFF's bands */
        add(manifest, options, "color_is_default", cJSON_CreateTrue());
    if (given->sidecars)
        add_text(manifest, options, "sidecars", given->sidecars);
    add_typed_path(manifest, line, "output", header->request->output.path);
    if (header->format)
        add_text(manifest, line, "format", header->format);
    if (header->request->output.labels && strcmp(header->request->output.labels, "cls") == 0)
        add_text(manifest, line, "labels", header->request->output.labels);
    else
        add_typed_path(manifest, line, "labels_output", header->request->output.labels);
    add_typed_path(manifest, line, "masks_output", header->request->output.masks);
    add_typed_path(manifest, line, "boxes_output", header->request->output.boxes);
    if (!print_item(manifest, line, "", error))
        return false;
    manifest->pending.data[manifest->pending.size - 1] = ',';
    return true;
}

typedef struct {
    manifest_writer *manifest;
    byte_buffer entry;
    size_t count;
} entry_printer;

static bool print_entries(void *context, const void *bytes, size_t size, roccv_error *error)
{
    entry_printer *printer = context;
    manifest_writer *manifest = printer->manifest;
    for (const char *at = bytes, *end = at + size, *next; at < end; at = next) {
        const char *nul = memchr(at, '\0', (size_t)(end - at));
        next = nul ? nul + 1 : end;
        if (!buffer_append(&printer->entry, at, (size_t)(next - at), error) ||
            (nul && !((!printer->count++ || buffer_print(&manifest->pending, error, ",")) &&
                      print_text(manifest, (const char *)printer->entry.data, "", error) &&
                      flush_if_full(manifest, error))))
            return false;
        printer->entry.size = nul ? 0 : printer->entry.size;
    }
    return true;
}

/* One at a time, since a tree of a million entries would take more memory than the job. */
static bool write_listed(manifest_writer *manifest, const byte_spool *listed, roccv_error *error)
{
    char working[PATH_MAX], folder[PATH_MAX];
    entry_printer printer = {manifest};
    bool is_written = path_resolve(".", working, error) &&
                      path_relative(manifest->folder, working, folder, error) &&
                      buffer_print(&manifest->pending, error, "\"files_root\":") &&
                      print_text(manifest, folder, ",\"files\":[", error) &&
                      spool_pour(listed, 1, print_entries, &printer, error) &&
                      buffer_print(&manifest->pending, error, "],");
    buffer_free(&printer.entry);
    return is_written;
}

static bool write_classes(manifest_writer *manifest, const class_table *classes, roccv_error *error)
{
    cJSON *names = cJSON_CreateArray();
    FOR_EACH (name, &classes->names)
        add_text(manifest, names, NULL, *name);
    return buffer_print(&manifest->pending, error, "%s\"classes\":",
                        classes->are_given ? "\"classes_are_given\":true," : "") &&
           print_item(manifest, names, ",", error);
}

/* `results` is the number of lines to follow, so that a reader notices a file cut short. */
static bool end_header(manifest_writer *manifest, size_t results, roccv_error *error)
{
    const input_list *inputs = manifest->header.inputs;
    roccv_shard shard = inputs->options.shard;
    return (spool_size(&inputs->listed) == 0 || write_listed(manifest, &inputs->listed, error)) &&
           (!inputs->classes.are_used || write_classes(manifest, &inputs->classes, error)) &&
           (!inputs->options.by_content ||
            buffer_print(&manifest->pending, error, "\"by_content\":true,")) &&
           (shard.count < 2 || buffer_print(&manifest->pending, error,
                                            "\"shard\":{\"index\":%d,\"count\":%d,\"block\":%d},",
                                            shard.index, shard.count, shard.block)) &&
           buffer_print(&manifest->pending, error, "\"results\":%zu}\n", results);
}

static void add_hash(manifest_writer *manifest, cJSON *object, const char *key, content_hash hash)
{
    if (hash.hex[0])
        add_text(manifest, object, key, hash.hex);
}

static void add_annotations(manifest_writer *manifest, cJSON *object, const sample_result *result)
{
    const result_part *mask = result_find(result, ROLE_MASK),
                      *boxes = result_find(result, ROLE_BOXES);
    if (mask) {
        add_hash(manifest, object, "mask_input_hash", mask->from->hash);
        add_hash(manifest, object, "mask_hash", mask->hash);
        if (mask->path)
            add_path(manifest, object, "mask_output", mask->path);
        add_hash(manifest, object, "mask_output_hash", mask->written);
    }
    if (boxes) {
        add_hash(manifest, object, "boxes_input_hash", boxes->from->hash);
        add_hash(manifest, object, "boxes_hash", boxes->hash);
        if (boxes->member)
            add(manifest, object, "image_id", cJSON_CreateRaw(boxes->member));
        add_hash(manifest, object, "boxes_output_hash", boxes->written);
    }
}

static void add_sidecars(manifest_writer *manifest, cJSON *object, const sample_result *result)
{
    cJSON *sidecars = NULL;
    for (const written_file *file = result->files; file; file = file->next)
        if (file->from->role == ROLE_CARRIED) {
            sidecars = sidecars ? sidecars : add(manifest, object, "sidecars", cJSON_CreateArray());
            cJSON *one = add(manifest, sidecars, NULL, cJSON_CreateObject());
            add_path(manifest, one, "output", file->path);
            add_hash(manifest, one, "output_hash", file->hash);
        }
}

static void add_result(manifest_writer *manifest, cJSON *object, const sample_result *result,
                       const result_part *image)
{
    bool is_first = image == result->parts;
    if (image->path)
        add_path(manifest, object, "output", image->path);
    if (image->member)
        add_text(manifest, object, "member", image->member);
    if (image->row >= 0)
        add_integer(manifest, object, "row", (uint64_t)image->row);
    add_hash(manifest, object, "output_hash", image->written);
    if (is_first) {
        add_hash(manifest, object, "companions_hash", result->companions);
        add_sidecars(manifest, object, result);
        if (result->carried)
            add_hash(manifest, object, "sidecars_input_hash",
                     hash_bytes(&result->carried, sizeof result->carried));
    }
    if (manifest->header.request->output.labels)
        add(manifest, object, "label", cJSON_CreateNumber(result->sample->input.label));

    image_shape shape = image->pixels.shape;
    int axes[] = {shape.channels, shape.height, shape.width, shape.channels};
    add(manifest, object, "shape", cJSON_CreateIntArray(axes + !shape.planar, 3));
    add_text(manifest, object, "dtype", roccv_type_names[shape.type]);
    add_hash(manifest, object, "hash", image->hash);
    const image_plan *drawn = image->plan.leader ? image->plan.leader : &image->plan;
    add_text(manifest, object, "replay", (const char *)drawn->replay.data);
    if (is_first)
        add_annotations(manifest, object, result);
}

static bool print_line(manifest_writer *manifest, const sample_result *result,
                       const result_part *image, roccv_error *error)
{
    if (result->state == RESULT_RESUMED)
        return buffer_print(&manifest->pending, error, "%s", image->line);
    cJSON *object = cJSON_CreateObject();
    add_text(manifest, object, "input", image->from->name);
    add_hash(manifest, object, "input_hash", image->from->hash);
    add_integer(manifest, object, "copy", (uint64_t)result->copy);
    if (image != result->parts)
        add_text(manifest, object, "follows", result->sample->input.name);
    if (result->state == RESULT_FAILED) {
        add_text(manifest, object, "error", result->failure);
        /* A job that writes nothing cannot meet the same failure, so it is told what to compute. */
        add_hash(manifest, object, "unwritten", image->hash);
    } else {
        add_result(manifest, object, result, image);
    }
    return print_item(manifest, object, "\n", error);
}

static table_key name_line(const sample_result *result, const result_part *image)
{
    return table_key_of_text(image->from->name,
                             ~(uint64_t)result->copy ^
                                 hash_name(image->member ? path_base(image->path) : ""));
}

static bool recall(void *state, sample_result *result)
{
    const manifest_writer *manifest = state;
    input_sample *sample = result->sample;
    FOR_EACH_IMAGE (image, result) {
        ledger_entry entry;
        for (uint64_t cursor = 0; !image->line;) {
            if (!ledger_recall(manifest->header.ledger, name_line(result, image), sample->identity,
                               &cursor, &entry) ||
                entry.size > LONGEST_LINE)
                return false;
            char *line = sample_allocate(sample, entry.size + 1, &(roccv_error){0});
            if (line && earlier_find(&manifest->earlier, entry.hash, line, entry.size)) {
                line[entry.size] = '\0';
                image->line = line;
            }
        }
    }
    return true;
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    manifest_writer *manifest = state;
    output_ledger *ledger = result->state == RESULT_GOOD ? manifest->header.ledger : NULL;
    FOR_EACH_IMAGE (image, result) {
        size_t start = manifest->pending.size;
        if (!print_line(manifest, result, image, error))
            return false;
        size_t size = manifest->pending.size - start;
        if (ledger &&
            !ledger_add(ledger,
                        (ledger_entry){name_line(result, image), result->sample->identity, 0, size,
                                       earlier_hash(manifest->pending.data + start, size)},
                        error))
            return false;
        manifest->lines++;
    }
    return flush_if_full(manifest, error);
}

static bool rewrite(manifest_writer *manifest, roccv_error *error)
{
    manifest->spools_lines = false;
    return atomic_truncate(&manifest->file, 0, error) &&
           buffer_append(&manifest->pending, manifest->beginning.data, manifest->beginning.size,
                         error) &&
           end_header(manifest, manifest->lines, error) && flush(manifest, error) &&
           spool_pour(&manifest->body, 1, atomic_take, &manifest->file, error);
}

static bool finish(void *state, roccv_error *error)
{
    manifest_writer *manifest = state;
    return flush(manifest, error) && (!manifest->spools_lines || rewrite(manifest, error)) &&
           atomic_publish(&manifest->file, error);
}

static void close_sink(void *state)
{
    manifest_writer *manifest = state;
    if (manifest->file.is_open && manifest->file.outlives_run)
        manifest->file.outlives_run = flush(manifest, &(roccv_error){0});
    atomic_discard(&manifest->file);
    earlier_close(&manifest->earlier);
    buffer_free(&manifest->pending);
    buffer_free(&manifest->escaped);
    buffer_free(&manifest->beginning);
    spool_free(&manifest->body);
    free(manifest);
}

const sink_type manifest_sink = {NEEDS_HASHES, .recall = recall, .commit = commit, .finish = finish,
                                 .close = close_sink};

static bool begin_file(manifest_writer *manifest, const char *path, roccv_error *error)
{
    const input_list *inputs = manifest->header.inputs;
    byte_buffer *pending = &manifest->pending;
    bool resumes = manifest->header.request->output.resume;
    if (!buffer_print(&manifest->beginning, error, "%s", (const char *)pending->data) ||
        (resumes && !earlier_open(&manifest->earlier, path, (const char *)pending->data, error)) ||
        !atomic_open(&manifest->file, path, error) ||
        !end_header(manifest, inputs->images * (size_t)manifest->header.copies, error))
        return false;
    manifest->file.outlives_run = resumes && manifest->file.temporary[0];
    if (inputs->has_streams && !manifest->file.temporary[0])
        pending->size = 0;
    bool is_begun = !inputs->has_streams || flush(manifest, error);
    manifest->spools_lines = inputs->has_streams;
    return is_begun;
}

manifest_writer *manifest_open(const char *path, const manifest_header *header, roccv_error *error)
{
    manifest_writer *manifest = allocate_zeroed(sizeof *manifest, error);
    if (!manifest)
        return NULL;
    manifest->header = *header;
    char resolved[PATH_MAX];
    if (path_resolve(path, resolved, error) && manifest_folder(path, manifest->folder, error) &&
        begin_header(manifest, header, error) && begin_file(manifest, resolved, error))
        return manifest;
    blame_the_command(error);
    close_sink(manifest);
    return NULL;
}
