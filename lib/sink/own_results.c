#include "lib/sink/own_results.h"

#include <ctype.h>

#include "lib/codec/codec.h"
#include "lib/pipeline/pipeline.h"
#include "lib/resume/ledger.h"
#include "lib/sink/output_name.h"

struct result_sieve {
    char folder[PATH_MAX], pattern[PATH_MAX];
    const char *extension; /* that the pattern gives; or empty */
    const roccv_pipeline *pipeline;
    output_ledger ledger;
    bool goes_by_ledger; /* alone, since the names cannot be told from the inputs' */
    hash_table stems;    /* the results' names, less their extensions */
};

static void close_sieve(result_sieve *sieve)
{
    ledger_close(&sieve->ledger);
    table_free(&sieve->stems);
    free(sieve);
}

static bool open_sieve(result_sieve **opened, const output_places *places, const char *folder,
                       const char *output, roccv_error *error)
{
    if (!output_pattern(output))
        return true;
    result_sieve *sieve = *opened = allocate_zeroed(sizeof *sieve, error);
    char resolved[PATH_MAX], prefix[PATH_MAX];
    if (!sieve || !output_locate(output, sieve->folder, sieve->pattern, error) ||
        !path_resolve(folder, resolved, error))
        return false;
    sieve->pipeline = places->pipeline;
    sieve->goes_by_ledger = output_has_sizes(output) || output_has(output, SPLIT_PLACEHOLDER) ||
                            pipeline_tiling_end(places->pipeline);
    sieve->extension = codec_for_extension(path_extension(output)) ? path_extension(output) : "";
    if (strcmp(sieve->folder, resolved) == 0)
        return path_print(prefix, error, "%s/", resolved) &&
               ledger_open(&sieve->ledger, prefix, (roccv_shard){0}, error);
    close_sieve(sieve);
    *opened = NULL;
    return true;
}

/* An input that would be its own result is none, and is refused later. */
static bool note_view(result_sieve *sieve, input_entry input, const char *view, roccv_error *error)
{
    char pattern[PATH_MAX], stem[PATH_MAX];
    if (!output_name_view(sieve->pattern, view, pattern, error) ||
        !side_path(pattern, input, stem, error))
        return false;
    size_t length = strlen(stem);
    bool is_own = strncmp(input.name, stem, length) == 0 &&
                  input.name + length == input_stem_end(input) &&
                  (!*sieve->extension || strcmp(input.name + length, sieve->extension) == 0);
    return is_own ||
           table_swap(&sieve->stems, table_key_of_text(stem, 0), 1, &(uint64_t){0}, error);
}

static bool note_input(result_sieve *sieve, input_entry input, roccv_error *error)
{
    for (int view = 0; view < roccv_pipeline_view_count(sieve->pipeline); view++)
        if (!note_view(sieve, input, roccv_pipeline_view(sieve->pipeline, view), error))
            return false;
    return true;
}

static bool has_stem(const result_sieve *sieve, const char *start, const char *end)
{
    uint64_t has;
    return table_get(&sieve->stems, table_key_of(start, (size_t)(end - start), 0), &has,
                     &(roccv_error){0}) &&
           has;
}

static bool holds_result(result_sieve *sieve, const char *file)
{
    const char *end = path_extension(file), *copy = end;
    while (copy > file && isdigit((unsigned char)copy[-1]))
        copy--;
    bool has_copy = copy < end && copy > file && copy[-1] == '-';
    char path[PATH_MAX];
    return (!*sieve->extension || strcmp(end, sieve->extension) == 0) &&
           (sieve->goes_by_ledger || has_stem(sieve, file, end) ||
            (has_copy && has_stem(sieve, file, copy - 1))) &&
           path_print(path, &(roccv_error){0}, "%s/%s", sieve->folder, file) &&
           ledger_has_file(&sieve->ledger, path, 0);
}

void find_output_places(output_places *places, const char *results, const char *masks,
                        const roccv_pipeline *pipeline)
{
    *places = (output_places){{results, masks}, .pipeline = pipeline, .open_sieve = open_sieve,
                              note_input,       holds_result,         close_sieve};
    for (size_t i = 0; i < COUNT_OF(places->typed); i++)
        if (places->typed[i] &&
            !output_folder(places->typed[i], places->folders[i], &(roccv_error){0}))
            places->folders[i][0] = '\0';
}
