/* Reading back the files, members, rows and labels that a manifest says were written. */
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/path.h"
#include "lib/codec/encode.h"
#include "lib/codec/npy.h"
#include "lib/compare/image_list.h"
#include "lib/pipeline/format.h"
#include "lib/pipeline/pipeline.h"
#include "lib/record/recorded.h"

output_state recorded_check_bytes(const char *path, uint64_t offset, uint64_t size,
                                  const char *recorded, roccv_error *error)
{
    content_hash hash;
    if (!hash_range(path, offset, size, &hash, error))
        return OUTPUT_UNREADABLE;
    return same_if(strcmp(hash.hex, recorded) == 0);
}

/* A record does not name its axes, so the job has to tell whether they are planar. */
static image_shape recorded_shape(const roccv_manifest *manifest, const manifest_record *record)
{
    const int *axes = record->axes;
    bool planar = axes[2] > MAX_CHANNELS || manifest->job.decode.planar_arrays ||
                  pipeline_format(manifest->job.pipeline, TYPE_U8).planar;
    return (image_shape){axes[planar + 1], axes[planar], (uint8_t)axes[planar ? 0 : 2],
                         record->type, .planar = planar};
}

/* Some formats hold grey as three equal channels. */
static roccv_decode_options reading_of(const manifest_record *record)
{
    return (roccv_decode_options){record->axes[2] == 1 ? ROCCV_COLOR_GRAY : ROCCV_COLOR_KEEP,
                                  ROCCV_DEPTH_KEEP, .no_orient = true, .max_pixels = UINT64_MAX};
}

static bool holds_result(const roccv_image *image, const manifest_record *record)
{
    content_hash hash = hash_bytes(image->pixels.data, shape_bytes(image->pixels.shape));
    return record_matches(record, image->pixels.shape, hash.hex);
}

/* All that can be told of an output from its pixels. Either pair of axes may be its size. */
static output_state judge_pixels(const roccv_manifest *manifest, const manifest_record *record,
                                 const roccv_image *image)
{
    const image_codec *codec =
        codec_for_extension(path_extension(record->member ? record->member : record->output));
    if (codec && encodes_exactly(codec, recorded_shape(manifest, record)))
        return same_if(holds_result(image, record));
    image_shape shape = image->pixels.shape;
    for (const int *axes = record->axes; axes <= record->axes + 1; axes++)
        if (axes[0] == shape.height && axes[1] == shape.width)
            return OUTPUT_LOSSY;
    return OUTPUT_CHANGED;
}

/* Other bytes than those on record are decoded all the same, so that damage is named. */
static output_state check_encoded(const roccv_manifest *manifest, const manifest_record *record,
                                  byte_range place, roccv_error *error)
{
    if (record->output_hash) {
        output_state state = recorded_check_bytes(record->output, place.offset, place.size,
                                                  record->output_hash, error);
        if (state != OUTPUT_CHANGED || record->member ||
            codec_for_output(path_extension(record->output)) == &raw_codec)
            return state;
    }
    roccv_decode_options options = reading_of(record);
    roccv_images *file =
        images_open_member(record->output, place.offset, place.size, &options, error);
    roccv_image image;
    output_state state = OUTPUT_UNREADABLE;
    if (file && roccv_images_read(file, 0, &image, error))
        state = record->output_hash ? OUTPUT_CHANGED : judge_pixels(manifest, record, &image);
    roccv_images_close(file);
    return state;
}

static output_state check_row(roccv_manifest *manifest, const manifest_record *record,
                              uint64_t file_size, roccv_error *error)
{
    roccv_decode_options options = reading_of(record);
    roccv_images **stack = &manifest->stacks[record_stack(manifest, record)];
    if (!*stack)
        *stack = roccv_images_open(record->output, &options, error);
    if (!*stack)
        return OUTPUT_UNREADABLE;
    /* A damaged stack counts as one image, whose reading names the damage. */
    size_t rows = roccv_images_count(*stack), row = (size_t)record->row;
    roccv_image image;
    if (rows == 0)
        return OUTPUT_CHANGED;
    if (!roccv_images_read(*stack, row < rows ? row : 0, &image, error))
        return OUTPUT_UNREADABLE;
    bool has_more = file_size > sizeof(npy_header) + rows * shape_bytes(image.pixels.shape);
    return same_if(rows == manifest->rows && row < rows && !(has_more && row == rows - 1) &&
                   holds_result(&image, record));
}

output_state recorded_check_output(roccv_manifest *manifest, const manifest_record *record,
                                   roccv_error *error)
{
    struct stat status;
    if (stat(record->output, &status) != 0)
        return OUTPUT_MISSING;
    if (!S_ISREG(status.st_mode)) {
        error_set(error, ROCCV_BAD_INPUT, "it is not a regular file");
        return OUTPUT_UNREADABLE;
    }
    byte_range place = {0, (uint64_t)status.st_size};
    if (record->row >= 0)
        return check_row(manifest, record, place.size, error);
    output_state state =
        record->member ? recorded_find_member(manifest, record, &place, error) : OUTPUT_SAME;
    return state == OUTPUT_SAME ? check_encoded(manifest, record, place, error) : state;
}

output_state recorded_check_labels(roccv_manifest *manifest, roccv_error *error)
{
    size_t rows = manifest->rows;
    if (rows == 0) /* a stack with no rows is not written, and nor are its labels */
        return OUTPUT_SAME;
    if (access(manifest->labels_output, F_OK) != 0)
        return OUTPUT_MISSING;
    npy_header header = npy_int64_header(rows);
    byte_buffer file = {0};
    bool is_built = buffer_append(&file, &header, sizeof header, error);
    manifest_record *record = &manifest->spare;
    for (size_t i = 0; is_built && i < manifest->count; i++)
        is_built = recorded_read(manifest, i, record, error) &&
                   (record->row < 0 || record_stack(manifest, record) > 0 ||
                    buffer_append(&file, &(int64_t){record->label}, sizeof(int64_t), error));
    content_hash hash = hash_bytes(file.data, file.size);
    buffer_free(&file);
    return is_built ? recorded_check_bytes(manifest->labels_output, 0, UINT64_MAX, hash.hex, error)
                    : OUTPUT_UNREADABLE;
}
