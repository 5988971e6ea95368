/* The picture that `synth:photo` draws: hills under a cloudy sky. It has a photograph's mixture of
 * gradients, edges and grain. */
#pragma once

#include "kernels/image.h"

enum { LANDSCAPE_RIDGES = 5 };

typedef struct {
    uint64_t key;
    float pixel; /* its side, where the picture is 1 high */
    float sun_x, sun_y;
    float zenith[3], horizon[3], land[3];
} landscape;

/* The heights of the ridges over one column, from the farthest to the nearest. */
typedef struct {
    float ridges[LANDSCAPE_RIDGES];
} landscape_column;

landscape landscape_make(uint64_t key, int width, int height);
landscape_column landscape_column_at(const landscape *scene, int x);

/* Writes `count` RGBA pixels in 0..1, from (x, y) rightwards. `columns` begins at column x. */
void landscape_paint(const landscape *scene, const landscape_column *columns, int x, int y,
                     int count, float (*rgba)[4]);
