/* Findings: what the host reads once the steps have run. */
#include "lib/base/error.h"
#include "lib/plan/lower.h"

bool plan_wants_measures(const image_plan *plan)
{
    return plan->options->takes_measures;
}

void plan_add_finding(image_plan *plan, plan_finding finding)
{
    finding.source.earlier = stage_earlier_of_its_kind(plan->options->pipeline, plan->stage);
    finding.position = plan->position;
    finding.first_move = plan->moves.count;
    plan->failed = plan->failed || !array_append(&plan->findings, plan->error, finding);
}

bool plan_report(image_plan *plan, const plan_finding *finding, roccv_error *error)
{
    if (finding == plan->findings.items)
        measures_clear(&plan->measures);
    plan->error = error;
    if (finding->report(plan, finding))
        return true;
    error_prefix(error, "%s",
                 pipeline_stage_at(plan->options->pipeline, finding->position - 1)->def->name);
    return false;
}
