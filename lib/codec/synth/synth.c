/* Paints `synth:` images. A pixel depends on its place alone, so any region can be made. */
#include "lib/codec/synth/synth.h"

#include <inttypes.h>
#include <xxhash.h>

#include "kernels/element.h"
#include "kernels/random.h"
#include "lib/codec/codec.h"
#include "lib/codec/synth/photo.h"

enum { CHECKER_SIDE = 8 };

typedef struct {
    synth_kind kind;
    uint64_t key;
} synth_state;

bool synth_define(byte_buffer *definition, const char *description, uint32_t number, uint64_t seed,
                  roccv_error *error)
{
    return buffer_print(definition, error, "%s\n%" PRIu32 " %" PRIu64, description, number, seed);
}

static bool open_synth(encoded_image *image, roccv_error *error)
{
    synth_matrix matrix;
    if (!synth_parse((const char *)image->bytes, &matrix, error))
        return false;
    *(synth_state *)image->state =
        (synth_state){matrix.kind, XXH3_64bits(image->bytes, image->size)};
    return codec_set_shape(image, matrix.sizes[0].width, matrix.sizes[0].height, matrix.channels[0],
                           matrix.types[0], error);
}

/* Across, down, along the diagonal and against it. */
static void paint_gradient(image_shape shape, int x, int y, float *rgba)
{
    float across = (float)x / (float)imax(shape.width - 1, 1);
    float down = (float)y / (float)imax(shape.height - 1, 1);
    rgba[0] = across;
    rgba[1] = down;
    rgba[2] = (across + down) / 2;
    rgba[3] = 1 - rgba[2];
}

/* Integer noise draws a level, since rounding would make black and white half as likely. */
static void paint_noise(uint64_t key, image_shape shape, int x, int y, float *rgba)
{
    uint64_t first = ((uint64_t)y * shape.width + x) * shape.channels;
    float range = type_white(shape.type) - type_black(shape.type);
    for (int c = 0; c < shape.channels; c++) {
        uint64_t bits = random_bits(key, first + c);
        rgba[c] = type_is_float(shape.type) ? random_unit(bits)
                                            : (float)random_below(bits, (int)range + 1) / range;
    }
}

static void paint_pattern(const encoded_image *image, int x, int y, float *rgba)
{
    const synth_state *synth = image->state;
    if (synth->kind == SYNTH_NOISE)
        paint_noise(synth->key, image->shape, x, y, rgba);
    else if (synth->kind == SYNTH_FLAT)
        paint_noise(synth->key, image->shape, 0, 0, rgba);
    else if (synth->kind == SYNTH_IMPULSE)
        rgba[0] = rgba[1] = rgba[2] = rgba[3] =
            x == image->shape.width / 2 && y == image->shape.height / 2;
    else if (synth->kind == SYNTH_GRADIENT)
        paint_gradient(image->shape, x, y, rgba);
    else
        rgba[0] = rgba[1] = rgba[2] = rgba[3] = (float)((x / CHECKER_SIDE + y / CHECKER_SIDE) % 2);
}

static void store_row(float (*rgba)[4], const image_view *view, int y)
{
    int width = view->shape.width, channels = view->shape.channels, type = view->shape.type;
    float black = type_black(type), range = type_white(type) - black;
    uint8_t *row = view_row(view, y);
    for (int x = 0; x < width; x++)
        for (int c = 0; c < channels; c++)
            if (type == TYPE_U8) /* the same but for ties, and several times as fast */
                row[x * channels + c] = (uint8_t)(int)(rgba[x][c] * 255 + 0.5f);
            else
                element_store(row, x * channels + c, type, black + rgba[x][c] * range);
}

enum { EXTREMES = 10 };

/* As bits, since arithmetic would lose a zero's sign. Floats have both zeros, the least subnormal
 * and normal numbers, the last below one, and both signs of one and of the largest. */
static const uint32_t extremes[][EXTREMES] = {
    [TYPE_U8] = {0, 0, 0, 1, 127, 128, 254, 255, 255, 255},
    [TYPE_I8] = {0x80, 0x80, 0x80, 0x81, 0xff, 0, 0x7e, 0x7f, 0x7f, 0x7f},
    [TYPE_U16] = {0, 0, 1, 255, 256, 32767, 32768, 65534, 65535, 65535},
    [TYPE_F16] = {0, 0x8000, 1, 0x8001, 0x400, 0x3bff, 0x3c00, 0xbc00, 0x7bff, 0xfbff},
    [TYPE_BF16] = {0, 0x8000, 1, 0x8001, 0x80, 0x3f7f, 0x3f80, 0xbf80, 0x7f7f, 0xff7f},
    [TYPE_F32] = {0, 0x80000000, 1, 0x80000001, 0x800000, 0x3f7fffff, 0x3f800000, 0xbf800000,
                  0x7f7fffff, 0xff7fffff}};

static void paint_extremes(const encoded_image *image, image_rect cover, const image_view *view)
{
    image_shape shape = image->shape;
    size_t size = (size_t)type_size(shape.type);
    for (int y = 0; y < cover.height; y++) {
        uint64_t first = ((uint64_t)(cover.y + y) * shape.width + cover.x) * shape.channels;
        for (int i = 0; i < cover.width * shape.channels; i++) {
            uint64_t bits = random_bits(((const synth_state *)image->state)->key, first + i);
            memcpy(view_row(view, y) + i * size,
                   &extremes[shape.type][random_below(bits, EXTREMES)], size);
        }
    }
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    const synth_state *synth = image->state;
    if (synth->kind == SYNTH_EXTREMES) {
        paint_extremes(image, cover, view);
        return true;
    }
    size_t width = (size_t)cover.width;
    if (!buffer_allocate(image->scratch, width * (sizeof(float[4]) + sizeof(photo_column)), error))
        return false;
    float(*rgba)[4] = (float(*)[4])image->scratch->data;
    photo_column *columns = (photo_column *)(rgba + width);

    bool is_photo = synth->kind == SYNTH_PHOTO;
    photo_scene scene = photo_make(synth->key, image->shape.width, image->shape.height);
    for (int x = 0; is_photo && x < cover.width; x++)
        columns[x] = photo_column_at(&scene, cover.x + x);

    for (int y = 0; y < cover.height; y++) {
        if (is_photo)
            photo_paint(&scene, columns, cover.x, cover.y + y, cover.width, rgba);
        else
            for (int x = 0; x < cover.width; x++)
                paint_pattern(image, cover.x + x, cover.y + y, rgba[x]);
        store_row(rgba, view, y);
    }
    return true;
}

const image_codec synth_codec = {
    .name = "synth",
    .is_array = true,
    .state_size = sizeof(synth_state),
    .open = open_synth,
    .cover = codec_cover_exactly,
    .decode = decode,
};
