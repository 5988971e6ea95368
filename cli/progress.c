#include "cli/progress.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/signals.h"
#include "cli/warnings.h"

enum { BAR_WIDTH = 24 };
#define REDRAW_SECONDS 0.1

typedef struct {
    roccv_observer inner;
    const roccv_decode_options *decode;
    size_t unconverted; /* arrays that are not as --color or --dtype asks */
    bool has_bar, bar_is_shown;
    int copies;
    double began, drawn;
    size_t last_named; /* one past the input that was last complained of */
    warning_list warnings;
} progress;

static void erase_bar(progress *p)
{
    if (p->bar_is_shown)
        fputs("\r\033[K", stderr);
    p->bar_is_shown = false;
}

static void draw_bar(progress *p, size_t done, size_t total)
{
    double now = roccv_clock();
    if (now - p->drawn < REDRAW_SECONDS)
        return;
    double rate = (double)done / (now - p->began);
    long left = lround((double)(total - done) / rate);
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; total && i < BAR_WIDTH; i++)
        bar[i] = i < BAR_WIDTH * done / total ? '#' : '.';
    if (total)
        fprintf(stderr, "\r[%s] %zu/%zu  %.0f images/s  %ld:%02ld left\033[K", bar, done, total,
                rate, left / 60, left % 60);
    else
        fprintf(stderr, "\r%zu  %.0f images/s\033[K", done, rate);
    p->bar_is_shown = true;
    p->drawn = now;
}

static bool on_result(void *context, const roccv_result *result)
{
    progress *p = context;
    p->unconverted += result->copy == 0 && result->array.channels &&
                      !roccv_array_is_as_asked(result->array, p->decode);
    if (result->warning && result->copy == 0)
        warnings_add(&p->warnings, result->path, result->warning);
    if (result->error && p->last_named != result->input + 1) {
        erase_bar(p);
        complain(ROCCV_BAD_INPUT, "%s: %s", result->path, result->error);
        p->last_named = result->input + 1;
    }
    if (p->has_bar)
        draw_bar(p, result->input * p->copies + imin(result->copy + 1, p->copies),
                 result->input_count * p->copies);
    return !signal_has_come() &&
           (!p->inner.on_result || p->inner.on_result(p->inner.context, result));
}

static void warn_of_boxes(const char *path, roccv_box_counts boxes)
{
    struct stat status;
    if (boxes.clipped || boxes.dropped)
        complain(ROCCV_OK,
                 "%s: warning: of the boxes, %zu clipped at the image's edge, and %zu dropped as "
                 "empty or outside it; %s, width and height, not two corners",
                 path, boxes.clipped, boxes.dropped,
                 stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? "a box is its centre"
                                                                     : "a bbox is x, y");
    if (boxes.orphans)
        complain(ROCCV_OK,
                 "%s: warning: %zu annotation%s left out, whose \"image_id\" is no image's", path,
                 boxes.orphans, plural(boxes.orphans));
}

int run_with_progress(roccv_job job, job_runner runner, bool quiet, roccv_report *report,
                      bool *completed)
{
    progress p = {job.observer, &job.decode, .has_bar = !quiet && isatty(STDERR_FILENO),
                  .copies = imax(job.repeat, 1)};
    p.began = p.drawn = roccv_clock();
    job.observer.on_result = on_result;
    job.observer.context = &p;

    signals_catch();
    roccv_error error;
    *completed = runner.run ? runner.run(&job, runner.context, report, &error)
                            : roccv_run(&job, report, &error);
    erase_bar(&p);
    warnings_print(&p.warnings);
    signals_obey();
    if (!*completed)
        return complain_of(&error);
    if (report->gpu_trouble.status != ROCCV_OK)
        complain(ROCCV_OK, "warning: %s; moved to %s", report->gpu_trouble.message,
                 report->on_gpu ? "smaller batches" : "the CPU");
    if (report->lost_depth)
        complain(ROCCV_OK, "warning: " ROCCV_WARNING_LOST_DEPTH);
    if (report->kept_profiles)
        complain(ROCCV_OK, "warning: %zu input%s: " ROCCV_WARNING_KEPT_PROFILE,
                 report->kept_profiles, plural(report->kept_profiles));
    if (p.unconverted && !runner.is_recorded)
        complain(
            ROCCV_OK,
            "warning: --color and --dtype are for image files, and left %zu array%s unchanged; "
            "use the stages gray, channels and convert",
            p.unconverted, plural(p.unconverted));
    warn_of_boxes(job.annotations.boxes, report->boxes);
    return report->failed ? ROCCV_BAD_INPUT : ROCCV_OK;
}
