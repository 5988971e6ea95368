#include "lib/codec/convert.h"

#include "kernels/color.h"
#include "lib/base/shape.h"

/* Samples are floats in the units of the type they are going to, and whole if that is an integer.
 */
INLINE float rescale(float sample, int from, int to)
{
    if (from == to)
        return sample;
    if (from == TYPE_U16 && to == TYPE_U8)
        return (float)((uint32_t)sample >> 8);
    float scale = type_white(to) / (type_white(from) - type_black(from));
    return round_to_type((sample - type_black(from)) * scale, to);
}

INLINE float blend(float color, float alpha, float background, int type)
{
    if (type == TYPE_F32)
        return color * alpha + background * (1 - alpha);
    uint32_t white = (uint32_t)type_white(type), weight = (uint32_t)alpha;
    uint32_t blended =
        ((uint32_t)color * weight + (uint32_t)background * (white - weight) + white / 2) / white;
    return (float)blended;
}

/* OpenCV's RGB2GRAY. */
INLINE float luma(const float rgb[3], int type)
{
    if (type == TYPE_F32)
        return rgb[0] * 0.299f + rgb[1] * 0.587f + rgb[2] * 0.114f;
    return (float)color_opencv_gray((uint32_t)rgb[0], (uint32_t)rgb[1], (uint32_t)rgb[2]);
}

/* The sample is already one that the type holds, so element_store()'s rounding would be wasted. */
INLINE void store(uint8_t *pixel, int channel, int type, float sample)
{
    if (type == TYPE_U8)
        pixel[channel] = (uint8_t)sample;
    else
        element_store(pixel, channel, type, sample);
}

INLINE void convert_pixel(const uint8_t *from, ptrdiff_t channel_stride, int channels,
                          int from_type, uint8_t *to, int to_channels, int type,
                          const float *background)
{
    float rgba[4] = {0, 0, 0, type_white(type)};
    for (int c = 0; c < channels; c++)
        rgba[channels == 2 ? 3 * c : c] =
            rescale(element_load(from + c * channel_stride, 0, from_type), from_type, type);
    if (channels <= 2)
        rgba[1] = rgba[2] = rgba[0];
    if (channels % 2 == 0 && to_channels != 4 && background)
        for (int c = 0; c < 3; c++)
            rgba[c] = blend(rgba[c], rgba[3], background[c], type);
    if (to_channels == 1 && (rgba[0] != rgba[1] || rgba[0] != rgba[2]))
        rgba[0] = luma(rgba, type);
    for (int c = 0; c < to_channels; c++)
        store(to, c, type, rgba[c]);
}

INLINE void convert_rows(image_view from, int channels, int from_type, image_view to,
                         int to_channels, int type, const float *background)
{
    ptrdiff_t channel_stride = from.shape.planar ? from.plane_stride : type_size(from_type);
    int from_step = shape_pixel_bytes(from.shape), to_step = to_channels * type_size(type);
    for (int y = 0; y < to.shape.height; y++) {
        const uint8_t *source = view_row(&from, y);
        uint8_t *target = view_row(&to, y);
        for (int x = 0; x < to.shape.width; x++, source += from_step, target += to_step)
            convert_pixel(source, channel_stride, channels, from_type, target, to_channels, type,
                          background);
    }
}

/* The palette is converted in place of the pixels, which are then looked up. */
static void expand_palette(const image_conversion *conversion, const float *background)
{
    image_view from = conversion->from, to = conversion->to;
    float colors[256][MAX_CHANNELS];
    for (int i = 0; i < 256; i++)
        convert_pixel(conversion->palette[i], 1, conversion->palette_channels, TYPE_U8,
                      (uint8_t *)colors[i], to.shape.channels, to.shape.type, background);

    size_t pixel_bytes = (size_t)shape_pixel_bytes(to.shape);
    for (int y = 0; y < to.shape.height; y++) {
        const uint8_t *indices = view_row(&from, y);
        uint8_t *target = view_row(&to, y);
        for (int x = 0; x < to.shape.width; x++)
            for (size_t byte = 0; byte < pixel_bytes; byte++)
                *target++ = ((const uint8_t *)colors[indices[x]])[byte];
    }
}

void convert_image(const image_conversion *conversion)
{
    image_view from = conversion->from, to = conversion->to;
    int channels = from.shape.channels, to_channels = to.shape.channels, type = to.shape.type;

    float color[3];
    for (int c = 0; c < 3; c++)
        color[c] = conversion->background.kind == ROCCV_BACKGROUND_RGB
                       ? rescale(conversion->background.rgb[c], TYPE_U8, type)
                       : type_white(type);
    const float *background = conversion->background.kind == ROCCV_BACKGROUND_NONE ? NULL : color;

    /* The everyday cases get loops of their own. */
    bool bytes = from.shape.type == TYPE_U8 && type == TYPE_U8;
    if (conversion->palette)
        expand_palette(conversion, background);
    else if (bytes && channels == 1 && to_channels == 3)
        convert_rows(from, 1, TYPE_U8, to, 3, TYPE_U8, background);
    else if (bytes && channels == 3 && to_channels == 1)
        convert_rows(from, 3, TYPE_U8, to, 1, TYPE_U8, background);
    else if (bytes && channels == 4 && to_channels == 3)
        convert_rows(from, 4, TYPE_U8, to, 3, TYPE_U8, background);
    else if (from.shape.type == TYPE_U8 && type == TYPE_F32 && channels == 3 && to_channels == 3)
        convert_rows(from, 3, TYPE_U8, to, 3, TYPE_F32, background);
    else
        convert_rows(from, channels, from.shape.type, to, to_channels, type, background);
}

bool floats_are_picture(const image_view *pixels, float *outlier)
{
    const double most_root_mean_square = 0.125;
    size_t count = shape_bytes(pixels->shape) / type_size(pixels->shape.type);
    double squares = 0;
    float farthest = 0;
    for (size_t i = 0; i < count && farthest < 1; i++) {
        float value = element_load(pixels->data, (ptrdiff_t)i, pixels->shape.type);
        float excess = isnan(value) ? INFINITY : fabsf(value - fclamp(value, 0, 1));
        squares += (double)excess * excess;
        *outlier = excess > farthest ? value : *outlier;
        farthest = excess > farthest ? excess : farthest;
    }
    return farthest < 1 && sqrt(squares / (double)count) <= most_root_mean_square;
}

bool copy_upright(image_view *image, int orientation, byte_buffer *memory, roccv_error *error)
{
    bool transposes = orientation >= 5;
    image_shape shape = shape_upright(image->shape, orientation);
    if (!buffer_allocate(memory, shape_bytes(shape), error))
        return false;
    image_view upright = view_packed(memory->data, shape);
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++) {
            int across = orientation_flips_x(orientation) ? shape.width - 1 - x : x;
            int down = orientation_flips_y(orientation) ? shape.height - 1 - y : y;
            memcpy(view_at(&upright, x, y, 0),
                   transposes ? view_at(image, down, across, 0) : view_at(image, across, down, 0),
                   (size_t)shape_pixel_bytes(shape));
        }
    *image = upright;
    return true;
}
