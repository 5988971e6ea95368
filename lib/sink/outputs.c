#include "lib/sink/outputs.h"

#include "lib/codec/encode.h"

static const image_codec *codec_for(void *plan, input_entry input)
{
    return destination_codec(plan, input);
}

bool outputs_open(sink_list *sinks, const destination *plan, int threads, roccv_error *error)
{
    /* Even a job that writes nothing may make its results as if for files. */
    static const sink_type format = {.codec_for = codec_for};
    sinks_add(sinks, &format, (void *)plan);
    /* A mask is written before its picture, so a picture that a run has left always has one. */
    if (plan->masks[0] && !folder_sink_open(sinks, plan, ROLE_MASK, error))
        return false;
    switch (plan->kind) {
    case TO_NOWHERE: return true;
    case TO_STACK: return stack_sink_open(sinks, plan, threads, error);
    case TO_TARS: return tar_sink_open(sinks, plan, error);
    default: return folder_sink_open(sinks, plan, ROLE_PICTURE, error);
    }
}

bool output_encode(const destination *plan, const sample_result *result, result_part *part,
                   byte_buffer *file, roccv_error *error)
{
    const image_info *info = &part->from->info;
    bool is_mask = part->from->role == ROLE_MASK;
    encode_request request = {part->pixels, info->metadata, is_mask ? 0 : plan->quality,
                              is_mask ? info->palette : (image_palette){0}};
    plan_move_resolution(&part->plan, &request.metadata);
    if (!encode_image(is_mask ? &png_codec : destination_codec(plan, result->sample->input),
                      request, plan->traits.background, file, error))
        return false;
    if (part->hash.hex[0])
        part->written = hash_bytes(file->data, file->size);
    return true;
}
