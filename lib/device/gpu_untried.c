#include "lib/device/gpu_untried.h"

#include "lib/base/error.h"
#include "lib/codec/decoder.h"
#include "lib/device/gpu_rehearsal.h"
#include "lib/device/gpu_views.h"

/* Returns whether the work can go on. */
static bool distrust(gpu_executor *executor, const char *work, roccv_error *error)
{
    const gpu_properties *gpu = &executor->gpu->properties;
    error_set(&executor->distrust, ROCCV_MACHINE_FAILED,
              "%s (%s) gives other bytes than the CPU for %s, and cannot be used for it%s",
              gpu->name, gpu->architecture, work,
              executor->cpu_stands_in ? "; the CPU does that work" : "");
    if (!executor->cpu_stands_in)
        *error = executor->distrust;
    return executor->cpu_stands_in;
}

typedef struct {
    gpu_executor *executor;
    size_t rehearsed; /* the steps before this one have had their chance of a verdict */
    size_t step;      /* the last that was asked about */
    gpu_verdict verdict;
} admission;

static const image_step *step_of(const admission *state)
{
    return state->executor->steps.items + state->step;
}

static bool admits(void *context, size_t step, uint64_t kernels)
{
    admission *state = context;
    gpu_executor *executor = state->executor;
    state->step = step;
    state->verdict =
        verdict_of(&executor->verdicts, executor->gpu, use_of_step(step_of(state), kernels));
    if (state->verdict == VERDICT_NONE && step < state->rehearsed)
        state->verdict = VERDICT_RIGHT;
    return state->verdict == VERDICT_RIGHT;
}

/* The item that holds `step`, and the number of the first step after that item. */
static const gpu_item *item_with(const gpu_item *item, size_t step, size_t *end)
{
    for (*end = (size_t)item->plan->step_count; *end <= step;)
        *end += (size_t)(++item)->plan->step_count;
    return item;
}

bool untried_launch(gpu_executor *executor, const gpu_item *items, size_t count, roccv_error *error)
{
    const image_step *steps = executor->steps.items;
    const gpu_backend *backend = executor->gpu->backend;
    admission state = {executor, .verdict = VERDICT_RIGHT};
    const gpu_item *item;
    do {
        if (!gpu_check(backend->launch(executor->queue, steps, executor->steps.count,
                                       &(gpu_gate){admits, &state}),
                       error))
            return false;
        if (state.verdict == VERDICT_RIGHT)
            return true;
        if (backend->is_capturing(backend->stream_of(executor->queue)))
            return FAIL(error, ROCCV_BAD_USAGE,
                        "this GPU's kernels have to pass a check that cannot be captured in a "
                        "graph; make the same call once before the capture");
        item = item_with(items, state.step, &state.rehearsed);
    } while (state.verdict == VERDICT_NONE && gpu_rehearse(executor, item, error));
    if (state.verdict == VERDICT_NONE)
        return false;

    char stage[96];
    int number = wave_stage(step_of(&state)->wave);
    name_stage_group(stage, sizeof stage, item->plan->options->pipeline, number, number);
    return distrust(executor, stage, error) && gpu_stand_in(executor, items, count, error);
}

/* Each stands for all of a codec's kernels, as a step's number does for its own. */
enum { DECODER_KERNELS, ENCODER_KERNELS };

static kernel_use use_of_decoder(const jpeg_layout *layout)
{
    enum { SEVERAL_BLOCKS_BYTES = 32 << 10 };
    const jpeg_frame *frame = &layout->frame;
    return (kernel_use){DECODER_KERNELS,
                        (uint64_t)(frame->components << 12 | frame->across << 8 | frame->down << 4 |
                                   jpeg_is_progressive(layout) << 2 |
                                   (layout->scans->restart_interval > 0) << 1 |
                                   (layout->length > SEVERAL_BLOCKS_BYTES))};
}

