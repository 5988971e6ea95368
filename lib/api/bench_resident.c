/* Times a pipeline on images that are already in the device's memory.
 *
 * Lanes take units of work as they come free, so none waits for another at the end of a batch. A
 * unit is a job that is done at once, as a call from Python is. On the CPU a lane is a worker and
 * its unit an image. On a GPU a lane is a queue and its unit a batch, which it plans while the
 * other queues keep the card busy. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "lib/api/bench.h"
#include "lib/base/error.h"
#include "lib/base/threads.h"

/* A GPU's buffers have settled on their size by the third batch. */
enum { GPU_WARM_UP_BATCHES = 3, SAMPLED_DRAWS = 64, MOST_UNITS = 1 << 24 };
#define WARM_UP_SHARE 0.1
#define MOST_WARM_UP_SECONDS 0.1

typedef struct race_lane race_lane;

typedef struct {
    size_t unit;
    double end, cost;
} unit_time;

typedef struct {
    roccv_bench *bench;
    const engine_job *job;
    bool (*work)(race_lane *self, size_t unit);
    race_lane *lanes;
    timeline *times; /* of each lane's thread and its queue */
    int lane_count;
    int team; /* the threads that one lane may use */

    bench_record record;
    size_t unit_limit;
    double began, deadline;
    atomic_size_t next_unit;
} race_state;

struct race_lane {
    race_state *race;
    pthread_t thread;
    size_t done;
    double bytes;
    ARRAY(unit_time) finished;
    roccv_error error;

    int slot_count; /* its share of a batch, on the CPU */
    byte_buffer output;
    bench_images images;
    engine_job job;
    at_once_engine engine;
};

/* As in a user's program, a batch's results lie side by side, where the last batch's did. Once they
 * are well beyond the caches, more memory would change no figure. */
static uint8_t *next_output(race_lane *self, size_t bytes)
{
    size_t most = 2 * bench_beyond_host_caches(self->race->bench) / (size_t)self->race->lane_count;
    if (self->done % self->slot_count == 0 || self->output.size + bytes > most)
        self->output.size = 0;
    return buffer_extend(&self->output, align_up(bytes, PLAN_ALIGNMENT), &self->error);
}

static bool count_traffic(void *state, sample_result *result, roccv_error *error)
{
    race_lane *self = state;
    if (result->state == RESULT_FAILED) {
        error_set(error, ROCCV_BAD_INPUT, "%s", result->failure);
        bench_name_fault(self->race->bench, self->images.first + result->sample->index, error);
        return false;
    }
    self->bytes += (double)bench_traffic(&result->parts->plan);
    return true;
}

static bool place_on_host(void *state, sample_result *const *results, size_t count,
                          roccv_error *error)
{
    (void)error; /* the lane has its own */
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += results[i]->parts->is_due
                     ? align_up(shape_bytes(results[i]->parts->pixels.shape), PLAN_ALIGNMENT)
                     : 0;
    uint8_t *memory = next_output(state, bytes);
    for (size_t i = 0; memory && i < count && bytes > 0; i++) {
        result_part *picture = results[i]->parts;
        picture->is_placed = true;
        picture->pixels.data = memory;
        memory += align_up(shape_bytes(picture->pixels.shape), PLAN_ALIGNMENT);
    }
    return memory || bytes == 0;
}

static bool run_pipeline(race_lane *self, size_t unit)
{
    self->images.first = unit * self->job.source.count;
    return at_once_run(&self->engine, &self->job, (caller_stream){0}, &self->error);
}

typedef struct {
    uint8_t *to;
    const uint8_t *from;
    size_t bytes, parts;
} divided_copy;

static void copy_part(void *context, size_t part, int thread)
{
    (void)thread;
    const divided_copy *copy = context;
    size_t first = copy->bytes * part / copy->parts, end = copy->bytes * (part + 1) / copy->parts;
    memcpy(copy->to + first, copy->from + first, end - first);
}

static bool copy_on_cpu(race_lane *self, size_t unit)
{
    image_view input = bench_view(self->race->bench, unit);
    size_t bytes = shape_bytes(input.shape);
    uint8_t *output = next_output(self, bytes);
    if (!output)
        return false;
    size_t parts = (size_t)iclamp((int)(bytes >> 19), 1, self->race->team);
    threads_share(parts, (int)parts, copy_part, &(divided_copy){output, input.data, bytes, parts});
    self->bytes += 2 * (double)bytes;
    return true;
}

