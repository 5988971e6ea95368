#include "lib/sink/outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "lib/codec/encode.h"
#include "lib/source/reader.h"

static const image_codec *codec_for(void *plan, input_entry input)
{
    return destination_codec(plan, input);
}

static encode_request request_for(const destination *plan, const result_part *part)
{
    const image_info *info = &part->from->info;
    if (part->from->role != ROLE_PICTURE)
        return (encode_request){part->pixels, info->metadata, .palette = info->palette};
    bool may_be_paletted = part->pixels.shape.channels >= 3 && !info->metadata.holds_classes;
    image_palette palette = may_be_paletted ? info->palette : (image_palette){0};
    return (encode_request){part->pixels, info->metadata, plan->encoding,
                            palette,      part->scan,     plan->traits.format.thresholded};
}

static int jpeg_quality(void *state, const sample_result *result, const result_part *part)
{
    const destination *plan = state;
    if (plan->kind == TO_NOWHERE || plan->kind == TO_STACK)
        return 0;
    encode_request request = request_for(plan, part);
    return encode_gpu_quality(destination_part_codec(plan, result->sample, part->from), &request);
}

void outputs_declare(sink_list *sinks, destination *plan)
{
    /* Even a job that writes nothing may make its results as if for files. */
    static const sink_type format = {.codec_for = codec_for, .jpeg_quality = jpeg_quality};
    sinks_add(sinks, &format, plan);
    sinks->needs |= plan->encoding.keeps ? NEEDS_METADATA : 0;
}

bool outputs_open(sink_list *sinks, destination *plan, int threads, roccv_error *error)
{
    /* A mask is written before its picture, so a picture that a run has left always has one. */
    if (plan->masks[0] && !folder_sink_open(sinks, plan, true, error))
        return false;
    switch (plan->kind) {
    case TO_NOWHERE: return true;
    case TO_STACK: return stack_sink_open(sinks, plan, threads, error);
    case TO_TARS: return tar_sink_open(sinks, plan, error);
    default:
        return plan->is_pipe ? frame_sink_open(sinks, plan, error)
                             : folder_sink_open(sinks, plan, false, error);
    }
}

bool output_encode(const destination *plan, const sample_result *result, result_part *part,
                   byte_buffer *file, roccv_error *error)
{
    encode_request request = request_for(plan, part);
    plan_move_resolution(&part->plan, &request.metadata);
    if (!encode_image(destination_part_codec(plan, result->sample, part->from), request,
                      plan->traits.background, file, error))
        return blame_part(part->from, error);
    part->written = hash_bytes(file->data, file->size);
    return true;
}

bool output_leave_empty(const char *path, bool has_failures, roccv_error *error)
{
    struct stat status;
    if (path_descriptor(path) >= 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    if (has_failures)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "every input failed, so %s and its records are left as they were", path);
    return unlink(path) == 0 ||
           FAIL(error, ROCCV_MACHINE_FAILED, "cannot remove the older %s", path);
}

bool output_load_carried(const sample_part *part, byte_buffer *bytes, uint64_t *hash,
                         roccv_error *error)
{
    if (!origin_load(&part->origin, bytes, error))
        return blame_part(part, error);
    *hash = table_key_of(bytes->data, bytes->size, *hash ^ hash_name(part->name)).low;
    return true;
}
