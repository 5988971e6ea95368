/* Matching fresh results, and stored outputs, with a manifest's records. */
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/utf8.h"
#include "lib/inspect/recorded.h"
#include "lib/io/encode.h"
#include "lib/io/hash.h"
#include "lib/io/path.h"
#include "lib/io/safetensors.h"
#include "lib/pipeline/pipeline.h"

static int compare_names(const roccv_record *record, const char *name, int copy)
{
    int order = strcmp(record->name, name);
    return order ? order : (record->copy > copy) - (record->copy < copy);
}

static int compare_records(const void *left, const void *right)
{
    const roccv_record *a = *(roccv_record *const *)left, *b = *(roccv_record *const *)right;
    int order = compare_names(a, b->name, b->copy);
    return order ? order : (a > b) - (a < b);
}

bool recorded_index(recorded_job *recorded, roccv_error *error)
{
    roccv_manifest *manifest = &recorded->manifest;
    manifest->records = (roccv_record *)recorded->records.data;
    recorded->by_name = (roccv_record **)calloc(manifest->record_count + 1, sizeof(roccv_record *));
    if (!recorded->by_name)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < manifest->record_count; i++)
        recorded->by_name[i] = &manifest->records[i];
    qsort((void *)recorded->by_name, manifest->record_count, sizeof(roccv_record *),
          compare_records);
    return true;
}

/* The first record that does not sort before the name. The list ends with NULL. */
static roccv_record *const *find_name(const recorded_job *recorded, const char *name, int copy)
{
    size_t low = 0, high = recorded->manifest.record_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_names(recorded->by_name[middle], name, copy) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return recorded->by_name + low;
}

/* Inputs from two folders may share a name. Their contents tell them apart, or else their order. */
roccv_record *roccv_manifest_claim(roccv_manifest *manifest, const roccv_result *result)
{
    recorded_job *recorded = (recorded_job *)manifest;
    const char *name = utf8_escape(result->name, &recorded->escaped, &(roccv_error){0});
    if (!name)
        return NULL;
    roccv_record *chosen = NULL;
    for (roccv_record *const *at = find_name(recorded, name, result->copy);
         *at && compare_names(*at, name, result->copy) == 0; at++) {
        if ((*at)->claimed)
            continue;
        bool same_input = roccv_record_has_input(*at, result);
        chosen = same_input || !chosen ? *at : chosen;
        if (same_input)
            break;
    }
    if (chosen)
        chosen->claimed = true;
    return chosen;
}

bool roccv_record_has_input(const roccv_record *record, const roccv_result *result)
{
    if (!record->input_hash || !result->input_hash)
        return !record->input_hash && !result->input_hash;
    return strcmp(record->input_hash, result->input_hash) == 0;
}

bool roccv_record_matches(const roccv_record *record, image_shape shape, const char *hash)
{
    int axes[] = {shape.channels, shape.height, shape.width, shape.channels};
    bool same_shape = record->type == shape.type &&
                      memcmp(record->axes, axes + !shape.planar, sizeof record->axes) == 0;
    return record->hash && strcmp(record->hash, hash) == 0 && (record->error || same_shape);
}

/* A record does not name its axes, so the job has to tell whether they are planar. */
static bool is_stored_exactly(const roccv_manifest *manifest, const roccv_record *record)
{
    const image_codec *codec =
        codec_for_extension(path_extension(record->member ? record->member : record->output));
    image_shape shape = {.channels = (uint8_t)record->axes[2], .type = record->type};
    shape.planar = record->axes[2] > MAX_CHANNELS || manifest->job.decode.planar_arrays ||
                   pipeline_format(manifest->job.pipeline, TYPE_U8).planar;
    return codec && encodes_exactly(codec, shape);
}

/* Some formats hold grey as three equal channels. */
static roccv_images *open_output(const roccv_record *record, roccv_error *error)
{
    roccv_decode_options options = {.color =
                                        record->axes[2] == 1 ? ROCCV_COLOR_GRAY : ROCCV_COLOR_KEEP,
                                    .depth = ROCCV_DEPTH_KEEP,
                                    .max_pixels = UINT64_MAX};
    return roccv_images_open(record->output, &options, error);
}

static roccv_output_state check_image(roccv_images *images, size_t index, size_t count,
                                      const roccv_record *record, roccv_error *error)
{
    roccv_image image;
    if (!images)
        return ROCCV_OUTPUT_UNREADABLE;
    /* A damaged stack counts as one image, whose reading names the damage. */
    size_t found = roccv_images_count(images);
    if (found > 0 && !roccv_images_read(images, index < found ? index : 0, &image, error))
        return ROCCV_OUTPUT_UNREADABLE;
    if (found != count || index >= found)
        return ROCCV_OUTPUT_CHANGED;
    content_hash hash = hash_bytes(image.pixels.data, shape_bytes(image.pixels.shape));
    return roccv_record_matches(record, image.pixels.shape, hash.hex) ? ROCCV_OUTPUT_SAME
                                                                      : ROCCV_OUTPUT_CHANGED;
}

static roccv_output_state check_member(recorded_job *recorded, const roccv_record *record,
                                       roccv_error *error)
{
    opened_tar *tar = &recorded->tars[record->axes[2] == 1];
    if (!tar->images || strcmp(tar->path, record->output) != 0) {
        roccv_images_close(tar->images);
        *tar = (opened_tar){record->output, open_output(record, error)};
    }
    if (!tar->images)
        return ROCCV_OUTPUT_UNREADABLE;
    size_t count = roccv_images_count(tar->images);
    for (size_t tried = 0; tried < count; tried++) {
        size_t index = tar->next++ % count;
        const char *name = roccv_images_place(tar->images, index).member;
        name = name ? utf8_escape(name, &recorded->escaped, error) : NULL;
        if (name && strcmp(name, record->member) == 0)
            return check_image(tar->images, index, count, record, error);
    }
    return ROCCV_OUTPUT_CHANGED;
}

static roccv_output_state check_safetensors(const recorded_job *recorded,
                                            const roccv_record *record, roccv_error *error)
{
    bool is_expected;
    content_hash hash;
    if (!safetensors_hash_row(record->output, record->type, record->axes, recorded->rows,
                              (uint64_t)record->row, &is_expected, &hash, error))
        return ROCCV_OUTPUT_UNREADABLE;
    return is_expected && strcmp(hash.hex, record->hash) == 0 ? ROCCV_OUTPUT_SAME
                                                              : ROCCV_OUTPUT_CHANGED;
}

roccv_output_state roccv_manifest_check_output(roccv_manifest *manifest, const roccv_record *record,
                                               roccv_error *error)
{
    recorded_job *recorded = (recorded_job *)manifest;
    if (access(record->output, F_OK) != 0)
        return ROCCV_OUTPUT_MISSING;
    if (record->row >= 0 && strcasecmp(path_extension(record->output), ".safetensors") == 0)
        return check_safetensors(recorded, record, error);
    if (!is_stored_exactly(manifest, record))
        return ROCCV_OUTPUT_LOSSY;
    if (record->member)
        return check_member(recorded, record, error);
    if (record->row >= 0) {
        if (!recorded->stack)
            recorded->stack = open_output(record, error);
        return check_image(recorded->stack, (size_t)record->row, recorded->rows, record, error);
    }
    roccv_images *file = open_output(record, error);
    roccv_output_state state = check_image(file, 0, 1, record, error);
    roccv_images_close(file);
    return state;
}
