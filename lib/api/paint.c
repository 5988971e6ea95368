/* Turning any result back into a picture. */
#include <stdio.h>

#include "kernels/element.h"
#include "lib/api/paint_annotations.h"
#include "lib/base/class_color.h"
#include "lib/codec/bands.h"
#include "lib/device/cpu_executor.h"
#include "lib/device/machine.h"
#include "lib/pipeline/format.h"
#include "lib/pipeline/pipeline.h"
#include "lib/stages/stages.h"

enum { CHEQUER_SIDE = 8, CHEQUER_LIGHT = 240, CHEQUER_DARK = 192 };

/* How far outside 0..1 a picture may stray, as sharp filters and noise make it. */
#define OVERSHOOT 0.5f

/* From a channel's samples to 0..1. */
typedef struct {
    float scale[MAX_CHANNELS], offset[MAX_CHANNELS];
} tone_map;

static tone_map map_range(float low, float high)
{
    tone_map map;
    for (int c = 0; c < MAX_CHANNELS; c++) {
        map.scale[c] = 1 / (high - low);
        map.offset[c] = -low * map.scale[c];
    }
    return map;
}

static tone_map undo_normalize(stage_run run, tone_map map)
{
    FOR_EACH_STAGE (stage, run) {
        /* Which branch was drawn is not known here, and they mostly normalise alike. */
        if (stage_has_branches(stage->def))
            map = undo_normalize(arg_branch(stage_argument(stage, 0), 0), map);
        for (int c = 0; c < MAX_CHANNELS && stage->def == &stage_normalize; c++) {
            map.offset[c] +=
                map.scale[c] * (float)arg_item(stage_argument(stage, NORMALIZE_MEAN), c);
            map.scale[c] *= (float)arg_item(stage_argument(stage, NORMALIZE_STD), c);
        }
    }
    return map;
}

static tone_map stretch_if_needed(const image_view *image)
{
    float low = 0, high = 1;
    for (int y = 0; y < image->shape.height; y++)
        for (int x = 0; x < image->shape.width; x++)
            for (int c = 0; c < image->shape.channels; c++) {
                float sample = view_load(image, x, y, c);
                low = isfinite(sample) && sample < low ? sample : low;
                high = isfinite(sample) && sample > high ? sample : high;
            }
    return low < -OVERSHOOT || high > 1 + OVERSHOOT ? map_range(low, high) : map_range(0, 1);
}

static tone_map choose_tones(const image_view *image, const roccv_pipeline *pipeline)
{
    int type = image->shape.type;
    if (!type_is_float(type) && type < TYPE_U32)
        return map_range(type_black(type), type_white(type));
    return pipeline_format(pipeline, TYPE_U8).normalised
               ? undo_normalize(pipeline_run(pipeline), map_range(0, 1))
               : stretch_if_needed(image);
}

typedef struct {
    image_view image, rgba;
    tone_map map;
} tone_mapping;

/* Adding this leaves no bit for a fraction, and so rounds as rintf() does, without a call. */
#define ROUNDER 0x1p23f

INLINE void map_samples(const uint8_t *from, int step, int type, float scale, float offset,
                        uint8_t *restrict to, int count)
{
    for (int x = 0; x < count; x++) {
        float level = UINT8_MAX * (element_load(from + x * step, 0, type) * scale + offset);
        level = level > 0 ? level : 0;
        to[4 * x] = (uint8_t)float_bits((level < UINT8_MAX ? level : UINT8_MAX) + ROUNDER);
    }
}

static void map_channel(const tone_mapping *mapping, int y, int channel)
{
    image_shape shape = mapping->image.shape;
    int c = imin(channel, shape.channels - 1), step = shape_pixel_bytes(shape);
    const uint8_t *from = view_at(&mapping->image, 0, y, c);
    uint8_t *to = view_at(&mapping->rgba, 0, y, channel);
    float scale = mapping->map.scale[c], offset = mapping->map.offset[c];
    if (shape.type == TYPE_F32)
        map_samples(from, step, TYPE_F32, scale, offset, to, shape.width);
    else
        map_samples(from, step, shape.type, scale, offset, to, shape.width);
}

/* Each has a colour of its own, on black. */
static void map_labels(const tone_mapping *mapping, int y, int channel)
{
    const int32_t *labels = (const int32_t *)view_row(&mapping->image, y);
    for (int x = 0; x < mapping->image.shape.width; x++)
        *view_at(&mapping->rgba, x, y, channel) = labels[x] ? class_color(labels[x], channel) : 0;
}

