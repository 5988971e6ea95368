/* Reading a manifest back into the job that it records. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/path.h"
#include "lib/base/utf8.h"
#include "lib/codec/codec.h"
#include "lib/codec/synth/synth.h"
#include "lib/pipeline/pipeline.h"
#include "lib/record/manifest.h"
#include "lib/record/manifest_fields.h"

static roccv_background read_background(manifest_reader *reader, const cJSON *options)
{
    const char *text = field_as_text(reader, field_find(options, "background"), "background");
    roccv_background background = {0};
    field_expect(reader, roccv_background_parse(text, &background), "background", "a colour");
    return background;
}

static void read_shape_options(manifest_reader *reader, const cJSON *options,
                               roccv_annotation_options *given)
{
    /* The first release moved nothing but boxes. */
    if (given->boxes && reader->manifest->revision == 0)
        given->shapes = ROCCV_SHAPES_DROP;
    if (field_find(options, "shapes"))
        given->shapes = field_choice(reader, options, "shapes", roccv_shapes_names);
    if (field_find(options, "flip_idx"))
        given->flip_idx = field_text(reader, options, "flip_idx");
    if (field_find(options, "yolo_task"))
        given->yolo_task = field_choice(reader, options, "yolo_task", roccv_yolo_task_names);
    given->yolo_data = field_path(reader, options, "yolo_data");
}

static void read_options(manifest_reader *reader, const cJSON *options, roccv_job *job)
{
    static const char *const layouts[] = {"hwc", "chw", NULL};
    field_expect(reader, cJSON_IsObject(options), "options", "an object");
    job->repeat = field_int(reader, options, "repeat", 1);
    job->decode.color = field_choice(reader, options, "color", roccv_color_names);
    job->decode.depth = field_choice(reader, options, "dtype", roccv_depth_names);
    job->decode.background = read_background(reader, options);
    job->decode.planar_arrays = field_choice(reader, options, "input_layout", layouts);
    job->decode.no_orient = !field_flag(reader, options, "orient");
    job->decode.fast_decode = field_flag(reader, options, "fast_decode");
    if (field_find(options, "max_pixels"))
        job->decode.max_pixels = field_u64(reader, "max_pixels");
    if (field_find(options, "profile"))
        job->decode.profile = field_choice(reader, options, "profile", roccv_profile_names);
    job->decode.keeps_bands = field_find(options, "color_is_default");
    job->annotations.masks = field_path(reader, options, "masks");
    job->annotations.boxes = field_path(reader, options, "boxes");
    job->annotations.has_mask_fill =
        field_find(options, "mask_fill") && !field_find(options, "mask_fill_is_default");
    if (field_find(options, "mask_orientation"))
        job->annotations.mask_orientation =
            field_choice(reader, options, "mask_orientation", roccv_label_orientation_names);
    if (field_find(options, "box_orientation"))
        job->annotations.box_orientation =
            field_choice(reader, options, "box_orientation", roccv_label_orientation_names);
    read_shape_options(reader, options, &job->annotations);
    if (field_find(options, "dedupe"))
        job->inputs.dedupe = field_choice(reader, options, "dedupe", roccv_dedupe_names);
    if (field_find(options, "parts"))
        job->inputs.parts = field_text(reader, options, "parts");
    if (field_find(options, "sidecars"))
        job->inputs.sidecars = field_text(reader, options, "sidecars");
    if (job->annotations.masks || job->annotations.has_mask_fill)
        job->annotations.mask_fill = field_int(reader, options, "mask_fill", 0);
}

static void read_inputs(manifest_reader *reader, const cJSON *inputs, roccv_job *job)
{
    roccv_manifest *manifest = reader->manifest;
    if (!field_expect(reader, cJSON_IsArray(inputs), "inputs", "a list"))
        return;
    for (const cJSON *input = inputs->child; input; input = input->next) {
        bool is_command = cJSON_IsNull(input);
        manifest->commands += is_command;
        const char *text = is_command ? "" : field_as_text(reader, input, "inputs");
        const char *path =
            HAS_SIGNATURE(text, strlen(text), 0, SYNTH_PREFIX) || strcmp(text, STANDARD_STREAM) == 0
                ? field_keep(reader, text)
                : field_locate(reader, text);
        (void)(array_append(&manifest->input_paths, reader->error, path) &&
               array_append(&manifest->are_commands, reader->error, is_command));
    }
    job->inputs = (roccv_input_options){.paths = manifest->input_paths.items,
                                        .path_count = manifest->input_paths.count,
                                        .may_be_missing = true,
                                        .are_commands = manifest->are_commands.items};
}

