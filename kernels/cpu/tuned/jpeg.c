/* JPEG's losses, a band at a time: the rows of pixels that one row of chroma blocks covers. Each
 * component keeps two bands in a ring, as upsampling looks one row into the next. */
#include "kernels/cpu/tuned/dct.h"
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/split.h"
#include "kernels/cpu/tuned/ycbcr.h"

typedef struct {
    int width, height; /* in samples: the job's columns, and the whole image's rows */
    int band_rows;
    ptrdiff_t stride;
    uint8_t *ring;
    uint8_t *full[2]; /* two rows of halved chroma, with a sample for each pixel */
    dct_quantizer quantizer;
} jpeg_plane;

typedef struct {
    const image_step *step;
    int components;
    bool halves;     /* the chroma */
    int left, width; /* the columns of whole blocks that the result depends on */
    jpeg_plane planes[JPEG_COMPONENTS];
    chroma_sampling sampling;
    split_row row;
} jpeg_job;

static void lay_out_plane(jpeg_plane *plane, const jpeg_job *job, int component,
                          workspace_cursor *memory)
{
    int factor = job->halves && component != JPEG_LUMA ? 2 : 1;
    plane->width = job->width / factor;
    plane->height = ceil_div(job->step->src.shape.height, factor);
    plane->band_rows = (job->halves ? 2 : 1) * JPEG_BLOCK / factor;
    plane->stride = whole_blocks((int)align_up(plane->width, DCT_GROUP)) + CACHE_LINE;
    plane->ring = workspace_take(memory, plane->stride * 2 * plane->band_rows);
    for (int i = 0; i < 2 && factor == 2; i++)
        plane->full[i] = workspace_take(memory, 2 * plane->stride);
}

static jpeg_job lay_out(const image_step *step, workspace_cursor *memory)
{
    jpeg_job job = {step, imin(step->src.shape.channels, JPEG_COMPONENTS)};
    job.halves = step->jpeg.subsampled && job.components > 1;
    int unit = (job.halves ? 2 : 1) * JPEG_BLOCK;
    int right = imin(step->x + step->dst.shape.width + job.halves, step->src.shape.width);
    job.left = imax(step->x - job.halves, 0) / unit * unit;
    job.width = ceil_div(right, unit) * unit - job.left;

    for (int c = 0; c < job.components; c++)
        lay_out_plane(&job.planes[c], &job, c, memory);
    int samples = ceil_div(step->src.shape.width, 2);
    job.sampling =
        (chroma_sampling){job.halves, job.halves, jpeg_repeats_chroma(samples),
                          imin(job.width / 2, samples - job.left / 2),
                          workspace_take(memory, sizeof(uint16_t) * (job.width / 2 + YCBCR_SPARE))};
    job.row = split_lay_out(&step->src, job.width, memory);
    return job;
}

size_t LEVELED(jpeg_workspace)(const image_step *step)
{
    workspace_cursor memory = {0};
    lay_out(step, &memory);
    return memory.next;
}

INLINE uint8_t *ring_row(const jpeg_plane *plane, int y)
{
    return plane->ring + (y & (2 * plane->band_rows - 1)) * plane->stride;
}

/* Only parameters can be `restrict`. */
INLINE void to_ycbcr(uint8_t *restrict first, uint8_t *restrict second, uint8_t *restrict third,
                     row_planes rgb, int count)
{
    for (ptrdiff_t x = 0; x < whole_blocks(count); x += WORD_SAMPLES) {
        int32_t in[JPEG_COMPONENTS][WORD_SAMPLES], out[JPEG_COMPONENTS][WORD_SAMPLES];
        for (int c = 0; c < JPEG_COMPONENTS; c++)
            samples_load(in[c], plane_of(rgb, c) + x);
        for (int i = 0; i < WORD_SAMPLES; i++) {
            int a = in[0][i], b = in[1][i], c = in[2][i];
            out[0][i] = jpeg_luma(a, b, c);
            out[1][i] = jpeg_blue_chroma(a, b, c);
            out[2][i] = jpeg_red_chroma(a, b, c);
        }
        samples_store(first + x, out[0]);
        samples_store(second + x, out[1]);
        samples_store(third + x, out[2]);
    }
}

