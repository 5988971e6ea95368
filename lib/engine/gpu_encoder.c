#include "lib/engine/gpu_encoder.h"

#include "lib/codec/encode.h"
#include "lib/device/gpu_untried.h"

size_t encoder_scratch_bytes(const result_part *part)
{
    enum { BLOCK_BYTES = 2 * JPEG_COEFFICIENTS + JPEG_LONGEST_BLOCK_BYTES };
    return part->jpeg_quality ? jpeg_written_blocks(part->plan.result) * BLOCK_BYTES : 0;
}

bool encoder_launch(gpu_encoder *encoder, gpu_executor *executor, const gpu_item *items,
                    result_part *const *parts, size_t count, roccv_error *error)
{
    encoder->parts.count = encoder->images.count = 0;
    for (size_t i = 0; i < count; i++) {
        int quality = parts[i]->jpeg_quality;
        if (quality && !encoder->quality && encode_find_jpeg_coding(quality, &encoder->coding))
            encoder->quality = quality;
        if (quality && quality == encoder->quality &&
            !(array_append(&encoder->parts, error, parts[i]) &&
              array_append(&encoder->images, error, gpu_output_of(executor, items + i))))
            return false;
    }
    return encoder->parts.count == 0 ||
           gpu_check(executor->gpu->backend->encode(executor->queue, &encoder->coding,
                                                    encoder->images.items, encoder->images.count,
                                                    &encoder->scans),
                     error);
}

bool encoder_collect(gpu_encoder *encoder, gpu_executor *executor, roccv_error *error)
{
    const gpu_scan *places = encoder->scans.places;
    size_t count = encoder->parts.count, bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += align_up(places[i].bytes, sizeof(uint32_t));
    double began = roccv_clock();
    if (count > 0 && !(gpu_buffer_reserve(executor->gpu, &encoder->downloaded, bytes, error) &&
                       gpu_transfer(executor, GPU_DOWNLOAD, encoder->downloaded.data,
                                    encoder->scans.words, bytes, error) &&
                       gpu_wait(executor, began, error)))
        return false;

    bool needs_cpu = false;
    for (size_t i = 0; i < count && !needs_cpu; i++) {
        byte_span scan = {encoder->downloaded.data + sizeof(uint32_t) * places[i].first_word,
                          places[i].bytes};
        encoder->parts.items[i]->scan = scan;
        encode_request request = {encoder->images.items[i], .choice.quality = encoder->quality,
                                  .scan = scan};
        if (!executor->gpu->is_tried && !untried_check_encode(executor, request, &needs_cpu, error))
            return false;
    }
    for (; needs_cpu && encoder->parts.count > 0; encoder->parts.count--)
        encoder->parts.items[encoder->parts.count - 1]->scan = (byte_span){0};
    return true;
}

void encoder_close(gpu_encoder *encoder, const gpu_device *gpu)
{
    gpu_buffer_free(gpu, &encoder->downloaded);
    array_free(&encoder->parts);
    array_free(&encoder->images);
}