static void read_listed(manifest_reader *reader, const cJSON *header, roccv_file_list *list)
{
    const cJSON *files = field_find(header, "files");
    byte_buffer *entries = &reader->manifest->listed;
    if (!files || !field_expect(reader, cJSON_IsArray(files), "files", "a list"))
        return;
    list->folder =
        field_locate(reader, field_as_text(reader, field_find(header, "files_root"), "files_root"));
    for (const cJSON *file = files->child; file && field_all_sound(reader); file = file->next) {
        char *entry = (char *)field_as_text(reader, file, "files"), path[PATH_MAX];
        if (strstr(entry, "\\x") &&
            path_print(path, reader->error, "%s/%s", *entry == '/' ? "" : list->folder, entry) &&
            access(path, F_OK) != 0)
            utf8_unescape(entry);
        buffer_add_text(entries, entry, reader->error);
    }
    list->entries = (const char *)entries->data;
    list->size = entries->size;
}

/* Those that folders gave are found again, so that a change in them shows. */
static void read_classes(manifest_reader *reader, const cJSON *header, roccv_class_list *given)
{
    roccv_manifest *manifest = reader->manifest;
    const cJSON *names = field_find(header, "classes"), *name;
    if (!field_find(header, "classes_are_given") ||
        !field_expect(reader, cJSON_IsArray(names), "classes", "a list"))
        return;
    cJSON_ArrayForEach (name, names) {
        char *text = (char *)field_keep(reader, field_as_text(reader, name, "classes"));
        if (strstr(text, "\\x"))
            utf8_unescape(text);
        (void)array_append(&manifest->classes, reader->error, text);
    }
    *given = (roccv_class_list){.names = manifest->classes.items, .count = manifest->classes.count};
}

static roccv_shard read_shard(manifest_reader *reader, const cJSON *shard)
{
    if (!shard)
        return (roccv_shard){0};
    int count = field_int(reader, shard, "count", 1);
    return (roccv_shard){
        (int)field_as_whole(reader, field_find(shard, "index"), "index", 0, count - 1), count,
        field_int(reader, shard, "block", 0)};
}

/* As in field_locate(), \xNN in a path may be text, or may stand for a byte. */
static roccv_pipeline *read_pipeline(manifest_reader *reader, const char *text)
{
    roccv_pipeline *pipeline = pipeline_parse_at(text, reader->manifest->root, &(roccv_error){0});
    if (pipeline)
        return pipeline;
    char *unescaped = (char *)field_keep(reader, text);
    if (!field_all_sound(reader))
        return NULL;
    utf8_unescape(unescaped);
    return pipeline_parse_at(unescaped, reader->manifest->root, reader->error);
}

static const char *read_output(manifest_reader *reader, const cJSON *header, const char *key)
{
    const char *path = field_path(reader, header, key);
    reader->manifest->has_lost_outputs |= !path && field_find(header, key);
    return path;
}

static void read_outputs(manifest_reader *reader, const cJSON *header)
{
    roccv_manifest *manifest = reader->manifest;
    reader->manifest->output = read_output(reader, header, "output");
    if (field_find(header, "format"))
        manifest->job.output.as_format = field_text(reader, header, "format");
    manifest->job.inputs.earlier_output = reader->manifest->output;
    manifest->job.inputs.masks_output = read_output(reader, header, "masks_output");
    manifest->boxes_output = read_output(reader, header, "boxes_output");
    manifest->labels_output = read_output(reader, header, "labels_output");
    manifest->has_labels = field_find(header, "labels") || field_find(header, "labels_output");

    roccv_output_options *written = &manifest->written;
    *written = (roccv_output_options){
        manifest->output, .manifest = manifest->path,
        .labels = field_find(header, "labels") ? "cls" : manifest->labels_output,
        .masks = manifest->job.inputs.masks_output, .boxes = manifest->boxes_output};
    written->measures = field_path(reader, header, "measures_output");
    written->measures_per_object = written->measures && field_find(header, "per_object");
    if (field_find(header, "encoder"))
        written->format = field_text(reader, header, "encoder");
    if (field_find(header, "split"))
        written->split = field_text(reader, header, "split");
    written->renames = field_find(header, "on_collision");
    if (field_find(header, "keep"))
        written->keep = field_text(reader, header, "keep");
    if (field_find(header, "quality"))
        written->quality =
            (int)field_as_whole(reader, field_find(header, "quality"), "quality", 1, 100);
    if (field_find(header, "shard_size"))
        written->tar_size = field_int(reader, header, "shard_size", 1);
    if (field_find(header, "yolo_task_out"))
        written->yolo_task = field_choice(reader, header, "yolo_task_out", roccv_yolo_task_names);
}

