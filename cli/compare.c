/* roccv compare: whether two files, or two folders, agree within a tolerance. */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/json.h"
#include "cli/options.h"

/* One of the two operands, and the file of it that is being compared. */
typedef struct {
    const char *path;
    roccv_images *images;
    size_t first, count; /* the file's images: several if it is a stack */
} side;

/* The difference over some images, and where in them it is largest. */
typedef struct {
    roccv_difference sums;
    size_t images[2];
} tally;

enum { MOST_PATTERNS = 64 };

typedef struct {
    const char *patterns[MOST_PATTERNS];
    int count;
} pattern_list;

typedef struct {
    roccv_tolerance tolerance;
    pattern_list excluded;
    roccv_decode_options decode;
    const char *heat_map;
    bool json;

    side sides[2];
    bool of_folders;
    tally total;
    size_t files, differing;
    cJSON *differences;
    size_t left_out;
    const char *misplaced;  /* a member that is at another place in the other tar */
    const char *blind_path; /* a file in which the tolerance spans black to white */
    bool has_fair_pair, hides_difference;
} comparison;

static roccv_image_place place_of(const comparison *c, int which, size_t index)
{
    return roccv_images_place(c->sides[which].images, index);
}

static void add_tally(tally *total, tally part)
{
    if (total->sums.elements == 0 || part.sums.largest > total->sums.largest) {
        total->sums.largest = part.sums.largest;
        total->sums.worst = part.sums.worst;
        memcpy(total->images, part.images, sizeof part.images);
    }
    total->sums.elements += part.sums.elements;
    total->sums.beyond += part.sums.beyond;
    total->sums.sum += part.sums.sum;
    total->sums.squares += part.sums.squares;
}

