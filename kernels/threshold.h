/* Thresholds, and OpenCV's two ways of finding their level in a histogram. */
#pragma once

#include "kernels/tone.h"

typedef enum {
    THRESHOLD_BINARY,
    THRESHOLD_BINARY_INVERSE,
    THRESHOLD_TRUNCATE,
    THRESHOLD_TO_ZERO,
    THRESHOLD_TO_ZERO_INVERSE
} threshold_type;

/* One straight line above the level, and another up to it. */
typedef struct {
    float level, slope_above, offset_above, slope_below, offset_below;
} threshold_rule;

INLINE threshold_rule threshold_rule_for(threshold_type type, float level, float on)
{
    threshold_rule rule = {level, 0, 0, 0, 0};
    rule.slope_above = type == THRESHOLD_TO_ZERO;
    rule.slope_below = type == THRESHOLD_TRUNCATE || type == THRESHOLD_TO_ZERO_INVERSE;
    rule.offset_above = type == THRESHOLD_BINARY ? on : type == THRESHOLD_TRUNCATE ? level : 0;
    rule.offset_below = type == THRESHOLD_BINARY_INVERSE ? on : 0;
    return rule;
}

INLINE float threshold_apply(const threshold_rule *rule, float x, int type)
{
    float above = fmaf(rule->slope_above, x, rule->offset_above);
    float below = fmaf(rule->slope_below, x, rule->offset_below);
    float result = x > rule->level ? above : below;
    return type == TYPE_U8 ? round_to_type(result, TYPE_U8) : result;
}

/* The pixels up to a level and those above it, and the variance between these two classes. */
typedef struct {
    double variance;
    int level;
} level_split;

/* A tie goes to the first. */
INLINE level_split better_split(level_split first, level_split second)
{
    return second.variance > first.variance ? second : first;
}

/* The best of `count` levels from `first`. Otsu's level is the best of all. */
INLINE level_split otsu_split(const uint32_t *counts, int first, int count)
{
    uint64_t pixels = 0, sum = 0, dark_pixels = 0, dark_sum = 0;
    for (int level = 0; level < TONE_LEVELS; level++) {
        dark_pixels = level == first ? pixels : dark_pixels;
        dark_sum = level == first ? sum : dark_sum;
        pixels += counts[level];
        sum += (uint64_t)counts[level] * (uint32_t)level;
    }
    level_split best = {0, first};
    for (int level = first; level < first + count; level++) {
        dark_pixels += counts[level];
        dark_sum += (uint64_t)counts[level] * (uint32_t)level;
        double gap = (double)sum * (double)dark_pixels - (double)pixels * (double)dark_sum;
        double pairs = (double)dark_pixels * (double)(pixels - dark_pixels);
        level_split split = {gap * gap / (pairs > 0 ? pairs : 1), level};
        best = better_split(best, split);
    }
    return best;
}

/* Just outside the level whose count lies farthest below the line from the histogram's peak to the
 * end of its longer tail. So it may be -1 or 256. */
INLINE int threshold_triangle(const uint32_t *counts)
{
    int darkest = TONE_LEVELS, brightest = 0, peak = 0;
    for (int level = 0; level < TONE_LEVELS; level++) {
        darkest = counts[level] ? imin(darkest, level) : darkest;
        brightest = counts[level] ? level : brightest;
        peak = counts[level] > counts[peak] ? level : peak;
    }
    darkest = imax(darkest - 1, 0);
    brightest = imin(brightest + 1, TONE_LEVELS - 1);

    int inwards = peak - darkest < brightest - peak ? -1 : 1;
    int end = inwards > 0 ? darkest : brightest, length = (peak - end) * inwards, best = end;
    int64_t farthest = 0;
    for (int level = end + inwards, i = 0; i < length; i++, level += inwards) {
        int place = inwards > 0 ? level : TONE_LEVELS - 1 - level;
        int64_t distance = (int64_t)counts[peak] * place - (int64_t)counts[level] * length;
        best = distance > farthest ? level : best;
        farthest = distance > farthest ? distance : farthest;
    }
    return best - inwards;
}

typedef enum { LEVEL_BY_OTSU, LEVEL_BY_TRIANGLE } level_method;

typedef struct {
    level_method method;
    threshold_type type;
    float on;
} threshold_params;

/* `otsu` is the best otsu_split(), which a backend may search for in parts. */
INLINE threshold_rule threshold_find(const threshold_params *params, const uint32_t *counts,
                                     level_split otsu)
{
    int level = params->method == LEVEL_BY_OTSU ? otsu.level : threshold_triangle(counts);
    return threshold_rule_for(params->type, (float)level, params->on);
}
