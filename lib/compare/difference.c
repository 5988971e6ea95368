/* How far apart two arrays are, as numbers and as pictures. */
#include "kernels/element.h"
#include "lib/base/numbers.h"

#define OVERSHOOT 0.2

static roccv_element_pair pair_at(const roccv_array_pair *pair, uint64_t index)
{
    long double a = number_at(&pair->a, index, pair->type),
                b = number_at(&pair->b, index, pair->type);
    double distance = isfinite(a) && isfinite(b)         ? (double)fabsl(a - b)
                      : a == b || (isnan(a) && isnan(b)) ? 0
                                                         : INFINITY;
    return (roccv_element_pair){index, a, b, distance};
}

static bool is_beyond(const roccv_array_pair *pair, roccv_element_pair values)
{
    roccv_tolerance tolerance = pair->tolerance;
    if (values.distance == 0 || !isfinite(values.a) || !isfinite(values.b))
        return values.distance > 0;
    return values.distance > tolerance.absolute + tolerance.relative * fabsl(values.b) &&
           number_steps_between(values.a, values.b, pair->type) > tolerance.ulp;
}

/* A list has only two ends, and no top and bottom. */
static int64_t depth_of(const roccv_array_pair *pair, roccv_array_form form, int64_t x, int64_t y)
{
    int64_t across = x < form.width - x ? x + 1 : form.width - x;
    int64_t down = y < form.height - y ? y + 1 : form.height - y;
    return pair->a.rank < 2 || across < down ? across : down;
}

static void add_element(const roccv_array_pair *pair, uint64_t index, int64_t depth,
                        roccv_difference *found)
{
    roccv_element_pair values = pair_at(pair, index);
    if (values.distance == 0)
        return;
    bool are_finite = isfinite(values.a) && isfinite(values.b);
    uint64_t steps = are_finite ? number_steps_between(values.a, values.b, pair->type) : 0;
    found->most_ulp = steps > found->most_ulp ? steps : found->most_ulp;
    found->sum += values.distance;
    found->squares += values.distance * values.distance;
    if (values.distance > found->worst.distance)
        found->worst = values;
    if (!is_beyond(pair, values))
        return;
    found->beyond++;
    found->not_finite += !are_finite;
    found->depth = depth > found->depth ? depth : found->depth;
    if (values.distance > found->worst_beyond.distance)
        found->worst_beyond = values;
}

static bool are_identical(const roccv_array_pair *pair, uint64_t first, uint64_t count)
{
    size_t size = (size_t)roccv_number_size(pair->a.type);
    return pair->a.type == pair->b.type &&
           memcmp(pair->a.data + first * size, pair->b.data + first * size, count * size) == 0;
}

static double range_of(int type)
{
    return type_white(type) - type_black(type);
}

roccv_difference roccv_compare(const roccv_array_pair *pair)
{
    roccv_difference found = {0};
    if (roccv_array_bytes(&pair->a) == 0)
        return found;
    roccv_array_form form = roccv_form_of(&pair->a);
    int64_t inner = form.is_planar ? 1 : form.channels, margin = pair->tolerance.margin;
    int64_t top = pair->a.rank < 2 ? 0 : margin, count = (form.width - 2 * margin) * inner;
    for (int64_t plane = 0; plane < form.planes && count > 0; plane++)
        for (int64_t y = top; y < form.height - top; y++) {
            uint64_t first = (uint64_t)(((plane * form.height + y) * form.width + margin) * inner);
            found.elements += (uint64_t)count;
            if (are_identical(pair, first, (uint64_t)count))
                continue;
            for (int64_t i = 0; i < count; i++)
                add_element(pair, first + i, depth_of(pair, form, margin + i / inner, y), &found);
        }
    found.squares /= range_of(pair->type) * range_of(pair->type);
    return found;
}

/* Sharp filters overshoot black and white a little. */
static bool is_black_to_white(const roccv_array *array, int type)
{
    uint64_t count = roccv_array_bytes(array) / (uint64_t)roccv_number_size(array->type);
    for (uint64_t i = 0; i < count; i++) {
        long double value = number_at(array, i, type);
        if (isfinite(value) && (value < -OVERSHOOT || value > 1 + OVERSHOOT))
            return false;
    }
    return true;
}

