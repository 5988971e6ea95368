#include "lib/draw/text.h"

#include <stb_easy_font.h>

#include "lib/base/error.h"

void text_reduce_to_ascii(char *text)
{
    char *end = text;
    for (bool is_within = false; *text; text++) {
        bool goes_on = is_within && (*text & 0xc0) == 0x80;
        is_within = *text & 0x80;
        if (!goes_on)
            *end++ = (*text >= ' ' && *text <= '~') || *text == '\n' ? *text : '?';
    }
    *end = '\0';
}

/* That font gives a character as upright rectangles, each as four corners clockwise. Only their
 * sides matter here. */
static bool add_built_in(stroke_list *strokes, char letter, double zoom, plane_point *pen,
                         roccv_error *error)
{
    struct {
        float x, y, z;
        uint8_t rgba[4];
    } corners[32][4];
    char alone[] = {letter, '\0'};
    int count = stb_easy_font_print(1, 1, alone, NULL, corners, sizeof corners);
    for (int i = 0; i < count; i++)
        for (int from = 1; from < 4; from += 2) {
            int to = (from + 1) % 4;
            glyph_stroke side = {
                point_along(*pen, (plane_point){corners[i][from].x, corners[i][from].y}, zoom),
                point_along(*pen, (plane_point){corners[i][to].x, corners[i][to].y}, zoom)};
            if (!array_append(strokes, error, side))
                return false;
        }
    pen->x += zoom * stb_easy_font_width(alone);
    return true;
}

/* Moves `pen` to the right of the line, and to the top of the next. */
static bool add_line(stroke_list *strokes, text_style style, const char *line, size_t length,
                     plane_point *pen, roccv_error *error)
{
    if (style.font)
        return font_add_line(style.font, style.size, line, length, pen, strokes, error);
    int zoom = imax((style.size + BUILT_IN_FONT_SIZE / 2) / BUILT_IN_FONT_SIZE, 1);
    for (size_t i = 0; i < length; i++)
        if (!add_built_in(strokes, line[i], zoom, pen, error))
            return false;
    *pen = (plane_point){pen->x + zoom, pen->y + zoom * BUILT_IN_FONT_SIZE};
    return true;
}

bool text_lay_out(text_block *block, text_style style, const char *text, roccv_error *error)
{
    char *own = strdup(text);
    bool ok = own || FAIL_NO_MEMORY(error);
    if (ok && !style.font)
        text_reduce_to_ascii(own);
    plane_point pen = {0};
    block->strokes.count = 0;
    block->width = 0;
    for (char *rest = own, *line; ok && (line = strsep(&rest, "\n"));) {
        pen.x = 0;
        ok = add_line(&block->strokes, style, line, strlen(line), &pen, error);
        block->width = imax(block->width, (int)ceil(fmin(pen.x, ROCCV_MAX_SIDE * 4)));
    }
    block->height = (int)ceil(fmin(pen.y, ROCCV_MAX_SIDE * 4));
    free(own);
    return ok;
}

/* Adds what a stroke does to the coverage within one row, as changes from pixel to pixel. It falls
 * by `height` between `left` and `right`. */
static void add_crossing(float *changes, int width, double left, double right, double height)
{
    int first = (int)fmin(fmax(left, 0), width), last = (int)fmin(fmax(right, 0), width - 1);
    if (right - left < 1e-6)
        left = (right = fmin(fmax(left, 0), width) + 1e-6) - 1e-6;
    double share = height / (right - left);
    changes[0] += (float)(share * (fmin(right, 0) - fmin(left, 0)));
    for (int x = first; x <= last; x++) {
        double from = fmax(left, x), to = fmin(right, x + 1), fall = share * fmax(to - from, 0);
        double beyond = fall * ((from + to) / 2 - x);
        changes[x] += (float)(fall - beyond);
        changes[x + 1] += (float)beyond;
    }
}

static void add_stroke(float *changes, image_rect area, glyph_stroke stroke)
{
    plane_point a = point_minus(stroke.from, (plane_point){area.x, area.y}),
                b = point_minus(stroke.to, (plane_point){area.x, area.y});
    double top = fmax(fmin(a.y, b.y), 0), bottom = fmin(fmax(a.y, b.y), area.height);
    for (int y = (int)fmin(top, area.height); top < bottom && y < bottom; y++) {
        double from = fmax(top, y), to = fmin(bottom, y + 1);
        double x0 = line_x_at(a, b, from), x1 = line_x_at(a, b, to);
        add_crossing(changes + (size_t)y * (area.width + 1), area.width, fmin(x0, x1), fmax(x0, x1),
                     a.y < b.y ? to - from : from - to);
    }
}

static image_rect inked_area(const text_block *block, image_rect within)
{
    plane_bounds ink = NO_BOUNDS;
    FOR_EACH (stroke, &block->strokes)
        ink = bounds_with(bounds_with(ink, stroke->from), stroke->to);
    ink = bounds_within(
        ink, (plane_bounds){within.x, within.y, within.x + within.width, within.y + within.height});
    if (bounds_area(ink) == 0)
        return (image_rect){0};
    int x = (int)floor(ink.left), y = (int)floor(ink.top);
    return (image_rect){x, y, (int)ceil(ink.right) - x, (int)ceil(ink.bottom) - y};
}

void text_paint(const text_block *block, patch_canvas *canvas, overlay_patch paint, int x, int y)
{
    image_rect area = inked_area(block, rect_moved(canvas->bounds, -x, -y));
    if (rect_is_empty(area))
        return;
    uint8_t *coverage = canvas_add_shaped(canvas, paint, rect_moved(area, x, y), PATCH_COVERAGE);
    size_t stride = (size_t)area.width + 1;
    float *changes =
        coverage ? allocate_zeroed(stride * area.height * sizeof *changes, canvas->error) : NULL;
    canvas->failed = !changes;
    for (size_t i = 0; changes && i < block->strokes.count; i++)
        add_stroke(changes, area, block->strokes.items[i]);
    for (int row = 0; changes && row < area.height; row++) {
        float sum = 0;
        for (int column = 0; column < area.width; column++) {
            sum += changes[row * stride + column];
            *coverage++ = (uint8_t)(fclamp(fabsf(sum), 0, 1) * UINT8_MAX + 0.5f);
        }
    }
    free(changes);
}
