/* The mean of a window of bytes. */
#include "kernels/hip/fold.h"
#include "kernels/hip/strips.h"

template <int SIDE, int CHANNELS> struct box_sums {
    typedef uint32_t row;
    static constexpr int WORDS = STRIP_WORDS;
    static constexpr uint32_t flip = 0;

    __device__ explicit box_sums(const image_step &)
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

template <int SIDE, int CHANNELS> struct box_window : box_sums<SIDE, CHANNELS> {
    using box_sums<SIDE, CHANNELS>::box_sums;
};

template <int SIDE> struct box_window<SIDE, 1> : box_sums<SIDE, 1> {
    using box_sums<SIDE, 1>::box_sums;

    /* The strip begins `x` bytes into row `top`. */
    DEVICE void mend(const image_step &step, const pixel_tile &from, const pixel_tile &to, int x,
                     int top)
    {
        if (!step.box.compares)
            return;
        byte_comparison by = byte_comparison_of(&step.box.comparison);
#pragma unroll
        for (int y = top; y < top + STRIP_HEIGHT; y++) {
            uint32_t middles[STRIP_WORDS], *means = (uint32_t *)(tile_row(to, y) + x);
            read_words<STRIP_WORDS>(middles, tile_row(from, y + SIDE / 2) + x + SIDE / 2);
#pragma unroll
            for (int i = 0; i < STRIP_WORDS; i++)
                means[i] = compare_words(by, middles[i], means[i]);
        }
    }
};

template <int SIDE> constexpr bool mends<box_window<SIDE, 1>> = true;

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

    /* Of the result's word that begins at pixel (x, y), whose source is no longer in a tile. */
    DEVICE uint32_t mend(const image_step &step, uint32_t means, int x, int y)
    {
        if (!step.box.compares)
            return means;
        const image_shape &shape = step.src.shape;
        x += step.x + step.window.width / 2;
        const uint8_t *row = view_row(&step.src, step.y + y + step.window.height / 2);
        auto middle = [&](int i) -> uint32_t { return __ldg(row + imin(x + i, shape.width - 1)); };
        return compare_words(byte_comparison_of(&step.box.comparison),
                             pack_bytes(middle(0), middle(1), middle(2), middle(3)), means);
    }
};

template <> constexpr bool mends<box_fold> = true;

void plan_box(gpu_job *job)
{
    if (!plan_small_window<box_window, 3>(job) && !plan_small_window<box_window, 5>(job) &&
        !plan_small_window<box_window, 7>(job))
        plan_fold(job, fold_window<box_fold, uint8_t, false>);
}
