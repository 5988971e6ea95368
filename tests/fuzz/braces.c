/* Each choice from a text's lists is shorter than it, and has no lists left. */
#include "cli/bench/braces.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    const char *text;
    int choices;
} expansion;

static bool insist_on_itself(void *original, const char *text, roccv_error *error)
{
    (void)error;
    insist(strcmp(original, text) == 0, "a choice stands for itself");
    return true;
}

static bool check_choice(void *context, const char *text, roccv_error *error)
{
    expansion *all = context;
    insist(strlen(text) < strlen(all->text) || strcmp(text, all->text) == 0, "a choice is shorter");
    return expand_braces(text, insist_on_itself, (void *)text, error) && ++all->choices < 100;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size);
    expansion all = {text};
    insist(!expand_braces(text, check_choice, &all, &(roccv_error){0}) || all.choices > 0,
           "a text stands for something");
    free(text);
    return 0;
}
