/* Times a pipeline on images that are already in the device's memory.
 *
 * Lanes take units of work as they come free, so none waits for another at the end of a batch. On
 * the CPU a lane is a worker and its unit an image. On a GPU a lane is a queue and its unit a
 * batch, which it plans while the other queues keep the card busy. */
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "lib/api/bench.h"
#include "lib/base/error.h"
#include "lib/base/threads.h"
#include "lib/device/cpu_executor.h"
#include "lib/engine/job.h"

/* A GPU's buffers have settled on their size by the third batch. */
enum { GPU_WARM_UP_BATCHES = 3, PLANS_PER_THREAD = 32, SAMPLED_DRAWS = 64 };
#define WARM_UP_SHARE 0.1
#define MOST_WARM_UP_SECONDS 0.1

typedef struct race_lane race_lane;

typedef struct {
    roccv_bench *bench;
    const plan_options *planning;
    bool (*work)(race_lane *self, size_t unit);
    race_lane *lanes;
    timeline *times; /* each lane's thread, and then each lane's queue */
    int lane_count;
    int team; /* the threads that one lane may use */

    bench_record record;
    size_t unit_limit;
    double deadline;
    atomic_size_t next_unit;
} race_state;

struct race_lane {
    race_state *race;
    pthread_t thread;
    timeline *times;
    size_t done;
    double bytes;
    roccv_error error;

    int slot_count; /* its share of a batch on the CPU, and a whole one on a GPU */
    image_plan *plans;
    byte_buffer output;
    cpu_executor cpu;
    gpu_executor gpu;
    gpu_item *items;
};

/* As in a user's program, a batch's results lie side by side, where the last batch's did. */
static uint8_t *next_output(race_lane *self, size_t bytes)
{
    if (self->done % self->slot_count == 0)
        self->output.size = 0;
    return buffer_extend(&self->output, align_up(bytes, PLAN_ALIGNMENT), &self->error);
}

static bool run_on_cpu(race_lane *self, size_t unit)
{
    const race_state *race = self->race;
    image_plan *plan = self->plans;
    if (!bench_plan(race->bench, race->planning, unit, plan, &self->error))
        return false;
    uint8_t *output = next_output(self, shape_bytes(plan->result));
    if (!output)
        return false;
    timeline_note_plan(self->times, plan);
    timeline_lap(self->times, WORK_PLAN);
    self->bytes += (double)bench_traffic(plan);
    return cpu_execute(&self->cpu, plan,
                       view_crop(bench_view(race->bench, unit), plan->input_region),
                       view_packed(output, plan->result), race->team, &self->error);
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

typedef struct {
    race_lane *lane;
    size_t unit;
    int parts;
    atomic_size_t bytes;
    atomic_bool has_failed;
} batch_planning;

static void plan_part(void *context, size_t part, int thread)
{
    (void)thread;
    batch_planning *batch = context;
    race_lane *self = batch->lane;
    const race_state *race = self->race;
    size_t bytes = 0, count = (size_t)self->slot_count;
    for (size_t i = count * part / batch->parts; i < count * (part + 1) / batch->parts; i++) {
        size_t number = batch->unit * count + i;
        image_plan *plan = &self->plans[i];
        roccv_error error;
        if (bench_plan(race->bench, race->planning, number, plan, &error)) {
            self->items[i] =
                (gpu_item){plan, view_crop(bench_view(race->bench, number), plan->input_region)};
            bytes += bench_traffic(plan);
        } else if (!atomic_exchange(&batch->has_failed, true)) {
            self->error = error;
        }
    }
    batch->bytes += bytes;
}

static bool plan_batch(race_lane *self, size_t unit)
{
    batch_planning batch = {self, unit,
                            iclamp(self->slot_count / PLANS_PER_THREAD, 1, self->race->team)};
    threads_share((size_t)batch.parts, batch.parts, plan_part, &batch);
    self->bytes += (double)batch.bytes;
    return self->error.status == ROCCV_OK;
}

static bool run_on_gpu(race_lane *self, size_t unit)
{
    if (!plan_batch(self, unit))
        return false;
    timeline_note_plan(self->times, self->plans);
    timeline_lap(self->times, WORK_PLAN);
    return gpu_launch(&self->gpu, self->items, (size_t)self->slot_count, &self->error) &&
           gpu_wait(&self->gpu, self->times->mark, &self->error);
}

/* In one piece, however small the images: it stands for the best that the memory can do. */
static bool copy_on_gpu(race_lane *self, size_t unit)
{
    const roccv_bench *bench = self->race->bench;
    size_t bytes = bench->set_count * bench->set_bytes / GPU_QUEUES / 256 * 256;
    self->bytes += 2 * (double)bytes;
    return gpu_buffer_reserve(&bench->gpu, &self->gpu.output, bytes, &self->error) &&
           gpu_transfer(&self->gpu, GPU_COPY, self->gpu.output.data,
                        bench->gpu_pixels.data + unit % GPU_QUEUES * bytes, bytes, &self->error) &&
           gpu_wait(&self->gpu, 0, &self->error);
}

static bool do_unit(race_lane *self, size_t unit)
{
    timeline_resume(self->times);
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
        record->ends[unit + 1] = now = roccv_clock();
        if (record->costs) {
            double cost = own_clock(race) - mark;
            record->costs[unit] = cost / race->lane_count;
            mark += cost;
        }
    }
    return NULL;
}

