/* Tone curves from histograms, for an image cut into a grid of tiles, in OpenCV's arithmetic or
 * Pillow's. */
#pragma once

#include "kernels/element.h"

enum { TONE_LEVELS = 256 };

typedef enum { TONE_EQUALIZE, TONE_CLIPPED, TONE_PILLOW } tone_method;

typedef struct {
    int columns, rows;           /* of the grid */
    int tile_width, tile_height; /* in pixels */
    int channels;                /* the leading ones; any others are left as they are */
    tone_method method;
    uint32_t clip; /* the most that a level may count, for TONE_CLIPPED */
} tone_params;

INLINE int tone_table_count(const tone_params *tone)
{
    return tone->channels * tone->rows * tone->columns;
}

/* Where a tile's histogram begins among the uint32_t counts, and its curve among the bytes. */
INLINE size_t tone_table(const tone_params *tone, int channel, int column, int row)
{
    return (size_t)((channel * tone->rows + row) * tone->columns + column) * TONE_LEVELS;
}

/* A curve is tone_level() of the running total of tone_share(), so it can be a parallel scan. */
typedef struct {
    uint32_t clip, bonus;           /* every level is cut to the one, and then gains the other */
    uint32_t extras, extra_spacing; /* so many levels, so far apart, gain one more */
    uint32_t base;                  /* the total that maps to black */
    float scale;                    /* 0 leaves every level as it is */
    uint32_t step; /* unless this is not 0: then it is the count that Pillow gives a level for */
} tone_rule;

/* `darkest` and `brightest` count the outermost levels in use; `excess` is all that lies above the
 * clip. */
INLINE tone_rule tone_rule_for(const tone_params *tone, uint32_t darkest, uint32_t brightest,
                               uint32_t excess)
{
    uint32_t pixels = (uint32_t)tone->tile_width * (uint32_t)tone->tile_height;
    tone_rule rule = {UINT32_MAX, 0, 0, 1, 0, 0, 0};
    if (tone->method == TONE_PILLOW) {
        rule.step = (pixels - brightest) / (TONE_LEVELS - 1);
        return rule;
    }
    if (tone->method == TONE_EQUALIZE) {
        rule.base = darkest;
    } else {
        rule.clip = tone->clip;
        rule.bonus = excess / TONE_LEVELS;
        rule.extras = excess % TONE_LEVELS;
        rule.extra_spacing = rule.extras ? TONE_LEVELS / rule.extras : 1;
    }
    rule.scale = pixels > rule.base ? 255.0f / (float)(pixels - rule.base) : 0;
    return rule;
}

INLINE uint32_t tone_excess(const tone_params *tone, uint32_t count)
{
    return count > tone->clip ? count - tone->clip : 0;
}

INLINE uint32_t tone_share(const tone_rule *rule, uint32_t level, uint32_t count)
{
    bool extra = level % rule->extra_spacing == 0 && level / rule->extra_spacing < rule->extras;
    return (count < rule->clip ? count : rule->clip) + rule->bonus + extra;
}

/* `total` includes the level's own `count`. */
INLINE uint8_t tone_level(const tone_rule *rule, uint32_t level, uint32_t count, uint32_t total)
{
    if (rule->step)
        return (uint8_t)imin((int)((total - count + rule->step / 2) / rule->step), UINT8_MAX);
    float above_base = (float)(total > rule->base ? total - rule->base : 0);
    return (uint8_t)(rule->scale == 0 ? (float)level
                                      : round_to_type(above_base * rule->scale, TYPE_U8));
}

/* The two tiles whose centres a pixel lies between, along one axis. */
typedef struct {
    int before, after;
    float along;
} tile_pair;

INLINE tile_pair tone_tiles(int position, int tile_size, int tile_count)
{
    float place = (float)position * (1.0f / (float)tile_size) - 0.5f, before = floorf(place);
    tile_pair pair = {imax((int)before, 0), imin((int)before + 1, tile_count - 1), place - before};
    return pair;
}

/* Across first, and then down. Not fused, as OpenCV's is not. `scale` is a power of two. */
INLINE float tone_blend_scaled(float before, float after, float along, float scale)
{
    return before * ((1 - along) * scale) + after * (along * scale);
}

INLINE float tone_blend(float before, float after, float along)
{
    return tone_blend_scaled(before, after, along, 1);
}