/* In one piece, however small the images: it stands for the best that the memory can do. */
static bool copy_on_gpu(race_lane *self, size_t unit)
{
    const roccv_bench *bench = self->race->bench;
    size_t bytes = bench->set_count * bench->set_bytes / GPU_QUEUES / 256 * 256;
    gpu_executor *gpu = &self->engine.batches->executor;
    self->bytes += 2 * (double)bytes;
    return gpu_buffer_reserve(&bench->gpu, &gpu->output, bytes, &self->error) &&
           gpu_transfer(gpu, GPU_COPY, gpu->output.data,
                        bench->gpu_pixels.data + unit % GPU_QUEUES * bytes, bytes, &self->error) &&
           gpu_wait(gpu, 0, &self->error);
}

static bool do_unit(race_lane *self, size_t unit)
{
    bool ok = self->race->work(self, unit);
    self->done++;
    return ok;
}

static void *warm_up(void *context)
{
    race_lane *self = context;
    race_state *race = self->race;
    size_t least = race->bench->gpu.backend ? GPU_WARM_UP_BATCHES : (size_t)self->slot_count;
    while ((self->done < least || roccv_clock() < race->deadline) &&
           do_unit(self, race->next_unit++))
        continue;
    self->bytes = 0;
    return NULL;
}

