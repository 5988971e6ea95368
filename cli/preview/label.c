#include "cli/preview/label.h"

#include <stb_easy_font.h>

enum { MOST_CHARACTERS = 4096, MOST_STROKES = 32 };

/* The font gives a character as upright rectangles, each as four corners clockwise. */
typedef struct {
    struct {
        float x, y, z;
        uint8_t rgba[4];
    } corners[4];
} stroke;

static int text_width(const char *text)
{
    return stb_easy_font_width((char *)text);
}

/* A bar gets spaces around it, or it would read as a letter. */
static void to_ascii(const char *text, char ascii[MOST_CHARACTERS + 1])
{
    char *end = ascii;
    for (; *text && end + 3 <= ascii + MOST_CHARACTERS; text++)
        if (*text == '|')
            end = stpcpy(end, " | ");
        else if ((*text & 0xc0) != 0x80)
            *end++ = *text >= ' ' && *text <= '~' ? *text : '?';
    *end = '\0';
}

/* Both ends of a path or a pipeline say more than its middle. */
static void shorten(char *text, int width)
{
    const size_t dots = 3;
    for (size_t length = strlen(text); length > dots + 2 && text_width(text) > width; length--) {
        char *gap = text + (length - dots - 1) / 2;
        memmove(gap + dots, gap + dots + 1, strlen(gap + dots));
        memset(gap, '.', dots);
    }
}

static void draw_stroke(const image_view *area, const stroke *s, int zoom, const uint8_t rgb[3])
{
    int right = imin(zoom * (int)s->corners[2].x, area->shape.width);
    int bottom = imin(zoom * (int)s->corners[2].y, area->shape.height);
    for (int y = zoom * (int)s->corners[0].y; y < bottom; y++)
        for (int x = zoom * (int)s->corners[0].x; x < right; x++)
            memcpy(view_at(area, x, y, 0), rgb, 3);
}

void draw_label(image_view area, const char *text, const uint8_t rgb[3])
{
    int zoom = area.shape.height / LABEL_HEIGHT, x = 0;
    char ascii[MOST_CHARACTERS + 1];
    to_ascii(text, ascii);
    while (zoom > 1 && zoom * text_width(ascii) > area.shape.width)
        zoom--;
    shorten(ascii, area.shape.width / zoom);
    for (const char *at = ascii; *at; at++) {
        char character[] = {*at, '\0'};
        stroke strokes[MOST_STROKES];
        int count = stb_easy_font_print((float)x, 1, character, NULL, strokes, sizeof strokes);
        for (int i = 0; i < count; i++)
            draw_stroke(&area, &strokes[i], zoom, rgb);
        x += text_width(character);
    }
}
