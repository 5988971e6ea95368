/* roccv compare: whether two files, or two folders, agree within a tolerance. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/bench/results.h"
#include "cli/compare/comparison.h"

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int open_side(comparison *c, side *operand)
{
    if (stat(operand->path, &(struct stat){0}) != 0)
        return complain(ROCCV_BAD_USAGE, "%s: %s", operand->path, strerror(errno));
    roccv_error error;
    operand->images = roccv_images_open(operand->path, &c->decode, &error);
    return operand->images ? ROCCV_OK : complain_of(&error);
}

/* A tar counts as a folder. */
static bool holds_files(const side *operand)
{
    return is_folder(operand->path) || (roccv_images_count(operand->images) > 0 &&
                                        roccv_images_place(operand->images, 0).member);
}

static bool reads(const comparison *c, const char *path)
{
    for (int i = 0; i < c->manifests.count; i++)
        if (roccv_is_same_file(path, c->manifests.words[i]))
            return true;
    for (const side *each = c->sides; each < c->sides + 2; each++)
        for (size_t i = 0; each->images && i < roccv_images_count(each->images); i++)
            if (roccv_is_same_file(path, roccv_images_place(each->images, i).path))
                return true;
    return false;
}

/* Whether a path, which need not exist yet, is the folder or lies below it. */
static bool is_within(const char *path, const char *folder)
{
    char existing[PATH_MAX], inner[PATH_MAX], outer[PATH_MAX];
    snprintf(existing, sizeof existing, "%s%s", *path == '/' ? "" : "./", path);
    while (!realpath(existing, inner) && strrchr(existing, '/'))
        *strrchr(existing, '/') = '\0';
    if (!realpath(existing, inner) || !realpath(folder, outer))
        return false;
    size_t length = strlen(outer);
    return strncmp(inner, outer, length) == 0 && strchr("/", inner[length]);
}

static int check_outputs(comparison *c)
{
    if (c->junit.path &&
        (reads(c, c->junit.path) || roccv_is_same_file(c->junit.path, c->sides[1].path))) {
        const char *path = c->junit.path;
        c->junit.path = NULL;
        return complain(ROCCV_BAD_USAGE, "--junit would overwrite the input %s", path);
    }
    const char *diff = c->diff.path;
    if (!diff)
        return ROCCV_OK;
    if (!c->diff.is_folder && reads(c, diff))
        return complain(ROCCV_BAD_USAGE, "--diff would overwrite the input %s", diff);
    for (const side *each = c->sides; c->diff.is_folder && each < c->sides + 2; each++)
        if (is_within(diff, each->path))
            return complain(ROCCV_BAD_USAGE, "--diff %s lies in %s, which is being compared", diff,
                            each->path);
    return ROCCV_OK;
}

static int prepare(comparison *c)
{
    int status = imax(open_side(c, &c->sides[0]), open_side(c, &c->sides[1]));
    if ((status = imax(status, check_outputs(c))) != ROCCV_OK)
        return status;
    c->of_folders = is_folder(c->sides[0].path) || is_folder(c->sides[1].path);
    if (c->of_folders && !(holds_files(&c->sides[0]) && holds_files(&c->sides[1])))
        return usage_error(&command_compare, "give two files or two folders, not one of each");
    status = read_manifests(c);
    return status == ROCCV_OK ? diff_open(c) : status;
}

/* A check that could not have failed has shown nothing. */
static int check_could_fail(const comparison *c)
{
    if (c->files == 0)
        return complain(ROCCV_BAD_USAGE, "nothing to compare: no file was found, or none is left");
    if (c->all_margin > 0 && c->total.elements == 0)
        return complain(ROCCV_BAD_USAGE, "--margin %d leaves no value to compare",
                        c->tolerance.margin);
    if (c->blind_path && (c->hides_difference || !c->has_fair_pair))
        return complain(ROCCV_BAD_USAGE,
                        "the tolerance spans black to white in %s, so any image would pass; it is "
                        "in the images' own units, and for floats in 0..1 one level is 0.004",
                        c->blind_path);
    return ROCCV_OK;
}

static int run_comparison(comparison *c)
{
    int status = prepare(c);
    if (status != ROCCV_OK)
        return status;
    compare_files(c);
    /* A missing member moves all those after it, which is no news. */
    if (c->misplaced && !c->differing && !c->left_out)
        note_difference(c, c->misplaced, "the tars hold their members in different orders");
    for (int i = 0; i < 2; i++)
        c->left_out += roccv_images_hidden(c->sides[i].images);
    status = check_could_fail(c);
    if (status == ROCCV_OK && c->json)
        status = write_json(c);
    else if (status == ROCCV_OK)
        print_totals(c);
    return imax(imax(status, diff_finish(c)), c->differing ? ROCCV_BAD_INPUT : ROCCV_OK);
}

static bool set_tolerance(roccv_setting s)
{
    char *end;
    double number = *(double *)s.field = strtod(s.text, &end);
    return (end > s.text && *end == '\0' && number >= 0 && isfinite(number)) ||
           roccv_refuse(s, "a number from 0 up");
}

static bool set_allowance(roccv_setting s)
{
    char *end;
    double amount = strtod(s.text, &end);
    bool is_percentage = strcmp(end, "%") == 0;
    *(allowance *)s.field = (allowance){amount, is_percentage};
    return (end > s.text && amount >= 0 &&
            (is_percentage ? amount < 100
                           : !*end && isfinite(amount) && amount == floor(amount))) ||
           roccv_refuse(s, "a whole number, or a share below 100% such as 0.1%");
}

static bool add_word(roccv_setting s)
{
    word_list *list = s.field;
    if (list->count == MOST_WORDS)
        return roccv_fail(s.error, "%s may be given at most %d times", s.name, MOST_WORDS);
    s.field = (void *)&list->words[list->count++];
    return roccv_set_text(s);
}

