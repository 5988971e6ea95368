/* A manifest's first line, which says what the job was. */
#include "lib/base/error.h"
#include "lib/codec/synth/synth.h"
#include "lib/record/manifest_writer.h"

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
        manifest_add(manifest, inputs, NULL, cJSON_CreateNull());
        return;
    }
    char resolved[PATH_MAX], trimmed[PATH_MAX];
    roccv_error *error = &manifest->failure;
    if (strncmp(path, SYNTH_PREFIX, strlen(SYNTH_PREFIX)) == 0 ||
        strcmp(path, STANDARD_STREAM) == 0) {
        manifest_add_text(manifest, inputs, NULL, path);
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
        manifest_add_path(manifest, inputs, NULL, resolved);
}

/* The settings of --resume are in no folder, and hold the path as it was typed. */
static void add_typed_path(manifest_writer *manifest, cJSON *parent, const char *key,
                           const char *typed)
{
    char resolved[PATH_MAX];
    if (typed && !manifest->folder[0])
        manifest_add_text(manifest, parent, key, typed);
    else if (typed && path_resolve(typed, resolved, &manifest->failure))
        manifest_add_path(manifest, parent, key, resolved);
}

static void add_shape_options(manifest_writer *manifest, cJSON *options,
                              const roccv_annotation_options *given)
{
    if (given->shapes != ROCCV_SHAPES_MOVE)
        manifest_add_text(manifest, options, "shapes", roccv_shapes_names[given->shapes]);
    if (given->flip_idx)
        manifest_add_text(manifest, options, "flip_idx", given->flip_idx);
    if (given->yolo_task != ROCCV_YOLO_AUTO)
        manifest_add_text(manifest, options, "yolo_task", roccv_yolo_task_names[given->yolo_task]);
    add_typed_path(manifest, options, "yolo_data", given->yolo_data);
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

    manifest_add_text(manifest, options, "color", roccv_color_names[decode->color]);
    manifest_add_text(manifest, options, "background", backgrounds[decode->background.kind]);
    manifest_add_text(manifest, options, "dtype", roccv_depth_names[decode->depth]);
    manifest_add_text(manifest, options, "input_layout", decode->planar_arrays ? "chw" : "hwc");
    manifest_add(manifest, options, "orient", cJSON_CreateBool(!decode->no_orient));
    manifest_add(manifest, options, "fast_decode", cJSON_CreateBool(decode->fast_decode));
    manifest_add_integer(manifest, options, "repeat", (uint64_t)header->copies);
    if (decode->max_pixels != 0 && decode->max_pixels != ROCCV_DEFAULT_MAX_PIXELS)
        manifest_add_integer(manifest, options, "max_pixels", decode->max_pixels);
    if (decode->profile != ROCCV_PROFILE_AUTO)
        manifest_add_text(manifest, options, "profile", roccv_profile_names[decode->profile]);
    if (header->request->inputs.dedupe)
        manifest_add_text(manifest, options, "dedupe",
                          roccv_dedupe_names[header->request->inputs.dedupe]);
    if (header->request->inputs.parts)
        manifest_add_text(manifest, options, "parts", header->request->inputs.parts);
    add_typed_path(manifest, options, "masks", header->request->annotations.masks);
    if (header->request->annotations.masks || header->request->annotations.has_mask_fill)
        manifest_add_integer(manifest, options, "mask_fill",
                             (uint64_t)roccv_mask_fill(&header->request->annotations));
    if (header->request->annotations.mask_orientation != ROCCV_LABELS_AUTO)
        manifest_add_text(
            manifest, options, "mask_orientation",
            roccv_label_orientation_names[header->request->annotations.mask_orientation]);
    add_typed_path(manifest, options, "boxes", header->request->annotations.boxes);
    if (header->request->annotations.box_orientation != ROCCV_LABELS_AUTO)
        manifest_add_text(
            manifest, options, "box_orientation",
            roccv_label_orientation_names[header->request->annotations.box_orientation]);
    add_shape_options(manifest, options, &header->request->annotations);
}

cJSON *manifest_settings(const manifest_header *header)
{
    manifest_writer scratch = {0};
    cJSON *settings = cJSON_CreateObject();
    manifest_add_text(&scratch, settings, "pipeline", header->pipeline);
    manifest_add_integer(&scratch, settings, "seed", header->request->seed);
    add_options(&scratch, settings, header);
    buffer_free(&scratch.escaped);
    if (scratch.failure.status == ROCCV_OK)
        return settings;
    cJSON_Delete(settings);
    return NULL;
}

static void add_fonts(manifest_writer *manifest, cJSON *line, const roccv_pipeline *pipeline)
{
    cJSON *fonts = NULL;
    FOR_EACH (stage, &pipeline->stages)
        for (const stage_arg *arg = stage->args; arg < stage->args + MAX_STAGE_ARGS; arg++)
            if (arg->file && arg->file->font) {
                fonts = fonts ? fonts : manifest_add(manifest, line, "fonts", cJSON_CreateArray());
                cJSON *font = manifest_add(manifest, fonts, NULL, cJSON_CreateObject());
                manifest_add_path(manifest, font, "path", arg->file->resolved);
                manifest_add_text(manifest, font, "hash", font_hash(arg->file->font).hex);
            }
}

