/* A JPEG's pixels from its rows of MCUs. Each component keeps the samples of two of those in a
 * ring, as upsampling looks one row into the next. */
#include "kernels/cpu/tuned/idct.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/ycbcr.h"

#ifdef X86

typedef struct {
    const jpeg_canvas *canvas;
    image_rect mcus;
    ptrdiff_t stride; /* of every row of samples */
    idct_steps *steps;
    uint8_t *rings[JPEG_COMPONENTS], *upsampled, *narrow;
    chroma_sampling sampling;
    row_planes rgb;
} canvas_job;

INLINE int ring_rows(const jpeg_frame *frame, int component)
{
    return frame->down * JPEG_BLOCK * (component == JPEG_LUMA ? frame->down : 1);
}

static canvas_job lay_out(const jpeg_canvas *canvas, workspace_cursor *memory)
{
    const jpeg_frame *frame = canvas->frame;
    canvas_job job = {canvas, jpeg_mcus_for(frame, canvas->region)};
    size_t stride = (size_t)whole_blocks(job.mcus.width * frame->across * JPEG_BLOCK) | CACHE_LINE;
    job.stride = (ptrdiff_t)stride;
    job.steps = workspace_take(memory, sizeof(idct_steps[JPEG_COMPONENTS]));
    for (int c = 0; c == JPEG_LUMA || c < frame->components; c++)
        job.rings[c] = workspace_take(memory, stride * ring_rows(frame, c));
    job.upsampled = workspace_take(memory, 2 * stride);
    job.narrow = workspace_take(memory, 3 * BLOCK);
    job.rgb = (row_planes){workspace_take(memory, 3 * stride), job.stride};
    job.sampling = (chroma_sampling){
        frame->across > 1, frame->down > 1, jpeg_repeats_chroma(ceil_div(frame->width, 2)),
        ceil_div(canvas->region.width, frame->across),
        workspace_take(memory, sizeof(uint16_t) * (stride + YCBCR_SPARE))};
    return job;
}

size_t LEVELED(canvas_bytes)(const jpeg_canvas *canvas)
{
    workspace_cursor memory = {0};
    lay_out(canvas, &memory);
    return memory.next;
}

INLINE uint8_t *ring_row(const canvas_job *job, int component, int y)
{
    return job->rings[component] +
           (y & (ring_rows(job->canvas->frame, component) - 1)) * job->stride;
}

static bool transform_mcus(const canvas_job *job, const int16_t *blocks, int row)
{
    const jpeg_frame *frame = job->canvas->frame;
    int mcu_blocks = jpeg_mcu_blocks(frame);
    block_row next = {blocks + (size_t)job->mcus.x * mcu_blocks * JPEG_COEFFICIENTS,
                      .mcu_blocks = mcu_blocks};
    bool is_tame = true;
    for (int c = 0; c < frame->components; c++) {
        int down = c == JPEG_LUMA ? frame->down : 1;
        next.across = c == JPEG_LUMA ? frame->across : 1;
        next.count = job->mcus.width * next.across;
        for (int y = row * down; y < (row + 1) * down; y++) {
            is_tame &=
                idct_row(job->steps + c, next, ring_row(job, c, y * JPEG_BLOCK), job->stride);
            next.first += next.across * JPEG_COEFFICIENTS;
        }
    }
    return is_tame;
}

static const uint8_t *chroma_row(const canvas_job *job, int component, int y)
{
    const jpeg_frame *frame = job->canvas->frame;
    return ycbcr_upsample(&job->sampling, job->upsampled + (component - JPEG_BLUE) * job->stride,
                          ring_row(job, component, y >> (frame->down - 1)),
                          ring_row(job, component, jpeg_neighbour(y, (frame->height + 1) / 2)), y);
}

static void paint_row(const canvas_job *job, int y)
{
    const jpeg_canvas *canvas = job->canvas;
    uint8_t *to = view_row(&canvas->pixels, y - canvas->region.y);
    int width = canvas->region.width;
    row_planes planes = {ring_row(job, JPEG_LUMA, y), 0};
    if (canvas->pixels.shape.channels == 1) {
        memcpy(to, planes.data, (size_t)width);
        return;
    }
    if (canvas->frame->components > 1) {
        ycbcr_to_rgb(job->rgb, planes.data, chroma_row(job, JPEG_BLUE, y),
                     chroma_row(job, JPEG_RED, y), width);
        planes = job->rgb;
    }
    row_merge(width < BLOCK ? job->narrow : to, planes, imax(width, BLOCK), 3, 1);
    if (width < BLOCK)
        memcpy(to, job->narrow, 3 * (size_t)width);
}

bool LEVELED(paint_mcus)(const jpeg_canvas *canvas, const int16_t *blocks, int row)
{
    const jpeg_frame *frame = canvas->frame;
    canvas_job job = lay_out(canvas, &(workspace_cursor){(uintptr_t)canvas->workspace});
    for (int c = 0; c < frame->components && row == job.mcus.y; c++)
        idct_open(job.steps + c, frame->steps[c]);
    if (!transform_mcus(&job, blocks, row))
        return false;

    /* A last row that leans on the next chroma waits for it. */
    int height = frame->down * JPEG_BLOCK, lag = frame->down - 1;
    int bottom = canvas->region.y + canvas->region.height;
    if (row + 1 < job.mcus.y + job.mcus.height)
        bottom = imin(bottom, (row + 1) * height - lag);
    for (int y = imax(row * height - lag, canvas->region.y); y < bottom; y++)
        paint_row(&job, y);
    return true;
}

#endif
