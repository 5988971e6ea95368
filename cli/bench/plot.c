/* Results as a bar chart. It has a ground of its own, so it reads on light and dark pages. */
#include <stdlib.h>

#include "cli/bench/results.h"
#include "cli/document.h"

enum { MARGIN = 20, HEAD = 70, BARS_WIDTH = 400, VALUE_WIDTH = 190, BAR_HEIGHT = 18, ROW_GAP = 6 };
enum { LETTER_WIDTH = 7, MOST_LETTERS = 90 };

#define THIS_BUILD "#c2410c"
#define OTHER_BUILD "#94a3b8"
#define INK "#0f172a"

typedef struct {
    FILE *stream;
    const cJSON *results;
    int left, y;
    double scale; /* from a rate to a length */
} chart;

/* Of the values that tell a row from the others, or of those that all rows share. Free it. */
static char *describe(const cJSON *results, const cJSON *row, bool varying)
{
    static const struct {
        const char *field, *unit;
    } parts[] = {{"label"},
                 {"build"},
                 {"device"},
                 {"cpu_level"},
                 {"size"},
                 {"dtype"},
                 {"channels", "channels"},
                 {"layout"},
                 {"batch", "a batch"},
                 {"threads", "threads"},
                 {"format"}};
    document words;
    document_open(&words);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const cJSON *field = field_of(row, parts[i].field);
        if (!field || field_varies(results, parts[i].field) != varying)
            continue;
        fputs(ftell(words.stream) > 0 ? ", " : "", words.stream);
        if (cJSON_IsNumber(field) && parts[i].unit)
            fprintf(words.stream, "%g %s", field->valuedouble, parts[i].unit);
        else
            fprintf(words.stream, "%.*s", MOST_LETTERS, text_of(row, parts[i].field, "?"));
    }
    fclose(words.stream);
    return needed(words.text);
}

static void draw_text(const chart *c, double x, int y, const char *style, const char *text)
{
    fprintf(c->stream, "<text x=\"%.0f\" y=\"%d\"%s>", x, y, style);
    print_markup(c->stream, text);
    fputs("</text>\n", c->stream);
}

static void draw_bar(chart *c, double rate, double margin_pct, const char *color, const char *note)
{
    double length = fmax(rate * c->scale, 1), factor = 1 + margin_pct / 100;
    fprintf(c->stream, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n",
            c->left, c->y, length, BAR_HEIGHT, color);
    if (margin_pct > 0)
        fprintf(c->stream, "<path d=\"M%.1f %dH%.1f\" stroke=\"" INK "\"/>\n",
                c->left + length / factor, c->y + BAR_HEIGHT / 2, c->left + length * factor);
    char value[128];
    snprintf(value, sizeof value, "%.*f%s", rate < 100, rate, note);
    draw_text(c, c->left + length * factor + 8, c->y + 14, "", value);
    c->y += BAR_HEIGHT;
}

static void draw_row(chart *c, const cJSON *row)
{
    char *label = describe(c->results, row, true), note[64] = "";
    draw_text(c, c->left - 10, c->y + 14, " text-anchor=\"end\"", label);
    free(label);
    if (field_of(row, "change_pct")) {
        draw_bar(c, number_of(row, "baseline_images_per_s", 0), 0, OTHER_BUILD, "");
        snprintf(note, sizeof note, " (time %+.1f%%, %.10s)", number_of(row, "change_pct", 0),
                 text_of(row, "verdict", ""));
    }
    const char *build = text_of(c->results, "build", "");
    draw_bar(c, peak_of(row), number_of(row, "margin_pct", 0),
             strcmp(text_of(row, "build", build), build) == 0 ? THIS_BUILD : OTHER_BUILD, note);
    c->y += ROW_GAP;
}

static void draw_head(const chart *c, const char *shared, int width, int height)
{
    const cJSON *machine = field_of(c->results, "machine");
    const char *gpu = text_of(machine, "gpu", NULL),
               *baseline = text_of(c->results, "baseline", NULL);
    char title[256], subtitle[512];
    snprintf(title, sizeof title, "Images a second%s%s", *shared ? ": " : "", shared);
    snprintf(subtitle, sizeof subtitle, "%.80s on %g cores of %.80s%s%.80s%s%.80s",
             text_of(c->results, "build", "roccv"), number_of(machine, "cores", 0),
             text_of(machine, "cpu", "?"), gpu ? ", and " : "", gpu ? gpu : "",
             baseline ? "; grey is " : "", baseline ? baseline : "");
    fprintf(c->stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
            "%d\" "
            "role=\"img\" font-family=\"system-ui, sans-serif\" font-size=\"13\" fill=\"" INK
            "\">\n<title>",
            width, height, width, height);
    print_markup(c->stream, title);
    fputs("</title>\n<rect width=\"100%\" height=\"100%\" rx=\"8\" fill=\"#f8fafc\"/>\n",
          c->stream);
    draw_text(c, MARGIN, 32, " font-size=\"14\" font-weight=\"600\"", title);
    draw_text(c, MARGIN, 53, " font-size=\"12\" fill=\"#475569\"", subtitle);
}

int write_plot(const cJSON *results, const char *path)
{
    const cJSON *rows = field_of(results, "results"), *row;
    int letters = 0, height = HEAD + MARGIN - ROW_GAP;
    double longest = 0;
    cJSON_ArrayForEach (row, rows) {
        char *label = describe(results, row, true);
        letters = imax(letters, (int)strlen(label));
        free(label);
        longest = fmax(longest, fmax(peak_of(row) * (1 + number_of(row, "margin_pct", 0) / 100),
                                     number_of(row, "baseline_images_per_s", 0)));
        height += ROW_GAP + BAR_HEIGHT * (field_of(row, "change_pct") ? 2 : 1);
    }
    document page;
    document_open(&page);
    chart c = {page.stream, results, 2 * MARGIN + letters * LETTER_WIDTH, HEAD,
               BARS_WIDTH / longest};
    char *shared = describe(results, rows->child, false);
    int title_width =
        2 * MARGIN + (int)(strlen("Images a second: ") + strlen(shared)) * (LETTER_WIDTH + 1);
    draw_head(&c, shared, imax(c.left + BARS_WIDTH + VALUE_WIDTH + MARGIN, title_width), height);
    free(shared);
    cJSON_ArrayForEach (row, rows)
        draw_row(&c, row);
    fputs("</svg>\n", page.stream);
    return document_write(&page, path);
}
