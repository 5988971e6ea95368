/* A long job has millions of spans, so they are printed as they come rather than kept as a tree. */
#include "cli/trace.h"

#include <cJSON.h>
#include <stdlib.h>

#include "cli/command.h"

enum { FIRST_QUEUE_TRACK = 5000, TRACKS_PER_JOB = 10000 };

static bool begin(trace_file *trace)
{
    if (!trace->stream && (trace->stream = open_memstream(&trace->text, &trace->size)))
        fputs("{\"displayTimeUnit\": \"ms\", \"traceEvents\": [", trace->stream);
    trace->failed |= !trace->stream;
    return trace->stream;
}

static void name_process(trace_file *trace, const char *title)
{
    char *valid = roccv_as_utf8(title);
    cJSON *string = valid ? cJSON_CreateString(valid) : NULL;
    char *quoted = cJSON_PrintUnformatted(string);
    if (quoted)
        fprintf(trace->stream,
                "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":%s}}",
                trace->jobs > 1 ? "," : "", trace->jobs, quoted);
    trace->failed |= !quoted;
    free(quoted);
    cJSON_Delete(string);
    free(valid);
}

void trace_add(trace_file *trace, const char *title, const roccv_report *report)
{
    if (!begin(trace))
        return;
    trace->jobs++;
    name_process(trace, title);
    double origin = trace->seconds;
    long long track = -1, track_end = 0;
    for (size_t i = 0; i < report->span_count; i++) {
        const roccv_span *span = &report->spans[i];
        const roccv_step_time *step = &report->steps[span->step];
        long long previous = track;
        track = (long long)trace->jobs * TRACKS_PER_JOB + step->on_gpu * FIRST_QUEUE_TRACK +
                span->track;
        if (track != previous) {
            fprintf(trace->stream,
                    ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%lld,"
                    "\"args\":{\"name\":\"%s %d\"}}",
                    trace->jobs, track, step->on_gpu ? "GPU queue" : "CPU thread", span->track);
            track_end = 0;
        }
        /* Perfetto drops a slice that overlaps the last, if only by a rounding or by the skew of a
         * GPU's clock. Whole microseconds are exact in every reader. */
        long long start = llround((origin + span->start) * 1e6);
        long long end = llround((origin + span->start + span->seconds) * 1e6);
        start = start > track_end ? start : track_end;
        track_end = end > start ? end : start;
        fprintf(
            trace->stream,
            ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%lld,\"ts\":%lld,\"dur\":%lld}",
            step->name, trace->jobs, track, start, track_end - start);
        trace->seconds = fmax(trace->seconds, (double)track_end * 1e-6);
    }
}

int trace_write(trace_file *trace, const char *path)
{
    if (begin(trace)) {
        fputs("\n]}\n", trace->stream);
        trace->failed |= ferror(trace->stream) != 0;
        trace->failed |= fclose(trace->stream) != 0;
    }
    roccv_error error = {ROCCV_MACHINE_FAILED, "out of memory"};
    bool written = !trace->failed && roccv_write_file(path, trace->text, trace->size, &error);
    free(trace->text);
    return written ? ROCCV_OK : complain_of(&error);
}
