/* Whatever libarchive makes of a tar, its samples are sound. */
#include "tests/fuzz/samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_samples(as_named_file(data, size, "in.tar"), size % 2 ? "seg.png=mask" : NULL);
    return 0;
}
