#include "lib/engine/viewer.h"

#include <stdlib.h>

#include "lib/base/error.h"

static bool decode_whole(task_worker *worker, input_sample *sample, roccv_error *error)
{
    sample_part *picture = &sample->picture;
    image_shape shape = picture->info.shape;
    byte_buffer memory = {0};
    if (picture->origin.on_gpu)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "it must see the pixels first, so it takes no array that is on a GPU");
    if (picture->origin.kind == FROM_PIXELS)
        return true;
    if (!buffer_allocate(&memory, shape_bytes(shape), error) ||
        !sample_hold(sample, (sample_holding){memory.data, free}, memory.size, error))
        return false;
    image_view pixels = view_packed(memory.data, shape);
    image_rect wanted = picture->decoding.wanted;
    picture->decoding.wanted = picture->decoding.covered = shape_rect(shape);
    worker->reader->decoder.kernels = cpu_codec_kernels(engine_cpu_level(&worker->job->engine));
    timeline_lap(worker->times, WORK_PLAN);
    bool is_decoded = reader_decode(worker->reader, &worker->job->decode, picture, &pixels, error);
    timeline_lap(worker->times, WORK_DECODE);
    picture->decoding.wanted = wanted;
    if (is_decoded) {
        picture->origin.kind = FROM_PIXELS;
        picture->origin.pixels = pixels;
    }
    return is_decoded;
}

image_view viewer_run(task_worker *worker, image_plan *plan, roccv_error *error)
{
    input_sample *sample = plan->options->sample;
    if (!decode_whole(worker, sample, error) ||
        !buffer_allocate(&worker->seen, shape_bytes(plan->result), error))
        return (image_view){0};
    image_view result = view_packed(worker->seen.data, plan->result);
    worker->executor.level = engine_cpu_level(&worker->job->engine);
    worker->executor.times = worker->times;
    return cpu_execute(&worker->executor, plan,
                       view_crop(sample->picture.origin.pixels, plan->input_region), result, 1,
                       error)
               ? result
               : (image_view){0};
}

static bool run(void *worker, image_plan *plan, roccv_error *error)
{
    return viewer_run(worker, plan, error).data != NULL;
}

pixel_viewer viewer_of(task_worker *worker)
{
    return (pixel_viewer){run, worker, &worker->look};
}
