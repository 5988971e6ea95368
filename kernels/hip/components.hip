/* Components, by union and find on runs. A thread has one word of a row's bits, and a run ends with
 * its word. Runs are numbered in raster order, and a parent is always an earlier run, so a
 * component's root is its first. A tile is a band of whole rows. */
#include "kernels/hip/sums.h"
#include "kernels/hip/tile.h"

enum { WORD_PIXELS = 32, WORD_RUNS = WORD_PIXELS / 2, BAND_WORDS = per_vendor(512, 1024) };

/* Each array has an item for every word. Most words have few runs, so their first lie together. */
struct run_forest {
    uint32_t *bits;
    uint32_t *parents,
        *values;           /* WORD_RUNS arrays each. A root's value is its area, then its label */
    uint32_t *band_counts; /* of the components that begin there */
    uint32_t across, words;
};

INLINE run_forest forest_of(const gpu_job &job, uint32_t *memory)
{
    uint32_t across = ceil_div(job.step.src.shape.width, WORD_PIXELS);
    size_t words = (size_t)across * job.step.src.shape.height;
    return {memory,
            memory + words,
            memory + words * (1 + WORD_RUNS),
            memory + words * (1 + 2 * WORD_RUNS),
            across,
            (uint32_t)words};
}

struct band {
    const gpu_job &job;
    image_rect rect;
    run_forest forest;
};

DEVICE band find_band(const job_list &list)
{
    image_rect rect;
    const gpu_job &job = find_tile(list, &rect);
    return {job, rect, forest_of(job, in_global((uint32_t *)job.workspace))};
}

/* Shares body(word, column, y) out among the block. */
template <typename Body> DEVICE void for_each_word(const band &b, Body body)
{
    for_each_cell((int)b.forest.across, b.rect.height, [&](int column, int row) {
        body((b.rect.y + row) * b.forest.across + column, column, b.rect.y + row);
    });
}

DEVICE uint32_t run_starts(uint32_t bits)
{
    return bits & ~(bits << 1);
}

DEVICE uint32_t run_at(uint32_t word, uint32_t bits, int bit)
{
    return word * WORD_RUNS + __popc(run_starts(bits) << (WORD_PIXELS - 1 - bit)) - 1;
}

/* Calls body(run, its bits) in order. */
template <typename Body> DEVICE void for_each_run_in(uint32_t word, uint32_t bits, Body body)
{
    for (uint32_t run = word * WORD_RUNS; bits; run++) {
        uint32_t rest = bits & (bits + (bits & -bits));
        body(run, bits ^ rest);
        bits = rest;
    }
}

DEVICE uint32_t &item_of(const run_forest &forest, uint32_t *arrays, uint32_t run)
{
    return AS_GLOBAL(arrays)[(size_t)(run % WORD_RUNS) * forest.words + run / WORD_RUNS];
}

DEVICE uint32_t &parent_of(const run_forest &forest, uint32_t run)
{
    return item_of(forest, forest.parents, run);
}

DEVICE uint32_t &value_of(const run_forest &forest, uint32_t run)
{
    return item_of(forest, forest.values, run);
}

/* Other threads change the path meanwhile, but any parent that a run has had is of its component.
 */
DEVICE uint32_t find_root(const run_forest &forest, uint32_t run)
{
    uint32_t parent = parent_of(forest, run);
    for (uint32_t above; (above = parent_of(forest, parent)) != parent; parent = above) {
        atomicMin(&parent_of(forest, run), above);
        run = parent;
    }
    return parent;
}

/* If the later root turns out to have got a parent, that one has to be joined in its place. */
DEVICE void unite(const run_forest &forest, uint32_t a, uint32_t b)
{
    while ((a = find_root(forest, a)) != (b = find_root(forest, b))) {
        uint32_t later = a > b ? a : b;
        b = a > b ? b : a;
        if ((a = atomicMin(&parent_of(forest, later), b)) == later)
            return;
    }
}

DEVICE uint32_t foreground_bits(const uint8_t *levels, int count, components_params params)
{
    int skew = (int)((uintptr_t)levels % 4);
    const uint32_t *aligned = in_global((const uint32_t *)(levels - skew));
    uint32_t words[WORD_PIXELS / 4 + 1], bits = 0;
#pragma unroll
    for (int i = 0; i <= WORD_PIXELS / 4; i++)
        words[i] = 4 * i < skew + count ? aligned[i] : 0;
#pragma unroll
    for (int i = 0; i < WORD_PIXELS; i++) {
        uint32_t four = __funnelshift_r(words[i / 4], words[i / 4 + 1], 8 * skew);
        bits |= (uint32_t)level_is_within((uint8_t)(four >> i % 4 * 8), params.low, params.high)
                << i;
    }
    /* Of one mask for every count, clang makes an instruction for AMD that takes 32 as 0. */
    return count < WORD_PIXELS ? bits & ((1u << count) - 1) : bits;
}

