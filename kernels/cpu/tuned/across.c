#include "kernels/cpu/tuned/across.h"

enum { WINDOW_LANES = LANES / WINDOWS };

/* Some of the vectors of ACROSS_ROWS rows. */
typedef struct {
    row_planes to;
    const uint8_t *from[ACROSS_ROWS];
    ptrdiff_t ahead; /* from these rows to the next group's */
    int first, end;
} row_group;

/* The furthest apart that the windows of two pixels begin, if they are `steps` apart. */
static double spread_bound(const axis_weights *weights, int steps)
{
    /* The quarter is more than rounding can add, even in the floats of FILTER_NEAREST. */
    return steps ? floor(steps * weights->axis->scale + 0.25) + 1 : 0;
}

static double spread_measured(const axis_weights *weights, int steps)
{
    int spread = 0;
    steps = imin(steps, weights->size - 1);
    for (int x = steps; x < weights->size; x++)
        spread = imax(spread, weights->first[x] - weights->first[x - steps]);
    return spread;
}

/* The most consecutive elements whose first terms always lie within one window. */
static int most_lanes(const across_pass *pass, double (*spread)(const axis_weights *, int))
{
    int channels = pass->channels, term_pixels = pass->weights.limbs ? 2 : 1;
    for (int lanes = WINDOW_LANES;; lanes--) {
        int steps = lanes % channels ? (lanes + channels - 2) / channels : lanes / channels - 1;
        if ((spread(&pass->weights, steps) + term_pixels) * channels * pass->element_bytes <=
            WINDOW_BYTES)
            return lanes;
    }
}

static void use_lanes(across_pass *pass, int lanes)
{
    pass->lanes_used = lanes;
    pass->vectors = ceil_div(pass->weights.size * pass->channels, lanes * WINDOWS);
}

/* How far beyond a window's offset its last term reads. */
static size_t reach(const across_pass *pass)
{
    int term_bytes = (pass->weights.limbs ? 2 : 1) * pass->channels * pass->element_bytes;
    return (size_t)(pass->weights.terms - 1) * term_bytes + WINDOW_BYTES;
}

static int program_stride(const axis_weights *weights)
{
    return 1 + weights->terms * imax(weights->limbs, 1);
}

across_pass across_lay_out(const image_step *step, workspace_cursor *memory)
{
    image_shape shape = step->src.shape;
    across_pass pass = {.weights = weights_lay_out(step, false, memory),
                        .channels = shape.channels,
                        .element_bytes = type_size(shape.type)};
    use_lanes(&pass, most_lanes(&pass, spread_bound));
    pass.offsets = workspace_take(memory, sizeof(int) * WINDOWS * pass.vectors);
    pass.program =
        workspace_take(memory, sizeof(int_vector) * program_stride(&pass.weights) * pass.vectors);
    pass.tail_stride = align_up(shape_row_bytes(shape) + reach(&pass), CACHE_LINE);
    pass.tails = workspace_take(memory, ACROSS_ROWS * pass.tail_stride);
    return pass;
}

/* The picks of a lane whose first element is at the start of its window. */
static uint32_t first_picks(const across_pass *pass)
{
    uint8_t pair[] = {0, PICK_ZERO, (uint8_t)pass->channels, PICK_ZERO}, whole[] = {0, 1, 2, 3};
    uint32_t picks;
    memcpy(&picks, pass->weights.limbs ? pair : whole, sizeof picks);
    return picks;
}