__attribute__((format(printf, 3, 4))) static void note_difference(comparison *c, const char *file,
                                                                  const char *format, ...)
{
    char reason[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    c->differing++;
    if (c->json) {
        cJSON *entry = cJSON_CreateObject();
        json_add_text(entry, "file", *file ? file : c->sides[0].path);
        json_add_text(entry, "reason", reason);
        cJSON_AddItemToArray(c->differences, entry);
    } else {
        printf("%s%s%s\n", file, *file ? ": " : "", reason);
    }
}

static bool hash_side(comparison *c, int which, size_t index, roccv_digest *digest,
                      const char *file)
{
    roccv_error error;
    if (roccv_images_hash(c->sides[which].images, index, digest, &error))
        return true;
    note_difference(c, file, "%s: %s", place_of(c, which, index).path, error.message);
    return false;
}

/* `why` tells why their values are not enough, or is NULL. A tar may hold a name several times,
 * but a stack's first row stands for all its bytes. */
static void compare_as_bytes(comparison *c, const char *file, const char *why)
{
    const side *a = &c->sides[0], *b = &c->sides[1];
    size_t count = place_of(c, 0, a->first).row < 0 ? a->count : 1;
    bool are_same = a->count == b->count;
    for (size_t i = 0; i < count && are_same; i++) {
        roccv_digest left, right;
        if (!hash_side(c, 0, a->first + i, &left, file) ||
            !hash_side(c, 1, b->first + i, &right, file))
            return;
        are_same = strcmp(left.text, right.text) == 0;
    }
    if (!are_same)
        note_difference(c, file, "the bytes differ%s%s", why ? "; " : "", why ? why : "");
}

/* False if the file has been dealt with: it differs, or is no image and was compared as bytes. */
static bool read_pair(comparison *c, const size_t indices[2], roccv_image pair[2], const char *file)
{
    for (int i = 0; i < 2; i++) {
        roccv_error error;
        roccv_image_place place = place_of(c, i, indices[i]);
        if (roccv_images_read(c->sides[i].images, indices[i], &pair[i], &error))
            continue;
        if (place.content == ROCCV_CONTENT_PICTURE)
            note_difference(c, file, "%s: %s", place.path, error.message);
        else
            compare_as_bytes(c, file, error.message);
        return false;
    }
    image_shape a = pair[0].pixels.shape, b = pair[1].pixels.shape;
    bool same_size = a.width == b.width && a.height == b.height && a.channels == b.channels;
    if (same_size && a.type == b.type && (a.planar == b.planar || a.channels == 1))
        return true;
    note_difference(c, file, "the %s differ: %s against %s",
                    same_size && a.type != b.type ? "types" : "shapes", roccv_shape_text(a).text,
                    roccv_shape_text(b).text);
    return false;
}

static void compare_images(comparison *c, const char *file)
{
    const side *a = &c->sides[0], *b = &c->sides[1];
    tally found = {0};
    const char *unread = NULL; /* what a decoder has left out */
    bool is_blind = true;
    for (size_t row = 0; row < a->count && row < b->count; row++) {
        tally part = {.images = {a->first + row, b->first + row}};
        roccv_image pair[2];
        if (!read_pair(c, part.images, pair, file))
            return;
        if (a->count != b->count) {
            note_difference(c, file, "the shapes differ: %zu row%s against %zu", a->count,
                            plural(a->count), b->count);
            return;
        }
        for (int i = 0; i < 2; i++)
            unread = unread ? unread : pair[i].warning;
        is_blind =
            is_blind && roccv_tolerance_is_blind(&pair[0].pixels, &pair[1].pixels, c->tolerance);
        part.sums = roccv_compare(&pair[0].pixels, &pair[1].pixels, c->tolerance);
        add_tally(&found, part);
    }
    add_tally(&c->total, found);
    /* Among files that it suits, the tolerance does no harm to a dark pair that is equal. */
    is_blind &= found.sums.beyond == 0;
    c->has_fair_pair |= !is_blind;
    c->hides_difference |= is_blind && found.sums.largest > 0;
    if (is_blind && (!c->blind_path || found.sums.largest > 0))
        c->blind_path = place_of(c, 0, a->first).path;
    if (found.sums.beyond)
        note_difference(c, file, "%" PRIu64 " of %" PRIu64 " values differ, by up to %.9g",
                        found.sums.beyond, found.sums.elements, found.sums.largest);
    else if (unread)
        compare_as_bytes(c, file, unread);
}

static void compare_file(comparison *c, const char *file)
{
    roccv_image_place a = place_of(c, 0, c->sides[0].first), b = place_of(c, 1, c->sides[1].first);
    if (a.position != b.position && !c->misplaced)
        c->misplaced = file;
    if (a.content == ROCCV_CONTENT_BYTES || b.content == ROCCV_CONTENT_BYTES)
        compare_as_bytes(c, file, NULL);
    else
        compare_images(c, file);
}

/* A pattern may match any folder, file or member on the way. A tar counts as a folder. */
static bool is_excluded(const comparison *c, const char *file)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/%s", file);
    for (char *colon = path; (colon = strchr(colon, ':'));)
        *colon = '/';
    for (int i = 0; i < c->excluded.count; i++)
        for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
            if (fnmatch(c->excluded.patterns[i], slash + 1, FNM_LEADING_DIR) == 0)
                return true;
    return false;
}

/* The name of a side's next file, or NULL at its end. */
static const char *file_at(const side *of, size_t index)
{
    return index < roccv_images_count(of->images) ? roccv_images_place(of->images, index).file
                                                  : NULL;
}

/* Both lists are sorted, so they are merged. */
static void compare_files(comparison *c)
{
    for (side *a = &c->sides[0], *b = &c->sides[1];;) {
        const char *left = file_at(a, a->first += a->count);
        const char *right = file_at(b, b->first += b->count);
        if (!left && !right)
            return;
        const char *file = !right || (left && strcmp(left, right) < 0) ? left : right;
        for (side *each = a; each <= b; each++) {
            each->count = 0;
            for (const char *next;
                 (next = file_at(each, each->first + each->count)) && strcmp(next, file) == 0;)
                each->count++;
        }
        bool is_left_out = *file && is_excluded(c, file);
        *(is_left_out ? &c->left_out : &c->files) += 1;
        if (is_left_out)
            continue;
        if (a->count && b->count)
            compare_file(c, file);
        else
            note_difference(c, file, "missing from %s", (a->count ? b : a)->path);
    }
}

static double psnr_of(const roccv_difference *sums)
{
    return 10 * log10((double)sums->elements / sums->squares);
}

