/* Playing a GPU whose compiler has got one kernel wrong. */
#include <dlfcn.h>
#include <stdlib.h>

#include "kernels/hip/decode.h"
#include "kernels/hip/encode.h"

namespace shim
{

bool is_wrong(const void *kernel)
{
    static const char *const address = getenv("ROCCV_SHIM_WRONG");
    Dl_info module;
    return address && dladdr(kernel, &module) &&
           (uintptr_t)kernel - (uintptr_t)module.dli_fbase == strtoull(address, nullptr, 16);
}

static void spoil_middle(const image_view &view)
{
    *view_at(&view, view.shape.width / 2, view.shape.height / 2, 0) ^= 1;
}

void spoil(const void *kernel, const job_list &list)
{
    bool fills_tables = kernel == (const void *)table_kernel();
    unsigned count = fills_tables ? gridDim.x : list.searched ? list.searched : gridDim.z;
    for (unsigned i = 0; i < count; i++) {
        const gpu_job &job = job_at(list, i);
        bool has_filled = job.fills_table && job.table_wave == list.wave;
        if (fills_tables)
            for (int entry = 0; has_filled && entry < TABLE_ENTRIES; entry++)
                job.table[entry] ^= 1;
        else if (job.step.counters)
            *(uint8_t *)job.step.counters ^= 1;
        else
            spoil_middle(job.step.dst);
    }
}

void spoil(const void * /*kernel*/, const decoder_list &list)
{
    for (int i = 0; i < list.count; i++)
        spoil_middle(list.jobs[i].pixels);
}

void spoil(const void * /*kernel*/, const encoder_list &list)
{
    for (int i = 0; i < list.count; i++)
        list.jobs[i].coefficients[0] ^= 1;
}

} // namespace shim
