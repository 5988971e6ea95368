/* Inpainting: as the front reaches a pixel of the hole, it becomes a weighted mean of the known
 * ones around it. Each is made from those before, so errors grow. The weights are therefore
 * OpenCV's to the last bit, and so are the slopes, with their doubling and their shift at the
 * image's edge. */
#include "kernels/ref/march.h"
#include "kernels/ref/primitives.h"

typedef float channel_vector __attribute__((vector_size(MAX_CHANNELS * sizeof(float))));
typedef int32_t channel_mask __attribute__((vector_size(sizeof(channel_vector))));

typedef struct {
    int x, y;       /* from the pixel that is being filled */
    float nearness; /* its share of the weight */
} disc_place;

typedef struct {
    const image_view *image;
    int radius;
    disc_place *disc;
    size_t disc_count;
} inpainting;

/* The bytes from a pixel to those that its slope along one axis is taken from. */
typedef struct {
    ptrdiff_t before, low, high, after;
    bool has_before, has_after;
} axis_taps;

typedef struct {
    const uint8_t *pixel;
    axis_taps across, down;
    int channels;
} known_pixel;

static size_t disc_bytes(const image_step *step)
{
    size_t side = 2 * (size_t)step->inpaint.radius + 1;
    return align_up(side * side * sizeof(disc_place), sizeof(march_entry));
}

size_t ref_inpaint_workspace(const image_step *step)
{
    return disc_bytes(step) + march_workspace(step->src.shape);
}

INLINE axis_taps taps_along(int place, int size, bool is_inner, ptrdiff_t unit,
                            const uint8_t *state, ptrdiff_t state_unit)
{
    axis_taps taps = {
        -unit, 0, 0, unit, state[-state_unit] != MARCH_HOLE, state[state_unit] != MARCH_HOLE};
    if (!is_inner && place == 0) {
        taps.before = 0;
        taps.low = taps.after = size > 1 ? unit : 0;
    } else if (!is_inner && place == size - 1) {
        taps.high = -unit;
        taps.after = 0;
    }
    return taps;
}

INLINE channel_vector levels_at(const known_pixel *known, ptrdiff_t offset)
{
    const uint8_t *at = known->pixel + offset;
    int count = known->channels;
    channel_mask levels = {at[0], count > 1 ? at[1] : 0, count > 2 ? at[2] : 0,
                           count > 3 ? at[3] : 0};
    return __builtin_convertvector(levels, channel_vector);
}

INLINE channel_vector magnitudes(channel_vector values)
{
    return (channel_vector)((channel_mask)values & INT32_MAX);
}

INLINE channel_vector roots(channel_vector values)
{
    for (int c = 0; c < MAX_CHANNELS; c++)
        values[c] = sqrtf(values[c]);
    return values;
}

/* `aside` is the place along the other axis. */
INLINE channel_vector slope(const known_pixel *known, axis_taps taps, ptrdiff_t aside)
{
    ptrdiff_t to = taps.has_after ? taps.after : taps.high;
    ptrdiff_t from = taps.has_before ? taps.before : taps.low;
    float factor = (float)(taps.has_after + taps.has_before);
    return (levels_at(known, aside + to) - levels_at(known, aside + from)) * factor;
}

/* The size of the steps on both sides of `middle`. */
INLINE channel_vector roughness(const known_pixel *known, axis_taps taps, ptrdiff_t middle,
                                ptrdiff_t aside)
{
    channel_vector own = levels_at(known, aside + middle);
    channel_vector after = magnitudes(levels_at(known, aside + taps.after) - own);
    channel_vector before = magnitudes(own - levels_at(known, aside + taps.before));
    return after * (float)(taps.has_after * (2 - taps.has_before)) +
           before * (float)(taps.has_before * (2 - taps.has_after));
}

static float time_slope(const march_field *field, size_t place, ptrdiff_t unit)
{
    bool has_after = field->states[place + unit] != MARCH_HOLE;
    bool has_before = field->states[place - unit] != MARCH_HOLE;
    float rise = field->times[place + has_after * unit] - field->times[place - has_before * unit];
    return has_after && has_before ? rise * 0.5f : rise;
}

/* For a direction that is all but square to the one that counts. */
#define LEAST_ALIGNMENT 1e-6f

typedef struct {
    channel_vector levels, weights, across, down;
} weighted_sums;

/* Telea: pixels count more along the front's normal, and at a like distance from the rim. */
INLINE void add_by_front(weighted_sums *sums, const known_pixel *known, disc_place from,
                         const float normal[2], float time_gap)
{
    float x = (float)-from.x, y = (float)-from.y, along = x * normal[0] + y * normal[1];
    /* In doubles, as in PyPI's build of OpenCV. conda-forge's build adds in floats. */
    float likeness = (float)(1 / (1 + (double)fabsf(time_gap)));
    float weight =
        fabsf(from.nearness * likeness * (fabsf(along) <= 0.01f ? LEAST_ALIGNMENT : along));
    sums->levels += weight * levels_at(known, 0);
    sums->across -= weight * (slope(known, known->across, known->down.low) * x);
    sums->down -= weight * (slope(known, known->down, known->across.low) * y);
    sums->weights += weight;
}

