/* Each variant of a `synth:` description is described in words that mean that variant alone. */
#include "lib/codec/synth/synth.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = as_text(data, size);
    synth_matrix matrix, single;
    roccv_error error;
    if (!strncmp(text, SYNTH_PREFIX, strlen(SYNTH_PREFIX)) && synth_parse(text, &matrix, &error)) {
        synth_variant last = synth_variant_at(&matrix, synth_variant_count(&matrix) - 1);
        insist(synth_parse(last.description, &single, &error), error.message);
        insist(synth_variant_count(&single) == 1, "a variant has no variants");
    }
    free(text);
    return 0;
}
