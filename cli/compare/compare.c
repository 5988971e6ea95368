/* roccv compare: whether two files, or two folders, agree within a tolerance. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/compare/comparison.h"
#include "cli/options.h"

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
        if (roccv_is_same_file(c->heat_map, roccv_images_place(operand->images, i).path))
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

static bool set_tolerance(roccv_setting s)
{
    char *end;
    double number = *(double *)s.field = strtod(s.text, &end);
    return (end > s.text && *end == '\0' && number >= 0 && isfinite(number)) ||
           roccv_refuse(s, "a number from 0 up");
}

static bool set_pattern(roccv_setting s)
{
    pattern_list *list = s.field;
    if (list->count == MOST_PATTERNS)
        return roccv_fail(s.error, "%s may be given at most %d times", s.name, MOST_PATTERNS);
    s.field = (void *)&list->patterns[list->count++];
    return roccv_set_text(s);
}

#define SETTING(field) offsetof(comparison, field)

static const roccv_option compare_options[] = {
    {"tolerance", "T", "pass where |a - b| <= T + R * |b|, in the images' units (default 0)",
     SETTING(tolerance.absolute), set_tolerance},
    {"rtol", "R", "the relative part of that (default 0)", SETTING(tolerance.relative),
     set_tolerance},
    {"exclude", "PATTERN", "leave out files and members such as '*.jsonl'; may be repeated",
     SETTING(excluded), set_pattern, .adds_up = true},
    {"diff", "FILE.png", "write a heat map of the image that differs most", SETTING(heat_map),
     set_image},
    {"json", NULL, "print the findings as JSON", SETTING(json)},
    {"color", "MODE", "read image files as keep (default), rgb, gray, rgba or index",
     SETTING(decode.color), roccv_set_choice, .choices = roccv_color_names},
    {"dtype", "TYPE", "read image files as keep (default), u8, or f32 from 0 to 1",
     SETTING(decode.depth), roccv_set_choice, .choices = roccv_depth_names},
    {"no-orient", NULL, "leave EXIF orientation unapplied", SETTING(decode.no_orient)},
    {"max-pixels", "N", "refuse a larger image (default 268435456)", SETTING(decode.max_pixels),
     roccv_set_u64, .min = 1},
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
