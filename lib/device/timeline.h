/* Where the time goes. Each thread and each GPU queue keeps a timeline of its own. */
#pragma once

#include "lib/plan/follow.h"

/* In the order in which a report lists them. */
typedef enum {
    WORK_START_UP,
    WORK_READ,
    WORK_PLAN,
    WORK_DECODE,
    WORK_UPLOAD,
    WORK_STAGE,                             /* plus wave_stage() */
    WORK_MASK = WORK_STAGE + MASK_POSITION, /* reading, moving and writing it */
    WORK_DOWNLOAD,
    WORK_HASH,
    WORK_ENCODE,
    WORK_WRITE,
    WORK_COUNT
} work_kind;

typedef struct {
    bool on_gpu, keeps_spans;
    int track;
    double mark; /* when the work now under way began */
    double seconds[WORK_COUNT];
    uint16_t fused_to[MAX_STAGES + 1]; /* the last stage of the group that begins with each */
    ARRAY(roccv_span) spans;           /* with a work_kind as the step */
} timeline;

void timeline_add(timeline *line, int work, double start, double seconds);

/* For the next three, work that is not timed has a NULL timeline. */

/* Charges the time since the mark to `work`, and moves the mark. */
void timeline_lap(timeline *line, int work);

/* Moves the mark, after waiting. */
void timeline_resume(timeline *line);

/* Learns which stages the plan has fused, to name the groups by. */
void timeline_note_plan(timeline *line, const image_plan *plan);

/* Fills in the report's steps and spans, with times counted from `origin`. */
bool timelines_report(const timeline *lines, int count, const roccv_pipeline *pipeline,
                      double origin, roccv_report *report, roccv_error *error);

/* The stages from `first` to `last` of a plan's numbering, as "gauss+normalize". */
void name_stage_group(char *name, size_t size, const roccv_pipeline *pipeline, int first, int last);
