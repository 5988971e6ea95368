/* From a TIFF's samples to its pixels, for each of its colour spaces. */
#ifdef ROCCV_HAVE_TIFF
#include "kernels/profile.h"
#include "lib/codec/tiff/tiff.h"

static void divide_by_alpha(const image_view *view)
{
    int last = view->shape.channels - 1, type = view->shape.type;
    for (int y = 0; y < view->shape.height; y++)
        for (int x = 0; x < view->shape.width; x++) {
            float alpha = view_load(view, x, y, last);
            for (int c = 0; c < last && alpha > 0; c++)
                view_store(view, x, y, c, view_load(view, x, y, c) * type_white(type) / alpha);
        }
}

/* Asking for the file's own orientation leaves the rows as they are stored. */
static bool read_converted(encoded_image *image, const image_view *view, roccv_error *error)
{
    tiff_state *state = image->state;
    uint32_t width = (uint32_t)view->shape.width, height = (uint32_t)view->shape.height;
    if (!buffer_allocate(image->scratch, sizeof(uint32_t) * width * height, error))
        return false;
    if (!TIFFReadRGBAImageOriented(state->file.tiff, width, height,
                                   (uint32_t *)image->scratch->data,
                                   tiff_short(state->file.tiff, TIFFTAG_ORIENTATION), 1))
        return tiff_fail(&state->file, error);
    const uint8_t *rgba = image->scratch->data;
    for (int y = 0; y < view->shape.height; y++)
        for (int x = 0; x < view->shape.width; x++, rgba += 4)
            memcpy(view_at(view, x, y, 0), rgba, 3);
    return true;
}

typedef void pixel_mapping(const encoded_image *image, const float *samples, float *pixel);

static void mix_inks(const encoded_image *image, const float *inks, float *rgb)
{
    double white = type_white(image->shape.type);
    for (int c = 0; c < 3; c++)
        rgb[c] = (float)floor((white - inks[c]) * (white - inks[3]) / white);
}

/* Lightness runs from black to white. The other two are signed, but were read as if they were not.
 */
static void lab_to_rgb(const encoded_image *image, const float *samples, float *rgb)
{
    float white = type_white(image->shape.type);
    float lab[] = {samples[0] * 100 / white, samples[1] * 256 / (white + 1),
                   samples[2] * 256 / (white + 1)};
    for (int c = 1; c < 3; c++)
        lab[c] -= lab[c] >= 128 ? 256.0f : 0;
    profile_lab_to_light(lab, rgb);
    for (int c = 0; c < 3; c++)
        rgb[c] = profile_encode_srgb(rgb[c]) * white;
    rgb[3] = samples[3];
}

static void look_up_with_alpha(const encoded_image *image, const float *samples, float *rgba)
{
    for (int c = 0; c < 3; c++)
        rgba[c] = image->palette[(int)samples[0]][c];
    rgba[3] = samples[1];
}

static bool read_mapped(encoded_image *image, int sample_count, pixel_mapping *map,
                        const image_view *view, roccv_error *error)
{
    tiff_state *state = image->state;
    image_shape shape = view->shape;
    shape.channels = (uint8_t)sample_count;
    if (!buffer_allocate(&state->stored, shape_bytes(shape), error))
        return false;
    image_view stored = view_packed(state->stored.data, shape);
    if (!tiff_read_samples(image, &stored, error))
        return false;
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++) {
            float samples[MAX_CHANNELS] = {0}, pixel[MAX_CHANNELS] = {0};
            for (int c = 0; c < sample_count; c++)
                samples[c] = view_load(&stored, x, y, c);
            map(image, samples, pixel);
            for (int c = 0; c < view->shape.channels; c++)
                view_store(view, x, y, c, pixel[c]);
        }
    return true;
}

static bool read_pixels(encoded_image *image, const image_view *view, roccv_error *error)
{
    const tiff_state *state = image->state;
    int channels = view->shape.channels;
    if (tiff_is_left_to_libtiff(state))
        return read_converted(image, view, error);
    if (state->photometric == PHOTOMETRIC_SEPARATED && channels < TIFF_INKS)
        return read_mapped(image, TIFF_INKS, mix_inks, view, error);
    if (state->photometric == PHOTOMETRIC_CIELAB)
        return read_mapped(image, channels, lab_to_rgb, view, error);
    if (state->photometric == PHOTOMETRIC_PALETTE && channels > 1)
        return read_mapped(image, 2, look_up_with_alpha, view, error);
    if (!tiff_read_samples(image, view, error))
        return false;
    if (state->premultiplied)
        divide_by_alpha(view);
    return true;
}

bool tiff_decode(encoded_image *image, image_rect cover, const image_view *view, roccv_error *error)
{
    (void)cover;
    tiff_state *state = image->state;
    tiff_begin_pixels(&state->file);
    return tiff_check_deflate(image, error) && read_pixels(image, view, error) &&
           (state->file.first_error.status == ROCCV_OK || tiff_fail(&state->file, error)) &&
           tiff_check_jpeg(image, error);
}
#endif
