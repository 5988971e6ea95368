/* Races this build against another. They take brief turns, so that both meet the same neighbours,
 * and the median of the pairs' ratios decides. Each turn is a process, with memory of its own. */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/sweep.h"

enum { LEAST_PAIRS = 10, MOST_PAIRS = 200, MOST_OPTIONS = 24, UNLIMITED_STEPS = 20000 };

/* Of the normal distribution, for a median that is wrong once in a thousand times. */
#define CONFIDENCE_QUANTILE 3.3

typedef struct {
    cJSON *ours, *theirs;
    double time_ratio;
} turn_pair;

typedef struct {
    turn_pair *pairs; /* in order of their ratios */
    int count;
} row_race;

typedef struct {
    char **words;
    int count;
} command_line;

static void add_word(command_line *line, const char *word)
{
    line->words[line->count++] = needed(strdup(word));
}

static void add_option(command_line *line, const char *option, const char *value)
{
    add_word(line, option);
    add_word(line, value);
}

static void add_number(command_line *line, const char *option, double value)
{
    char number[32];
    snprintf(number, sizeof number, "%.9g", value);
    add_option(line, option, number);
}

/* It has only what the row needs, so that an earlier release understands it. */
static command_line line_for(const sweep_settings *settings, const sweep_row *row,
                             const char *program)
{
    const sweep_setup *setup = &row->setup;
    const sweep_manner *manner = &setup->manner;
    size_t input_count = manner->has_inputs ? settings->job.inputs.path_count : 0;
    command_line line = {needed(calloc(2 * MOST_OPTIONS + input_count, sizeof(char *)))};
    char seed[24];
    snprintf(seed, sizeof seed, "%llu", (unsigned long long)settings->job.seed);
    add_option(&line, program, "bench");
    add_option(&line, "--json", "-");
    add_option(&line, "--pipeline", row->text);
    add_option(&line, "--seed", seed);
    add_number(&line, "--seconds", settings->seconds);
    add_number(&line, "--steps",
               settings->steps      ? settings->steps
               : manner->from_files ? LEAST_PAIRS
                                    : UNLIMITED_STEPS);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        if (axis == AXIS_DEVICE ||
            (axis == AXIS_DTYPE ? setup->converts : setup->values[axis].number))
            add_option(&line, axis_options[axis], spell_value(axis, setup->values[axis]).text);
    if (manner->decoder != ROCCV_DECODER_AUTO)
        add_option(&line, "--decode", roccv_decoder_names[manner->decoder]);
    if (manner->format)
        add_option(&line, "--format", manner->format);
    if (manner->from_files)
        add_word(&line, "--from-files");
    if (manner->fast_decode)
        add_word(&line, "--fast-decode");
    if (manner->no_fuse)
        add_word(&line, "--no-fuse");
    add_word(&line, "--");
    for (size_t i = 0; i < input_count; i++)
        add_word(&line, settings->job.inputs.paths[i]);
    return line;
}

/* Reads and closes it. Free the text. */
static char *contents_of(int file)
{
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    char *text = needed(calloc(size + 1, 1));
    if (pread(file, text, size, 0) < 0)
        *text = '\0';
    close(file);
    return text;
}

/* Returns an errno. */
static int run_to_the_end(char **words, int output, int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    pid_t child;
    int fault = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (fault == 0)
        waitpid(child, NULL, 0);
    return fault;
}

/* The row as `program` has measured it; or NULL, after complaining. */
static cJSON *take_turn(const sweep_settings *settings, const sweep_row *row, const char *program)
{
    int output = memfd_create("results", MFD_CLOEXEC),
        errors = memfd_create("messages", MFD_CLOEXEC);
    needed(output >= 0 && errors >= 0 ? &output : NULL);
    command_line line = line_for(settings, row, program);
    int fault = run_to_the_end(line.words, output, errors);
    char *text = contents_of(output), *messages = contents_of(errors);
    cJSON *results = cJSON_Parse(text);
    const cJSON *found = find_row(results, row->json);
    cJSON *measured = peak_of(found) > 0 ? cJSON_Duplicate(found, true) : NULL;
    if (!measured) {
        const char *said = strstr(messages, "roccv: ");
        said = fault ? strerror(fault) : said ? said : "it gave no such row";
        complain(ROCCV_BAD_INPUT, "%s cannot time %s: %.*s", program, row->text,
                 (int)strcspn(said, "\n"), said);
    }
    cJSON_Delete(results);
    free(messages);
    free(text);
    while (line.count > 0)
        free(line.words[--line.count]);
    free((void *)line.words);
    return measured;
}

