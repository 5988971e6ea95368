#include "kernels/cpu/tuned/chain.h"

#include "kernels/cpu/tuned/lookup.h"
#include "kernels/cpu/tuned/row.h"

typedef struct {
    point_op op; /* a copy, which no store to a pixel can be thought to change */
    float_chunk *chunk;
    int first_channel, planes, count;
} pass;

INLINE void run_on_channels(pass p, int code, int type)
{
    for (int plane = 0; plane < p.planes; plane++) {
        int channel = p.first_channel + plane;
        if (p.op.skip_channel >> channel & 1)
            continue;
        for (float *block = p.chunk->plane[plane], *end = block + p.count; block < end;
             block += BLOCK)
            for (int i = 0; i < BLOCK; i++)
                block[i] = point_channel(code, type, &p.op, block[i], channel);
    }
}

INLINE void run_on_pixels(pass p, int code, int type)
{
    float(*plane)[CHUNK] = p.chunk->plane;
    for (int i = 0; i < whole_blocks(p.count); i++) {
        float pixel[MAX_CHANNELS] = {plane[0][i], plane[1][i], plane[2][i], plane[3][i]};
        point_mix(code, type, &p.op, pixel);
        for (int c = 0; c < MAX_CHANNELS; c++)
            plane[c][i] = pixel[c];
    }
}

INLINE void run_typed(const pass *p, int code, int type)
{
    if (code < POINT_FIRST_MIXING)
        run_on_channels(*p, code, type);
    else
        run_on_pixels(*p, code, type);
}

/* Right for any operation, but with the switches inside the loop. */
static void run_unspecialised(const pass *p)
{
    run_typed(p, p->op.code, p->op.type);
}

/* Stages compute in u8 or f32, so those two get loops of their own. */
INLINE void run_code(const pass *p, int code)
{
    if (p->op.type == TYPE_U8)
        run_typed(p, code, TYPE_U8);
    else if (p->op.type == TYPE_F32)
        run_typed(p, code, TYPE_F32);
    else
        run_unspecialised(p);
}

/* This is how types change. Storing rounds, so the last of a chain need not. */
static void run_linear(const pass *p, bool is_last)
{
    run_typed(p, POINT_LINEAR, TYPE_F32);
    for (int plane = 0; plane < p->planes && !is_last && p->op.type != TYPE_F32; plane++) {
        _Alignas(CACHE_LINE) uint8_t rounded[CHUNK * sizeof(float)];
        if (p->op.skip_channel >> (p->first_channel + plane) & 1)
            continue;
        row_from_floats(rounded, p->chunk->plane[plane], p->count, p->op.type);
        row_to_floats(p->chunk->plane[plane], rounded, p->count, p->op.type);
    }
}

/* Shuffles look up bytes, where a compiler would load each value by itself. */
static void run_look_up(const pass *p)
{
    for (int plane = 0; plane < p->planes; plane++) {
        _Alignas(CACHE_LINE) uint8_t before[CHUNK], after[CHUNK];
        int channel = p->first_channel + plane;
        if (p->op.skip_channel >> channel & 1)
            continue;
        row_from_floats(before, p->chunk->plane[plane], p->count, TYPE_U8);
        lookup_curve(&p->op, channel, after, before, p->count);
        row_to_floats(p->chunk->plane[plane], after, p->count, TYPE_U8);
    }
}

/* Whole planes change places, so no pixel has to choose. */
static void run_select(const pass *p)
{
    for (int i = 0; i < whole_blocks(p->count); i += LANES) {
        float_vector choices[SELECT_WHITE + 1] = {[SELECT_WHITE] = (float_vector){0} + p->op.white};
        for (int c = 0; c < MAX_CHANNELS; c++)
            choices[c] = (float_vector)vector_load(p->chunk->plane[c] + i);
        for (int c = 0; c < p->op.channels; c++)
            vector_store(p->chunk->plane[c] + i, (byte_vector)choices[p->op.order[c]]);
    }
}

/* A code works without a line here, and is vectorised with one. */
static void run_op(const pass *p, bool is_last)
{
    switch (p->op.code) {
    case POINT_LINEAR: run_linear(p, is_last); break;
    case POINT_QUANTIZE: run_typed(p, POINT_QUANTIZE, p->op.type); break;
    case POINT_NORMALIZE: run_code(p, POINT_NORMALIZE); break;
    case POINT_BRIGHTNESS: run_code(p, POINT_BRIGHTNESS); break;
    case POINT_CONTRAST: run_code(p, POINT_CONTRAST); break;
    case POINT_SATURATION: run_code(p, POINT_SATURATION); break;
    case POINT_HUE: run_code(p, POINT_HUE); break;
    case POINT_PREMULTIPLY: run_code(p, POINT_PREMULTIPLY); break;
    case POINT_UNPREMULTIPLY: run_code(p, POINT_UNPREMULTIPLY); break;
    case POINT_LINEAR_ABS: run_code(p, POINT_LINEAR_ABS); break;
    case POINT_LOOK_UP: run_look_up(p); break;
    case POINT_THRESHOLD: run_code(p, POINT_THRESHOLD); break;
    case POINT_STRETCH: run_code(p, POINT_STRETCH); break;
    case POINT_POWER: run_code(p, POINT_POWER); break;
    case POINT_MATRIX: run_code(p, POINT_MATRIX); break;
    case POINT_TO_HSV: run_code(p, POINT_TO_HSV); break;
    case POINT_FROM_HSV: run_code(p, POINT_FROM_HSV); break;
    case POINT_POSTERIZE: run_typed(p, POINT_POSTERIZE, TYPE_F32); break;
    case POINT_LAB_ROOT: run_typed(p, POINT_LAB_ROOT, TYPE_F32); break;
    case POINT_LAB_CUBE: run_typed(p, POINT_LAB_CUBE, TYPE_F32); break;
    case POINT_SELECT: run_select(p); break;
    case POINT_TO_YCRCB: run_typed(p, POINT_TO_YCRCB, TYPE_U8); break;
    case POINT_FROM_YCRCB: run_typed(p, POINT_FROM_YCRCB, TYPE_U8); break;
    default: run_unspecialised(p); break;
    }
}

void chain_run(const image_step *step, float_chunk *chunk, int planes, int count)
{
    for (int i = 0; i < step->op_count; i++) {
        run_op(&(pass){step->ops[i], chunk, step->first_channel, planes, count},
               i == step->op_count - 1);
        planes = point_channels_after(&step->ops[i], planes);
    }
}
