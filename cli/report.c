#include "cli/report.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/json.h"

static const char *device_word(bool on_gpu)
{
    return on_gpu ? "gpu" : "cpu";
}

void print_summary(const roccv_report *report)
{
    fprintf(stderr, "%zu image%s", report->images, report->images == 1 ? "" : "s");
    if (report->images)
        fprintf(stderr, ", %s,",
                report->mixed_shapes ? "mixed shapes" : roccv_shape_text(report->shape).text);
    fprintf(stderr, " on %s (%s) in %.2f s: %.0f images/s", device_word(report->on_gpu),
            report->device_name, report->seconds, (double)report->images / report->seconds);
    if (report->classes)
        fprintf(stderr, "; %zu class%s", report->classes, report->classes == 1 ? "" : "es");
    if (report->resumed)
        fprintf(stderr, "; %zu already done", report->resumed);
    for (int reason = ROCCV_NOT_LEFT_OUT + 1; reason < ROCCV_REASON_COUNT; reason++)
        if (report->left_out[reason])
            fprintf(stderr, "; %zu left out (%s)", report->left_out[reason],
                    roccv_reason_names[reason]);
    if (report->failed)
        fprintf(stderr, "; %zu failed", report->failed);
    if (report->skipped.count)
        fprintf(stderr, "; %zu other file%s skipped (%s)", report->skipped.count,
                report->skipped.count == 1 ? "" : "s",
                roccv_describe_skipped(&report->skipped).text);
    fputc('\n', stderr);
}

/* Not getrusage, whose figure begins at the size of the process that started this one. */
static double peak_memory_bytes(void)
{
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    double kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtod(line + strlen(key), NULL);
    fclose(status);
    return kibibytes * 1024;
}

int write_report(const char *path, const roccv_job *job, const roccv_report *report)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "roccv_report", 1);
    cJSON_AddStringToObject(json, "version", ROCCV_VERSION);
    cJSON_AddItemToObject(json, "machine",
                          json_machine(report->on_gpu ? report->device_name : NULL));
    cJSON_AddStringToObject(json, "pipeline", roccv_pipeline_text(job->pipeline));
    cJSON_AddStringToObject(json, "device", device_word(report->on_gpu));
    cJSON_AddNumberToObject(json, "threads", report->threads);
    cJSON_AddNumberToObject(json, "batch", report->batch);
    cJSON_AddNumberToObject(json, "images", (double)report->images);
    cJSON_AddNumberToObject(json, "failed", (double)report->failed);
    cJSON *left_out = cJSON_AddObjectToObject(json, "left_out");
    for (int reason = ROCCV_NOT_LEFT_OUT + 1; reason < ROCCV_REASON_COUNT; reason++)
        cJSON_AddNumberToObject(left_out, roccv_reason_names[reason],
                                (double)report->left_out[reason]);
    cJSON_AddNumberToObject(json, "resumed", (double)report->resumed);
    cJSON_AddNumberToObject(json, "classes", (double)report->classes);
    json_add_skipped(json, &report->skipped);
    cJSON *decoded = cJSON_AddObjectToObject(json, "decoded");
    cJSON_AddNumberToObject(decoded, "cpu", (double)report->decoded_on_cpu);
    cJSON_AddNumberToObject(decoded, "gpu", (double)report->decoded_on_gpu);
    cJSON_AddNumberToObject(json, "seconds", report->seconds);
    cJSON_AddNumberToObject(json, "images_per_s", (double)report->images / report->seconds);
    cJSON *batch = cJSON_AddObjectToObject(json, "batch_ms");
    cJSON_AddNumberToObject(batch, "p50", report->batch_p50_ms);
    cJSON_AddNumberToObject(batch, "p95", report->batch_p95_ms);
    cJSON_AddNumberToObject(json, "peak_memory_bytes", peak_memory_bytes());

    cJSON *steps = cJSON_AddArrayToObject(json, "steps");
    for (size_t i = 0; i < report->step_count; i++) {
        cJSON *step = cJSON_CreateObject();
        cJSON_AddStringToObject(step, "name", report->steps[i].name);
        cJSON_AddStringToObject(step, "device", device_word(report->steps[i].on_gpu));
        cJSON_AddNumberToObject(step, "seconds", report->steps[i].seconds);
        cJSON_AddItemToArray(steps, step);
    }
    return json_write(path, json);
}
