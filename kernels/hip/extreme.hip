/* The greatest value in a window. The least is the greatest of the inverted values, inverted. */
#include "kernels/hip/fold.h"
#include "kernels/hip/strips.h"

/* The greatest of COUNT values from `first`. One instruction takes three, and a longer run is best
 * made of threes that other windows have too. */
template <int COUNT, typename Value> DEVICE uint32_t greatest_of(int first, Value value)
{
    constexpr int PART = COUNT > 3 && COUNT % 3 == 0 ? 3 : 1;
    if constexpr (COUNT == 1)
        return value(first);
    else
        return pair_extreme<true>(greatest_of<COUNT - PART>(first, value),
                                  greatest_of<PART>(first + COUNT - PART, value));
}

template <int SIDE, int CHANNELS> struct extreme_window {
    typedef uint32_t row;
    static constexpr int WORDS = STRIP_WORDS;
    uint32_t flip;

    __device__ explicit extreme_window(const image_step &step)
        : flip(step.primitive == PRIMITIVE_ERODE ? UINT32_MAX : 0)
    {
    }

    DEVICE row across(const uint32_t *words, int index)
    {
        return greatest_of<SIDE>(0,
                                 [&](int tap) { return high_pair(words, index + tap * CHANNELS); });
    }

    DEVICE uint32_t down(const row *rows, int y)
    {
        return greatest_of<SIDE>(y, [&](int tap) { return rows[tap]; });
    }

    DEVICE uint32_t pack(uint32_t even, uint32_t odd)
    {
        return join_high_pairs(even, odd);
    }
};

struct extreme_bytes {
    typedef uint2 total;
    uint32_t flip;

    __device__ explicit extreme_bytes(const image_step &step)
        : flip(step.primitive == PRIMITIVE_ERODE ? UINT32_MAX : 0)
    {
    }

    DEVICE total none()
    {
        return make_uint2(0, 0);
    }

    __device__ total lift(uint32_t word) const
    {
        word ^= flip;
        return make_uint2(high_pair(&word, 0), high_pair(&word, 1));
    }

    DEVICE total join(total a, total b)
    {
        return make_uint2(pair_extreme<true>(a.x, b.x), pair_extreme<true>(a.y, b.y));
    }

    __device__ uint32_t finish(total pairs) const
    {
        return join_high_pairs(pairs.x, pairs.y) ^ flip;
    }
};

struct extreme_float {
    typedef float total;
    float sign;

    __device__ explicit extreme_float(const image_step &step)
        : sign(step.primitive == PRIMITIVE_ERODE ? -1.0f : 1.0f)
    {
    }

    DEVICE total none()
    {
        return -INFINITY;
    }

    __device__ total lift(uint32_t word) const
    {
        return sign * bits_float(word);
    }

    DEVICE total join(total a, total b)
    {
        return fmaxf(a, b);
    }

    __device__ uint32_t finish(total greatest) const
    {
        return float_bits(rank_result(sign * greatest));
    }
};

template <int SIDE> struct extreme_float_window : extreme_float {
    typedef float row;
    using extreme_float::extreme_float;

    __device__ row across(const float *first, int stride) const
    {
        float greatest = sign * first[0];
#pragma unroll
        for (int tap = 1; tap < SIDE; tap++)
            greatest = join(greatest, sign * first[tap * stride]);
        return greatest;
    }

    __device__ float down(const row *rows, int y) const
    {
        float greatest = rows[y];
#pragma unroll
        for (int tap = 1; tap < SIDE; tap++)
            greatest = join(greatest, rows[y + tap]);
        return rank_result(sign * greatest);
    }
};

/* ELEMENT is as for fold_window(). */
template <bool ELEMENT> static void plan_any(gpu_job *job)
{
    plan_fold(job, job->step.src.shape.type == TYPE_U8
                       ? fold_window<extreme_bytes, uint8_t, ELEMENT>
                       : fold_window<extreme_float, float, ELEMENT>);
}

static bool plan_small(gpu_job *job)
{
    return plan_small_window<extreme_window, 3>(job) || plan_small_window<extreme_window, 5>(job) ||
           plan_small_window<extreme_window, 7>(job) || plan_small_window<extreme_window, 9>(job) ||
           plan_small_float_window<extreme_float_window, 3>(job) ||
           plan_small_float_window<extreme_float_window, 5>(job);
}

void plan_extreme(gpu_job *job)
{
    if (job->step.constant_bytes)
        plan_any<true>(job);
    else if (!plan_small(job))
        plan_any<false>(job);
}
