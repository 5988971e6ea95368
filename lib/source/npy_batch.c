#include "lib/source/npy_batch.h"

#include <sys/stat.h>

#include "lib/base/load.h"
#include "lib/codec/npy.h"

uint32_t npy_batch_rows(const char *path)
{
    byte_buffer start = {0};
    struct stat status;
    bool is_loaded =
        load_range(path, 0, NPY_MAX_HEADER, &start, &(roccv_error){0}) && stat(path, &status) == 0;
    uint32_t rows = is_loaded ? npy_count_rows(&start, (uint64_t)status.st_size) : 0;
    buffer_free(&start);
    return rows;
}

bool npy_load_row(const char *path, uint32_t row, byte_buffer *file, roccv_error *error)
{
    npy_row found;
    file->size = 0;
    if (!load_range(path, 0, NPY_MAX_HEADER, file, error) ||
        !npy_find_row(file, row, &found, error))
        return false;
    file->size = 0;
    return buffer_append(file, &found.header, sizeof found.header, error) &&
           load_range(path, found.offset, found.size, file, error);
}
