/* roccv bench: the order in which things are done. */
#include "cli/bench/sweep.h"

static int measure(sweep_state *sweep, const sweep_settings *settings, const cJSON *baseline)
{
    int status = sweep_open(sweep, settings, baseline);
    if (status == ROCCV_OK && baseline) {
        cJSON *machine = sweep_machine(sweep);
        if (!is_same_machine(baseline, machine, settings->baseline, ROCCV_BAD_USAGE))
            status = ROCCV_BAD_USAGE;
        cJSON_Delete(machine);
    }
    for (int round = 0; round < settings->rounds && status == ROCCV_OK; round++)
        status = sweep_pass(sweep, 1);
    return status;
}

/* A row must be the work of the device that it names, so the sweep begins again. */
static int measure_on_cpu_instead(sweep_state *sweep, sweep_settings *settings,
                                  const cJSON *baseline)
{
    complain(ROCCV_OK, "warning: moved to the CPU");
    sweep_close(sweep);
    settings->axes[AXIS_DEVICE].values->device = (roccv_device){ROCCV_DEVICE_CPU};
    settings->is_typed[AXIS_DEVICE] = false;
    return measure(sweep, settings, baseline);
}

static int conclude(sweep_state *sweep, const cJSON *baseline)
{
    const sweep_settings *settings = sweep->settings;
    bool compares = baseline || settings->against;
    cJSON *results = compares ? NULL : sweep_results(sweep);
    int status = baseline   ? gate_check(sweep, baseline, &results)
                 : compares ? race_builds(sweep, &results)
                            : ROCCV_OK;
    if (results && (compares || !prints_as_it_goes(settings))) {
        fputs(prints_as_it_goes(settings) ? "\n" : "", sweep->table);
        print_table(sweep->table, results);
    }
    status = results_write(results, settings->outputs, imax(status, sweep->status));
    cJSON_Delete(results);
    return status;
}

static int run_sweep(sweep_settings *settings, const cJSON *baseline)
{
    sweep_state sweep;
    int status = measure(&sweep, settings, baseline);
    if (status == ROCCV_MACHINE_FAILED && settings->may_leave_gpu)
        status = measure_on_cpu_instead(&sweep, settings, baseline);
    /* Until the inputs have been listed, the report's path may be one of them. */
    if (status == ROCCV_OK)
        status = conclude(&sweep, baseline);
    else if (sweep.has_read_inputs || settings->job.inputs.path_count == 0)
        status = results_write(NULL, settings->outputs, status);
    if (sweep.trace.stream || sweep.trace.failed)
        status = imax(status, trace_write(&sweep.trace, settings->trace));
    sweep_close(&sweep);
    return status;
}

static int run(int argc, char **argv)
{
    sweep_settings settings;
    cJSON *baseline = NULL;
    int status = settings_parse(&settings, argc, argv, &baseline);
    if (status == KEEP_GOING)
        status = run_sweep(&settings, baseline);
    settings_free(&settings);
    cJSON_Delete(baseline);
    return status;
}

const command command_bench = {"bench", "[PIPELINE] [INPUT...]",
                               "time pipelines, or every stage, and catch slowdowns", run};
