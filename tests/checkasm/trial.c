/* Random images, with the shapes and values at which kernels tend to go wrong. */
#include <stdlib.h>

#include "kernels/random.h"
#include "tests/checkasm/checkasm.h"

enum { ATTEMPTS = 200 };

int roll(dice *d, int sides)
{
    return random_below(random_bits(d->key, d->count++), sides);
}

static int random_side(dice *d, int longest)
{
    switch (roll(d, 8)) {
    case 0: return 1;
    case 1: return 1 + roll(d, 4);
    case 2: return 1 + roll(d, 20);
    case 3:
    case 4: return 16 * (1 + roll(d, longest / 16)); /* the aligned fast paths */
    default: return 1 + roll(d, longest);
    }
}

static image_shape random_shape(dice *d, int longest)
{
    static const uint8_t channels[] = {1, 3, 3, 4};
    static const uint8_t types[] = {TYPE_U8,  TYPE_U8,  TYPE_U8, TYPE_U8,  TYPE_U8,  TYPE_U8,
                                    TYPE_F32, TYPE_F32, TYPE_I8, TYPE_U16, TYPE_F16, TYPE_BF16};
    image_shape shape = {0};
    /* Mostly wide: it is along a row that the vector loops and their tails lie. */
    shape.width = random_side(d, longest);
    shape.height = random_side(d, roll(d, 4) ? imax(longest / 4, 16) : longest);
    shape.channels = channels[roll(d, COUNT_OF(channels))];
    shape.type = types[roll(d, COUNT_OF(types))];
    shape.planar = roll(d, 4) == 0;
    shape.alpha = shape.channels == 4 && roll(d, 2);
    return shape;
}

static void fill(const image_view *image, dice *d)
{
    enum { NOISE, EXTREMES, NEARLY_FLAT } pattern = roll(d, 3) ? NOISE : EXTREMES + roll(d, 2);
    int type = image->shape.type;
    float black = type_black(type), range = type_white(type) - black;
    for (size_t i = 0; i < shape_bytes(image->shape) / type_size(type); i++) {
        float unit = random_unit(random_bits(d->key, d->count++));
        unit = pattern == EXTREMES ? rintf(unit) : pattern == NEARLY_FLAT ? 0.6f + unit / 50 : unit;
        /* A little beyond black and white, which floats keep and integers saturate at. */
        element_store(image->data, (ptrdiff_t)i, type, black + range * (unit * 1.04f - 0.02f));
    }
}

bool trial_make(trial *t, const roccv_pipeline *pipeline, dice *d, int longest, bool has_profile)
{
    t->to_srgb.profile = NULL;
    plan_options options = {.pipeline = pipeline,
                            .level = PLAN_LITERAL,
                            .max_pixels = 8u * longest * longest + 400000,
                            .samples_boxes = true,
                            .takes_measures = true};
    image_plan plan = {0};
    roccv_error error;
    bool planned = false;
    for (int attempt = 0; attempt < ATTEMPTS && !planned; attempt++) {
        /* Some pipelines need a larger image than was asked for. */
        t->input.shape = random_shape(d, attempt < ATTEMPTS / 4 ? longest : imax(longest, 400));
        t->orientation = roll(d, 6) ? 1 : 1 + roll(d, 8);
        t->key = random_bits(d->key, d->count++);
        conversion_free(&t->to_srgb);
        if (has_profile)
            options.to_srgb = t->to_srgb = conversion_make(&t->input.shape, d);
        /* And some make a large one of any. */
        options.max_pixels = attempt < ATTEMPTS / 2 ? options.max_pixels : 1 << 21;
        planned = plan_image(&plan, &options, t->input.shape, t->orientation, t->key, &error);
    }
    if (planned) {
        t->input = view_packed(allocate(shape_bytes(t->input.shape)), t->input.shape);
        fill(&t->input, d);
        contender reference = {.level = PLAN_LITERAL, .cpu = CPU_SCALAR};
        outcome expected;
        run_batch(&reference, pipeline, t, 1, d, &expected);
        require(expected.pixels ? NULL : "the reference wrote outside its result");
        t->expected = view_packed(expected.pixels, plan.result);
        t->measures = expected.measures;
    }
    plan_free(&plan);
    return planned;
}

void trial_free(trial *t)
{
    conversion_free(&t->to_srgb);
    free(t->input.data);
    free(t->expected.data);
}
