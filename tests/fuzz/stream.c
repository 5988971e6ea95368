/* Whatever comes on standard input, as frames or as a tar, its samples are sound. */
#include <fcntl.h>

#include "tests/fuzz/samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = open(as_file(data, size), O_RDONLY);
    insist(dup2(file, STDIN_FILENO) == STDIN_FILENO, "standard input can be replaced");
    close(file);
    read_samples(STANDARD_STREAM, NULL);
    return 0;
}
