/* Histograms, the curves that they give, and blending the curves of neighbouring tiles. */
#include "kernels/ref/primitives.h"

void ref_histogram(const image_step *step, void *workspace)
{
    (void)workspace;
    const tone_params *tone = &step->tone;
    uint32_t *counts = step->counters;
    for (int y = 0; y < step->src.shape.height; y++)
        for (int x = 0; x < step->src.shape.width; x++)
            for (int c = 0; c < tone->channels; c++) {
                size_t table =
                    tone_table(tone, c, x / tone->tile_width, (step->y + y) / tone->tile_height);
                bool is_counted = !step->other.data || *view_at(&step->other, x, y, 0);
                __atomic_fetch_add(&counts[table + *view_at(&step->src, x, y, c)], is_counted,
                                   __ATOMIC_RELAXED);
            }
}

void ref_tone_curves(const image_step *step, void *workspace)
{
    (void)workspace;
    const uint32_t *counts = step->data;
    uint8_t *curve = step->counters;
    for (int table = 0; table < tone_table_count(&step->tone); table++) {
        uint32_t darkest = 0, brightest = 0, excess = 0, total = 0;
        for (int level = 0; level < TONE_LEVELS; level++) {
            darkest = darkest ? darkest : counts[level];
            brightest = counts[level] ? counts[level] : brightest;
            excess += tone_excess(&step->tone, counts[level]);
        }
        tone_rule rule = tone_rule_for(&step->tone, darkest, brightest, excess);
        for (uint32_t level = 0; level < TONE_LEVELS; level++) {
            total += tone_share(&rule, level, *counts);
            *curve++ = tone_level(&rule, level, *counts++, total);
        }
    }
}

void ref_threshold_curve(const image_step *step, void *workspace)
{
    (void)workspace;
    threshold_rule rule =
        threshold_find(&step->threshold, step->data, otsu_split(step->data, 0, TONE_LEVELS));
    for (int level = 0; level < TONE_LEVELS; level++)
        element_store(step->counters, level, TYPE_U8,
                      threshold_apply(&rule, (float)level, TYPE_U8));
}

void ref_counts(const image_step *step, void *workspace)
{
    (void)workspace;
    const uint32_t *counts = (const uint32_t *)step->data + step->first_channel * TONE_LEVELS;
    for (int c = 0; c < step->dst.shape.channels; c++)
        for (int level = 0; level < TONE_LEVELS; level++)
            *(uint32_t *)view_at(&step->dst, level, 0, c) = *counts++;
}

static float blend_across(const image_step *step, int channel, tile_pair columns, int row,
                          int level)
{
    const uint8_t *curves = step->data;
    return tone_blend(curves[tone_table(&step->tone, channel, columns.before, row) + level],
                      curves[tone_table(&step->tone, channel, columns.after, row) + level],
                      columns.along);
}

void ref_tone_tiles(const image_step *step, void *workspace)
{
    (void)workspace;
    const tone_params *tone = &step->tone;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < step->dst.shape.width; x++) {
            tile_pair columns = tone_tiles(step->x + x, tone->tile_width, tone->columns);
            tile_pair rows = tone_tiles(step->y + y, tone->tile_height, tone->rows);
            ref_pixel pixel = ref_load(&step->src, x, y);
            for (int c = 0;
                 c < step->src.shape.channels && step->first_channel + c < tone->channels; c++) {
                int channel = step->first_channel + c, level = (int)pixel.channel[c];
                pixel.channel[c] =
                    tone_blend(blend_across(step, channel, columns, rows.before, level),
                               blend_across(step, channel, columns, rows.after, level), rows.along);
            }
            ref_store(step, x, y, pixel);
        }
}