/* A name with another extension promises a file, unless it ends with a slash. */
static bool set_diff(roccv_setting s)
{
    const char *slash = strrchr(s.text, '/'), *base = slash ? slash + 1 : s.text;
    bool names_folder = is_folder(s.text) || (*s.text && !strchr(base + (*base == '.'), '.'));
    *(diff_output *)s.field = (diff_output){s.text, names_folder};
    return names_folder || roccv_names_image(s.text) ||
           roccv_refuse(s, "a folder, or an image file such as a .png");
}

static bool set_type(roccv_setting s)
{
    static const char *const names[] = {"keep", "u8",  "u16", "f16", "bf16",
                                        "f32",  "f64", "i64", NULL};
    static const int types[] = {ROCCV_NO_TYPE, TYPE_U8,  TYPE_U16,  TYPE_F16,
                                TYPE_BF16,     TYPE_F32, ROCCV_F64, ROCCV_I64};
    for (int i = 0; names[i]; i++)
        if (strcasecmp(s.text, names[i]) == 0) {
            *(int *)s.field = types[i];
            return true;
        }
    return roccv_refuse(s, roccv_list_words(names).text);
}

#define SETTING(field) offsetof(comparison, field)

static const roccv_option tolerance_options[] = {
    {"tolerance", "T", "pass where |a - b| <= T + R * |b|, in the images' units (default 0)",
     SETTING(tolerance.absolute), set_tolerance},
    {"rtol", "R", "the relative part of that (default 0)", SETTING(tolerance.relative),
     set_tolerance},
    {"ulp", "N", "also pass where they are at most N steps of their type apart",
     SETTING(tolerance.ulp), roccv_set_u64},
    {"max-differing", "N", "let N values of a file, or a share such as 0.1%, be further apart",
     SETTING(max_differing), set_allowance},
    {"margin", "N", "leave out N pixels at each border", SETTING(tolerance.margin), roccv_set_int,
     0, ROCCV_MAX_SIDE},
    {"exclude", "PATTERN", "leave out files and members such as '*.jsonl'; may be repeated",
     SETTING(excluded), add_word, .adds_up = true},
    {0},
};

static const roccv_option reading_options[] = {
    {"dtype", "TYPE", "compare unlike types as u8, u16, f16, bf16, f32, f64 or i64 (default keep)",
     SETTING(common_type), set_type},
    {"manifest", "FILE",
     "has the shapes of raw files (default: those in or just above the folders)",
     SETTING(manifests), add_word, .adds_up = true},
    {"color", "MODE", "read image files as keep (default), rgb, gray, rgba or index",
     SETTING(decode.color), roccv_set_choice, .choices = roccv_color_names},
    {"no-orient", NULL, "leave EXIF orientation unapplied", SETTING(decode.no_orient)},
    {"max-pixels", "N", "refuse a larger image (default 268435456)", SETTING(decode.max_pixels),
     roccv_set_u64, .min = 1},
    {0},
};

static const roccv_option finding_options[] = {
    {"diff", "PATH", "a folder for an HTML page that shows each difference; or a .png heat map",
     SETTING(diff), set_diff},
    {"json", NULL, "print the findings as JSON", SETTING(json)},
    {"junit", "FILE", "write them as JUnit's XML", SETTING(junit.path), roccv_set_text},
    {0},
};

static bool has_value_options(const comparison *c)
{
    roccv_tolerance tolerance = c->tolerance;
    return tolerance.absolute > 0 || tolerance.relative > 0 || tolerance.ulp || tolerance.margin ||
           c->max_differing.amount > 0 || c->diff.path || c->common_type != ROCCV_NO_TYPE;
}

static int compare_timings(const comparison *c, result_outputs outputs)
{
    if (has_value_options(c))
        return usage_error(
            &command_compare,
            "results of bench take no tolerance but --max-regression, and no --diff or --dtype");
    outputs.json = c->json ? "-" : NULL;
    outputs.junit = c->junit.path;
    return compare_results(c->sides[0].path, c->sides[1].path, outputs);
}

static int compare(int argc, char **argv)
{
    comparison c = {.common_type = ROCCV_NO_TYPE};
    result_outputs timings = {.max_regression = NAN};
    const option_group groups[] = {{"What passes", tolerance_options, &c},
                                   {"Reading", reading_options, &c},
                                   {"Findings", finding_options, &c},
                                   {"For two results of bench", result_options, &timings},
                                   {0}};
    operand_list operands;
    int status = options_parse(&command_compare, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count != 2)
        return usage_error(&command_compare, "give two files or two folders");
    if (c.junit.path && roccv_is_standard_output(c.junit.path))
        return usage_error(&command_compare,
                           "--junit needs a file, since the findings are printed");

    c.sides[0].path = operands.words[0];
    c.sides[1].path = operands.words[1];
    if (holds_results(c.sides[0].path) || holds_results(c.sides[1].path) || timings.csv ||
        timings.markdown || timings.plot || !isnan(timings.max_regression))
        return compare_timings(&c, timings);
    c.decode.depth = c.common_type == TYPE_U8    ? ROCCV_DEPTH_U8
                     : c.common_type == TYPE_F32 ? ROCCV_DEPTH_F32
                                                 : ROCCV_DEPTH_KEEP;
    c.differences = cJSON_CreateArray();
    status = run_comparison(&c);
    cJSON_Delete(c.differences);
    roccv_listing_close(c.listing);
    roccv_images_close(c.sides[0].images);
    roccv_images_close(c.sides[1].images);
    return junit_finish(&c.junit, "compare", status);
}

const command command_compare = {
    "compare", "A B", "compare two files or folders within a tolerance, or two results of bench",
    compare};
