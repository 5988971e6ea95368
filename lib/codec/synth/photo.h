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
} photo_scene;

/* The heights of the ridges over one column, from the farthest to the nearest. */
typedef struct {
    float ridges[LANDSCAPE_RIDGES];
} photo_column;

photo_scene photo_make(uint64_t key, int width, int height);
photo_column photo_column_at(const photo_scene *scene, int x);

/* Writes `count` RGBA pixels in 0..1, from (x, y) rightwards. `columns` begins at column x. */
void photo_paint(const photo_scene *scene, const photo_column *columns, int x, int y, int count,
                 float (*rgba)[4]);
