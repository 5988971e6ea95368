/* --diff: a heat map of the worst pair; or a folder with pictures of each, and a page over them. */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/compare/comparison.h"

#define PAGE "index.html"
#define PAGE_START "<!doctype html>\n<meta name=\"generator\" content=\"roccv compare\">\n"
#define PICTURE_NAME "roccv-%04zu-%s.png"

/* A window of the image is magnified to about the shown side. */
enum { WINDOW_SIDE = 64, SHOWN_SIDE = 384, WHOLE_SIDE = 8192 };

static const char *const picture_kinds[] = {"a", "b", "heat", "whole"};

static const char style[] =
    ":root{color-scheme:light dark}"
    "body{font:15px/1.5 system-ui,sans-serif;margin:2rem auto;max-width:104rem;padding:0 1rem}"
    "h1,h2,p{overflow-wrap:anywhere}h2{font-size:1.1rem;margin:2rem 0 0}"
    "div{display:flex;flex-wrap:wrap;gap:1rem}figure{margin:0;max-width:100%}"
    "img{display:block;max-width:min(384px,100%);max-height:384px;outline:1px solid #888}"
    "figcaption{font-size:13px;opacity:.8;max-width:384px;overflow-wrap:anywhere}";

typedef struct {
    char text[PATH_MAX + 64];
} folder_path;

static folder_path in_folder(const diff_output *diff, const char *name)
{
    folder_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", diff->path, name);
    return path;
}

static bool is_others_page(const diff_output *diff)
{
    char start[sizeof PAGE_START] = "";
    FILE *page = fopen(in_folder(diff, PAGE).text, "r");
    if (!page)
        return false;
    bool is_ours = fread(start, 1, sizeof start - 1, page) > 0 && strcmp(start, PAGE_START) == 0;
    fclose(page);
    return !is_ours;
}

static bool is_own_picture(const char *name)
{
    size_t number = strtoul(name + strcspn(name, "0123456789"), NULL, 10);
    for (size_t i = 0; i < COUNT_OF(picture_kinds); i++) {
        char own[64];
        snprintf(own, sizeof own, PICTURE_NAME, number, picture_kinds[i]);
        if (strcmp(name, own) == 0)
            return true;
    }
    return false;
}

