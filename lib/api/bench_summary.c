/* From the times at which work ended to rates, percentiles and noise. */
#include <stdlib.h>

#include "lib/api/bench.h"
#include "lib/base/error.h"
#include "lib/base/statistics.h"

/* Other programs only ever add time, so the quickest work is what repeats. */
#define UNDISTURBED_FRACTION 0.02
#define DISTURBED_FRACTION 0.95

/* Even on an idle machine, each process has its data at other addresses. */
#define LEAST_MARGIN 1.02

/* Units that are under way together tend to end together, so an interval spans all the lanes. */
static size_t list_intervals(const bench_record *record, double *seconds)
{
    size_t span = record->lanes > record->units_per_batch ? record->lanes : record->units_per_batch;
    span = span < record->units ? span : record->units;
    size_t count = 0;
    for (size_t end = span; end <= record->units; end += record->units_per_batch)
        seconds[count++] = (record->ends[end] - record->ends[end - span]) *
                           (double)record->units_per_batch / (double)span;
    return count;
}

/* What a batch costs, judged by each `group` of units. */
static size_t list_costs(const bench_record *record, size_t group, double *seconds)
{
    if (!record->costs)
        return list_intervals(record, seconds);
    size_t count = record->units / group;
    memset(seconds, 0, count * sizeof *seconds);
    for (size_t unit = 0; unit < count * group; unit++)
        seconds[unit / group] +=
            record->costs[unit] * (double)record->units_per_batch / (double)group;
    return count;
}

static double noise_of(double *seconds, size_t count)
{
    if (count < 2)
        return 0;
    double first = percentile(seconds, count / 2, UNDISTURBED_FRACTION);
    double second = percentile(seconds + count / 2, count - count / 2, UNDISTURBED_FRACTION);
    return 100 * fabs(first - second) / (first + second) * 2;
}

static void keep_samples(const double *seconds, size_t count, roccv_timing *timing)
{
    timing->sample_count = count < ROCCV_MOST_SAMPLES ? count : ROCCV_MOST_SAMPLES;
    for (size_t i = 0; i < timing->sample_count; i++)
        timing->samples_ms[i] = 1e3 * seconds[i * count / timing->sample_count];
}

bool bench_summarise(const bench_record *record, int batch, roccv_timing *timing,
                     roccv_error *error)
{
    timing->steps = record->units / record->units_per_batch;
    double *seconds = malloc(record->units * sizeof *seconds);
    if (!seconds)
        return FAIL_NO_MEMORY(error);

    double elapsed = percentile(record->ends, record->units + 1, 1) - record->ends[0];
    timing->images_per_s =
        (double)record->units * batch / (double)record->units_per_batch / elapsed;
    timing->bytes_per_s = record->bytes / elapsed;

    size_t count = list_intervals(record, seconds);
    keep_samples(seconds, count, timing);
    timing->p50_ms = 1e3 * percentile(seconds, count, 0.5);
    timing->p95_ms = 1e3 * percentile(seconds, count, 0.95);

    /* A busy machine has many more quiet moments as long as an image than as long as a batch. */
    count = list_costs(record, record->units_are_alike ? 1 : record->units_per_batch, seconds);
    timing->noise_pct = noise_of(seconds, count);
    double least_seconds = percentile(seconds, count, UNDISTURBED_FRACTION);
    timing->peak_ratio = batch / least_seconds / timing->images_per_s;

    /* Neighbours stay for longer than a trial, so its parts agree far better than repeats do. A
     * repeat may run wholly at the pace of this one's slow batches, or gain as much. */
    count = list_costs(record, record->units_per_batch, seconds);
    double spread = percentile(seconds, count, DISTURBED_FRACTION) / least_seconds;
    timing->peak_margin = timing->sample_count < 2 ? NAN : fmax(spread, LEAST_MARGIN);
    free(seconds);
    return true;
}