static void print_totals(const comparison *c)
{
    const roccv_difference *sums = &c->total.sums;
    if (sums->elements)
        printf("largest difference  %.9g\nmean difference     %.6g\nPSNR                %.2f dB\n",
               sums->largest, sums->sum / (double)sums->elements, psnr_of(sums));
    if (sums->largest > 0) {
        roccv_image_place place = place_of(c, 0, c->total.images[0]);
        printf("worst pixel         %s%s", place.file, *place.file ? ", " : "");
        if (place.row >= 0)
            printf("row %" PRId64 ", ", place.row);
        printf("x=%d, y=%d, channel %d: %.9g against %.9g\n", sums->worst.x, sums->worst.y,
               sums->worst.channel, sums->worst.a, sums->worst.b);
    }
    if (c->of_folders)
        printf("files               %zu, of which %zu differ\n", c->files, c->differing);
    if (c->left_out)
        printf("left out            %zu, hidden or excluded\n", c->left_out);
    puts(c->differing ? "different" : sums->largest > 0 ? "within the tolerance" : "identical");
}

static cJSON *worst_as_json(const comparison *c)
{
    roccv_image_place place = place_of(c, 0, c->total.images[0]);
    const roccv_element_pair *pair = &c->total.sums.worst;
    cJSON *worst = cJSON_CreateObject();
    json_add_text(worst, "file", *place.file ? place.file : place.path);
    if (place.row >= 0)
        cJSON_AddNumberToObject(worst, "row", (double)place.row);
    cJSON_AddNumberToObject(worst, "x", pair->x);
    cJSON_AddNumberToObject(worst, "y", pair->y);
    cJSON_AddNumberToObject(worst, "channel", pair->channel);
    cJSON_AddNumberToObject(worst, "a", pair->a);
    cJSON_AddNumberToObject(worst, "b", pair->b);
    return worst;
}

/* cJSON prints what is not finite as null. */
static int write_json(const comparison *c)
{
    const roccv_difference *sums = &c->total.sums;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "roccv_compare", 1);
    cJSON_AddBoolToObject(json, "pass", c->differing == 0);
    cJSON_AddNumberToObject(json, "files", (double)c->files);
    cJSON_AddNumberToObject(json, "left_out", (double)c->left_out);
    cJSON_AddNumberToObject(json, "values", (double)sums->elements);
    cJSON_AddNumberToObject(json, "values_beyond", (double)sums->beyond);
    cJSON_AddNumberToObject(json, "max_difference", sums->elements ? sums->largest : NAN);
    cJSON_AddNumberToObject(json, "mean_difference", sums->sum / (double)sums->elements);
    cJSON_AddNumberToObject(json, "psnr", psnr_of(sums));
    cJSON_AddItemToObject(json, "worst", sums->largest > 0 ? worst_as_json(c) : cJSON_CreateNull());
    cJSON_AddItemReferenceToObject(json, "differences", c->differences);
    return json_write("-", json);
}

static int write_heat_map(const comparison *c)
{
    if (c->total.sums.elements == 0)
        return complain(ROCCV_OK, "%s is not written: no two images are of one shape", c->heat_map);
    roccv_error error;
    roccv_image pair[2];
    for (int i = 0; i < 2; i++)
        if (!roccv_images_read(c->sides[i].images, c->total.images[i], &pair[i], &error))
            return complain_of(&error);
    image_shape shape = {pair[0].pixels.shape.width, pair[0].pixels.shape.height, 3, TYPE_U8};
    image_view map = view_packed(malloc(shape_bytes(shape)), shape);
    if (!map.data)
        return complain(ROCCV_MACHINE_FAILED, "out of memory");
    roccv_heat_map(&pair[0].pixels, &pair[1].pixels, c->tolerance, &map);
    int status = roccv_write_image(c->heat_map, map, &error) ? ROCCV_OK : complain_of(&error);
    free(map.data);
    return status;
}

static int open_side(comparison *c, side *operand)
{
    struct stat status;
    if (stat(operand->path, &status) != 0)
        return complain(ROCCV_BAD_USAGE, "%s: %s", operand->path, strerror(errno));
    if (operand != c->sides && c->of_folders != S_ISDIR(status.st_mode))
        return usage_error(&command_compare, "give two files or two folders, not one of each");
    c->of_folders = S_ISDIR(status.st_mode);

    roccv_error error;
    operand->images = roccv_images_open(operand->path, &c->decode, &error);
    if (!operand->images)
        return complain_of(&error);
    for (size_t i = 0; c->heat_map && i < roccv_images_count(operand->images); i++)
        if (is_same_file(c->heat_map, roccv_images_place(operand->images, i).path))
            return complain(ROCCV_BAD_USAGE, "--diff would overwrite the input %s", c->heat_map);
    return ROCCV_OK;
}

