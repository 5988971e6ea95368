/* Checks every example in the stage table, every preset, colour profiles, and random chains of the
 * examples. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <xxhash.h>

#include "lib/device/cpu_executor.h"
#include "lib/device/gpu_module.h"
#include "lib/pipeline/format.h"
#include "tests/checkasm/checkasm.h"

/* Fewer images would each be cut into more tiles than a stand-in for a GPU has time for. */
enum { LEAST_CUT_FINELY = 12 };

enum { MAX_TRIALS = 256, MAX_CONTENDERS = 8, LONGEST_CHAIN = 5 };

static const char usage[] =
    "Usage: checkasm [--seed N] [--trials N] [--chains N] [--longest N] [--cpu-only | --gpu-only]\n"
    "                [TEXT]\n"
    "TEXT picks the pipelines that contain it, or is a pipeline of its own if none does.\n";

static struct {
    uint64_t seed;
    int trials, chains, longest;
    bool cpu_only, gpu_only;
    const char *only;
} options = {.trials = 24, .chains = 150, .longest = 160, .only = ""};

static contender contenders[MAX_CONTENDERS];
static int contender_count, passed, failed, skipped;

static void print_image(const char *label, image_shape shape)
{
    printf(" %s %dx%dx%d %s%s%s", label, shape.width, shape.height, shape.channels,
           roccv_type_names[shape.type], shape.planar ? " planar" : "",
           shape.alpha ? " alpha" : "");
}

/* Prints the first element whose bits differ. Any NaN is as good as another. */
static bool matches(const trial *t, outcome got_back)
{
    uint8_t *result = got_back.pixels;
    if (!result) {
        printf("  a guard byte was overwritten\n");
        return false;
    }
    if (strcmp(got_back.measures.hex, t->measures.hex) != 0) {
        printf("  the measures differ\n");
        return false;
    }
    image_shape shape = t->expected.shape;
    if (memcmp(result, t->expected.data, shape_bytes(shape)) == 0)
        return true;
    image_view got = view_packed(result, shape);
    for (int y = 0; y < shape.height; y++)
        for (int i = 0; i < shape.width * shape.channels; i++) {
            int x = i / shape.channels, c = i % shape.channels;
            float a = view_load(&got, x, y, c), b = view_load(&t->expected, x, y, c);
            if (float_bits(a) != float_bits(b) && !(isnan(a) && isnan(b))) {
                printf("  at (%d, %d) channel %d: %.9g, expected %.9g\n", x, y, c, a, b);
                return false;
            }
        }
    return true;
}

static void compare(const contender *who, const roccv_pipeline *pipeline, const trial *trials,
                    int count, dice d)
{
    outcome results[MAX_TRIALS];
    run_batch(who, pipeline, trials, count, &d, results);
    bool good = true;
    for (int i = 0; i < count; i++) {
        if (good && !matches(&trials[i], results[i])) {
            printf("FAILED %s, seed %" PRIu64 ": '%s',", who->name, options.seed,
                   roccv_pipeline_text(pipeline));
            print_image("from", trials[i].input.shape);
            print_image("to", trials[i].expected.shape);
            printf(", orientation %d\n", trials[i].orientation);
            good = false;
        }
        free(results[i].pixels);
    }
    passed += good;
    failed += !good;
}

/* Returns whether the pipeline takes any image. */
static bool check(const char *text, int trial_count, bool has_profile)
{
    roccv_error error;
    roccv_pipeline *pipeline = roccv_pipeline_parse(text, &error);
    require(pipeline ? NULL : error.message);

    /* Seeded by the text, so that a failure can be run again alone. */
    dice d = {XXH3_64bits_withSeed(text, strlen(text), options.seed), 0};
    trial trials[MAX_TRIALS];
    int count = 0;
    while (count < trial_count &&
           trial_make(&trials[count], pipeline, &d, options.longest, has_profile))
        count++;
    for (int i = 0; i < contender_count && count > 0; i++) {
        contender who = contenders[i];
        if (who.fine_queue && count >= LEAST_CUT_FINELY)
            who.queue = who.fine_queue;
        compare(&who, pipeline, trials, count, d);
    }

    for (int i = 0; i < count; i++)
        trial_free(&trials[i]);
    roccv_pipeline_free(pipeline);
    return count > 0;
}

static void check_if_picked(const char *text, int trial_count, bool has_profile)
{
    if (strstr(text, options.only) && !check(text, trial_count, has_profile)) {
        printf("FAILED '%s' takes no image\n", text);
        failed++;
    }
}

