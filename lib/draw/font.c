/* HarfBuzz reads the font and shapes the text, in the font's own whole units. Scaling and filling
 * are ours, so that no version of a library decides a pixel's level. */
#include "lib/draw/font.h"

#include "lib/base/error.h"

#ifdef ROCCV_HAVE_FONTS

#include <hb.h>

#include "lib/base/library.h"
#include "lib/base/load.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(blob_create) X(blob_destroy) X(face_create) X(face_destroy) X(face_get_glyph_count)          \
    X(face_get_upem) X(font_create) X(font_destroy) X(font_get_h_extents) \
    X(buffer_create) X(buffer_destroy) X(buffer_add_utf8) X(buffer_guess_segment_properties)       \
    X(buffer_set_language) X(language_from_string) X(buffer_allocation_successful)                 \
    X(buffer_get_glyph_infos) X(buffer_get_glyph_positions) X(shape) X(draw_funcs_create)          \
    X(draw_funcs_destroy) X(draw_funcs_set_line_to_func) X(draw_funcs_set_cubic_to_func)
// clang-format on

#define DECLARE(name) __typeof__(hb_##name) *(name);
#define NAME(name) "hb_" #name,
static struct {
    FUNCTIONS(DECLARE)
    /* By the one name that every version has. Newer headers deprecate it. */
    void (*draw_glyph)(hb_font_t *, hb_codepoint_t, hb_draw_funcs_t *, void *);
} hb;

static lazy_library library = {"fonts need", "libharfbuzz.so.0", "libharfbuzz0b",
                               WORDS(FUNCTIONS(NAME) "hb_font_get_glyph_shape"), &hb};

struct text_font {
    byte_buffer file;
    content_hash hash;
    hb_font_t *font;
    hb_draw_funcs_t *pen;
    hb_font_extents_t extents;
    unsigned units_per_em;
};

typedef struct {
    plane_point origin; /* of the glyph */
    double scale;
    stroke_list *strokes;
    roccv_error *error;
    bool failed;
} glyph_place;

static plane_point placed(const glyph_place *place, float x, float y)
{
    return point_along(place->origin, (plane_point){x, -y}, place->scale);
}

static void add_stroke(glyph_place *place, plane_point from, plane_point to)
{
    place->failed =
        place->failed || !array_append(place->strokes, place->error, (glyph_stroke){from, to});
}

static void line_to(hb_draw_funcs_t *funcs, void *place, hb_draw_state_t *state, float x, float y,
                    void *unused)
{
    (void)funcs, (void)unused;
    add_stroke(place, placed(place, state->current_x, state->current_y), placed(place, x, y));
}

static plane_point between(plane_point a, plane_point b, double share)
{
    return point_along(a, point_minus(b, a), share);
}

/* HarfBuzz makes a cubic of a quadratic. The pieces stray by some hundredths of a pixel. */
static void cubic_to(hb_draw_funcs_t *funcs, void *place, hb_draw_state_t *state, float x1,
                     float y1, float x2, float y2, float x3, float y3, void *unused)
{
    (void)funcs, (void)unused;
    plane_point a = placed(place, state->current_x, state->current_y), b = placed(place, x1, y1),
                c = placed(place, x2, y2), d = placed(place, x3, y3), last = a;
    double bend = squared_distance(b, between(a, c, 0.5)) + squared_distance(c, between(b, d, 0.5));
    int pieces = 1 + (int)fmin(6 * sqrt(sqrt(bend)), 255);
    for (int i = 1; i <= pieces; i++) {
        double t = (double)i / pieces;
        plane_point middle = between(b, c, t);
        plane_point next = i == pieces ? d
                                       : between(between(between(a, b, t), middle, t),
                                                 between(middle, between(c, d, t), t), t);
        add_stroke(place, last, next);
        last = next;
    }
}

