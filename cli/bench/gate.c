/* The regression gate. Other programs can only slow a row down, so it is judged by its least
 * disturbed work, and fails only if it is slow every time that it is measured. */
#include "cli/bench/sweep.h"

enum { TRIALS_PER_RETRY = 4 };

static size_t mark_suspects(sweep_state *sweep, const cJSON *baseline)
{
    size_t suspects = 0;
    FOR_EACH_ROW (row, sweep) {
        if (row->json && row->wanted)
            judge_noisy_row(row->json, find_row(baseline, row->json),
                            sweep->settings->outputs.max_regression);
        row->wanted = has_verdict(row->json, "slower");
        suspects += row->wanted;
    }
    return suspects;
}

int gate_check(sweep_state *sweep, const cJSON *baseline, cJSON **results)
{
    const sweep_settings *settings = sweep->settings;
    size_t suspects = mark_suspects(sweep, baseline);
    if (suspects > 0)
        complain(ROCCV_OK, "measuring %zu suspect row%s again, for up to %g s (--patience)",
                 suspects, plural(suspects), settings->patience);
    double deadline = roccv_clock() + settings->patience;
    for (bool patient = true; suspects > 0 && patient; patient = roccv_clock() < deadline) {
        int status = sweep_pass(sweep, TRIALS_PER_RETRY);
        if (status != ROCCV_OK)
            return status;
        suspects = mark_suspects(sweep, baseline);
    }

    /* A GPU that has gone, or a stage that no longer takes the images, must not pass for no slower.
     */
    *results = sweep_results(sweep);
    const cJSON *old;
    cJSON_ArrayForEach (old, field_of(baseline, "results"))
        if (!find_row(*results, old))
            add_missing_row(*results, old, option_leaving_out(settings, old));
    return give_verdict(*results, baseline, settings->baseline);
}
