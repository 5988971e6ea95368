/* Lines, circles and polygons, where pixel (0, 0) is centred on the origin, as in OpenCV. A pixel
 * is covered if its centre is. */
#pragma once

#include "lib/draw/canvas.h"
#include "lib/sample/polygon.h"

typedef struct {
    int y, start, end;
} row_span;

/* The pixels of one drawing. Its parts may overlap, and each pixel is still painted once. Set the
 * canvas, and zero the rest. */
typedef struct {
    patch_canvas *canvas;
    ARRAY(row_span) spans;
} drawn_shape;

/* With round ends. */
void shape_add_line(drawn_shape *shape, plane_point from, plane_point to, int thickness);

/* What lies within `outer` of the centre, and beyond `inner`. That may be negative. */
void shape_add_ring(drawn_shape *shape, plane_point center, double inner, double outer);

/* Where its edges cross, inside and outside alternate. */
void shape_add_inside(drawn_shape *shape, polygon ring);

/* Adds it to the canvas, and frees it. It is then empty again. */
void shape_paint(drawn_shape *shape, overlay_patch paint);
