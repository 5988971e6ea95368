/* The objects in a mask of classes: each piece of each class. */
#pragma once

#include "lib/sample/figure.h"

typedef struct {
    bool is_one_class; /* all that is not 0 has the class 1 */
    int ignored;       /* a class that is no object, besides 0 */
    double least_area; /* in pixels */
} object_search;

/* The figure has only an outline, along the edges of its pixels, and is good until this returns. */
typedef bool object_visitor(void *context, int class_number, const roccv_figure *figure,
                            roccv_error *error);

/* Of one channel of u8 or u16. They come class by class, and then in raster order. */
bool objects_visit(const image_view *classes, object_search search, object_visitor *visit,
                   void *context, roccv_error *error);
