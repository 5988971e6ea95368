/* Running the steps so far ahead of time, in a copy of the plan. */
#include "lib/plan/lower.h"
#include "lib/plan/passes.h"

#define COPY(to, from, error)                  \
    (array_resize(to, (from)->count, error) && \
     ((from)->count == 0 ||                    \
      memcpy((to)->items, (from)->items, (from)->count * sizeof *(from)->items)))

static bool copy_steps(image_plan *to, const image_plan *from)
{
    roccv_error *error = from->error;
    if (!plan_begin(to, from->options, from->nodes.items->shape, 1, from->position, error))
        return false;
    to->current = from->current;
    to->side_count = from->side_count;
    to->stage = from->stage;
    to->stage_type = from->stage_type;
    to->applied_count = 1;
    return COPY(&to->nodes, &from->nodes, error) && COPY(&to->ops, &from->ops, error) &&
           COPY(&to->pieces, &from->pieces, error) &&
           (from->constants.size == 0 ||
            buffer_append(&to->constants, from->constants.data, from->constants.size, error));
}

const plan_finding *plan_look(image_plan *plan, int (*prepare)(image_plan *plan))
{
    const pixel_viewer *viewer = &plan->options->viewer;
    image_plan *own = viewer->spare;
    plan->has_drawn = true;
    if (plan->partner_count > 0)
        plan_reject(plan, "it must see the pixels first, which it cannot in a mosaic");
    if (plan->failed || !viewer->run)
        return NULL;
    plan->failed = !copy_steps(own, plan);
    if (plan->failed)
        return NULL;
    int reduction = prepare(own);
    plan_add_finding(own, (plan_finding){.image = reduction ? (plan_value){0} : plan_current(own),
                                         .reduction = reduction});
    emit_crop(own, (image_rect){0, 0, 1, 1});
    plan->failed = !plan_finish(own) || !viewer->run(viewer->state, own, plan->error);
    return plan->failed ? NULL : own->findings.items;
}
