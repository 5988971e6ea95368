/* roccv preview: a contact sheet, with a row for each input: itself, and then its draws. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/job_options.h"
#include "cli/preview/label.h"
#include "cli/progress.h"

enum { GAP = 8, CAPTION_HEIGHT = LABEL_HEIGHT + 2, TITLE_HEIGHT = 2 * LABEL_HEIGHT };
enum { USUAL_DRAWS = 4 };
enum { PAPER = 32, EMPTY_CELL = 48 };

static const uint8_t bright[] = {240, 240, 240}, dim[] = {170, 170, 170}, red[] = {255, 120, 110};

typedef struct {
    roccv_job job;
    const char *path;
    int rows, cell_side, views;
    bool quiet;

    image_view sheet;
    size_t input_count;
    const roccv_pipeline *painting; /* the pipeline whose results are arriving */
    roccv_error error;
} contact_sheet;

static int row_height(const contact_sheet *s)
{
    return 3 * CAPTION_HEIGHT + s->cell_side + GAP;
}

/* A strip across the sheet, inside the margins. */
static image_view strip(const contact_sheet *s, int y, int height)
{
    return view_crop(s->sheet, (image_rect){GAP, y, s->sheet.shape.width - 2 * GAP, height});
}

static bool start_sheet(contact_sheet *s, size_t input_count)
{
    s->input_count = input_count;
    s->rows = input_count < (size_t)s->rows ? (int)input_count : s->rows;
    image_shape shape = {GAP + (s->job.repeat * s->views + 1) * (s->cell_side + GAP),
                         2 * GAP + TITLE_HEIGHT + s->rows * row_height(s), 3, TYPE_U8};
    s->sheet = view_packed(malloc(shape_bytes(shape)), shape);
    if (!s->sheet.data) {
        s->error = (roccv_error){ROCCV_MACHINE_FAILED, "out of memory"};
        return false;
    }
    memset(s->sheet.data, PAPER, shape_bytes(shape));
    draw_label(strip(s, GAP, TITLE_HEIGHT), roccv_pipeline_text(s->job.pipeline), bright);
    return true;
}

/* The names alone, since a cell is narrow. */
static void name_stages(char *names, size_t room, const char *replay)
{
    *names = '\0';
    for (const char *at = replay; at; at = strchr(at, '|')) {
        at += *at == '|';
        snprintf(names + strlen(names), room - strlen(names), "%.*s ", (int)strcspn(at, "=|)"), at);
    }
}

static bool paint_result(void *context, const roccv_result *result)
{
    contact_sheet *s = context;
    if (!s->sheet.data && !start_sheet(s, result->input_count))
        return false;
    bool is_input = s->painting != s->job.pipeline;
    int top = 2 * GAP + TITLE_HEIGHT + (int)result->input * row_height(s);
    image_rect place = {GAP + (is_input ? 0 : result->copy * s->views + result->view + 1) *
                                  (s->cell_side + GAP),
                        top + CAPTION_HEIGHT, s->cell_side, s->cell_side};
    image_view cell = view_crop(s->sheet, place);
    for (int y = 0; y < s->cell_side; y++)
        memset(view_row(&cell, y), EMPTY_CELL, shape_row_bytes(cell.shape));

    char caption[sizeof(roccv_error)];
    const char *lack = result->error ? result->error : result->left_out;
    roccv_shape_name shape = roccv_shape_text(result->pixels.shape);
    const char *about = lack ? lack : shape.text;
    if (is_input) {
        draw_label(strip(s, top, LABEL_HEIGHT), result->name, bright);
        snprintf(caption, sizeof caption, "input: %s", about);
    } else {
        const char *view = roccv_pipeline_view(s->painting, result->view);
        if (view)
            snprintf(caption, sizeof caption, "%s: %s", view, about);
        else
            snprintf(caption, sizeof caption, "copy %d: %s", result->copy, about);
    }
    image_rect below = {place.x, place.y + s->cell_side + 2, s->cell_side, LABEL_HEIGHT};
    draw_label(view_crop(s->sheet, below), caption, result->error ? red : dim);
    name_stages(caption, sizeof caption, is_input ? NULL : result->replay);
    draw_label(view_crop(s->sheet, rect_moved(below, 0, CAPTION_HEIGHT)), caption, dim);
    return lack || roccv_paint(result, s->painting, &cell, &s->error);
}