bool manifest_begin_header(manifest_writer *manifest, const manifest_header *header,
                           roccv_error *error)
{
    cJSON *line = cJSON_CreateObject();
    manifest_add_integer(manifest, line, "roccv_manifest", MANIFEST_VERSION);
    manifest_add_integer(manifest, line, "revision", MANIFEST_REVISION);
    manifest_add_text(manifest, line, "pipeline", header->pipeline);
    manifest_add_integer(manifest, line, "seed", header->request->seed);
    add_fonts(manifest, line, header->request->pipeline);
    cJSON *inputs = manifest_add(manifest, line, "inputs", cJSON_CreateArray());
    const roccv_input_options *given = &header->inputs->options;
    for (size_t i = 0; i < given->path_count; i++)
        add_input(manifest, inputs, given->paths[i], given->are_commands && given->are_commands[i]);
    cJSON *options = manifest_add(manifest, line, "options", cJSON_CreateObject());
    add_options(manifest, options, header);
    /* It decides only whether a mask is refused, and so is no setting that --resume must match. */
    if (header->request->annotations.masks && !header->request->annotations.has_mask_fill)
        manifest_add(manifest, options, "mask_fill_is_default", cJSON_CreateTrue());
    if (header->decode->keeps_bands) /* likewise for a TIFF's bands */
        manifest_add(manifest, options, "color_is_default", cJSON_CreateTrue());
    if (given->sidecars)
        manifest_add_text(manifest, options, "sidecars", given->sidecars);
    add_typed_path(manifest, line, "output", header->request->output.path);
    if (header->format)
        manifest_add_text(manifest, line, "format", header->format);
    if (header->request->output.format && strchr(header->request->output.format, ','))
        manifest_add_text(manifest, line, "encoder", header->request->output.format);
    if (header->request->output.split)
        manifest_add_text(manifest, line, "split", header->request->output.split);
    if (header->request->output.renames)
        manifest_add_text(manifest, line, "on_collision", "rename");
    if (header->request->output.keep)
        manifest_add_text(manifest, line, "keep", header->request->output.keep);
    if (header->request->output.quality)
        manifest_add_integer(manifest, line, "quality", (uint64_t)header->request->output.quality);
    if (header->request->output.tar_size)
        manifest_add_integer(manifest, line, "shard_size",
                             (uint64_t)header->request->output.tar_size);
    if (header->request->output.labels && strcmp(header->request->output.labels, "cls") == 0)
        manifest_add_text(manifest, line, "labels", header->request->output.labels);
    else
        add_typed_path(manifest, line, "labels_output", header->request->output.labels);
    add_typed_path(manifest, line, "masks_output", header->request->output.masks);
    add_typed_path(manifest, line, "boxes_output", header->request->output.boxes);
    add_typed_path(manifest, line, "measures_output", header->request->output.measures);
    if (header->request->output.measures_per_object)
        manifest_add(manifest, line, "per_object", cJSON_CreateTrue());
    if (header->request->output.yolo_task != ROCCV_YOLO_AUTO)
        manifest_add_text(manifest, line, "yolo_task_out",
                          roccv_yolo_task_names[header->request->output.yolo_task]);
    if (!manifest_print_item(manifest, line, "", error))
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
                      manifest_print_text(manifest, (const char *)printer->entry.data, "", error) &&
                      manifest_flush_if_full(manifest, error))))
            return false;
        printer->entry.size = nul ? 0 : printer->entry.size;
    }
    return true;
}

/* One at a time, since a tree of a million entries would take more memory than the job. */
static bool write_listed(manifest_writer *manifest, const byte_spool *listed, roccv_error *error)
{
    char working[PATH_MAX], folder[PATH_MAX];
    const char *start = manifest->header.inputs->options.list.folder;
    entry_printer printer = {manifest};
    bool is_written = path_resolve(start ? start : ".", working, error) &&
                      path_relative(manifest->folder, working, folder, error) &&
                      buffer_print(&manifest->pending, error, "\"files_root\":") &&
                      manifest_print_text(manifest, folder, ",\"files\":[", error) &&
                      spool_pour(listed, 1, print_entries, &printer, error) &&
                      buffer_print(&manifest->pending, error, "],");
    buffer_free(&printer.entry);
    return is_written;
}

static bool write_classes(manifest_writer *manifest, const class_table *classes, roccv_error *error)
{
    cJSON *names = cJSON_CreateArray();
    FOR_EACH (name, &classes->names)
        manifest_add_text(manifest, names, NULL, *name);
    return buffer_print(&manifest->pending, error, "%s\"classes\":",
                        classes->are_given ? "\"classes_are_given\":true," : "") &&
           manifest_print_item(manifest, names, ",", error);
}

bool manifest_end_header(manifest_writer *manifest, size_t results, roccv_error *error)
{
    const input_list *inputs = manifest->header.inputs;
    roccv_shard shard = inputs->options.shard;
    return (spool_size(&inputs->listed) == 0 || write_listed(manifest, &inputs->listed, error)) &&
           (!inputs->classes.are_used || write_classes(manifest, &inputs->classes, error)) &&
           (!inputs->options.by_content ||
            buffer_print(&manifest->pending, error, "\"by_content\":true,")) &&
           (!inputs->options.takes_all_pages ||
            buffer_print(&manifest->pending, error, "\"pages\":\"all\",")) &&
           (shard.count < 2 || buffer_print(&manifest->pending, error,
                                            "\"shard\":{\"index\":%d,\"count\":%d,\"block\":%d},",
                                            shard.index, shard.count, shard.block)) &&
           buffer_print(&manifest->pending, error, "\"results\":%zu}\n", results);
}