static bool open_font(text_font *font, roccv_error *error)
{
    hb_blob_t *blob = hb.blob_create((const char *)font->file.data, (unsigned)font->file.size,
                                     HB_MEMORY_MODE_READONLY, NULL, NULL);
    hb_face_t *face = hb.face_create(blob, 0);
    bool has_glyphs = hb.face_get_glyph_count(face) > 0;
    font->hash = hash_bytes(font->file.data, font->file.size);
    font->units_per_em = hb.face_get_upem(face);
    font->font = hb.font_create(face);
    hb.face_destroy(face);
    hb.blob_destroy(blob);
    font->pen = hb.draw_funcs_create();
    hb.draw_funcs_set_line_to_func(font->pen, line_to, NULL, NULL);
    hb.draw_funcs_set_cubic_to_func(font->pen, cubic_to, NULL, NULL);
    return (has_glyphs && hb.font_get_h_extents(font->font, &font->extents)) ||
           FAIL(error, ROCCV_BAD_INPUT, "it is no TrueType or OpenType font, or is damaged");
}

text_font *font_read(const char *path, roccv_error *error)
{
    text_font *font = library_load(&library, error) ? allocate_zeroed(sizeof *font, error) : NULL;
    if (!font || (load_file(path, &font->file, error) && open_font(font, error)))
        return font;
    error_prefix(error, "%s", path);
    font_free(font);
    return NULL;
}

void font_free(text_font *font)
{
    if (!font)
        return;
    hb.draw_funcs_destroy(font->pen);
    hb.font_destroy(font->font);
    buffer_free(&font->file);
    free(font);
}

content_hash font_hash(const text_font *font)
{
    return font->hash;
}

bool font_add_line(const text_font *font, int size, const char *line, size_t length,
                   plane_point *pen, stroke_list *strokes, roccv_error *error)
{
    hb_buffer_t *buffer = hb.buffer_create();
    hb.buffer_add_utf8(buffer, line, (int)length, 0, -1);
    /* Or else the locale would choose between a letter's forms. */
    hb.buffer_set_language(buffer, hb.language_from_string("und", -1));
    hb.buffer_guess_segment_properties(buffer);
    hb.shape(font->font, buffer, NULL, 0);

    glyph_place place = {.scale = (double)size / font->units_per_em, strokes, error};
    place.failed = !hb.buffer_allocation_successful(buffer) && !FAIL_NO_MEMORY(error);
    double baseline = pen->y + ceil(font->extents.ascender * place.scale);
    unsigned count;
    const hb_glyph_info_t *glyphs = hb.buffer_get_glyph_infos(buffer, &count);
    const hb_glyph_position_t *moves = hb.buffer_get_glyph_positions(buffer, NULL);
    for (unsigned i = 0; i < count && !place.failed; i++) {
        place.origin =
            point_along((plane_point){pen->x, baseline},
                        (plane_point){moves[i].x_offset, -moves[i].y_offset}, place.scale);
        hb.draw_glyph(font->font, glyphs[i].codepoint, font->pen, &place);
        pen->x += moves[i].x_advance * place.scale;
    }
    pen->y =
        baseline + ceil(((double)font->extents.line_gap - font->extents.descender) * place.scale);
    hb.buffer_destroy(buffer);
    return !place.failed;
}

#else

text_font *font_read(const char *path, roccv_error *error)
{
    error_set(error, ROCCV_BAD_INPUT,
              "%s: this roccv was built without HarfBuzz, which reads fonts", path);
    return NULL;
}

void font_free(text_font *font)
{
    (void)font;
}

content_hash font_hash(const text_font *font)
{
    (void)font;
    return (content_hash){0};
}

bool font_add_line(const text_font *font, int size, const char *line, size_t length,
                   plane_point *pen, stroke_list *strokes, roccv_error *error)
{
    (void)font, (void)size, (void)line, (void)length, (void)pen, (void)strokes;
    return FAIL(error, ROCCV_BAD_INPUT, "this roccv reads no fonts");
}

#endif
