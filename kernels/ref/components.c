/* Components, by flooding each from its first pixel. */
#include "kernels/ref/primitives.h"

typedef struct {
    const image_step *step;
    bool *is_seen;
    uint32_t *pixels; /* of the component, as y * width + x */
    size_t count;
} flood;

static size_t pixels_of(const image_step *step)
{
    return (size_t)step->src.shape.width * step->src.shape.height;
}

size_t ref_components_workspace(const image_step *step)
{
    return pixels_of(step) * (sizeof(uint32_t) + sizeof(bool));
}

static void reach(flood *f, int x, int y)
{
    const image_view *src = &f->step->src;
    if (x < 0 || y < 0 || x >= src->shape.width || y >= src->shape.height)
        return;
    uint32_t place = (uint32_t)y * src->shape.width + x;
    components_params params = f->step->components;
    if (!f->is_seen[place] && level_is_within(view_row(src, y)[x], params.low, params.high)) {
        f->is_seen[place] = true;
        f->pixels[f->count++] = place;
    }
}

static void spread(flood *f)
{
    uint32_t width = (uint32_t)f->step->src.shape.width;
    for (size_t i = 0; i < f->count; i++)
        for (int down = -1; down <= 1; down++)
            for (int across = -1; across <= 1; across++)
                if (!across || !down || f->step->components.joins_corners)
                    reach(f, (int)(f->pixels[i] % width) + across,
                          (int)(f->pixels[i] / width) + down);
}

static void put(const image_view *dst, size_t place, uint32_t value)
{
    size_t width = (size_t)dst->shape.width;
    uint8_t *row = view_row(dst, (int)(place / width));
    if (dst->shape.type == TYPE_U8)
        row[place % width] = (uint8_t)value;
    else
        ((uint32_t *)row)[place % width] = value;
}

void ref_components(const image_step *step, void *workspace)
{
    size_t pixels = pixels_of(step);
    int width = step->src.shape.width;
    bool gives_labels = step->dst.shape.type != TYPE_U8;
    flood f = {step, memset((uint32_t *)workspace + pixels, 0, pixels), workspace};
    uint32_t count = 0;
    for (size_t place = 0; place < pixels; place++) {
        int x = (int)(place % width), y = (int)(place / width);
        if (f.is_seen[place])
            continue;
        put(&step->dst, place, gives_labels ? 0 : view_row(&step->src, y)[x]);
        f.count = 0;
        reach(&f, x, y);
        spread(&f);
        bool is_kept = f.count >= step->components.least_area;
        count += is_kept;
        for (const uint32_t *at = f.pixels; at < f.pixels + f.count; at++)
            put(&step->dst, *at,
                gives_labels ? count * is_kept
                : is_kept    ? view_row(&step->src, (int)(*at / width))[*at % width]
                             : step->components.speck_level);
    }
    if (gives_labels)
        *(uint32_t *)step->counters = count;
}

void ref_component_rows(const image_step *step, void *workspace)
{
    (void)workspace;
    component_row *rows = (component_row *)step->dst.data;
    for (uint32_t i = 0; i < *(const uint32_t *)step->data; i++)
        rows[i] = component_of_nothing();
    for (int y = 0; y < step->src.shape.height; y++)
        for (int x = 0; x < step->src.shape.width; x++) {
            uint32_t label = ((const uint32_t *)view_row(&step->src, y))[x];
            if (label)
                component_add_run(&rows[label - 1], y, x, x + 1);
        }
}