static void downsample(uint8_t *restrict to, const uint8_t *upper, const uint8_t *lower, int count)
{
    for (ptrdiff_t pair = 0; pair < whole_blocks(count); pair += 2)
        for (int i = 0; i < 2; i++) {
            ptrdiff_t x = 2 * (pair + i);
            to[pair + i] =
                (uint8_t)jpeg_downsample(upper[x] + upper[x + 1] + lower[x] + lower[x + 1], i);
        }
}

/* Row y of the image, which may lie below its last, into the rings. */
static void encode_row(const jpeg_job *job, int y)
{
    const jpeg_plane *planes = job->planes;
    if (job->components == 1) {
        bordered_copy(&job->row.source, ring_row(planes, y), job->left, y, job->width);
        return;
    }
    uint8_t *to[JPEG_COMPONENTS];
    for (int c = 0; c < JPEG_COMPONENTS; c++)
        to[c] = planes[c].full[0] ? planes[c].full[y & 1] : ring_row(&planes[c], y);
    split_load(&job->row, job->left, y, job->width);
    to_ycbcr(to[JPEG_LUMA], to[JPEG_BLUE], to[JPEG_RED], job->row.planes, job->width);
    for (int c = JPEG_BLUE; c < JPEG_COMPONENTS && job->halves && y & 1; c++)
        downsample(ring_row(&planes[c], y / 2), planes[c].full[0], planes[c].full[1],
                   planes[c].width);
}

static void distort_band(const jpeg_job *job, int band)
{
    int top = band * job->planes[JPEG_LUMA].band_rows;
    int end =
        imin(top + job->planes[JPEG_LUMA].band_rows, job->planes[JPEG_LUMA].height + job->halves);
    for (int y = top; y < end; y++)
        encode_row(job, y);

    for (const jpeg_plane *plane = job->planes; plane < job->planes + job->components; plane++)
        for (int y = band * plane->band_rows;
             y < imin((band + 1) * plane->band_rows, plane->height); y += JPEG_BLOCK) {
            for (int below = plane->height; below < y + JPEG_BLOCK; below++)
                memcpy(ring_row(plane, below), ring_row(plane, below - 1), (size_t)plane->width);
            dct_distort(&plane->quantizer, ring_row(plane, y), plane->stride, plane->width);
        }
}

/* The chroma of each pixel of row y. */
static const uint8_t *decode_chroma(const jpeg_job *job, const jpeg_plane *plane, int y)
{
    return ycbcr_upsample(&job->sampling, plane->full[0], ring_row(plane, y >> job->halves),
                          ring_row(plane, jpeg_neighbour(y, plane->height)), y);
}

static void decode_row(const jpeg_job *job, row_store *store, int y)
{
    const image_step *step = job->step;
    const uint8_t *luma = ring_row(&job->planes[JPEG_LUMA], y);
    if (job->components == 1) {
        store_row(store, luma + (step->x - job->left), 0, y - step->y, step->dst.shape.width);
        return;
    }
    if (step->src.shape.channels > JPEG_COMPONENTS)
        split_load(&job->row, job->left, y, job->width);
    ycbcr_to_rgb(job->row.planes, luma, decode_chroma(job, &job->planes[JPEG_BLUE], y),
                 decode_chroma(job, &job->planes[JPEG_RED], y), job->width);
    split_store(&job->row, store, step->x - job->left, y - step->y);
}

void LEVELED(jpeg)(const image_step *step, void *workspace)
{
    jpeg_job job = lay_out(step, &(workspace_cursor){(uintptr_t)workspace});
    for (int c = 0; c < job.components; c++)
        dct_open(&job.planes[c].quantizer,
                 (const uint8_t *)step->constants + (c == JPEG_LUMA ? 0 : JPEG_COEFFICIENTS));
    row_store store;
    store_open(&store, step);

    const jpeg_plane *luma = &job.planes[JPEG_LUMA];
    int band = imax(step->y - job.halves, 0) / luma->band_rows;
    for (int y = step->y; y < step->y + step->dst.shape.height; y++) {
        for (; band * luma->band_rows <= imin(y + job.halves, luma->height - 1); band++)
            distort_band(&job, band);
        decode_row(&job, &store, y);
    }
    store_close(&store);
}
