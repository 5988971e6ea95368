#include "lib/sink/own_results.h"

#include <ctype.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/sink/claims.h"
#include "lib/sink/output_name.h"

typedef struct {
    destination plan;      /* with only its folder and pattern */
    const char *extension; /* that the pattern gives; or empty */
    claim_search claims;
    ARRAY(uint64_t) stems; /* the sorted hashes of the results' names, less their extensions */
} result_sieve;

static int compare_stems(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

/* An input that would be its own result is none, and is refused later. */
static bool note_stem(result_sieve *sieve, input_entry input, roccv_error *error)
{
    char stem[PATH_MAX];
    if (!side_path(sieve->plan.pattern, input, stem, error))
        return false;
    size_t length = strlen(stem);
    bool is_own = strncmp(input.name, stem, length) == 0 &&
                  input.name + length == input_stem_end(input) &&
                  (!*sieve->extension || strcmp(input.name + length, sieve->extension) == 0);
    return is_own || array_append(&sieve->stems, error, (uint64_t){XXH3_64bits(stem, length)});
}

static bool has_stem(const result_sieve *sieve, const char *start, const char *end)
{
    return array_find(&sieve->stems, compare_stems,
                      &(uint64_t){XXH3_64bits(start, (size_t)(end - start))});
}

static bool is_result(const result_sieve *sieve, const char *file)
{
    const char *end = path_extension(file), *copy = end;
    while (copy > file && isdigit((unsigned char)copy[-1]))
        copy--;
    bool has_copy = copy < end && copy > file && copy[-1] == '-';
    char path[PATH_MAX];
    return (!*sieve->extension || strcmp(end, sieve->extension) == 0) &&
           (has_stem(sieve, file, end) || (has_copy && has_stem(sieve, file, copy - 1))) &&
           path_print(path, &(roccv_error){0}, "%s/%s", sieve->plan.path, file) &&
           claims_list(&sieve->claims.own, path, 0);
}

static bool sift(result_sieve *sieve, const input_list *inputs, size_t first, const char *folder,
                 bool *marks, roccv_error *error)
{
    for (size_t i = first; i < inputs->count; i++)
        if (!note_stem(sieve, inputs_at(inputs, i), error))
            return false;
    array_sort(&sieve->stems, compare_stems);
    size_t below = strlen(folder) + (*path_base(folder) != '\0');
    for (size_t i = first; i < inputs->count; i++)
        marks[i] = is_result(sieve, inputs_at(inputs, i).path + below);
    return true;
}

static bool mark_results(const input_list *inputs, size_t first, const char *folder,
                         const char *output, bool *marks, roccv_error *error)
{
    if (!output_pattern(output))
        return true;
    const char *extension = path_extension(output);
    result_sieve sieve = {{TO_FOLDER}, codec_for_extension(extension) ? extension : ""};
    char resolved[PATH_MAX];
    if (!output_locate(output, sieve.plan.path, sieve.plan.pattern, error) ||
        !path_resolve(folder, resolved, error))
        return false;
    bool sifted =
        strcmp(sieve.plan.path, resolved) != 0 ||
        (claims_open(&sieve.claims, &sieve.plan, ROLE_PICTURE, error) &&
         array_resize(&sieve.stems, 0, error) && sift(&sieve, inputs, first, folder, marks, error));
    claims_close(&sieve.claims);
    array_free(&sieve.stems);
    return sifted;
}

void find_output_places(output_places *places, const char *results, const char *masks)
{
    *places = (output_places){{results, masks}, .mark_results = mark_results};
    for (size_t i = 0; i < COUNT_OF(places->typed); i++)
        if (places->typed[i] &&
            !output_folder(places->typed[i], places->folders[i], &(roccv_error){0}))
            places->folders[i][0] = '\0';
}