KERNEL void plant_runs(JOB_LIST list)
{
    band b = find_band(list);
    const image_step &step = b.job.step;
    for_each_word(b, [&](uint32_t word, int column, int y) {
        int x = column * WORD_PIXELS;
        uint32_t bits = foreground_bits(view_row(&step.src, y) + x,
                                        imin(b.rect.width - x, WORD_PIXELS), step.components);
        AS_GLOBAL(b.forest.bits)[word] = bits;
        for_each_run_in(word, bits, [&](uint32_t run, uint32_t) {
            parent_of(b.forest, run) = run;
            value_of(b.forest, run) = 0;
        });
    });
}

/* A word and its two neighbours in the row. */
struct word_triple {
    uint32_t word, before, own, after;

    /* Bit i of each is that of the pixel beside pixel i. */
    __device__ uint32_t to_left() const
    {
        return __funnelshift_l(before, own, 1);
    }
    __device__ uint32_t to_right() const
    {
        return __funnelshift_r(own, after, 1);
    }

    __device__ uint32_t run_of(int bit) const
    {
        return bit < 0             ? run_at(word - 1, before, WORD_PIXELS - 1)
               : bit < WORD_PIXELS ? run_at(word, own, bit)
                                   : (word + 1) * WORD_RUNS;
    }
};

DEVICE word_triple triple_at(const run_forest &forest, uint32_t word, int column)
{
    const uint32_t *bits = AS_GLOBAL(forest.bits) + word;
    return {word, column > 0 ? bits[-1] : 0, *bits, column + 1 < (int)forest.across ? bits[1] : 0};
}

/* Two runs are joined at just one of the places where they touch. */
KERNEL void unite_runs(JOB_LIST list)
{
    band b = find_band(list);
    uint32_t corners = b.job.step.components.joins_corners ? ~0u : 0;
    for_each_word(b, [&](uint32_t word, int column, int y) {
        word_triple row = triple_at(b.forest, word, column);
        if (row.own & row.to_left() & 1)
            unite(b.forest, row.run_of(0), row.run_of(-1));
        if (y == 0 || !row.own)
            return;
        word_triple above = triple_at(b.forest, word - b.forest.across, column);
        uint32_t bare = row.own & ~above.own & corners;
#pragma unroll 1
        for (int slant = -1; slant <= 1; slant++) {
            uint32_t joints = slant < 0 ? bare & above.to_left() & ~row.to_left()
                              : slant > 0
                                  ? bare & above.to_right() & ~row.to_right()
                                  : row.own & above.own & ~(row.to_left() & above.to_left());
            for (; joints; joints &= joints - 1) {
                int bit = __popc(~joints & (joints - 1));
                unite(b.forest, row.run_of(bit), above.run_of(bit + slant));
            }
        }
    });
}

/* Gives each run its root for a parent, and each root its area. That stops growing once it is
 * enough, or all threads would wait their turn at the largest. */
KERNEL void settle_runs(JOB_LIST list)
{
    band b = find_band(list);
    uint32_t least = b.job.step.components.least_area;
    for_each_word(b, [&](uint32_t word, int, int) {
        for_each_run_in(word, AS_GLOBAL(b.forest.bits)[word], [&](uint32_t run, uint32_t bits) {
            uint32_t root = find_root(b.forest, run);
            if ((least > 1 || root == run) && value_of(b.forest, root) < least)
                atomicAdd(&value_of(b.forest, root), (uint32_t)__popc(bits));
            atomicMin(&parent_of(b.forest, run), root);
        });
    });
}

DEVICE bool is_kept_root(const band &b, uint32_t run)
{
    return parent_of(b.forest, run) == run &&
           value_of(b.forest, run) >= b.job.step.components.least_area;
}

DEVICE uint32_t kept_roots_in(const band &b, uint32_t word, uint32_t bits)
{
    uint32_t count = 0;
    for_each_run_in(word, bits, [&](uint32_t run, uint32_t) { count += is_kept_root(b, run); });
    return count;
}

