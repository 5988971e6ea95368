#include "kernels/ref/march.h"

#include "kernels/edges.h"

#define NEVER 1e6f

static size_t framed_pixels(image_shape shape)
{
    return (size_t)(shape.width + 2) * (size_t)(shape.height + 2);
}

/* Pages that no small hole touches cost nothing. */
size_t march_workspace(image_shape shape)
{
    return framed_pixels(shape) * (sizeof(march_entry) + sizeof(size_t) + sizeof(float) + 1);
}

static void heap_push(march_entry *heap, size_t count, march_entry entry)
{
    for (; count > 0 && heap[(count - 1) / 2].order > entry.order; count = (count - 1) / 2)
        heap[count] = heap[(count - 1) / 2];
    heap[count] = entry;
}

/* `count` are left. The gap sinks to the bottom first, which takes no branch that is hard to guess.
 */
static size_t heap_pop(march_entry *heap, size_t count)
{
    size_t first = heap->place, gap = 0;
    for (size_t child; (child = 2 * gap + 1) < count; gap = child) {
        child += heap[child + 1].order < heap[child].order;
        heap[gap] = heap[child];
    }
    heap_push(heap, gap, heap[count]);
    return first;
}

/* The eikonal equation, from a neighbour in each direction. */
static float time_from(const march_field *field, size_t a, size_t b, uint8_t unknown)
{
    double first = field->times[a], second = field->times[b], gap = first - second;
    bool has_first = field->states[a] != unknown, has_second = field->states[b] != unknown;
    if (has_first && has_second && fabs(gap) < 1)
        return (float)((first + second + sqrt(2 - gap * gap)) * 0.5);
    return (float)(1 + ((has_first == has_second ? first < second : has_first) ? first : second));
}

static float arrival(const march_field *field, size_t place, uint8_t unknown)
{
    float least = INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        float time = time_from(field, corner & 1 ? place + field->stride : place - field->stride,
                               corner & 2 ? place + 1 : place - 1, unknown);
        least = time < least ? time : least;
    }
    return least;
}

static void march(const march_field *field, uint8_t unknown, march_visitor *visit, void *context)
{
    const ptrdiff_t neighbours[] = {-field->stride, -1, field->stride, 1};
    uint32_t turn = 0;
    for (size_t begun = 0, waiting = 0; begun < field->rim_count || waiting > 0;) {
        size_t from =
            begun < field->rim_count ? field->rim[begun++] : heap_pop(field->heap, --waiting);
        for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
            size_t place = from + neighbours[i];
            if (field->states[place] != unknown)
                continue;
            float time = field->times[place] = arrival(field, place, unknown);
            if (visit)
                visit(field, place, context);
            field->states[place] = MARCH_KNOWN;
            heap_push(field->heap, waiting++,
                      (march_entry){(uint64_t)float_bits(time) << 32 | turn++, place});
        }
    }
}

void march_inwards(const march_field *field, march_visitor *visit, void *context)
{
    march(field, MARCH_HOLE, visit, context);
}

static image_rect grown(image_rect rect, int margin)
{
    return (image_rect){rect.x - margin, rect.y - margin, rect.width + 2 * margin,
                        rect.height + 2 * margin};
}

static image_rect hole_bounds(const image_view *mask, uint16_t *edges)
{
    image_rect bounds = {0};
    for (int y = 0; y < mask->shape.height; y++) {
        int count = find_edges(view_row(mask, y), mask->shape.width, 1, UINT8_MAX, edges);
        if (count > 0)
            bounds = rect_union(bounds, (image_rect){edges[0], y, edges[count - 1] - edges[0], 1});
    }
    return bounds;
}