static int run_comparison(comparison *c)
{
    int status = open_side(c, &c->sides[0]);
    if (status != ROCCV_OK || (status = open_side(c, &c->sides[1])) != ROCCV_OK)
        return status;
    compare_files(c);
    if (c->files == 0)
        return complain(ROCCV_BAD_USAGE, "nothing to compare: no file was found, or none is left");
    if (c->blind_path && (c->hides_difference || !c->has_fair_pair))
        return complain(ROCCV_BAD_USAGE,
                        "--tolerance %g spans black to white in %s, so any picture would pass; it "
                        "is in the images' own units, and for floats in 0..1 one level is 0.004",
                        c->tolerance.absolute, c->blind_path);
    /* A missing member moves all those after it, which is no news. */
    if (c->misplaced && !c->differing && !c->left_out)
        note_difference(c, c->misplaced, "the tars hold their members in different orders");
    for (int i = 0; i < 2; i++)
        c->left_out += roccv_images_hidden(c->sides[i].images);
    if (c->json)
        status = write_json(c);
    else
        print_totals(c);
    if (c->heat_map)
        status = imax(status, write_heat_map(c));
    return imax(status, c->differing ? ROCCV_BAD_INPUT : ROCCV_OK);
}

static bool option_tolerance(const option_def *option, const char *text, void *field)
{
    char *end;
    double number = *(double *)field = strtod(text, &end);
    return (end > text && *end == '\0' && number >= 0 && isfinite(number)) ||
           option_refuse(option, text, "a number from 0 up");
}

static bool option_pattern(const option_def *option, const char *text, void *field)
{
    pattern_list *list = field;
    if (list->count == MOST_PATTERNS)
        return !complain(ROCCV_BAD_USAGE, "--%s may be given at most %d times", option->name,
                         MOST_PATTERNS);
    return option_text(option, text, (void *)&list->patterns[list->count++]);
}

#define SETTING(field) offsetof(comparison, field)

static const option_def compare_options[] = {
    {"tolerance", "T", "pass where |a - b| <= T + R * |b|, in the images' units (default 0)",
     SETTING(tolerance.absolute), option_tolerance},
    {"rtol", "R", "the relative part of that (default 0)", SETTING(tolerance.relative),
     option_tolerance},
    {"exclude", "PATTERN", "leave out files and members such as '*.jsonl'; may be repeated",
     SETTING(excluded), option_pattern, .adds_up = true},
    {"diff", "FILE.png", "write a heat map of the image that differs most", SETTING(heat_map),
     option_image},
    {"json", NULL, "print the findings as JSON", SETTING(json)},
    {"color", "MODE", "read image files as keep (default), rgb, gray, rgba or index",
     SETTING(decode.color), option_choice, .choices = roccv_color_names},
    {"dtype", "TYPE", "read image files as keep (default), u8, or f32 from 0 to 1",
     SETTING(decode.depth), option_choice, .choices = roccv_depth_names},
    {"no-orient", NULL, "leave EXIF orientation unapplied", SETTING(decode.no_orient)},
    {"max-pixels", "N", "refuse a larger image (default 268435456)", SETTING(decode.max_pixels),
     option_u64, .min = 1},
    {0},
};

static int compare(int argc, char **argv)
{
    comparison c = {.decode.depth = ROCCV_DEPTH_KEEP};
    const option_group groups[] = {{"Options", compare_options, &c}, {0}};
    operand_list operands;
    int status = options_parse(&command_compare, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count != 2)
        return usage_error(&command_compare, "give two files or two folders");

    c.sides[0].path = operands.words[0];
    c.sides[1].path = operands.words[1];
    c.differences = cJSON_CreateArray();
    status = run_comparison(&c);
    cJSON_Delete(c.differences);
    roccv_images_close(c.sides[0].images);
    roccv_images_close(c.sides[1].images);
    return status;
}

const command command_compare = {"compare", "A B",
                                 "compare two files or two folders, within a tolerance", compare};