/* Each goes first every other time, in case the second has it easier. */
static bool add_pair(const sweep_settings *settings, const sweep_row *row, row_race *race)
{
    const char *programs[] = {settings->against, "/proc/self/exe"};
    cJSON *turns[2];
    int first = race->count % 2;
    turns[first] = take_turn(settings, row, programs[first]);
    turns[!first] = turns[first] ? take_turn(settings, row, programs[!first]) : NULL;
    if (!turns[!first]) {
        cJSON_Delete(turns[first]);
        return false;
    }
    turn_pair pair = {turns[1], turns[0], peak_of(turns[0]) / peak_of(turns[1])};
    race->pairs = needed(realloc(race->pairs, (size_t)(race->count + 1) * sizeof pair));
    int place = race->count++;
    for (; place > 0 && race->pairs[place - 1].time_ratio > pair.time_ratio; place--)
        race->pairs[place] = race->pairs[place - 1];
    race->pairs[place] = pair;
    return true;
}

/* Whether the sign test puts the median on one side of both limits. */
static bool is_decided(const row_race *race, double allowed_pct)
{
    if (race->count < LEAST_PAIRS)
        return false;
    int outliers = imax((int)((race->count - CONFIDENCE_QUANTILE * sqrt(race->count)) / 2), 0);
    double low = race->pairs[outliers].time_ratio,
           high = race->pairs[race->count - 1 - outliers].time_ratio;
    double limit = 1 + allowed_pct / 100;
    return race->count == MOST_PAIRS || low > limit || high < 1 / limit ||
           (low > 1 / limit && high < limit);
}

static void run_races(sweep_state *sweep, row_race *races)
{
    const sweep_settings *settings = sweep->settings;
    double deadline = INFINITY;
    for (int round = 1, open = 1; open > 0 && roccv_clock() < deadline; round++) {
        open = 0;
        FOR_EACH_ROW (row, sweep) {
            row_race *race = &races[row - sweep->rows];
            row->wanted = row->wanted && row->json && add_pair(settings, row, race) &&
                          !is_decided(race, settings->outputs.max_regression);
            open += row->wanted;
        }
        if (round == LEAST_PAIRS)
            deadline = roccv_clock() + settings->patience;
    }
}

/* The row becomes that of the median pair. One that either build has failed to time is no pass. */
static void judge_race(sweep_state *sweep, sweep_row *row, row_race *race)
{
    if (race->count >= LEAST_PAIRS) {
        turn_pair median = race->pairs[race->count / 2];
        cJSON_Delete(row->json);
        row->json = needed(cJSON_Duplicate(median.ours, true));
        cJSON_AddNumberToObject(row->json, "pairs", race->count);
        judge_row(row->json, median.theirs, sweep->settings->outputs.max_regression);
    } else if (row->json) {
        judge_row(row->json, NULL, 0);
        if (race->count > 0 || !row->candidate.examples)
            sweep->status = ROCCV_BAD_INPUT;
    }
    for (int i = 0; i < race->count; i++) {
        cJSON_Delete(race->pairs[i].ours);
        cJSON_Delete(race->pairs[i].theirs);
    }
    free(race->pairs);
}

int race_builds(sweep_state *sweep, cJSON **results)
{
    row_race *races = needed(calloc(sweep->row_count + 1, sizeof *races));
    run_races(sweep, races);
    FOR_EACH_ROW (row, sweep)
        judge_race(sweep, row, &races[row - sweep->rows]);
    free(races);
    *results = sweep_results(sweep);
    return give_verdict(*results, NULL, sweep->settings->against);
}
