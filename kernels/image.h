/* Images as every layer sees them: a shape, a pointer and strides. */
#pragma once

#include "kernels/portable.h"

enum { MAX_CHANNELS = 4 };

typedef enum {
    TYPE_U8,
    TYPE_I8,
    TYPE_U16,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_U32, /* counts */
    TYPE_I32  /* labels. No stage takes either */
} element_type;

typedef struct {
    int width, height;
    uint8_t channels;
    uint8_t type; /* an element_type */
    bool planar;
    bool alpha; /* the fourth channel is opacity, so resampling weights colour by it */
} image_shape;

typedef struct {
    int x, y, width, height;
} image_rect;

/* The elements of a row are adjacent. Rows and planes may lie anywhere, and upside down. */
typedef struct {
    uint8_t *data;
    ptrdiff_t row_stride;   /* bytes */
    ptrdiff_t plane_stride; /* bytes; used only when planar */
    image_shape shape;
} image_view;

INLINE int type_size(int type)
{
    return type <= TYPE_I8 ? 1 : type <= TYPE_BF16 ? 2 : 4;
}

INLINE bool type_is_float(int type)
{
    return type >= TYPE_F16 && type <= TYPE_F32;
}

INLINE int shape_planes(image_shape shape)
{
    return shape.planar ? shape.channels : 1;
}

/* The elements that one pixel has in one plane. */
INLINE int shape_interleave(image_shape shape)
{
    return shape.planar ? 1 : shape.channels;
}

INLINE int shape_pixel_bytes(image_shape shape)
{
    return shape_interleave(shape) * type_size(shape.type);
}

INLINE size_t shape_row_bytes(image_shape shape)
{
    return (size_t)shape.width * shape_pixel_bytes(shape);
}

INLINE size_t shape_bytes(image_shape shape)
{
    return shape_row_bytes(shape) * shape.height * shape_planes(shape);
}

INLINE image_shape shape_resized(image_shape shape, int width, int height)
{
    shape.width = width;
    shape.height = height;
    return shape;
}

INLINE image_rect shape_rect(image_shape shape)
{
    image_rect whole = {0, 0, shape.width, shape.height};
    return whole;
}

INLINE image_rect rect_moved(image_rect rect, int right, int down)
{
    rect.x += right;
    rect.y += down;
    return rect;
}

/* The smallest rectangle around both. An empty one adds nothing. */
INLINE image_rect rect_union(image_rect a, image_rect b)
{
    if (a.width == 0 || b.width == 0)
        return a.width == 0 ? b : a;
    int x = imin(a.x, b.x), y = imin(a.y, b.y);
    image_rect both = {x, y, imax(a.x + a.width, b.x + b.width) - x,
                       imax(a.y + a.height, b.y + b.height) - y};
    return both;
}

/* What the two have in common. Its width or height is 0 if that is nothing. */
INLINE image_rect rect_overlap(image_rect a, image_rect b)
{
    int x = imax(a.x, b.x), y = imax(a.y, b.y);
    image_rect shared = {x, y, imax(imin(a.x + a.width, b.x + b.width) - x, 0),
                         imax(imin(a.y + a.height, b.y + b.height) - y, 0)};
    return shared;
}

INLINE bool rect_is_empty(image_rect rect)
{
    return rect.width <= 0 || rect.height <= 0;
}

/* The image in C order, with no gaps: shape_bytes() bytes at `data`. */
INLINE image_view view_packed(void *data, image_shape shape)
{
    ptrdiff_t row = (ptrdiff_t)shape_row_bytes(shape);
    image_view view = {(uint8_t *)data, row, row * shape.height, shape};
    return view;
}

/* The image with each row on a cache line, which is where packed loads and stores want it. */
INLINE image_view view_aligned(void *data, image_shape shape)
{
    ptrdiff_t row = (ptrdiff_t)align_up(shape_row_bytes(shape), 64);
    image_view view = {(uint8_t *)data, row, row * shape.height, shape};
    return view;
}

/* The memory that a packed or aligned view takes. */
INLINE size_t view_bytes(image_view view)
{
    return (size_t)view.plane_stride * shape_planes(view.shape);
}

INLINE uint8_t *view_row(const image_view *view, int y)
{
    return AS_GLOBAL(view->data) + y * view->row_stride;
}

INLINE uint8_t *view_at(const image_view *view, int x, int y, int channel)
{
    ptrdiff_t channel_stride =
        view->shape.planar ? view->plane_stride : type_size(view->shape.type);
    return view_row(view, y) + (ptrdiff_t)x * shape_pixel_bytes(view->shape) +
           channel * channel_stride;
}

INLINE image_view view_crop(image_view view, image_rect rect)
{
    view.data = view_at(&view, rect.x, rect.y, 0);
    view.shape = shape_resized(view.shape, rect.width, rect.height);
    return view;
}

INLINE image_view view_upside_down(image_view view)
{
    view.data = view_row(&view, view.shape.height - 1);
    view.row_stride = -view.row_stride;
    return view;
}

/* The memory from an image's lowest byte to its highest. */
typedef struct {
    uint8_t *data;
    size_t bytes;
} view_extent;

INLINE view_extent extent_of(image_view view)
{
    ptrdiff_t reaches[] = {view.row_stride * (view.shape.height - 1),
                           view.plane_stride * (shape_planes(view.shape) - 1)};
    view_extent extent = {view.data, shape_row_bytes(view.shape)};
    for (size_t i = 0; i < COUNT_OF(reaches); i++) {
        extent.data += reaches[i] < 0 ? reaches[i] : 0;
        extent.bytes += (size_t)(reaches[i] < 0 ? -reaches[i] : reaches[i]);
    }
    return extent;
}

/* The image with the same strides, where its extent begins at `data`. */
INLINE image_view view_moved_to(image_view view, uint8_t *data)
{
    view.data = data + (view.data - extent_of(view).data);
    return view;
}

/* One plane of a planar image, as a one-channel image. */
INLINE image_view view_plane(image_view view, int channel)
{
    view.data += channel * view.plane_stride;
    view.shape.channels = 1;
    view.shape.planar = view.shape.alpha = false;
    return view;
}
