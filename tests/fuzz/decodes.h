/* Decoding an input at each level of the CPU. The scalar one leaves it to its format's library. */
#pragma once

#include "kernels/cpu/cpu.h"
#include "lib/codec/decoder.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    roccv_error error;
    image_info info;
    image_rect wanted, cover;
    image_view view; /* of `wanted`; with no data if the file was refused */
    uint8_t *memory; /* for the caller to free */
} decoded_input;

/* Three inputs in four are decoded in part, which their size chooses. */
static inline image_rect region_for(image_shape shape, size_t size)
{
    int x = (int)(size * 7 % (size_t)shape.width), y = (int)(size * 11 % (size_t)shape.height);
    return size % 4 == 0 ? shape_rect(shape)
                         : (image_rect){x, y, 1 + (int)(size * 13 % (size_t)(shape.width - x)),
                                        1 + (int)(size * 17 % (size_t)(shape.height - y))};
}

static inline decoded_input decode_at(cpu_level level, const uint8_t *data, size_t size)
{
    decoded_input decoded = {0};
    image_decoder decoder = {{size % 3 ? ROCCV_COLOR_KEEP : ROCCV_COLOR_RGB, ROCCV_DEPTH_KEEP,
                              .max_pixels = FUZZ_MAX_PIXELS},
                             .kernels = cpu_codec_kernels(level)};
    if (decoder_open(&decoder, data, size, &decoded.info, &decoded.error)) {
        decoded.wanted = region_for(decoded.info.shape, size);
        image_rect cover = decoded.cover = decoder_cover(&decoder, decoded.wanted);
        image_shape shape = shape_resized(decoded.info.shape, cover.width, cover.height);
        image_view view = view_packed(decoded.memory = malloc(shape_bytes(shape)), shape);
        if (decoder_decode(&decoder, decoded.wanted, &view, &decoded.error))
            decoded.view = view_crop(view, rect_moved(decoded.wanted, -cover.x, -cover.y));
    }
    insist(decoded.error.status != ROCCV_MACHINE_FAILED, decoded.error.message);
    decoder_release(&decoder);
    return decoded;
}

static inline void insist_on_same_pixels(const image_view *a, const image_view *b)
{
    for (int y = 0; y < a->shape.height; y++)
        insist(memcmp(view_row(a, y), view_row(b, y), shape_row_bytes(a->shape)) == 0,
               "the pixels are the library's");
}

/* libdeflate gives a meaning to codes that deflate leaves unused, where zlib refuses them. No
 * encoder writes them, and the stream's checksum must still hold. */
static inline bool has_unused_codes(const char *refusal)
{
    return (strstr(refusal, "IDAT: invalid") && !strstr(refusal, "too far back")) ||
           strstr(refusal, "IDAT: too many length or distance symbols");
}

/* Returns the library's outcome. */
static inline decoded_input decode_at_every_level(const uint8_t *data, size_t size)
{
    decoded_input expected = decode_at(CPU_SCALAR, data, size);
    for (cpu_level level = CPU_PORTABLE; expected.memory && level <= cpu_best_level(); level++) {
        decoded_input got = decode_at(level, data, size);
        insist(!got.view.data == !expected.view.data || has_unused_codes(expected.error.message),
               "we accept what the library does");
        if (got.view.data && expected.view.data)
            insist_on_same_pixels(&got.view, &expected.view);
        free(got.memory);
    }
    return expected;
}
