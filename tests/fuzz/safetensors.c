/* A safetensors file is refused, or each of its tensors lies within it and holds its images. */
#include "lib/sink/safetensors.h"

#include "tests/fuzz/fuzz.h"

static bool check_tensor(void *file_size, const safetensors_entry *tensor, roccv_error *error)
{
    (void)error;
    insist(tensor->offset + tensor->size <= *(size_t *)file_size, "a tensor is within its file");
    insist(tensor->array.type == ROCCV_NO_TYPE || roccv_array_bytes(&tensor->array) == tensor->size,
           "a tensor's numbers fill it");
    insist(!tensor->shape.channels ||
               shape_bytes(tensor->shape) * (tensor->rows ? tensor->rows : 1) == tensor->size,
           "a tensor's images fill it");
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    roccv_error error;
    insist(safetensors_scan(as_file(data, size), check_tensor, &size, &error) ||
               error.status == ROCCV_BAD_INPUT,
           error.message);
    return 0;
}
