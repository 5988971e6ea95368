/* The manifest as a sink: a line for each result. */
#include "lib/base/error.h"
#include "lib/record/manifest_writer.h"

enum { LONGEST_LINE = 1 << 20 };

static void add_hash(manifest_writer *manifest, cJSON *object, const char *key, content_hash hash)
{
    if (hash.hex[0])
        manifest_add_text(manifest, object, key, hash.hex);
}

static void add_annotations(manifest_writer *manifest, cJSON *object, const sample_result *result)
{
    const result_part *mask = result_find(result, ROLE_MASK),
                      *boxes = result_find(result, ROLE_BOXES);
    if (measures_of(result)->groups.count > 0)
        add_hash(manifest, object, "measures_hash", measures_hash(measures_of(result)));
    if (mask) {
        add_hash(manifest, object, "mask_input_hash", mask->from->hash);
        add_hash(manifest, object, "mask_hash", mask->hash);
        if (mask->path)
            manifest_add_path(manifest, object, "mask_output", mask->path);
        add_hash(manifest, object, "mask_output_hash", mask->written);
    }
    if (boxes) {
        add_hash(manifest, object, "boxes_input_hash", boxes->from->hash);
        add_hash(manifest, object, "boxes_hash", boxes->hash);
        if (boxes->member)
            manifest_add(manifest, object, "image_id", cJSON_CreateRaw(boxes->member));
        if (boxes->path)
            manifest_add_path(manifest, object, "boxes_file", boxes->path);
        add_hash(manifest, object, "boxes_output_hash", boxes->written);
    }
}

static void add_sidecars(manifest_writer *manifest, cJSON *object, const sample_result *result)
{
    cJSON *sidecars = NULL;
    for (const written_file *file = result->files; file; file = file->next)
        if (file->from->role == ROLE_CARRIED) {
            sidecars = sidecars ? sidecars
                                : manifest_add(manifest, object, "sidecars", cJSON_CreateArray());
            cJSON *one = manifest_add(manifest, sidecars, NULL, cJSON_CreateObject());
            manifest_add_path(manifest, one, "output", file->path);
            add_hash(manifest, one, "output_hash", file->hash);
        }
}

static void add_result(manifest_writer *manifest, cJSON *object, const sample_result *result,
                       const result_part *image)
{
    bool is_first = image == result->parts;
    if (image->path)
        manifest_add_path(manifest, object, "output", image->path);
    if (image->member)
        manifest_add_text(manifest, object, "member", image->member);
    if (image->row >= 0)
        manifest_add_integer(manifest, object, "row", (uint64_t)image->row);
    add_hash(manifest, object, "output_hash", image->written);
    if (is_first) {
        add_hash(manifest, object, "companions_hash", result->companions);
        add_sidecars(manifest, object, result);
        if (result->carried)
            add_hash(manifest, object, "sidecars_input_hash",
                     hash_bytes(&result->carried, sizeof result->carried));
    }
    if (manifest->header.request->output.labels)
        manifest_add(manifest, object, "label", cJSON_CreateNumber(result->sample->input.label));

    image_shape shape = image->pixels.shape;
    int axes[] = {shape.channels, shape.height, shape.width, shape.channels};
    manifest_add(manifest, object, "shape", cJSON_CreateIntArray(axes + !shape.planar, 3));
    manifest_add_text(manifest, object, "dtype", roccv_type_names[shape.type]);
    add_hash(manifest, object, "hash", image->hash);
    const image_plan *drawn = image->plan.leader ? image->plan.leader : &image->plan;
    manifest_add_text(manifest, object, "replay", (const char *)drawn->replay.data);
    cJSON *partners = drawn->partner_count
                          ? manifest_add(manifest, object, "partners", cJSON_CreateArray())
                          : NULL;
    for (int i = 0; i < drawn->partner_count; i++)
        manifest_add_text(manifest, partners, NULL, drawn->partners[i].sample->input.name);
    if (is_first)
        add_annotations(manifest, object, result);
}

static bool print_line(manifest_writer *manifest, const sample_result *result,
                       const result_part *image, roccv_error *error)
{
    if (result->state == RESULT_RESUMED)
        return buffer_print(&manifest->pending, error, "%s", image->line);
    cJSON *object = cJSON_CreateObject();
    manifest_add_text(manifest, object, "input", image->from->name);
    add_hash(manifest, object, "input_hash", image->from->hash);
    manifest_add_integer(manifest, object, "copy", (uint64_t)result->copy);
    const char *view = roccv_pipeline_view(manifest->header.request->pipeline, result->view);
    if (view)
        manifest_add_text(manifest, object, "view", view);
    if (image != result->parts)
        manifest_add_text(manifest, object, "follows", result->sample->input.name);
    if (result->left_out) {
        manifest_add_text(manifest, object, "left_out", roccv_reason_names[result->left_out]);
        manifest_add_text(manifest, object, "cause", result->failure);
        if (result->left_out == ROCCV_LEFT_OUT_DUPLICATE)
            manifest_add_text(manifest, object, "duplicate_of",
                              input_duplicate_of(result->sample->input));
    } else if (result->state == RESULT_FAILED) {
        manifest_add_text(manifest, object, "error", result->failure);
        /* A job that writes nothing cannot meet the same failure, so it is told what to compute. */
        add_hash(manifest, object, "unwritten", image->hash);
    } else {
        add_result(manifest, object, result, image);
    }
    return manifest_print_item(manifest, object, "\n", error);
}

static table_key name_line(const sample_result *result, const result_part *image)
{
    return table_key_of_text(image->from->name,
                             ~((uint64_t)result->view << 32 | (uint64_t)result->copy) ^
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
    return manifest_flush_if_full(manifest, error);
}

static bool rewrite(manifest_writer *manifest, roccv_error *error)
{
    manifest->spools_lines = false;
    return atomic_truncate(&manifest->file, 0, error) &&
           buffer_append(&manifest->pending, manifest->beginning.data, manifest->beginning.size,
                         error) &&
           manifest_end_header(manifest, manifest->lines, error) &&
           manifest_flush(manifest, error) &&
           spool_pour(&manifest->body, 1, atomic_take, &manifest->file, error);
}

static bool finish(void *state, roccv_error *error)
{
    manifest_writer *manifest = state;
    return manifest_flush(manifest, error) &&
           (!manifest->spools_lines || rewrite(manifest, error)) &&
           atomic_publish(&manifest->file, error);
}

static void close_sink(void *state)
{
    manifest_writer *manifest = state;
    if (manifest->file.is_open && manifest->file.outlives_run)
        manifest->file.outlives_run = manifest_flush(manifest, &(roccv_error){0});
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
        !manifest_end_header(
            manifest,
            inputs->images * (size_t)manifest->header.copies *
                (size_t)roccv_pipeline_view_count(manifest->header.request->pipeline),
            error))
        return false;
    manifest->file.outlives_run = resumes && manifest->file.temporary[0];
    if (inputs->has_streams && !manifest->file.temporary[0])
        pending->size = 0;
    bool is_begun = !inputs->has_streams || manifest_flush(manifest, error);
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
        manifest_begin_header(manifest, header, error) && begin_file(manifest, resolved, error))
        return manifest;
    blame_the_command(error);
    close_sink(manifest);
    return NULL;
}
