/* JPEG's losses: each of Y, Cb and Cr goes through the DCT into a plane, and they are put together.
 */
#include "kernels/ref/primitives.h"

static int pixel_component(const image_view *src, int x, int y, int component)
{
    const uint8_t *p =
        view_at(src, imin(x, src->shape.width - 1), imin(y, src->shape.height - 1), 0);
    if (src->shape.channels == 1)
        return p[0];
    return component == JPEG_LUMA   ? jpeg_luma(p[0], p[1], p[2])
           : component == JPEG_BLUE ? jpeg_blue_chroma(p[0], p[1], p[2])
                                    : jpeg_red_chroma(p[0], p[1], p[2]);
}

static bool is_halved(const image_step *step, int component)
{
    return component != JPEG_LUMA && step->jpeg.subsampled;
}

static image_view plane_of(const image_step *step, void *workspace, int component)
{
    image_shape shape = {step->src.shape.width, step->src.shape.height, 1, TYPE_U8};
    uint8_t *data = (uint8_t *)workspace + component * shape_bytes(shape);
    if (is_halved(step, component))
        shape = shape_resized(shape, ceil_div(shape.width, 2), ceil_div(shape.height, 2));
    return view_packed(data, shape);
}

static int encoder_sample(const image_step *step, const image_view *plane, int x, int y,
                          int component)
{
    if (!is_halved(step, component))
        return pixel_component(&step->src, x, y, component);
    y = imin(y, plane->shape.height - 1);
    int sum = 0;
    for (int i = 0; i < 4; i++)
        sum += pixel_component(&step->src, 2 * x + i % 2, 2 * y + i / 2, component);
    return jpeg_downsample(sum, x);
}

static void distort_block(const image_step *step, const image_view *plane, int left, int top,
                          int component)
{
    const uint8_t *steps =
        (const uint8_t *)step->constants + (component == JPEG_LUMA ? 0 : JPEG_COEFFICIENTS);
    int32_t block[JPEG_COEFFICIENTS];
    for (int i = 0; i < JPEG_COEFFICIENTS; i++)
        block[i] =
            encoder_sample(step, plane, left + i % JPEG_BLOCK, top + i / JPEG_BLOCK, component) -
            128;

    for (ptrdiff_t row = 0; row < JPEG_BLOCK; row++)
        dct_forward(block + row * JPEG_BLOCK, 1, true);
    for (int column = 0; column < JPEG_BLOCK; column++)
        dct_forward(block + column, JPEG_BLOCK, false);
    for (int i = 0; i < JPEG_COEFFICIENTS; i++)
        block[i] = jpeg_quantize(block[i], steps[i], jpeg_reciprocal(steps[i]));
    for (int column = 0; column < JPEG_BLOCK; column++)
        dct_inverse(block + column, JPEG_BLOCK, true);
    for (ptrdiff_t row = 0; row < JPEG_BLOCK; row++)
        dct_inverse(block + row * JPEG_BLOCK, 1, false);

    for (int y = top; y < imin(top + JPEG_BLOCK, plane->shape.height); y++)
        for (int x = left; x < imin(left + JPEG_BLOCK, plane->shape.width); x++)
            *view_at(plane, x, y, 0) =
                (uint8_t)jpeg_sample(block[(y - top) * JPEG_BLOCK + x - left]);
}

static int decoder_sample(const image_step *step, void *workspace, int x, int y, int component)
{
    image_view plane = plane_of(step, workspace, component);
    if (!is_halved(step, component))
        return *view_at(&plane, x, y, 0);
    if (jpeg_repeats_chroma(plane.shape.width))
        return *view_at(&plane, x / 2, y / 2, 0);

    const uint8_t *own = view_row(&plane, y / 2),
                  *next = view_row(&plane, jpeg_neighbour(y, plane.shape.height));
    int beside = jpeg_neighbour(x, plane.shape.width);
    return jpeg_upsample_across(jpeg_upsample_down(own[x / 2], next[x / 2]),
                                jpeg_upsample_down(own[beside], next[beside]), x);
}

size_t ref_jpeg_workspace(const image_step *step)
{
    return shape_bytes(step->src.shape);
}

void ref_jpeg(const image_step *step, void *workspace)
{
    int components = imin(step->src.shape.channels, 3);
    for (int component = 0; component < components; component++) {
        image_view plane = plane_of(step, workspace, component);
        for (int top = 0; top < plane.shape.height; top += JPEG_BLOCK)
            for (int left = 0; left < plane.shape.width; left += JPEG_BLOCK)
                distort_block(step, &plane, left, top, component);
    }

    for (int y = step->y; y < step->y + step->dst.shape.height; y++)
        for (int x = step->x; x < step->x + step->dst.shape.width; x++) {
            ref_pixel pixel = ref_load(&step->src, x, y);
            int luma = decoder_sample(step, workspace, x, y, JPEG_LUMA);
            pixel.channel[0] = (float)luma;
            if (components == 3) {
                int blue = decoder_sample(step, workspace, x, y, JPEG_BLUE);
                int red = decoder_sample(step, workspace, x, y, JPEG_RED);
                pixel.channel[0] = (float)jpeg_red(luma, red);
                pixel.channel[1] = (float)jpeg_green(luma, blue, red);
                pixel.channel[2] = (float)jpeg_blue(luma, blue);
            }
            ref_store(step, x - step->x, y - step->y, pixel);
        }
}