/* "Navier-Stokes": they count more along their own line of equal level. */
INLINE void add_by_isophote(weighted_sums *sums, const known_pixel *known, disc_place from)
{
    channel_vector x = -roughness(known, known->down, known->down.high, known->across.low);
    channel_vector y = roughness(known, known->across, known->across.low, known->down.low);
    channel_vector along = magnitudes(x * (float)from.x + y * (float)from.y);
    channel_mask is_square = along == 0;
    channel_vector cosine =
        along / roots((x * x + y * y) * (float)(from.x * from.x + from.y * from.y));
    channel_vector least = (channel_vector){0} + LEAST_ALIGNMENT;
    channel_vector weight = from.nearness * (channel_vector)((is_square & (channel_mask)least) |
                                                             (~is_square & (channel_mask)cosine));
    sums->levels += weight * levels_at(known, 0);
    sums->weights += weight;
}

INLINE weighted_sums sum_disc(const inpainting *job, const march_field *field, image_rect pixel,
                              inpaint_method method, int channels, bool is_inner)
{
    const image_view *image = job->image;
    int width = image->shape.width, height = image->shape.height;
    size_t place = march_place(field, pixel.x, pixel.y);
    float normal[] = {time_slope(field, place, 1), time_slope(field, place, field->stride)};
    weighted_sums sums = {.weights = (channel_vector){0} + 1e-20f};
    for (const disc_place *from = job->disc; from < job->disc + job->disc_count; from++) {
        int x = pixel.x + from->x, y = pixel.y + from->y;
        size_t other = place + from->y * field->stride + from->x;
        if ((!is_inner && (x < 0 || y < 0 || x >= width || y >= height)) ||
            field->states[other] == MARCH_HOLE)
            continue;
        const uint8_t *state = field->states + other;
        known_pixel known = {
            view_row(image, y) + x * channels, taps_along(x, width, is_inner, channels, state, 1),
            taps_along(y, height, is_inner, image->row_stride, state, field->stride), channels};
        if (method == INPAINT_TELEA)
            add_by_front(&sums, &known, *from, normal, field->times[other] - field->times[place]);
        else
            add_by_isophote(&sums, &known, *from);
    }
    return sums;
}

INLINE void fill(const inpainting *job, const march_field *field, size_t place,
                 inpaint_method method)
{
    image_shape shape = job->image->shape;
    image_rect pixel = {(int)(place % field->stride) - 1, (int)(place / field->stride) - 1};
    bool is_inner = imin(imin(pixel.x, shape.width - 1 - pixel.x),
                         imin(pixel.y, shape.height - 1 - pixel.y)) > job->radius;
    weighted_sums sums = !is_inner ? sum_disc(job, field, pixel, method, shape.channels, false)
                         : shape.channels == 1 ? sum_disc(job, field, pixel, method, 1, true)
                         : shape.channels == 3 ? sum_disc(job, field, pixel, method, 3, true)
                                               : sum_disc(job, field, pixel, method, 4, true);
    for (int c = 0; c < shape.channels; c++) {
        float x = sums.across[c], y = sums.down[c];
        float turn = (x + y) / (sqrtf(x * x + y * y) + 1e-20f);
        double level = method == INPAINT_TELEA ? sums.levels[c] / sums.weights[c] + turn + 0.5
                                               : (double)sums.levels[c] / sums.weights[c];
        *view_at(job->image, pixel.x, pixel.y, c) =
            (uint8_t)iclamp((int)(level + 0x1.8p52 - 0x1.8p52), 0, UINT8_MAX);
    }
}

static void fill_by_front(const march_field *field, size_t place, void *job)
{
    fill(job, field, place, INPAINT_TELEA);
}

static void fill_by_isophotes(const march_field *field, size_t place, void *job)
{
    fill(job, field, place, INPAINT_NS);
}

/* OpenCV rounds it twice more for grey than for colour. */
static float telea_nearness(float square, int channels)
{
    return channels == 1 ? 1 / (square * sqrtf(square))
                         : (float)(1 / (square * sqrt((double)square)));
}

void ref_inpaint(const image_step *step, void *workspace)
{
    int radius = step->inpaint.radius;
    bool is_telea = step->inpaint.method == INPAINT_TELEA;
    inpainting job = {&step->dst, radius, workspace};
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++) {
            float square = (float)(x * x + y * y);
            if (square > 0 && square <= (float)(radius * radius))
                job.disc[job.disc_count++] =
                    (disc_place){x, y,
                                 is_telea ? telea_nearness(square, step->src.shape.channels)
                                          : 1 / (square * square + 1)};
        }
    for (int y = 0; y < step->dst.shape.height; y++)
        memcpy(view_row(&step->dst, y), view_row(&step->src, y), shape_row_bytes(step->dst.shape));
    march_field field =
        march_begin(&step->other, radius, is_telea, (uint8_t *)workspace + disc_bytes(step));
    march_inwards(&field, is_telea ? fill_by_front : fill_by_isophotes, &job);
}
