/* A JPEG that the GPU's kernels accept is one that the CPU does, with the same pixels. They run in
 * the shim, which $ROCCV_GPU_MODULE names. */
#include "lib/codec/jpeg/jpeg.h"
#include "lib/device/gpu_executor.h"
#include "tests/fuzz/decodes.h"

static gpu_device gpu;
static gpu_executor executor;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    roccv_error error = {0};
    insist(gpu_device_open(&gpu, 0, &error) && gpu_executor_open(&executor, &gpu, NULL, &error),
           error.message);
    return 0;
}

/* With no room to spare, so that an overrun shows. */
static uint8_t *allocate(size_t bytes)
{
    static void *memory;
    insist(!gpu.backend->allocate(gpu.index, bytes, false, &memory), "there is memory");
    return memory;
}

static void check(const jpeg_layout *layout, const uint8_t *data, const decoded_input *expected)
{
    size_t shift = -layout->scans->offset % JPEG_SCAN_ALIGNMENT;
    size_t bytes = shift + layout->length + JPEG_SCAN_PADDING;
    uint8_t *file = memset(allocate(bytes), 0, bytes);
    image_rect cover = expected->cover;
    image_view pixels =
        view_aligned(NULL, shape_resized(expected->info.shape, cover.width, cover.height));
    pixels.data = allocate(view_bytes(pixels));
    gpu_jpeg jpeg = {layout, memcpy(file + shift, data, layout->length), cover, pixels};
    const uint32_t *refused = NULL;
    insist(!gpu.backend->decode(executor.queue, &jpeg, 1, &refused) &&
               gpu_wait(&executor, 0, &(roccv_error){0}),
           "the kernels run");
    if (!*refused) {
        image_view got = view_crop(pixels, rect_moved(expected->wanted, -cover.x, -cover.y));
        insist(expected->view.data, expected->error.message);
        insist_on_same_pixels(&got, &expected->view);
    }
    gpu.backend->release(gpu.index, pixels.data, false);
    gpu.backend->release(gpu.index, file, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    jpeg_layout layout;
    if (codec_for_bytes(data, size) != &jpeg_codec || !jpeg_read_layout(&layout, data, size))
        return 0;
    decoded_input expected = decode_at(CPU_SCALAR, data, size);
    if (expected.memory)
        check(&layout, data, &expected);
    free(expected.memory);
    return 0;
}
