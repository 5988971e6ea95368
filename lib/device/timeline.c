#include "lib/device/timeline.h"

#include <stdio.h>
#include <stdlib.h>

void timeline_add(timeline *line, int work, double start, double seconds)
{
    line->seconds[work] += seconds;
    /* A trace that runs out of memory ends early, rather than ending the job. */
    if (line->keeps_spans)
        line->keeps_spans = array_append(&line->spans, &(roccv_error){0},
                                         (roccv_span){work, line->track, start, seconds});
}

void timeline_lap(timeline *line, int work)
{
    if (!line)
        return;
    double start = line->mark;
    timeline_resume(line);
    timeline_add(line, work, start, line->mark - start);
}

void timeline_resume(timeline *line)
{
    if (line)
        line->mark = roccv_clock();
}

void timeline_note_plan(timeline *line, const image_plan *plan)
{
    for (int i = 1; line && i < plan_node_count(plan); i++) {
        const plan_node *node = plan_node_at(plan, i);
        if (node_is_step(node) && node->last_stage > line->fused_to[node->first_stage])
            line->fused_to[node->first_stage] = (uint16_t)node->last_stage;
    }
}

void name_stage_group(char *name, size_t size, const roccv_pipeline *pipeline, int first, int last)
{
    name[0] = '\0';
    for (int stage = first; stage <= imax(first, last); stage++)
        snprintf(name + strlen(name), size - strlen(name), "%s%s", stage > first ? "+" : "",
                 stage == 0               ? "orient"
                 : stage == MASK_POSITION ? "mask"
                                          : pipeline_stage_at(pipeline, stage - 1)->def->name);
}

static roccv_step_time total_of(const timeline *lines, int count, const roccv_pipeline *pipeline,
                                int work, bool on_gpu)
{
    static const char *const names[WORK_COUNT] = {
        [WORK_START_UP] = "start-up", [WORK_READ] = "read",     [WORK_PLAN] = "plan",
        [WORK_DECODE] = "decode",     [WORK_UPLOAD] = "upload", [WORK_DOWNLOAD] = "download",
        [WORK_MASK] = "mask",         [WORK_HASH] = "hash",     [WORK_ENCODE] = "encode",
        [WORK_WRITE] = "write"};
    roccv_step_time total = {.on_gpu = on_gpu};
    int last_stage = 0;
    for (const timeline *line = lines; line < lines + count; line++) {
        total.seconds += line->on_gpu == on_gpu ? line->seconds[work] : 0;
        last_stage = names[work] ? 0 : imax(last_stage, line->fused_to[work - WORK_STAGE]);
    }
    if (names[work])
        snprintf(total.name, sizeof total.name, "%s", names[work]);
    else if (total.seconds > 0)
        name_stage_group(total.name, sizeof total.name, pipeline, work - WORK_STAGE, last_stage);
    return total;
}

bool timelines_report(const timeline *lines, int count, const roccv_pipeline *pipeline,
                      double origin, roccv_report *report, roccv_error *error)
{
    ARRAY(roccv_step_time) steps = {0};
    ARRAY(roccv_span) spans = {0};
    int step_of[WORK_COUNT][2];
    bool ok = true;
    for (int work = 0; work < WORK_COUNT; work++)
        for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
            roccv_step_time total = total_of(lines, count, pipeline, work, on_gpu);
            step_of[work][on_gpu] = (int)steps.count;
            ok = ok && (total.seconds == 0 || array_append(&steps, error, total));
        }

    for (const timeline *line = lines; line < lines + count; line++)
        for (size_t i = 0; ok && i < line->spans.count; i++) {
            roccv_span span = line->spans.items[i];
            span.step = step_of[span.step][line->on_gpu];
            span.start -= origin;
            ok = span.seconds == 0 || array_append(&spans, error, span);
        }

    report->steps = steps.items;
    report->step_count = steps.count;
    report->spans = spans.items;
    report->span_count = spans.count;
    return ok;
}

void roccv_report_free(roccv_report *report)
{
    free(report->steps);
    free(report->spans);
    *report = (roccv_report){0};
}