/* A figure is for a number of threads, so it is a failure if one cannot be had. */
static bool run_lanes(race_state *race, void *(*loop)(void *), double seconds, roccv_error *error)
{
    race->next_unit = 0;
    race->record.ends[0] = roccv_clock();
    race->deadline = race->record.ends[0] + seconds;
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
    const roccv_bench *bench = race->bench;
    int batch = bench->info.engine.batch, lanes = race->lane_count;
    race_lane *self = &race->lanes[index];
    timeline *queue_times = &race->times[lanes + index];
    race->times[index] = (timeline){.track = index};
    *queue_times = (timeline){.on_gpu = true, .track = index};

    int slots = bench->gpu.backend ? batch : (batch + index) / lanes;
    *self = (race_lane){.race = race,
                        .times = &race->times[index],
                        .slot_count = slots,
                        .plans = calloc((size_t)slots, sizeof *self->plans),
                        .cpu = {engine_cpu_level(&bench->info.engine), &race->times[index]},
                        .items = calloc((size_t)slots, sizeof *self->items)};
    if (!self->plans || !self->items)
        return FAIL_NO_MEMORY(error);
    return !bench->gpu.backend ||
           gpu_executor_open(&self->gpu, &bench->gpu, traced ? queue_times : NULL, error);
}

static bool open_race(race_state *race, const roccv_trial *trial, roccv_error *error)
{
    const roccv_engine_options *engine = &race->bench->info.engine;
    bool on_gpu = race->bench->gpu.backend;
    race->work = on_gpu ? (trial->pipeline ? run_on_gpu : copy_on_gpu)
                        : (trial->pipeline ? run_on_cpu : copy_on_cpu);
    race->lane_count = on_gpu ? GPU_QUEUES : imin(engine->batch, engine->threads);
    race->team = imax(engine->threads / race->lane_count, 1);
    size_t lanes = (size_t)race->lane_count, per_batch = on_gpu ? 1 : (size_t)engine->batch;
    race->unit_limit = per_batch * trial->steps;
    race->record = (bench_record){.ends = calloc(race->unit_limit + 1, sizeof(double)),
                                  .costs = on_gpu ? NULL : calloc(race->unit_limit, sizeof(double)),
                                  .units_per_batch = per_batch,
                                  .lanes = lanes};
    race->lanes = calloc(lanes, sizeof *race->lanes);
    race->times = calloc(2 * lanes, sizeof *race->times);
    if (!race->record.ends || !(on_gpu || race->record.costs) || !race->lanes || !race->times)
        return FAIL_NO_MEMORY(error);
    for (int i = 0; i < race->lane_count; i++)
        if (!open_lane(race, i, trial->trace != NULL, error))
            return false;
    return true;
}

static void close_race(race_state *race)
{
    for (int i = 0; race->lanes && i < race->lane_count; i++) {
        race_lane *lane = &race->lanes[i];
        for (int slot = 0; lane->plans && slot < lane->slot_count; slot++)
            plan_free(&lane->plans[slot]);
        buffer_free(&lane->output);
        cpu_executor_free(&lane->cpu);
        gpu_executor_close(&lane->gpu);
        free(lane->plans);
        free(lane->items);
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
                 bench_plan(race->bench, race->planning, 0, &first, &error);
    for (size_t draw = 1; alike && draw < SAMPLED_DRAWS; draw++)
        alike = bench_plan(race->bench, race->planning, draw, &plan, &error) &&
                plan.applied_count == first.applied_count && plan.step_count == first.step_count &&
                plan.constants.size == first.constants.size &&
                bench_traffic(&plan) == bench_traffic(&first);
    plan_free(&first);
    plan_free(&plan);
    return alike;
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
    record->units = race->next_unit < race->unit_limit ? race->next_unit : race->unit_limit;
    for (int i = 0; i < race->lane_count; i++)
        record->bytes += race->lanes[i].bytes;
    return bench_summarise(record, race->bench->info.engine.batch, timing, error) &&
           (!trial->trace || timelines_report(race->times, 2 * race->lane_count, trial->pipeline,
                                              record->ends[0], trial->trace, error));
}

bool bench_time_resident(roccv_bench *bench, const roccv_trial *trial, const plan_options *planning,
                         roccv_timing *timing, roccv_error *error)
{
    race_state race = {bench, planning};
    bool timed = open_race(&race, trial, error) && run_race(&race, trial, timing, error);
    close_race(&race);
    return timed;
}