static void read_header(manifest_reader *reader, const cJSON *header)
{
    roccv_manifest *manifest = reader->manifest;
    roccv_job *job = &manifest->job;
    int version = field_int(reader, header, "roccv_manifest", 1);
    if (version > MANIFEST_VERSION) {
        error_set(
            reader->error, ROCCV_BAD_USAGE,
            "the manifest is of version %d, and needs a newer roccv; this one reads version %d",
            version, MANIFEST_VERSION);
        return;
    }
    const char *pipeline = field_as_text(reader, field_find(header, "pipeline"), "pipeline");
    job->seed = field_u64(reader, "seed");
    manifest->revision =
        field_find(header, "revision") ? field_int(reader, header, "revision", 1) : 0;
    read_inputs(reader, field_find(header, "inputs"), job);
    read_listed(reader, header, &job->inputs.list);
    job->inputs.by_content =
        field_find(header, "by_content") && field_flag(reader, header, "by_content");
    job->inputs.takes_all_pages = field_find(header, "pages");
    job->inputs.shard = read_shard(reader, field_find(header, "shard"));
    read_classes(reader, header, &job->inputs.classes);
    read_outputs(reader, header);
    job->inputs.has_labels = manifest->has_labels;
    read_options(reader, field_find(header, "options"), job);
    job->annotations.traces_objects = manifest->boxes_output && !job->annotations.boxes;
    const cJSON *fonts = field_find(header, "fonts"), *font;
    cJSON_ArrayForEach (font, fonts)
        (void)array_append(&manifest->fonts, reader->error,
                           (recorded_file){field_locate(reader, field_text(reader, font, "path")),
                                           field_hash(reader, font, "hash")});
    reader->results = field_u64(reader, "results");
    if (field_all_sound(reader))
        job->pipeline = manifest->pipeline = read_pipeline(reader, pipeline);
}

static void read_annotations(manifest_reader *reader, const cJSON *line, annotation_record *record)
{
    const roccv_annotation_options *options = &reader->manifest->job.annotations;
    bool is_first = !field_find(line, "follows");
    if (options->masks && (is_first || field_find(line, "mask_hash"))) {
        record->mask_input = field_hash(reader, line, "mask_input_hash");
        record->mask = field_hash(reader, line, "mask_hash");
        record->mask_output = field_path(reader, line, "mask_output");
        record->mask_output_hash = field_optional_hash(reader, line, "mask_output_hash");
    }
    record->measures = field_optional_hash(reader, line, "measures_hash");
    if ((options->boxes || options->traces_objects) &&
        (is_first || field_find(line, "boxes_hash"))) {
        record->boxes_input = field_hash(reader, line, "boxes_input_hash");
        record->boxes = field_hash(reader, line, "boxes_hash");
        record->image_id = field_find(line, "image_id") ? field_json(reader, "image_id") : NULL;
        record->boxes_file = field_path(reader, line, "boxes_file");
        record->boxes_output_hash = (record->boxes_file ? field_hash : field_optional_hash)(
            reader, line, "boxes_output_hash");
    }
}

static void read_result(manifest_reader *reader, const cJSON *line, manifest_record *record)
{
    const cJSON *shape = field_find(line, "shape");
    field_expect(reader, cJSON_GetArraySize(shape) == 3, "shape", "three numbers");
    for (int i = 0; i < 3; i++)
        record->axes[i] =
            (int)field_as_whole(reader, cJSON_GetArrayItem(shape, i), "shape", 1, INT_MAX);
    record->type = field_choice(reader, line, "dtype", roccv_type_names);
    record->hash = field_hash(reader, line, "hash");
    read_annotations(reader, line, &record->annotations);
    if (reader->manifest->has_labels)
        record->label = field_int(reader, line, "label", -1);
    if (field_find(line, "row")) {
        record->row = field_as_whole(reader, field_find(line, "row"), "row", 0, UINT32_MAX);
        reader->manifest->stacks_views = field_find(line, "output");
        record->output = reader->manifest->stacks_views ? field_path(reader, line, "output")
                                                        : reader->manifest->output;
    } else {
        record->output = field_path(reader, line, "output");
        record->member = field_find(line, "member") ? field_text(reader, line, "member") : NULL;
        if (record->output && reader->manifest->revision > 0)
            record->output_hash = field_hash(reader, line, "output_hash");
        record->companions_hash = field_optional_hash(reader, line, "companions_hash");
        record->carried_hash = field_optional_hash(reader, line, "sidecars_input_hash");
        const cJSON *sidecars = field_find(line, "sidecars"), *sidecar;
        cJSON_ArrayForEach (sidecar, sidecars)
            (void)array_append(
                &record->sidecars, reader->error,
                (recorded_file){field_locate(reader, field_text(reader, sidecar, "output")),
                                field_hash(reader, sidecar, "output_hash")});
    }
}

