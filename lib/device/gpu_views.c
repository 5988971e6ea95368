#include "lib/device/gpu_views.h"

#include "kernels/element.h"

bool gpu_step_aside(const gpu_executor *executor, gpu_executor *aside, roccv_error *error)
{
    const gpu_backend *backend = executor->gpu->backend;
    gpu_event *done = NULL;
    bool ok = gpu_executor_open(aside, executor->gpu, NULL, error) &&
              gpu_check(backend->mark(backend->stream_of(executor->queue), &done), error) &&
              gpu_check(backend->follow(backend->stream_of(aside->queue), done), error) &&
              gpu_wait(aside, 0, error);
    backend->free_event(done);
    return ok;
}

bool gpu_fetch(gpu_executor *executor, image_view *view, byte_buffer *memory, roccv_error *error)
{
    view_extent extent = extent_of(*view);
    if (!buffer_allocate(memory, extent.bytes, error))
        return false;
    *view = view_moved_to(*view, memory->data);
    return gpu_transfer(executor, GPU_DOWNLOAD, memory->data, extent.data, extent.bytes, error) &&
           gpu_wait(executor, 0, error);
}

/* The gaps between rows belong to someone else. */
bool gpu_put(gpu_executor *executor, image_view to, uint8_t *packed, roccv_error *error)
{
    image_view from = view_packed(packed, to.shape);
    int rows = to.row_stride == from.row_stride ? to.shape.height : 1;
    for (int plane = 0; plane < shape_planes(to.shape); plane++)
        for (int y = 0; y < to.shape.height; y += rows)
            if (!gpu_transfer(executor, GPU_UPLOAD, view_at(&to, 0, y, plane),
                              view_at(&from, 0, y, plane), (size_t)(rows * from.row_stride), error))
                return false;
    return gpu_wait(executor, 0, error);
}

bool view_make_finite(const image_view *view)
{
    image_shape shape = view->shape;
    bool changed = false;
    for (int plane = 0; type_is_float(shape.type) && plane < shape_planes(shape); plane++)
        for (int y = 0; y < shape.height; y++)
            for (int i = 0; i < shape.width * shape_interleave(shape); i++)
                if (!isfinite(element_load(view_at(view, 0, y, plane), i, shape.type))) {
                    element_store(view_at(view, 0, y, plane), i, shape.type, 0);
                    changed = true;
                }
    return changed;
}

static bool rows_agree(const uint8_t *a, const uint8_t *b, image_shape shape)
{
    if (memcmp(a, b, shape_row_bytes(shape)) == 0)
        return true;
    if (!type_is_float(shape.type))
        return false;
    for (int i = 0; i < shape.width * shape_interleave(shape); i++) {
        float x = element_load(a, i, shape.type), y = element_load(b, i, shape.type);
        if (float_bits(x) != float_bits(y) && !(isnan(x) && isnan(y)))
            return false;
    }
    return true;
}

bool views_agree(const image_view *a, const image_view *b)
{
    for (int plane = 0; plane < shape_planes(a->shape); plane++)
        for (int y = 0; y < a->shape.height; y++)
            if (!rows_agree(view_at(a, 0, y, plane), view_at(b, 0, y, plane), a->shape))
                return false;
    return true;
}
