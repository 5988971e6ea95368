/* The mean of a window of bytes. */
#include "kernels/hip/fold.h"
#include "kernels/hip/strips.h"

template <int SIDE, int CHANNELS> struct box_window {
    typedef uint32_t row;
    static constexpr int WORDS = STRIP_WORDS;
    static constexpr uint32_t flip = 0;

    __device__ explicit box_window(const image_step &)
    {
    }

    DEVICE row across(const uint32_t *words, int index)
    {
        row sum = 0;
#pragma unroll
        for (int tap = 0; tap < SIDE; tap++)
            sum += low_pair(words, index + tap * CHANNELS);
        return sum;
    }

    DEVICE uint32_t down(const row *rows, int y)
    {
        uint32_t sum = 0;
#pragma unroll
        for (int tap = 0; tap < SIDE; tap++)
            sum += rows[tap];
#pragma unroll
        for (int gone = 0; gone < y; gone++)
            sum += rows[gone + SIDE] - rows[gone];
        return sum;
    }

    /* box_mean() in the top byte. Rounding the factor up adds too little to reach the next. */
    DEVICE uint32_t mean_on_top(uint32_t sum)
    {
        constexpr uint32_t AREA = SIDE * SIDE, FACTOR = (1 << 24) / AREA + 1;
        static_assert(AREA <= 256);
        return sum * FACTOR + AREA / 2 * FACTOR;
    }

    DEVICE uint32_t pack(uint32_t even, uint32_t odd)
    {
        uint32_t low = __byte_perm(mean_on_top(even & 0xffff), mean_on_top(odd & 0xffff), 0x73);
        uint32_t high = __byte_perm(mean_on_top(even >> 16), mean_on_top(odd >> 16), 0x73);
        return __byte_perm(low, high, 0x5410);
    }
};

struct box_fold {
    typedef uint4 total;
    uint32_t area;

    __device__ explicit box_fold(const image_step &step)
        : area(step.window.width * step.window.height)
    {
    }

    DEVICE total none()
    {
        return make_uint4(0, 0, 0, 0);
    }

    DEVICE total lift(uint32_t word)
    {
        return make_uint4(byte_of(&word, 0), byte_of(&word, 1), byte_of(&word, 2),
                          byte_of(&word, 3));
    }

    DEVICE total join(total a, total b)
    {
        return make_uint4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
    }

    __device__ uint32_t finish(total sums) const
    {
        return pack_bytes(box_mean(sums.x, area), box_mean(sums.y, area), box_mean(sums.z, area),
                          box_mean(sums.w, area));
    }
};

void plan_box(gpu_job *job)
{
    if (!plan_small_window<box_window, 3>(job) && !plan_small_window<box_window, 5>(job) &&
        !plan_small_window<box_window, 7>(job))
        plan_fold(job, fold_window<box_fold, uint8_t, false>);
}