bool roccv_tolerance_is_blind(const roccv_array_pair *pair)
{
    int type = pair->type;
    bool spans =
        pair->tolerance.absolute >= range_of(type) ||
        pair->tolerance.ulp >= number_steps_between(type_black(type), type_white(type), type);
    return number_is_light(type) && roccv_form_of(&pair->a).is_image && spans &&
           (!number_is_float(type) ||
            (is_black_to_white(&pair->a, type) && is_black_to_white(&pair->b, type)));
}

/* A window of one image or plane. */
typedef struct {
    const roccv_array_pair *pair;
    roccv_array_form form;
    int64_t left, top;
    int64_t first, x_step, y_step, channel_step; /* in elements */
} painted_window;

static roccv_element_pair window_at(const painted_window *window, int x, int y, int channel)
{
    return pair_at(window->pair,
                   (uint64_t)(window->first + (window->left + x) * window->x_step +
                              (window->top + y) * window->y_step + channel * window->channel_step));
}

typedef struct {
    long double low, high;
    double largest_distance; /* that is finite */
} window_range;

/* A picture is shown from black to white, unless it goes beyond them. */
static window_range range_in(const painted_window *window, image_shape size)
{
    int type = window->pair->type;
    window_range range = {INFINITY, -INFINITY};
    if (number_is_light(type))
        range = (window_range){type_black(type), type_white(type)};
    for (int y = 0; y < size.height; y++)
        for (int i = 0; i < size.width * window->form.channels; i++) {
            roccv_element_pair values = window_at(window, i % size.width, y, i / size.width);
            if (!isfinite(values.a) || !isfinite(values.b))
                continue;
            range.low = fminl(range.low, fminl(values.a, values.b));
            range.high = fmaxl(range.high, fmaxl(values.a, values.b));
            range.largest_distance = fmax(range.largest_distance, values.distance);
        }
    return range;
}

static void paint_value(const painted_window *window, window_range range, int which, int x, int y,
                        uint8_t *rgb)
{
    for (int c = 0; c < 3; c++) {
        roccv_element_pair values = window_at(window, x, y, window->form.channels < 3 ? 0 : c);
        long double value = which == ROCCV_PICTURE_A ? values.a : values.b;
        if (isnan(value)) {
            memcpy(rgb, (const uint8_t[]){UINT8_MAX, 0, UINT8_MAX}, 3);
            return;
        }
        float share = (float)((value - range.low) / (range.high - range.low));
        rgb[c] = (uint8_t)round_to_type(UINT8_MAX * share, TYPE_U8);
    }
}

static void paint_heat(const painted_window *window, window_range range, int x, int y, uint8_t *rgb)
{
    const roccv_array_pair *pair = window->pair;
    bool is_compared =
        depth_of(pair, window->form, window->left + x, window->top + y) > pair->tolerance.margin;
    double worst = 0;
    bool beyond = false;
    for (int c = 0; c < window->form.channels && is_compared; c++) {
        roccv_element_pair values = window_at(window, x, y, c);
        beyond |= is_beyond(pair, values);
        worst = fmax(worst, values.distance);
    }
    double heat = worst < range.largest_distance ? worst / range.largest_distance : 1;
    rgb[0] = beyond ? UINT8_MAX : 0;
    rgb[1] = beyond ? (uint8_t)lround(UINT8_MAX * heat) : 0;
    rgb[2] = !beyond && worst > 0 ? UINT8_MAX : 0;
}

void roccv_paint_difference(const roccv_array_pair *pair, uint64_t index, int64_t left, int64_t top,
                            int which, const image_view *picture)
{
    roccv_array_form form = roccv_form_of(&pair->a);
    int64_t area = form.width * form.height, inner = form.is_planar ? 1 : form.channels;
    painted_window window = {pair,
                             form,
                             left,
                             top,
                             (int64_t)index - (int64_t)index % (area * form.channels),
                             inner,
                             inner * form.width,
                             form.is_planar ? area : 1};
    window_range range = range_in(&window, picture->shape);
    for (int y = 0; y < picture->shape.height; y++)
        for (int x = 0; x < picture->shape.width; x++)
            if (which == ROCCV_HEAT_MAP)
                paint_heat(&window, range, x, y, view_at(picture, x, y, 0));
            else
                paint_value(&window, range, which, x, y, view_at(picture, x, y, 0));
}