/* Or else the pictures of an earlier failure would lie beside a page that does not show them. */
static void remove_own_pictures(const diff_output *diff)
{
    DIR *folder = opendir(diff->path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (is_own_picture(entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
}

int diff_open(comparison *c)
{
    diff_output *diff = &c->diff;
    if (!diff->is_folder)
        return ROCCV_OK;
    if (is_others_page(diff))
        return complain(ROCCV_BAD_USAGE, "--diff would overwrite %s, which roccv did not write",
                        in_folder(diff, PAGE).text);
    remove_own_pictures(diff);
    document_open(&diff->figures);
    return ROCCV_OK;
}

typedef struct {
    int64_t left, top;
    image_shape shape;
} shown_window;

static int64_t start_around(int64_t at, int length, int64_t whole)
{
    int64_t start = at - length / 2;
    return start < 0 ? 0 : start > whole - length ? whole - length : start;
}

static shown_window window_around(const roccv_array_pair *pair, uint64_t index, int longest)
{
    roccv_array_form form = roccv_form_of(&pair->a);
    roccv_pixel_place place = roccv_place_in(form, index);
    image_shape shape = {form.width < longest ? (int)form.width : longest,
                         form.height < longest ? (int)form.height : longest, 3, TYPE_U8};
    return (shown_window){start_around(place.x, shape.width, form.width),
                          start_around(place.y, shape.height, form.height), shape};
}

/* Free its data. */
static image_view paint(const roccv_array_pair *pair, uint64_t index, shown_window window,
                        int which)
{
    image_view picture = view_packed(needed(malloc(shape_bytes(window.shape))), window.shape);
    roccv_paint_difference(pair, index, window.left, window.top, which, &picture);
    return picture;
}

void diff_note_worst(comparison *c, const roccv_array_pair *pair, uint64_t index)
{
    if (!c->diff.path || c->diff.is_folder)
        return;
    free(c->diff.heat_map.data);
    c->diff.heat_map =
        paint(pair, index, window_around(pair, index, ROCCV_MAX_SIDE), ROCCV_HEAT_MAP);
}

/* Frees the picture. */
static void add_picture(diff_output *diff, image_view picture, int zoom, const char *kind,
                        const char *caption)
{
    image_shape shape =
        shape_resized(picture.shape, zoom * picture.shape.width, zoom * picture.shape.height);
    image_view large = view_packed(needed(malloc(shape_bytes(shape))), shape);
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++)
            memcpy(view_at(&large, x, y, 0), view_at(&picture, x / zoom, y / zoom, 0), 3);
    char name[64];
    snprintf(name, sizeof name, PICTURE_NAME, diff->figure_count, kind);
    roccv_error error;
    if (diff->status == ROCCV_OK && !roccv_write_image(in_folder(diff, name).text, large, &error))
        diff->status = complain_of(&error);
    free(large.data);
    free(picture.data);

    FILE *page = diff->figures.stream;
    fprintf(page, "<figure><a href=\"%s\"><img src=\"%s\" alt=\"%s\"></a><figcaption>", name, name,
            kind);
    print_markup(page, caption);
    fputs("</figcaption></figure>\n", page);
}

static void add_pictures(comparison *c, const roccv_array_pair *pair, uint64_t index)
{
    shown_window window = window_around(pair, index, WINDOW_SIDE),
                 whole = window_around(pair, index, WHOLE_SIDE);
    int zoom = SHOWN_SIDE / imax(window.shape.width, window.shape.height);
    char captions[3][PATH_MAX];
    snprintf(captions[ROCCV_PICTURE_A], PATH_MAX, "A: %s", c->sides[0].path);
    snprintf(captions[ROCCV_PICTURE_B], PATH_MAX, "B: %s", c->sides[1].path);
    snprintf(captions[ROCCV_HEAT_MAP], PATH_MAX,
             "Heat map of %dx%d from x=%" PRId64 ", y=%" PRId64 ", magnified %d times",
             window.shape.width, window.shape.height, window.left, window.top, zoom);
    fputs("<div>\n", c->diff.figures.stream);
    for (int which = 0; which <= ROCCV_HEAT_MAP; which++)
        add_picture(&c->diff, paint(pair, index, window, which), zoom, picture_kinds[which],
                    captions[which]);
    if (shape_bytes(whole.shape) > shape_bytes(window.shape))
        add_picture(&c->diff, paint(pair, index, whole, ROCCV_HEAT_MAP),
                    imax(SHOWN_SIDE / imax(whole.shape.width, whole.shape.height), 1),
                    picture_kinds[ROCCV_HEAT_MAP + 1], "The whole heat map");
    fputs("</div>\n", c->diff.figures.stream);
}

void diff_add(comparison *c, const char *file, const char *reason, const roccv_array_pair *pair,
              uint64_t index)
{
    FILE *page = c->diff.figures.stream;
    if (!page)
        return;
    c->diff.figure_count++;
    fputs("<section>\n<h2>", page);
    print_markup(page, file);
    fputs("</h2>\n<p>", page);
    print_markup(page, reason);
    fputs("</p>\n", page);
    if (pair)
        add_pictures(c, pair, index);
    fputs("</section>\n", page);
}

static int write_page(comparison *c)
{
    diff_output *diff = &c->diff;
    document page;
    document_open(&page);
    fprintf(page.stream,
            PAGE_START
            "<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" "
            "content=\"width=device-width, initial-scale=1\">\n"
            "<title>roccv compare</title>\n<style>%s</style>\n<h1>%zu of %zu files differ</h1>\n",
            style, c->differing, c->files);
    if (c->differing > 0)
        fputs(
            "<p>A heat map is black where the values are equal, blue within the tolerance, and red "
            "to yellow beyond it. NaN is magenta.</p>\n",
            page.stream);
    fflush(diff->figures.stream);
    fwrite(diff->figures.text, 1, diff->figures.size, page.stream);
    int status = imax(diff->status, document_write(&diff->figures, NULL));
    return imax(status, document_write(&page, in_folder(diff, PAGE).text));
}

int diff_finish(comparison *c)
{
    diff_output *diff = &c->diff;
    if (diff->is_folder)
        return write_page(c);
    if (!diff->path)
        return ROCCV_OK;
    if (!diff->heat_map.data)
        return complain(ROCCV_OK, "%s is not written: no two images are of one shape", diff->path);
    roccv_error error;
    int status =
        roccv_write_image(diff->path, diff->heat_map, &error) ? ROCCV_OK : complain_of(&error);
    free(diff->heat_map.data);
    return status;
}