static void clear(const march_field *field, const image_view *mask, image_rect area)
{
    image_rect inside = rect_overlap(area, shape_rect(mask->shape));
    for (int y = area.y; y < area.y + area.height; y++) {
        uint8_t *restrict states = field->states + march_place(field, 0, y);
        float *times = field->times + march_place(field, area.x, y);
        memset(states + area.x, MARCH_KNOWN, (size_t)area.width);
        for (int x = 0; x < area.width; x++)
            times[x] = NEVER;
        if (y < 0 || y == mask->shape.height)
            continue;
        const uint8_t *levels = view_row(mask, y);
        for (int x = inside.x; x < inside.x + inside.width; x++)
            states[x] = levels[x] ? MARCH_HOLE : MARCH_KNOWN;
    }
}

static void find_rim(march_field *field, image_rect area)
{
    ptrdiff_t stride = field->stride;
    for (int y = area.y; y < area.y + area.height; y++)
        for (int left = area.x; left < area.x + area.width; left += EDGE_BLOCK) {
            size_t first = march_place(field, left, y);
            const uint8_t *at = field->states + first;
            uint8_t is_rim[EDGE_BLOCK] = {0};
            for (int x = 0; x < imin(EDGE_BLOCK, area.x + area.width - left); x++)
                is_rim[x] = (at[x - 1] | at[x + 1] | at[x - stride] | at[x + stride]) & ~at[x];
            for (uint64_t bits = bits_within(is_rim, MARCH_HOLE, MARCH_HOLE); bits;
                 bits &= bits - 1)
                field->rim[field->rim_count++] = first + (size_t)__builtin_ctzll(bits);
        }
}

static void mark_near(const march_field *field, image_rect square)
{
    for (int y = square.y; y < square.y + square.height; y++) {
        uint8_t *states = field->states + march_place(field, square.x, y);
        for (int x = 0; x < square.width; x++)
            states[x] = states[x] == MARCH_HOLE ? MARCH_HOLE : MARCH_NEAR_HOLE;
    }
}

static void note_place(const march_field *field, size_t place, void *end)
{
    (void)field;
    *(*(size_t **)end)++ = place;
}

/* The squares around the hole's own edge cover all that is near it. */
static void time_outside(const march_field *field, image_shape shape, int radius)
{
    const ptrdiff_t neighbours[] = {-field->stride, -1, field->stride, 1};
    size_t *rim = field->rim, *reached = rim + field->rim_count, *end = reached;
    for (size_t i = 0; i < field->rim_count * COUNT_OF(neighbours); i++) {
        ptrdiff_t place =
            (ptrdiff_t)rim[i / COUNT_OF(neighbours)] + neighbours[i % COUNT_OF(neighbours)];
        image_rect pixel = {(int)(place % field->stride) - 1, (int)(place / field->stride) - 1, 1,
                            1};
        if (field->states[place] == MARCH_HOLE)
            mark_near(field, rect_overlap(grown(pixel, radius), shape_rect(shape)));
    }
    for (size_t i = 0; i < field->rim_count; i++)
        field->states[rim[i]] = MARCH_KNOWN;
    march(field, MARCH_NEAR_HOLE, note_place, (void *)&end);
    for (; reached < end; reached++)
        field->times[*reached] *= -1;
}

march_field march_begin(const image_view *mask, int radius, bool times_outside, void *workspace)
{
    size_t pixels = framed_pixels(mask->shape);
    march_field field = {.stride = mask->shape.width + 2, .heap = workspace};
    field.rim = (size_t *)(field.heap + pixels);
    field.times = (float *)(field.rim + pixels);
    field.states = (uint8_t *)(field.times + pixels);

    image_rect hole = hole_bounds(mask, workspace), image = shape_rect(mask->shape);
    if (rect_is_empty(hole))
        return field;
    clear(&field, mask, rect_overlap(grown(hole, radius + 1), grown(image, 1)));
    find_rim(&field, rect_overlap(grown(hole, 1), image));
    for (size_t i = 0; i < field.rim_count; i++)
        field.times[field.rim[i]] = 0;
    if (times_outside)
        time_outside(&field, mask->shape, radius);
    return field;
}
