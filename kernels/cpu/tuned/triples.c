#include "kernels/cpu/tuned/triples.h"

#include "kernels/cpu/tuned/row.h"

enum { PIXELS = 16, BYTES_AHEAD = 2048 };

INLINE void change_pixels(float *restrict to, const float *restrict from, const point_op *op,
                          int code, int channels)
{
    for (int i = 0; i < PIXELS; i++) {
        float pixel[MAX_CHANNELS] = {from[3 * i], from[3 * i + 1], from[3 * i + 2]};
        point_mix(code, TYPE_F32, op, pixel);
        for (int c = 0; c < channels; c++)
            to[i * channels + c] = code == POINT_SELECT
                                       ? from[3 * i + op->order[c]]
                                       : point_channel(code, TYPE_F32, op, pixel[c], c);
    }
}

/* `code`, the source's `type` and the result's `channels` are constants. */
INLINE void change_rows(const image_step *step, bool streams, int code, int type, int channels)
{
    const point_op op = *step->ops;
    int width = step->dst.shape.width, pixel_bytes = 3 * type_size(type);
    for (int y = 0; y < step->dst.shape.height; y++) {
        float *to = (float *)view_row(&step->dst, y);
        for (int x = 0; x < width; x = next_span(x, PIXELS, width)) {
            _Alignas(CACHE_LINE) float widened[3 * PIXELS], made[3 * PIXELS];
            const uint8_t *from = view_row(&step->src, y) + x * pixel_bytes;
            prefetch(from + BYTES_AHEAD, (size_t)PIXELS * pixel_bytes);
            for (int i = 0; type == TYPE_U8 && i < 3 * PIXELS; i += LANES)
                vector_store(widened + i, (byte_vector)vector_load_u8(from + i));
            change_pixels(made, type == TYPE_U8 ? widened : (const float *)from, &op, code,
                          channels);
            if (streams)
                row_stream((uint8_t *)(to + x * channels), (const uint8_t *)made,
                           sizeof(float[PIXELS]) * channels);
            else
                memcpy(to + x * channels, made, sizeof(float[PIXELS]) * channels);
        }
    }
}

bool triples_run(const image_step *step, bool streams)
{
    image_shape from = step->src.shape, to = step->dst.shape;
    if (to.type != TYPE_F32 || from.channels != 3 || from.planar || to.planar || step->mirror ||
        step->op_count != 1 || step->ops->skip_channel & 7 || to.width < PIXELS)
        return false;
    const point_op *op = step->ops;
    bool are_floats = from.type == TYPE_F32;
    if (op->code == POINT_NORMALIZE && from.type == TYPE_U8)
        change_rows(step, streams, POINT_NORMALIZE, TYPE_U8, 3);
    else if (op->code == POINT_NORMALIZE && are_floats)
        change_rows(step, streams, POINT_NORMALIZE, TYPE_F32, 3);
    else if (op->code == POINT_SELECT && are_floats && to.channels == 3 &&
             imax(imax(op->order[0], op->order[1]), op->order[2]) < 3)
        change_rows(step, streams, POINT_SELECT, TYPE_F32, 3);
    else if (op->code == POINT_MATRIX && are_floats && to.channels == 3)
        change_rows(step, streams, POINT_MATRIX, TYPE_F32, 3);
    else if (op->code == POINT_MATRIX && are_floats && to.channels == 1)
        change_rows(step, streams, POINT_MATRIX, TYPE_F32, 1);
    else
        return false;
    return true;
}