/* It stands still while another program has the core. A lane with a team has no such clock. */
static double own_clock(const race_state *race)
{
    struct timespec now;
    clock_gettime(race->team == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void *run_timed(void *context)
{
    race_lane *self = context;
    race_state *race = self->race;
    const bench_record *record = &race->record;
    double now = roccv_clock(), mark = own_clock(race);
    while (race->next_unit < record->units_per_batch || now < race->deadline) {
        size_t unit = race->next_unit++;
        if (unit >= race->unit_limit || !do_unit(self, unit))
            break;
        now = roccv_clock();
        unit_time time = {unit, now, own_clock(race) - mark};
        mark += time.cost;
        if (!array_append(&self->finished, &self->error, time))
            break;
    }
    return NULL;
}

/* A figure is for a number of threads, so it is a failure if one cannot be had. */
static bool run_lanes(race_state *race, void *(*loop)(void *), double seconds, roccv_error *error)
{
    race->next_unit = 0;
    race->began = roccv_clock();
    race->deadline = race->began + seconds;
    int started = 0;
    while (started < race->lane_count &&
           pthread_create(&race->lanes[started].thread, NULL, loop, &race->lanes[started]) == 0)
        started++;
    bool ok =
        started == race->lane_count || FAIL(error, ROCCV_MACHINE_FAILED, "cannot start a thread");
    for (race_lane *lane = race->lanes; lane < race->lanes + started; lane++) {
        pthread_join(lane->thread, NULL);
        if (lane->error.status != ROCCV_OK)
            ok = FAIL(error, lane->error.status, "%s", lane->error.message);
    }
    roccv_bench_info *info = &race->bench->info;
    size_t images = race->next_unit * info->engine.batch / race->record.units_per_batch;
    race->bench->first_set += images / info->images + 1;
    return ok;
}

static bool open_lane(race_state *race, int index, bool traced, roccv_error *error)
{
    static const sink_type on_cpu = {NEEDS_MEASURES, .place = place_on_host,
                                     .commit = count_traffic},
                           on_gpu = {NEEDS_MEASURES, .commit = count_traffic};
    const roccv_bench *bench = race->bench;
    bool has_gpu = bench->gpu.backend;
    int batch = bench->info.engine.batch;
    race_lane *self = &race->lanes[index];
    timeline *times = &race->times[2 * (size_t)index];
    times[0] = (timeline){.track = index};
    times[1] = (timeline){.on_gpu = true, .track = index};
    *self = (race_lane){race, .slot_count = (batch + index) / race->lane_count, .images = {bench},
                        .job = *race->job};
    self->job.engine.threads = race->team;
    self->job.source = bench_source(&self->images, has_gpu ? (size_t)batch : 1);
    sinks_add(&self->job.sinks, has_gpu ? &on_gpu : &on_cpu, self);
    return at_once_open(&self->engine, &bench->gpu, traced ? times : NULL, error);
}

static bool open_race(race_state *race, const roccv_trial *trial, roccv_error *error)
{
    const roccv_engine_options *engine = &race->bench->info.engine;
    bool on_gpu = race->bench->gpu.backend;
    race->work = trial->pipeline ? run_pipeline : on_gpu ? copy_on_gpu : copy_on_cpu;
    race->lane_count = on_gpu ? GPU_QUEUES : imin(engine->batch, engine->threads);
    race->team = imax(engine->threads / race->lane_count, 1);
    size_t lanes = (size_t)race->lane_count, per_batch = on_gpu ? 1 : (size_t)engine->batch;
    race->unit_limit = trial->steps ? per_batch * trial->steps : MOST_UNITS;
    race->record = (bench_record){.units_per_batch = per_batch, .lanes = lanes};
    race->lanes = calloc(lanes, sizeof *race->lanes);
    race->times = calloc(2 * lanes, sizeof *race->times);
    if (!race->lanes || !race->times)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < race->lane_count; i++)
        if (!open_lane(race, i, trial->trace != NULL, error))
            return false;
    return true;
}

static void close_race(race_state *race)
{
    for (int i = 0; race->lanes && i < race->lane_count; i++) {
        buffer_free(&race->lanes[i].output);
        array_free(&race->lanes[i].finished);
        at_once_close(&race->lanes[i].engine);
    }
    for (int i = 0; race->times && i < 2 * race->lane_count; i++)
        array_free(&race->times[i].spans);
    free(race->lanes);
    free(race->times);
    free(race->record.ends);
    free(race->record.costs);
}

/* Whether every image takes the same stages, steps and memory, whatever is drawn. */
static bool draws_are_alike(const race_state *race)
{
    image_plan first = {0}, plan = {0};
    roccv_error error;
    bool alike = !race->bench->info.mixed_shapes &&
                 bench_plan(race->bench, &race->job->planning, 0, &first, &error);
    for (size_t draw = 1; alike && draw < SAMPLED_DRAWS; draw++)
        alike = bench_plan(race->bench, &race->job->planning, draw, &plan, &error) &&
                plan.applied_count == first.applied_count && plan.step_count == first.step_count &&
                plan.constants.size == first.constants.size &&
                bench_traffic(&plan) == bench_traffic(&first);
    plan_free(&first);
    plan_free(&plan);
    return alike;
}

static bool gather_record(race_state *race, roccv_error *error)
{
    bench_record *record = &race->record;
    bool has_costs = !race->bench->gpu.backend;
    record->units = race->next_unit < race->unit_limit ? race->next_unit : race->unit_limit;
    record->ends = malloc((record->units + 1) * sizeof(double));
    record->costs = has_costs ? malloc(record->units * sizeof(double)) : NULL;
    if (!record->ends || (has_costs && !record->costs))
        return FAIL_NO_MEMORY(error);
    record->ends[0] = race->began;
    for (const race_lane *lane = race->lanes; lane < race->lanes + race->lane_count; lane++) {
        record->bytes += lane->bytes;
        for (size_t i = 0; i < lane->finished.count; i++) {
            unit_time time = lane->finished.items[i];
            record->ends[time.unit + 1] = time.end;
            if (has_costs)
                record->costs[time.unit] = time.cost / race->lane_count;
        }
    }
    return true;
}

static bool run_race(race_state *race, const roccv_trial *trial, roccv_timing *timing,
                     roccv_error *error)
{
    if (!run_lanes(race, warm_up, fmin(trial->seconds * WARM_UP_SHARE, MOST_WARM_UP_SECONDS),
                   error))
        return false;
    for (int i = 0; i < 2 * race->lane_count; i++)
        race->times[i].keeps_spans = trial->trace != NULL;
    if (!run_lanes(race, run_timed, trial->seconds, error))
        return false;

    bench_record *record = &race->record;
    record->units_are_alike = trial->pipeline && draws_are_alike(race);
    return gather_record(race, error) &&
           bench_summarise(record, race->bench->info.engine.batch, timing, error) &&
           (!trial->trace || timelines_report(race->times, 2 * race->lane_count, trial->pipeline,
                                              race->began, trial->trace, error));
}

bool bench_time_resident(roccv_bench *bench, const roccv_trial *trial, const engine_job *job,
                         roccv_timing *timing, roccv_error *error)
{
    race_state race = {bench, job};
    bool timed = open_race(&race, trial, error) && run_race(&race, trial, timing, error);
    close_race(&race);
    return timed;
}