static void write_program(across_pass *pass, bool mirror)
{
    const axis_weights *weights = &pass->weights;
    int channels = pass->channels, used = pass->lanes_used, last = weights->size - 1;
    int limbs = imax(weights->limbs, 1), stride = program_stride(weights);
    uint32_t picks = first_picks(pass);

    for (int window = 0, x = 0, channel = 0; window < pass->vectors * WINDOWS; window++) {
        int pixels[WINDOW_LANES] = {0}, offsets[WINDOW_LANES] = {0};
        for (int lane = 0; lane < used; lane++) {
            pixels[lane] = mirror ? imax(last - x, 0) : imin(x, last);
            offsets[lane] = weights->first[pixels[lane]] * channels + channel;
            x += channel + 1 == channels;
            channel = channel + 1 == channels ? 0 : channel + 1;
        }
        int start = weights->first[imin(pixels[0], pixels[used - 1])] * channels;
        pass->offsets[window] = start * pass->element_bytes;

        int32_t *to = (int32_t *)(pass->program + (ptrdiff_t)(window / WINDOWS) * stride) +
                      window % WINDOWS * WINDOW_LANES;
        for (int lane = 0; lane < WINDOW_LANES; lane++)
            to[lane] = (int32_t)(picks + (uint32_t)imax(offsets[lane] - start, 0) *
                                             pass->element_bytes * 0x01010101u);
        for (int limb = 0; limb < limbs; limb++)
            for (int term = 0; term < weights->terms; term++) {
                const int32_t *values = weights_term(weights, term, limb);
                to += LANES;
                for (int lane = 0; lane < WINDOW_LANES; lane++)
                    to[lane] = values[pixels[lane]];
            }
    }
}

