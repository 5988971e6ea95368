#include "lib/annotations/files.h"

#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/base/hash.h"
#include "lib/base/load.h"
#include "lib/pipeline/pipeline.h"

static void find_needs(input_needs *needs, const roccv_job *request)
{
    FOR_EACH (stage, &request->pipeline->stages)
        if (stage->def->needs_largest_shape || stage->def->needs_partners) {
            needs->opens_every_tar = true;
            needs->whole = stage->def->name;
        }
    needs->whole = !needs->whole && request->annotations.boxes ? "--boxes" : needs->whole;
    /* All shards must tell YOLO's task from the same files, and number them alike. */
    needs->opens_every_tar |=
        request->inputs.shard.count > 1 && yolo_is_folder(request->annotations.boxes);
    needs->needs_labels |= request->output.labels || request->inputs.has_labels;
    needs->most = needs->most ? needs->most : request->observer.input_limit;
    needs->seed = request->seed;
    /* Classes, the shards' agreement and the safety of later inputs all go by the list's end. */
    needs->whole_of_lists = (needs->needs_labels && !request->inputs.classes.path) ||
                            request->inputs.shard.count > 1 || request->output.overwrite;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return XXH3_64bits_withSeed(&value, sizeof value, hash);
}

/* A pipe is never the same twice. */
static uint64_t stamp_of(const char *path, uint64_t *size)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    *size = (uint64_t)status.st_size;
    return S_ISREG(status.st_mode) ? file_stamp(&status) : (uint64_t)(1e9 * roccv_clock());
}

static uint64_t stamp_side_files(const file_source *files, const input_entry *input)
{
    byte_buffer patterns = {files->inputs.side_patterns.data, files->stage_patterns};
    uint64_t hash = 0;
    char path[PATH_MAX];
    FOR_EACH_TEXT (pattern, &patterns)
        if (side_path_varies(pattern) == (input != NULL) &&
            (!input || side_path(pattern, *input, path, &(roccv_error){0})))
            hash = mix(hash, stamp_of(input ? path : pattern, &(uint64_t){0}));
    return hash;
}

/* Of the file that an input's boxes are in; or with no input, of what all of them share. */
static uint64_t stamp_boxes(const annotation_files *files, const input_entry *input)
{
    const yolo_folder *yolo = &files->yolo;
    char path[PATH_MAX];
    if (input)
        return yolo->path && side_path(yolo->pattern, *input, path, &(roccv_error){0})
                   ? stamp_of(path, &(uint64_t){0})
                   : 0;
    if (yolo->path)
        return mix(mix(yolo->layout.task, yolo->layout.keypoints),
                   stamp_of(yolo->data, &(uint64_t){0}));
    const coco_set *coco = &files->boxes;
    return coco->stamp || !coco->path ? coco->stamp : stamp_of(coco->path, &(uint64_t){0});
}

static uint64_t identify_part(sample_part *part)
{
    part_origin *origin = &part->origin;
    uint64_t row_size, hash = mix(part->name ? hash_name(part->name) : 0, part->role);
    switch (origin->kind) {
    case FROM_FILE: return mix(hash, stamp_of(origin->path, &origin->size));
    case FROM_ROW: return mix(hash, stamp_of(origin->path, &row_size));
    case FROM_BYTES: return XXH3_64bits_withSeed(origin->bytes, origin->size, hash);
    case FROM_RANGE:
    case FROM_SPARSE: return mix(mix(hash, origin->stamp), origin->offset);
    default: return mix(hash, hash_name(origin->path));
    }
}

/* Before any file is read, so that a change in between is seen by the next run. */
static void identify(const file_source *files, input_sample *sample)
{
    uint64_t hash = mix(files->shared_files, stamp_side_files(files, &sample->input));
    hash ^= stamp_boxes(&files->annotations, &sample->input);
    FOR_EACH_PART (part, sample)
        hash = mix(hash, identify_part(part));
    sample->identity = mix(mix(hash, sample->input.repeat), (uint64_t)sample->input.label);
}

