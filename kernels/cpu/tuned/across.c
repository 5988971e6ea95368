#include "kernels/cpu/tuned/across.h"

enum { WINDOW_LANES = LANES / WINDOWS };

/* Whether the first terms of so many consecutive elements always lie within one window. */
static bool window_holds(const across_pass *pass, int lanes)
{
    int channels = pass->channels;
    int steps = lanes % channels ? (lanes + channels - 2) / channels : lanes / channels - 1;
    /* The quarter is more than rounding can add, even in the floats of FILTER_NEAREST. */
    double distance = steps ? floor(steps * pass->weights.axis->scale + 0.25) + 1 : 0;
    int term_pixels = pass->weights.limbs ? 2 : 1;
    return (distance + term_pixels) * channels * pass->element_bytes <= WINDOW_BYTES;
}

static int program_stride(const axis_weights *weights)
{
    return 1 + weights->terms * imax(weights->limbs, 1);
}

across_pass across_lay_out(const image_step *step, workspace_cursor *memory)
{
    image_shape shape = step->src.shape;
    across_pass pass = {weights_lay_out(step, false, memory), shape.channels, type_size(shape.type),
                        WINDOW_LANES};
    while (!window_holds(&pass, pass.lanes_used))
        pass.lanes_used--;
    pass.vectors = ceil_div(step->dst.shape.width * shape.channels, pass.lanes_used * WINDOWS);
    pass.offsets = workspace_take(memory, sizeof(int) * WINDOWS * pass.vectors);
    pass.program =
        workspace_take(memory, sizeof(int_vector) * program_stride(&pass.weights) * pass.vectors);

    size_t beyond = (size_t)2 * pass.weights.terms * shape_pixel_bytes(shape) + WINDOW_BYTES;
    pass.source_stride = align_up(shape_row_bytes(shape) + beyond, CACHE_LINE);
    pass.sources = workspace_take(memory, ACROSS_ROWS * pass.source_stride);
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

void across_open(across_pass *pass, const image_step *step)
{
    axis_weights *weights = &pass->weights;
    weights_compute(weights);
    int channels = pass->channels, used = pass->lanes_used, last = weights->size - 1;
    int limbs = imax(weights->limbs, 1), stride = program_stride(weights);
    uint32_t picks = first_picks(pass);
    memset(pass->program, 0, sizeof(int_vector) * stride * pass->vectors);

    for (int window = 0, x = 0, channel = 0; window < pass->vectors * WINDOWS; window++) {
        int pixels[WINDOW_LANES] = {0}, offsets[WINDOW_LANES] = {0};
        for (int lane = 0; lane < used; lane++) {
            pixels[lane] = step->mirror ? imax(last - x, 0) : imin(x, last);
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

/* With two windows to a vector, closes the gap that unused lanes leave between them. */
static byte_vector closing_picks(int lanes_used)
{
    uint8_t picks[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        picks[i] =
            (uint8_t)(i + (i % LANES < lanes_used ? 0 : WINDOW_LANES - lanes_used)) % WINDOW_BYTES;
    return vector_load(picks);
}

INLINE void run_fixed(across_pass pass, uint8_t *const *results, int terms, int limbs)
{
    uint8_t *to[ACROSS_ROWS] = {results[0], results[1], results[2], results[3]};
    const int_vector *program = pass.program;
    int_vector half = vector_of(1 << (pass.weights.bits - 1)), bits = vector_of(pass.weights.bits);
    byte_vector closing = closing_picks(pass.lanes_used);

    for (int v = 0; v < pass.vectors; v++) {
        byte_vector picks = (byte_vector)*program++;
        int_vector sums[ACROSS_ROWS];
        for (int row = 0; row < ACROSS_ROWS; row++)
            sums[row] = limbs == 1 ? half : half >> LOW_LIMB_BITS;
        for (int limb = 0; limb < limbs; limb++) {
            for (int row = 0; row < ACROSS_ROWS && limb > 0; row++)
                sums[row] *= 1 << LOW_LIMB_BITS;
            for (int term = 0; term < terms; term++, program++)
                for (int row = 0; row < ACROSS_ROWS; row++) {
                    const uint8_t *from =
                        pass.sources + row * pass.source_stride + 2 * term * pass.channels;
                    byte_vector window = vector_load_windows(from, pass.offsets + v * WINDOWS);
                    sums[row] = vector_add_products(
                        sums[row], (int_vector)vector_pick(window, picks), *program);
                }
        }
        for (int row = 0; row < ACROSS_ROWS; row++)
            sums[row] >>= bits;
        byte_vector bytes = vector_narrow(sums);
        bytes = WINDOWS > 1 ? vector_pick(bytes, closing) : bytes;
        for (int row = 0; row < ACROSS_ROWS; row++)
            memcpy(to[row] + v * WINDOWS * pass.lanes_used, (uint8_t *)&bytes + row * LANES, LANES);
    }
}

static void run_float(across_pass pass, uint8_t *const *to)
{
    const int_vector *program = pass.program;
    int pixel_bytes = pass.channels * (int)sizeof(float);
    const int places[] = {0, pass.lanes_used * (int)sizeof(float)};

    for (int v = 0; v < pass.vectors; v++) {
        byte_vector picks = (byte_vector)*program++;
        float_vector sums[ACROSS_ROWS] = {0};
        for (int term = 0; term < pass.weights.terms; term++, program++) {
            /* A tap beyond its window adds -0 * 0, which changes no sum. */
            int_vector beyond = *program == NO_WEIGHT;
            float_vector weight = (float_vector)(*program & ~(beyond & INT32_MAX));
            byte_vector wanted = picks | (byte_vector)beyond;
            for (int row = 0; row < ACROSS_ROWS; row++) {
                const uint8_t *from = pass.sources + row * pass.source_stride + term * pixel_bytes;
                byte_vector window = vector_load_windows(from, pass.offsets + v * WINDOWS);
                sums[row] =
                    vector_fma(weight, (float_vector)vector_pick(window, wanted), sums[row]);
            }
        }
        for (int row = 0; row < ACROSS_ROWS; row++)
            vector_store_windows(to[row] + v * WINDOWS * places[1], places, (byte_vector)sums[row]);
    }
}

void across_run(const across_pass *pass, uint8_t *const to[ACROSS_ROWS], const image_view *source,
                const int rows[ACROSS_ROWS])
{
    for (int row = 0; row < ACROSS_ROWS; row++)
        memcpy(pass->sources + row * pass->source_stride, view_row(source, rows[row]),
               shape_row_bytes(source->shape));

    int terms = pass->weights.terms, limbs = pass->weights.limbs;
    if (limbs == 0)
        run_float(*pass, to);
    else if (limbs == 2)
        run_fixed(*pass, to, terms, 2);
    else if (terms == 1)
        run_fixed(*pass, to, 1, 1);
    else if (terms == 2)
        run_fixed(*pass, to, 2, 1);
    else
        run_fixed(*pass, to, terms, 1);
}