static void free_texts(text_list *texts)
{
    FOR_EACH (text, texts)
        free(*text);
    array_free(texts);
}

void record_free(manifest_record *record)
{
    free_texts(&record->strings);
    array_free(&record->sidecars);
}

static int read_view(manifest_reader *reader, const cJSON *line)
{
    const roccv_pipeline *pipeline = reader->manifest->pipeline;
    const char *name =
        pipeline->views.count ? field_as_text(reader, field_find(line, "view"), "view") : NULL;
    FOR_EACH (view, &pipeline->views)
        if (name && strcmp(view->text, name) == 0)
            return (int)(view - pipeline->views.items);
    field_expect(reader, !name, "view", "one of the pipeline's");
    return 0;
}

static void read_record(manifest_reader reader, const cJSON *line, manifest_record *record)
{
    record_free(record);
    *record = (manifest_record){.row = -1};
    reader.strings = &record->strings;
    if (field_find(line, "roccv_manifest"))
        error_set(reader.error, ROCCV_BAD_USAGE,
                  "a second manifest begins here; verify each on its own");
    record->name = field_text(&reader, line, "input");
    record->copy = field_int(&reader, line, "copy", 0);
    record->view = read_view(&reader, line);
    const char *lack = field_find(line, "left_out") ? "cause" : "error";
    if (field_find(line, "input_hash") || !field_find(line, lack))
        record->input_hash = field_hash(&reader, line, "input_hash");
    if (field_find(line, lack)) {
        record->error = field_text(&reader, line, lack);
        record->hash = field_optional_hash(&reader, line, "unwritten");
    } else {
        read_result(&reader, line, record);
    }
}

bool record_parse(roccv_manifest *manifest, const char *text, manifest_record *record,
                  roccv_error *error)
{
    cJSON *line = cJSON_Parse(text);
    if (!line)
        return FAIL_NO_MEMORY(error);
    error->status = ROCCV_OK;
    read_record((manifest_reader){manifest, .line = text, .error = error}, line, record);
    cJSON_Delete(line);
    return error->status == ROCCV_OK;
}

/* 0.1.0 did not record the format, but its files' names tell. */
static void note_format(manifest_reader *reader, const manifest_record *record)
{
    const char **format = &reader->manifest->job.output.as_format;
    const char *name = record->member ? record->member : record->output;
    if (!name || record->row >= 0 || !codec_for_extension(path_extension(name)))
        return;
    const char *extension = path_extension(name) + 1;
    *format = !*format                          ? field_keep(reader, extension)
              : strcmp(*format, extension) == 0 ? *format
                                                : "auto";
}

/* The header names no format of arrays, nor how that of pictures was spelt. */
static void note_extension(manifest_reader *reader, const manifest_record *record)
{
    roccv_manifest *manifest = reader->manifest;
    const char *name = record->member ? record->member : record->output;
    if (!manifest->written.format && name && record->row < 0 && *path_extension(name))
        manifest->written.format = field_keep(reader, path_extension(name) + 1);
}

static void keep_record(manifest_reader *reader, const cJSON *line)
{
    roccv_manifest *manifest = reader->manifest;
    read_record(*reader, line, &manifest->spare);
    if (!field_all_sound(reader) ||
        !recorded_add(manifest, &manifest->spare, reader->line, reader->error))
        return;
    if (!field_find(line, "follows"))
        note_extension(reader, &manifest->spare);
    if (manifest->revision == 0)
        note_format(reader, &manifest->spare);
}