static bool add_identity(void *context, input_sample *sample, roccv_error *error)
{
    file_source *files = context;
    (void)error; /* what is missing fails its input later */
    annotations_add_mask(&files->annotations, sample, &(roccv_error){0});
    identify(files, sample);
    files->shared_files = sample->identity;
    return true;
}

bool files_depend_on_all(file_source *files, roccv_error *error)
{
    return inputs_walk(&files->inputs, add_identity, files, error);
}

bool files_open(file_source *files, const roccv_job *request, const output_places *outputs,
                roccv_error *error)
{
    const roccv_pipeline *pipeline = request->pipeline;
    input_list *inputs = &files->inputs;
    inputs->options = request->inputs;
    inputs->options.masks = request->annotations.masks;
    find_needs(&inputs->needs, request);
    /* No output may replace a file that the pipeline reads. */
    if (!inputs_gather(inputs, outputs, error) ||
        !pipeline_list_side_files(pipeline, &inputs->side_patterns, error))
        return false;
    files->stage_patterns = inputs->side_patterns.size;
    if (!buffer_append(&inputs->other_files, pipeline->files.data, pipeline->files.size, error) ||
        !annotations_open(&files->annotations, request, inputs, error))
        return false;
    files->shared_files =
        mix(stamp_side_files(files, NULL), stamp_boxes(&files->annotations, NULL));
    return true;
}

void files_close(file_source *files)
{
    coco_free(&files->annotations.boxes);
    inputs_free(&files->inputs);
}

static bool sample_at(void *state, size_t index, input_sample *sample, roccv_error *error)
{
    return inputs_at(&((const file_source *)state)->inputs, index, sample, error);
}

typedef struct {
    const file_source *files;
    sample_visitor *take;
    void *context;
} admission;

static bool admit_and_take(void *context, input_sample *sample, roccv_error *error)
{
    const admission *next = context;
    const file_source *files = next->files;
    if (files->admit && !files->admit(files->guard, sample, error)) {
        const char *cause = error->status == ROCCV_BAD_INPUT
                                ? sample_copy_text(sample, error->message, error)
                                : NULL;
        if (!cause)
            return false;
        sample->picture.origin = (part_origin){FROM_NOWHERE, .path = cause};
    }
    return sample->input.is_foreign || next->take(next->context, sample, error);
}

static bool flow(void *state, sample_visitor *take, void *context, int interrupt,
                 roccv_error *error)
{
    file_source *files = state;
    return inputs_flow(&files->inputs, admit_and_take, &(admission){files, take, context},
                       interrupt, error);
}

static bool find_parts(void *state, input_sample *sample, roccv_error *error)
{
    const file_source *files = state;
    if ((files->vet && files->inputs.has_streams && !files->vet(files->guard, sample, error)) ||
        (files->inputs.needs.needs_labels && !files->labels &&
         !classes_label(&files->inputs.classes, sample, error)) ||
        !annotations_add_mask(&files->annotations, sample, error))
        return false;
    if (files->labels)
        sample->input.label = files->labels[sample->number];
    if (files->identifies)
        identify(files, sample);
    return true;
}

static bool complete(void *state, input_sample *sample, roccv_error *error)
{
    return annotations_add_boxes(&((const file_source *)state)->annotations, sample, error);
}

static bool sample_at_turn(void *state, const input_sample *other, size_t turn,
                           input_sample *sample, roccv_error *error)
{
    (void)other;
    return inputs_any_at(&((const file_source *)state)->inputs, turn, sample, error);
}

sample_source files_source(file_source *files)
{
    const input_list *inputs = &files->inputs;
    size_t most = inputs->needs.most;
    return (sample_source){files,
                           most && most < inputs->count ? most : inputs->count,
                           inputs->has_streams ? NULL : sample_at,
                           inputs->has_streams ? flow : NULL,
                           find_parts,
                           complete,
                           inputs->total,
                           sample_at_turn};
}

static bool any_sample_at(void *state, size_t index, input_sample *sample, roccv_error *error)
{
    return inputs_any_at(&((const file_source *)state)->inputs, index, sample, error);
}

sample_source files_of_all_shards(file_source *files)
{
    return (sample_source){files, files->inputs.total, any_sample_at};
}