/* Some stages must come first, or can stand only once. */
static const char *random_example(dice *d, bool is_first)
{
    int stages = 0, examples = 0;
    while (stage_table[stages])
        stages++;
    const stage_def *stage = stage_table[roll(d, stages)];
    if (!is_first &&
        (stage->needs_partners || stage->tiles || stage->branching == BRANCHES_ARE_VIEWS))
        return random_example(d, is_first);
    while (stage->examples[examples])
        examples++;
    return stage->examples[roll(d, examples)];
}

static bool ends_in_tensor(const char *text)
{
    roccv_pipeline *pipeline = roccv_pipeline_parse(text, &(roccv_error){0});
    bool ends_so = pipeline && pipeline_format(pipeline, TYPE_U8).tensor;
    roccv_pipeline_free(pipeline);
    return ends_so;
}

/* Chains are where regions and fusion are put to work. Some take no image, which is no fault. */
static void check_chains(void)
{
    dice d = {options.seed, 0};
    for (int i = 0; i < options.chains; i++) {
        char text[2048] = "";
        for (int length = 2 + roll(&d, LONGEST_CHAIN - 1); length > 0 && !ends_in_tensor(text);
             length--)
            snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", *text ? "|" : "",
                     random_example(&d, !*text));
        if (strstr(text, options.only))
            check(text, ceil_div(options.trials, 6), false);
    }
}

static void check_all(void)
{
    for (const stage_def *const *stage = stage_table; *stage; stage++)
        for (const char *const *example = (*stage)->examples; *example; example++)
            check_if_picked(*example, options.trials, false);
    for (const char *const *preset = roccv_preset_names; *preset; preset++) {
        char text[128];
        snprintf(text, sizeof text, "@%s", *preset);
        check_if_picked(text, ceil_div(options.trials, 12), false);
    }
    check_if_picked("copy", imin(4 * options.trials, MAX_TRIALS), true);
    check_if_picked("rrc=9|flip=hv", options.trials, true);
    check_chains();
    if (passed + failed == 0 && *options.only)
        check_if_picked(options.only, options.trials, false);
}

static void enlist_cpu(void)
{
    static const char *const names[CPU_LEVEL_COUNT] = {"scalar", "portable", "avx2", "avx512"};
    for (cpu_level level = 0; level < CPU_LEVEL_COUNT; level++) {
        if (level <= cpu_best_level()) {
            contenders[contender_count++] = (contender){names[level], PLAN_FUSED, level};
        } else {
            printf("skipped %s: this processor lacks it\n", names[level]);
            skipped++;
        }
    }
    contenders[contender_count++] = (contender){"cpu unfused", PLAN_UNFUSED, cpu_best_level()};
}

static void enlist_gpu(void)
{
    roccv_error error;
    const gpu_backend *gpu = gpu_module_load(&(int){0}, &error);
    if (!gpu) {
        require(options.gpu_only || getenv("ROCCV_GPU_MODULE") ? error.message : NULL);
        printf("skipped gpu: %s\n", error.message);
        skipped++;
        return;
    }
    static const gpu_host host = {cpu_run_for_gpu, 2};
    gpu_queue *queue, *finely;
    require(gpu->open_queue(0, 0, false, &host, &queue));
    require(gpu->open_queue(0, 16, false, &host, &finely));
    contenders[contender_count++] = (contender){"gpu", PLAN_FUSED, .gpu = gpu, .queue = queue};
    contenders[contender_count++] =
        (contender){"gpu unfused", PLAN_UNFUSED, .gpu = gpu, .queue = queue, .fine_queue = finely};
}

static void read_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'},   {"trials", required_argument, NULL, 't'},
        {"chains", required_argument, NULL, 'c'}, {"longest", required_argument, NULL, 'l'},
        {"cpu-only", no_argument, NULL, 'C'},     {"gpu-only", no_argument, NULL, 'G'},
        {"help", no_argument, NULL, 'h'},         {0}};
    for (int key; (key = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        int number = optarg ? (int)strtol(optarg, NULL, 10) : 0;
        switch (key) {
        case 's': options.seed = (uint64_t)number; break;
        case 't': options.trials = iclamp(number, 1, MAX_TRIALS); break;
        case 'c': options.chains = number; break;
        case 'l': options.longest = imax(number, 16); break;
        case 'C': options.cpu_only = true; break;
        case 'G': options.gpu_only = true; break;
        case 'h': fputs(usage, stdout); exit(0);
        default: fputs(usage, stderr); exit(2);
        }
    }
    options.only = optind < argc ? argv[optind] : "";
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    read_options(argc, argv);
    if (!options.gpu_only)
        enlist_cpu();
    if (!options.cpu_only)
        enlist_gpu();
    check_all();

    const contender *last = &contenders[imax(contender_count - 1, 0)];
    if (last->gpu)
        last->gpu->close_queue(last->queue);
    printf("checkasm: %d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0 || passed == 0;
}