static void read_line(manifest_reader *reader, const char *text, size_t size)
{
    if (HAS_SIGNATURE(text, size, 0, BYTE_ORDER_MARK)) {
        text += strlen(BYTE_ORDER_MARK);
        size -= strlen(BYTE_ORDER_MARK);
    }
    if (strspn(text, JSON_BLANKS) == size)
        return;
    reader->line = text;
    cJSON *line = strlen(text) == size ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
    bool has_header = reader->manifest->pipeline != NULL;
    const char *fault = NULL;
    if (!has_header && has_utf16_mark(text, size))
        fault = "the file is UTF-16 text; save it as UTF-8";
    else if (!has_header && !strstr(text, "\"roccv_manifest\""))
        fault = "this is not a manifest, whose first line has \"roccv_manifest\"";
    else if (!cJSON_IsObject(line))
        fault = text[size - 1] == '\n' ? "the manifest is damaged: this line is not a JSON object"
                                       : "the manifest is truncated in the middle of this line";
    else
        (has_header ? keep_record : read_header)(reader, line);
    if (fault)
        error_set(reader->error, ROCCV_BAD_USAGE, "%s", fault);
    cJSON_Delete(line);
}

static bool read_lines(manifest_reader *reader, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(reader->error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t size; field_all_sound(reader) && (size = getline(&text, &capacity, file)) > 0;) {
        reader->line_number++;
        read_line(reader, text, (size_t)size);
    }
    if (!field_all_sound(reader))
        error_prefix(reader->error, "%s:%zu", path, reader->line_number);
    else if (ferror(file))
        error_set(reader->error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(errno));
    free(text);
    fclose(file);
    return field_all_sound(reader);
}

static bool check_complete(const manifest_reader *reader, const char *path)
{
    size_t count = reader->manifest->count;
    if (!reader->manifest->pipeline)
        return FAIL(reader->error, ROCCV_BAD_USAGE, "%s: the manifest is empty", path);
    return count == reader->results ||
           FAIL(reader->error, ROCCV_BAD_USAGE,
                "%s: the manifest is %s: it has %zu results, but its first line says %zu", path,
                count < reader->results ? "truncated" : "damaged", count, reader->results);
}

static void settle_profiles(roccv_manifest *manifest)
{
    roccv_job *job = &manifest->job;
    manifest->profile = job->decode.profile;
    /* The same results, with no warning of a default that was taken long ago. */
    if (!job->output.as_format && job->decode.profile == ROCCV_PROFILE_AUTO)
        job->decode.profile = ROCCV_PROFILE_KEEP;
}

static bool choose_root(manifest_reader *reader, const char *path, const char *root)
{
    if (!root)
        return path_print(reader->manifest->root, reader->error, "%.*s",
                          (int)(path_base(path) - path), path);
    return path_print(reader->manifest->root, reader->error, "%s%s", root,
                      *path_base(root) ? "/" : "") &&
           (access(reader->manifest->root, F_OK) == 0 ||
            FAIL(reader->error, ROCCV_BAD_USAGE, "%s: %s", root, strerror(errno)));
}

roccv_manifest *roccv_manifest_read(const char *path, const char *root, roccv_error *error)
{
    roccv_manifest *manifest = allocate_zeroed(sizeof *manifest, error);
    if (!manifest)
        return NULL;
    error->status = ROCCV_OK;
    manifest_reader reader = {manifest, &manifest->strings, .error = error};
    manifest->path = field_keep(&reader, path);
    if (choose_root(&reader, path, root) && read_lines(&reader, path) &&
        check_complete(&reader, path)) {
        settle_profiles(manifest);
        return manifest;
    }
    roccv_manifest_free(manifest);
    return NULL;
}

void roccv_manifest_free(roccv_manifest *manifest)
{
    if (!manifest)
        return;
    free_texts(&manifest->strings);
    record_free(&manifest->spare);
    spool_free(&manifest->lines);
    spool_free(&manifest->places);
    table_free(&manifest->by_name);
    buffer_free(&manifest->line);
    array_free(&manifest->classes);
    array_free(&manifest->are_commands);
    array_free(&manifest->input_paths);
    buffer_free(&manifest->listed);
    buffer_free(&manifest->escaped);
    array_free(&manifest->fonts);
    coco_free(&manifest->boxes);
    roccv_pipeline_free(manifest->pipeline);
    for (int i = 0; i < MAX_VIEWS; i++)
        roccv_images_close(manifest->stacks[i]);
    array_free(&manifest->tar.members);
    free(manifest);
}