KERNEL void count_roots(JOB_LIST list)
{
    band b = find_band(list);
    uint32_t count = 0;
    for_each_word(b, [&](uint32_t word, int, int) {
        count += kept_roots_in(b, word, AS_GLOBAL(b.forest.bits)[word]);
    });
    count = (uint32_t)sum_in_block(count);
    if (threadIdx.x == 0)
        AS_GLOBAL(b.forest.band_counts)[b.rect.y / b.job.tile_height] = count;
}

KERNEL void number_roots(JOB_LIST list)
{
    band b = find_band(list);
    uint32_t earlier = 0, total;
    for (int i = (int)threadIdx.x; i < b.rect.y / b.job.tile_height; i += BLOCK_THREADS)
        earlier += AS_GLOBAL(b.forest.band_counts)[i];
    sum_before<BLOCK_THREADS>(earlier, &earlier);

    uint32_t end = (b.rect.y + b.rect.height) * b.forest.across;
    for (uint32_t first = b.rect.y * b.forest.across; first < end; first += BLOCK_THREADS) {
        uint32_t word = first + threadIdx.x, bits = word < end ? AS_GLOBAL(b.forest.bits)[word] : 0;
        uint32_t label = earlier + sum_before<BLOCK_THREADS>(kept_roots_in(b, word, bits), &total);
        for_each_run_in(word, bits, [&](uint32_t run, uint32_t) {
            value_of(b.forest, run) = is_kept_root(b, run) ? ++label : 0;
        });
        earlier += total;
    }
    if (end == b.forest.words && threadIdx.x == 0)
        *in_global((uint32_t *)b.job.step.counters) = earlier;
}

/* Writes pixel(its component's value, whether it has one, x, y), a group to a thread. */
template <typename T, typename Pixel> DEVICE void paint(const band &b, Pixel pixel)
{
    using group_word = std::conditional_t<sizeof(T) == 1, uint32_t, uint4>;
    for_each_cell(ceil_div(b.rect.width, GROUP_PIXELS), b.rect.height, [&](int group, int row) {
        int x = group * GROUP_PIXELS, y = b.rect.y + row, count = b.rect.width - x;
        uint32_t word = y * b.forest.across + x / WORD_PIXELS, value = 0;
        uint32_t bits = AS_GLOBAL(b.forest.bits)[word], own = bits >> x % WORD_PIXELS;
        T made[GROUP_PIXELS], *to = in_global((T *)view_row(&b.job.step.dst, y)) + x;
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++) {
            if (run_starts(own) >> i & 1)
                value = value_of(b.forest,
                                 parent_of(b.forest, run_at(word, bits, x % WORD_PIXELS + i)));
            made[i] = i < count ? pixel(value, own >> i & 1, x + i, y) : 0;
        }
        if (count >= GROUP_PIXELS && (uintptr_t)to % sizeof made == 0) {
            group_word whole;
            memcpy(&whole, made, sizeof whole);
            *(group_word *)to = whole;
            return;
        }
#pragma unroll
        for (int i = 0; i < GROUP_PIXELS; i++)
            if (i < count)
                to[i] = made[i];
    });
}

KERNEL void paint_labels(JOB_LIST list)
{
    paint<uint32_t>(find_band(list),
                    [](uint32_t label, bool is_set, int, int) { return is_set ? label : 0; });
}

KERNEL void cover_specks(JOB_LIST list)
{
    band b = find_band(list);
    components_params params = b.job.step.components;
    paint<uint8_t>(b, [&](uint32_t area, bool is_set, int x, int y) {
        uint8_t level = __ldg(view_row(&b.job.step.src, y) + x);
        return is_set && area < params.least_area ? params.speck_level : level;
    });
}

void plan_components(gpu_job *job)
{
    static const gpu_kernel for_specks[] = {plant_runs, unite_runs, settle_runs, NULL};
    static const gpu_kernel for_labels[] = {plant_runs,  unite_runs,   settle_runs,
                                            count_roots, number_roots, NULL};
    const image_shape &shape = job->step.dst.shape;
    job->earlier_passes = shape.type == TYPE_U8 ? for_specks : for_labels;
    job->kernel = shape.type == TYPE_U8 ? cover_specks : paint_labels;
    size_t across = ceil_div(shape.width, WORD_PIXELS);
    job->tile_width = shape.width;
    job->tile_height = imax(BAND_WORDS / (int)across, 1);
    job->least_height = 1;
    job->workspace_bytes = (across * (1 + 2 * WORD_RUNS) + 1) * shape.height * sizeof(uint32_t);
}