static byte_vector closing_picks(int lanes_used)
{
    uint8_t picks[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        picks[i] =
            (uint8_t)(i + (i % LANES < lanes_used ? 0 : WINDOW_LANES - lanes_used)) % WINDOW_BYTES;
    return vector_load(picks);
}

static void find_tail(across_pass *pass, size_t row_bytes)
{
    pass->safe_first = pass->safe_end = 0;
    pass->tail_start = row_bytes;
    for (int v = 0; v < pass->vectors; v++) {
        const int *offsets = pass->offsets + v * WINDOWS;
        size_t low = imin(offsets[0], offsets[WINDOWS - 1]);
        size_t high = imax(offsets[0], offsets[WINDOWS - 1]);
        if (high + reach(pass) > row_bytes) {
            pass->tail_start = low < pass->tail_start ? low : pass->tail_start;
        } else {
            pass->safe_first = pass->safe_end ? pass->safe_first : v;
            pass->safe_end = v + 1;
        }
    }
}

void across_open(across_pass *pass, const image_step *step)
{
    weights_compute(&pass->weights);
    use_lanes(pass, most_lanes(pass, spread_measured));
    write_program(pass, step->mirror);
    find_tail(pass, shape_row_bytes(step->src.shape));
    pass->closing = closing_picks(pass->lanes_used);
}

INLINE void prefetch_ahead(const row_group *rows, int offset)
{
    for (int row = 0; row < ACROSS_ROWS; row++)
        __builtin_prefetch(rows->from[row] + (rows->ahead + offset));
}

INLINE void run_fixed(across_pass pass, row_group rows, int terms, int limbs)
{
    const int_vector *program = pass.program + (ptrdiff_t)rows.first * (1 + terms * limbs);
    int_vector half = vector_of(1 << (pass.weights.bits - 1)), bits = vector_of(pass.weights.bits);

    for (ptrdiff_t v = rows.first; v < rows.end; v++) {
        prefetch_ahead(&rows, pass.offsets[v * WINDOWS]);
        byte_vector picks = (byte_vector)*program++;
        int_vector sums[ACROSS_ROWS];
        for (int row = 0; row < ACROSS_ROWS; row++)
            sums[row] = limbs == 1 ? half : half >> LOW_LIMB_BITS;
        for (int limb = 0; limb < limbs; limb++) {
            for (int row = 0; row < ACROSS_ROWS && limb > 0; row++)
                sums[row] *= 1 << LOW_LIMB_BITS;
            for (int term = 0; term < terms; term++, program++)
                for (int row = 0; row < ACROSS_ROWS; row++) {
                    const uint8_t *from = rows.from[row] + (ptrdiff_t)2 * term * pass.channels;
                    byte_vector window = vector_load_windows(from, pass.offsets + v * WINDOWS);
                    sums[row] = vector_add_products(
                        sums[row], (int_vector)vector_pick(window, picks), *program);
                }
        }
        for (int row = 0; row < ACROSS_ROWS; row++)
            sums[row] = vector_shift_right(sums[row], bits);
        byte_vector bytes = vector_narrow(sums);
        bytes = WINDOWS > 1 ? vector_pick(bytes, pass.closing) : bytes;
        for (int row = 0; row < ACROSS_ROWS; row++)
            memcpy(plane_of(rows.to, row) + v * WINDOWS * pass.lanes_used,
                   (uint8_t *)&bytes + row * LANES, LANES);
    }
}

INLINE void run_float(across_pass pass, row_group rows)
{
    const int_vector *program = pass.program + (ptrdiff_t)rows.first * (1 + pass.weights.terms);
    int pixel_bytes = pass.channels * (int)sizeof(float);
    const int places[] = {0, pass.lanes_used * (int)sizeof(float)};

    for (ptrdiff_t v = rows.first; v < rows.end; v++) {
        prefetch_ahead(&rows, pass.offsets[v * WINDOWS]);
        byte_vector picks = (byte_vector)*program++;
        float_vector sums[ACROSS_ROWS] = {0};
        for (int term = 0; term < pass.weights.terms; term++, program++) {
            /* A tap beyond its window adds -0 * 0, which changes no sum. */
            int_vector beyond = *program == NO_WEIGHT;
            float_vector weight = (float_vector)(*program & ~(beyond & INT32_MAX));
            byte_vector wanted = picks | (byte_vector)beyond;
            for (int row = 0; row < ACROSS_ROWS; row++) {
                const uint8_t *from = rows.from[row] + (ptrdiff_t)term * pixel_bytes;
                byte_vector window = vector_load_windows(from, pass.offsets + v * WINDOWS);
                sums[row] =
                    vector_fma(weight, (float_vector)vector_pick(window, wanted), sums[row]);
            }
        }
        for (int row = 0; row < ACROSS_ROWS; row++)
            vector_store_windows(plane_of(rows.to, row) + v * WINDOWS * places[1], places,
                                 (byte_vector)sums[row]);
    }
}

static void run_vectors(const across_pass *pass, row_group *rows, int first, int end)
{
    if (first == end)
        return;
    rows->first = first;
    rows->end = end;
    int terms = pass->weights.terms, limbs = pass->weights.limbs;
    if (limbs == 0)
        run_float(*pass, *rows);
    else if (limbs == 2)
        run_fixed(*pass, *rows, terms, 2);
    else if (terms == 1)
        run_fixed(*pass, *rows, 1, 1);
    else if (terms == 2)
        run_fixed(*pass, *rows, 2, 1);
    else
        run_fixed(*pass, *rows, terms, 1);
}

void across_run(const across_pass *pass, row_planes to, const image_view *source,
                const int rows[ACROSS_ROWS + 1])
{
    row_group bodies = {to, .ahead = (rows[ACROSS_ROWS] - rows[0]) * source->row_stride};
    row_group tails = {to};
    for (int row = 0; row < ACROSS_ROWS; row++) {
        uint8_t *tail = pass->tails + row * pass->tail_stride;
        bodies.from[row] = view_row(source, rows[row]);
        tails.from[row] = tail;
        memcpy(tail + pass->tail_start, bodies.from[row] + pass->tail_start,
               shape_row_bytes(source->shape) - pass->tail_start);
    }
    /* In order, since each vector writes a little into the next. */
    run_vectors(pass, &tails, 0, pass->safe_first);
    run_vectors(pass, &bodies, pass->safe_first, pass->safe_end);
    run_vectors(pass, &tails, pass->safe_end, pass->vectors);
}
