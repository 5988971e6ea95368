/* A manifest is read, or refused as the user's mistake. */
#include "lib/roccv/check.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    roccv_error error;
    roccv_manifest *manifest = roccv_manifest_read(as_file(data, size), ".", &error);
    insist(manifest || error.status != ROCCV_MACHINE_FAILED, error.message);
    roccv_manifest_free(manifest);
    return 0;
}