static bool paint_inputs(contact_sheet *s, roccv_error *error)
{
    roccv_pipeline *copy = roccv_pipeline_parse("copy", error);
    if (!copy)
        return false;
    roccv_job job = s->job;
    job.pipeline = s->painting = copy;
    job.repeat = 1;
    roccv_report report;
    bool painted = roccv_run(&job, &report, error);
    roccv_report_free(&report);
    roccv_pipeline_free(copy);
    return painted;
}

static int make_sheet(roccv_job *job, void *context)
{
    contact_sheet *s = context;
    s->views = roccv_pipeline_view_count(job->pipeline);
    job->repeat = job->repeat ? job->repeat : imax(USUAL_DRAWS / s->views, 1);
    if ((job->repeat * s->views + 1) * (s->cell_side + GAP) >= ROCCV_MAX_SIDE)
        return usage_error(&command_preview,
                           "the sheet would be too wide: lower --repeat or --cell");
    job->output.report = s->path; /* so that the job refuses it if it is an input */
    job->observer =
        (roccv_observer){paint_result, s, .wants_pixels = true, .input_limit = (size_t)s->rows};
    if (job->decode.profile == ROCCV_PROFILE_AUTO) /* a sheet has no profile */
        job->decode.profile = ROCCV_PROFILE_SRGB;
    job->annotations.traces_objects = true;
    s->painting = job->pipeline;
    roccv_report report;
    bool completed;
    int status = run_with_progress(*job, (job_runner){0}, true, &report, &completed);
    roccv_report_free(&report);

    roccv_error error = {0};
    if (completed && paint_inputs(s, &error) && roccv_write_image(s->path, s->sheet, &error)) {
        if (!s->quiet)
            fprintf(stderr, "%s: %d of %zu input%s, with %d result%s for each\n", s->path, s->rows,
                    s->input_count, plural(s->input_count), job->repeat,
                    plural((size_t)job->repeat));
    } else if (completed || s->error.status != ROCCV_OK) {
        status = complain_of(s->error.status != ROCCV_OK ? &s->error : &error);
    }
    free(s->sheet.data);
    return status;
}

#define SETTING(field) offsetof(contact_sheet, field)

static const roccv_option sheet_options[] = {
    {"output", "FILE", "the sheet: a .png, a .jpg or another image", SETTING(path), set_image,
     .letter = 'o'},
    {"repeat", "N", "augmented copies of each input (default 4, or fewer with views)",
     SETTING(job.repeat), roccv_set_int, 1, 32},
    {"limit", "N", "show the first N inputs (default 12)", SETTING(rows), roccv_set_int, 1, 256},
    {"cell", "PIXELS", "the side of each image (default 224)", SETTING(cell_side), roccv_set_int,
     32, 1024},
    {"quiet", NULL, "show no summary", SETTING(quiet), .letter = 'q'},
    {0},
};

static int preview(int argc, char **argv)
{
    contact_sheet s = {.rows = 12, .cell_side = 224};
    const option_group groups[] = {{"Sheet", sheet_options, &s},
                                   {"Inputs", input_options, &s.job},
                                   {NULL, annotation_options, &s.job},
                                   {"Pixels", roccv_seed_table, &s.job},
                                   {NULL, roccv_decode_table, &s.job},
                                   {"Speed", roccv_engine_table, &s.job},
                                   {0}};
    operand_list operands;
    int status = options_parse(&command_preview, groups, argc, argv, &operands);
    if (status != KEEP_GOING)
        return status;
    if (operands.count < (s.job.inputs.list.path ? 1 : 2) || !s.path)
        return usage_error(&command_preview,
                           "give a pipeline, some inputs, and -o with an image file");
    if (2 * GAP + TITLE_HEIGHT + s.rows * row_height(&s) > ROCCV_MAX_SIDE)
        return usage_error(&command_preview,
                           "the sheet would be too tall: lower --limit or --cell");
    return with_pipeline(&s.job, operands, make_sheet, &s);
}

const command command_preview = {"preview", "PIPELINE INPUT... -o sheet.png",
                                 "make a contact sheet of each input beside augmented copies of it",
                                 preview};
