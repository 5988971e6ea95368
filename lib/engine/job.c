#include "lib/engine/job.h"

#include "lib/annotations/annotations.h"
#include "lib/pipeline/format.h"

enum { DRAWS_PER_TASK = 8 };

void job_prepare(engine_job *job, const roccv_job *request)
{
    *job = (engine_job){.seed = request->seed,
                        .copies = imax(request->repeat, 1),
                        .views = roccv_pipeline_view_count(request->pipeline),
                        .partner_window = pipeline_partner_window(request->pipeline),
                        .has_measures = pipeline_has_measures(request->pipeline),
                        .looks = pipeline_looks(request->pipeline),
                        .engine = engine_resolve(request->engine),
                        .decode = request->decode,
                        .planning = {.pipeline = request->pipeline,
                                     .level = request->engine.no_fuse ? PLAN_UNFUSED : PLAN_FUSED,
                                     .max_pixels = request->decode.max_pixels,
                                     .replay = request->observer.wants_pixels,
                                     .largest = job->largest,
                                     .samples_boxes = request->annotations.samples_boxes,
                                     .traces_objects = annotations_are_traced(request)}};
    /* Draws that choose their own size of decode cannot share one. */
    job->draws_per_task =
        job->decode.fast_decode ? 1 : iclamp(DRAWS_PER_TASK / job->views, 1, job->copies);
    result_format format = pipeline_format(request->pipeline, TYPE_U8);
    job->decode.drops_alpha |= format.drops_alpha;
    if (format.normalised || job->partner_window)
        roccv_default_to_rgb(&job->decode);
    if (request->pipeline->stages.items->def->takes_classes &&
        (job->decode.color == ROCCV_COLOR_AUTO || job->decode.keeps_bands)) {
        job->decode.color = ROCCV_COLOR_INDEX;
        job->decode.keeps_bands = false;
    }
    if (job->decode.color == ROCCV_COLOR_AUTO)
        job->decode.color = ROCCV_COLOR_KEEP;
}