/* There is no verdict if the CPU refuses the file. */
static bool compare_decode(gpu_executor *executor, decoded_file decoded, roccv_error *error)
{
    const gpu_jpeg *jpeg = decoded.jpeg;
    byte_buffer fetched = {0}, memory = {0};
    image_view got = jpeg->pixels;
    gpu_executor aside;
    image_decoder decoder = {*decoded.options};
    bool ok = gpu_step_aside(executor, &aside, error) && gpu_fetch(&aside, &got, &fetched, error) &&
              buffer_allocate(&memory, shape_bytes(got.shape), error);
    image_view expected = view_packed(memory.data, got.shape);
    if (ok &&
        decoder_open(&decoder, decoded.file, jpeg->layout->length, &(image_info){0},
                     &(roccv_error){0}) &&
        decoder_decode(&decoder, decoded.wanted, &expected, &(roccv_error){0})) {
        image_rect wanted = rect_moved(decoded.wanted, -jpeg->region.x, -jpeg->region.y);
        got = view_crop(got, wanted);
        expected = view_crop(expected, wanted);
        verdict_record(&executor->verdicts, executor->gpu, use_of_decoder(jpeg->layout),
                       views_agree(&got, &expected));
    }
    decoder_release(&decoder);
    gpu_executor_close(&aside);
    buffer_free(&fetched);
    buffer_free(&memory);
    return ok;
}

static bool follow_verdict(gpu_executor *executor, kernel_use use, const char *work,
                           bool *needs_cpu, roccv_error *error)
{
    gpu_verdict verdict = verdict_of(&executor->verdicts, executor->gpu, use);
    *needs_cpu = verdict != VERDICT_RIGHT;
    return verdict != VERDICT_WRONG || distrust(executor, work, error);
}

bool untried_check_decode(gpu_executor *executor, decoded_file decoded, bool *needs_cpu,
                          roccv_error *error)
{
    kernel_use use = use_of_decoder(decoded.jpeg->layout);
    return (verdict_of(&executor->verdicts, executor->gpu, use) != VERDICT_NONE ||
            compare_decode(executor, decoded, error)) &&
           follow_verdict(executor, use, "JPEG decoding", needs_cpu, error);
}

static kernel_use use_of_encoder(image_shape shape)
{
    enum { SEVERAL_BLOCKS = 1024 };
    return (kernel_use){ENCODER_KERNELS, (uint64_t)(shape.channels << 1 |
                                                    (jpeg_written_blocks(shape) > SEVERAL_BLOCKS))};
}

/* There is no verdict if the CPU refuses the image. */
static bool compare_encode(gpu_executor *executor, encode_request encoded, roccv_error *error)
{
    encode_request plain = {encoded.pixels, .choice = encoded.choice};
    byte_buffer fetched = {0}, got = {0}, expected = {0};
    gpu_executor aside;
    bool ok = gpu_step_aside(executor, &aside, error) &&
              gpu_fetch(&aside, &plain.pixels, &fetched, error);
    if (ok && jpeg_codec.encode(&plain, &expected, &(roccv_error){0}) &&
        jpeg_codec.encode(&encoded, &got, &(roccv_error){0}))
        verdict_record(&executor->verdicts, executor->gpu, use_of_encoder(plain.pixels.shape),
                       got.size == expected.size && memcmp(got.data, expected.data, got.size) == 0);
    gpu_executor_close(&aside);
    buffer_free(&fetched);
    buffer_free(&got);
    buffer_free(&expected);
    return ok;
}

bool untried_check_encode(gpu_executor *executor, encode_request encoded, bool *needs_cpu,
                          roccv_error *error)
{
    kernel_use use = use_of_encoder(encoded.pixels.shape);
    return (verdict_of(&executor->verdicts, executor->gpu, use) != VERDICT_NONE ||
            compare_encode(executor, encoded, error)) &&
           follow_verdict(executor, use, "JPEG encoding", needs_cpu, error);
}