static void map_band(void *context, image_rect band)
{
    const tone_mapping *mapping = context;
    for (int y = band.y; y < band.y + band.height; y++) {
        memset(view_row(&mapping->rgba, y), UINT8_MAX, shape_row_bytes(mapping->rgba.shape));
        for (int c = 0; c < 3 + mapping->image.shape.alpha; c++)
            (mapping->image.shape.type == TYPE_I32 ? map_labels : map_channel)(mapping, y, c);
    }
}

/* Replaces `image` with 8-bit RGBA, which lies in `memory`. */
static bool map_to_rgba(image_view *image, tone_map map, byte_buffer *memory, roccv_error *error)
{
    image_shape shape = {image->shape.width, image->shape.height, 4, TYPE_U8, .alpha = true};
    if (!buffer_allocate(memory, shape_bytes(shape), error))
        return false;
    tone_mapping mapping = {*image, view_packed(memory->data, shape), map};
    share_bands(shape, engine_resolve((roccv_engine_options){0}).threads, map_band, &mapping);
    *image = mapping.rgba;
    return true;
}

/* A small image grows by a whole factor, so that its pixels stay square. Returns where it is. */
static image_view paste(const image_view *rgba, const image_view *cell)
{
    int zoom = imin(cell->shape.width / rgba->shape.width, cell->shape.height / rgba->shape.height);
    int width = zoom * rgba->shape.width, height = zoom * rgba->shape.height;
    int left = (cell->shape.width - width) / 2, top = (cell->shape.height - height) / 2;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const uint8_t *from = view_at(rgba, x / zoom, y / zoom, 0);
            uint8_t *to = view_at(cell, left + x, top + y, 0);
            int behind = (x / CHEQUER_SIDE + y / CHEQUER_SIDE) % 2 ? CHEQUER_DARK : CHEQUER_LIGHT;
            for (int c = 0; c < 3; c++)
                to[c] = (uint8_t)(behind + (from[c] - behind) * from[3] / UINT8_MAX);
        }
    return view_crop(*cell, (image_rect){left, top, width, height});
}

/* Replaces `image` with the result, which lies packed in `memory`. */
static bool apply_pipeline(const char *text, image_view *image, byte_buffer *memory,
                           roccv_error *error)
{
    roccv_pipeline *pipeline = roccv_pipeline_parse(text, error);
    if (!pipeline)
        return false;
    roccv_engine_options engine = engine_resolve((roccv_engine_options){0});
    cpu_executor executor = {engine_cpu_level(&engine)};
    plan_options options = {.pipeline = pipeline, .max_pixels = UINT64_MAX};
    image_plan plan = {0};
    bool applied = plan_image(&plan, &options, image->shape, 1, 0, error) &&
                   buffer_allocate(memory, shape_bytes(plan.result), error) &&
                   cpu_execute(&executor, &plan, view_crop(*image, plan.input_region),
                               view_packed(memory->data, plan.result), engine.threads, error);
    if (applied)
        *image = view_packed(memory->data, plan.result);
    cpu_executor_free(&executor);
    plan_free(&plan);
    roccv_pipeline_free(pipeline);
    return applied;
}

/* Such pixels are shown as they are, so they can be shrunk before anything else is done. */
static bool is_plain_picture(image_shape shape)
{
    return shape.type == TYPE_U8 && (shape.alpha || shape.channels == 1 || shape.channels == 3);
}

bool roccv_paint(const roccv_result *result, const roccv_pipeline *pipeline, const image_view *cell,
                 roccv_error *error)
{
    char fit[64];
    snprintf(fit, sizeof fit, "resize=%dx%d,mode=fit,enlarge=0", cell->shape.width,
             cell->shape.height);
    image_view image = result->pixels;
    tone_map tones = choose_tones(&image, pipeline);
    byte_buffer mapped = {0}, shrunk = {0};
    bool fitted = is_plain_picture(image.shape) ? apply_pipeline(fit, &image, &shrunk, error) &&
                                                      map_to_rgba(&image, tones, &mapped, error)
                                                : map_to_rgba(&image, tones, &mapped, error) &&
                                                      apply_pipeline(fit, &image, &shrunk, error);
    if (fitted) {
        image_view picture = paste(&image, cell);
        fitted = paint_annotations(&result->annotations, result->pixels.shape, &picture, error);
    }
    buffer_free(&mapped);
    buffer_free(&shrunk);
    return fitted;
}
