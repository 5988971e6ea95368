#include "lib/plan/draw.h"

#include <xxhash.h>

#include "kernels/elementary.h"
#include "kernels/random.h"
#include "lib/plan/lower.h"

/* Fixed places in a stage's random stream, so that one draw never shifts another. */
enum { DRAW_APPLY, DRAW_PROBABILITY, DRAW_FIRST_ARG, DRAW_FIRST_Y = 32, DRAW_FIRST_OWN = 64 };
#define DRAW_FIRST_BRANCH ((uint64_t)1 << 32)
#define DRAW_CHOICE(place) ((uint64_t)(place) << 33) /* and after it, the items of a list */

uint64_t plan_key(uint64_t seed, const char *name, uint64_t draw)
{
    return random_bits(XXH3_64bits_withSeed(name, strlen(name), seed), draw);
}

uint64_t draw_branch_key(uint64_t key, int turn)
{
    return random_bits(key, DRAW_FIRST_BRANCH + (uint64_t)turn);
}

uint64_t draw_bits(image_plan *plan)
{
    plan->has_drawn = true;
    return random_bits(plan->draw_key, plan->draw_count++);
}

float draw_between(image_plan *plan, float low, float high)
{
    double along = random_unit(draw_bits(plan));
    return (float)(low + ((double)high - low) * along);
}

int draw_below(image_plan *plan, int count)
{
    return random_below(draw_bits(plan), count);
}

float draw_normal(image_plan *plan)
{
    return noise_normal((uint32_t)draw_bits(plan));
}

static double draw_log_of_unit(image_plan *plan)
{
    return portable_log(1 - (double)random_unit(draw_bits(plan)));
}

/* Marsaglia and Tsang's method for a shape above 1, and their step down from there. */
double draw_log_gamma(image_plan *plan, double shape)
{
    double d = shape + 1 - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double x = draw_normal(plan), root = 1 + c * x, v = root * root * root;
        if (v > 0 && draw_log_of_unit(plan) < x * x / 2 + d - d * v + d * portable_log(v))
            return portable_log(d * v) + draw_log_of_unit(plan) / shape;
    }
}

int draw_weighted(image_plan *plan, const double *weights, int count)
{
    double total = 0;
    for (int i = 0; i < count; i++)
        total += weights[i];
    double left = random_unit(draw_bits(plan)) * total;
    int chosen = 0;
    for (int i = 0; i < count && left >= 0; i++) {
        chosen = weights[i] > 0 ? i : chosen;
        left -= weights[i];
    }
    return chosen;
}

static double draw_within(image_plan *plan, const arg_def *def, double low, double high, int stride)
{
    if (def->numbers < NUMBERS_WHOLE)
        return draw_between(plan, (float)low, (float)high);
    stride = stride ? stride : def->numbers == NUMBERS_ODD ? 2 : 1;
    return low + stride * draw_below(plan, (int)(high - low) / stride + 1);
}

static stage_arg choose_value(image_plan *plan, stage_arg arg)
{
    int count = 1;
    for (const stage_arg *value = arg.next; value; value = value->next)
        count++;
    stage_arg chosen = arg;
    for (int left = draw_below(plan, count); left > 0 && chosen.next; left--)
        chosen = *chosen.next;
    chosen.place = arg.place;
    chosen.keyed = arg.keyed;
    chosen.next = NULL;
    return chosen;
}

/* `list` takes the numbers, if there are several. */
static stage_arg draw_arg(image_plan *plan, const arg_def *def, stage_arg arg, int place,
                          double *list)
{
    plan->draw_count = DRAW_CHOICE(place);
    arg = choose_value(plan, arg);
    if (!arg.is_range)
        return arg;

    if (arg.list) {
        for (int i = 0; i < arg.count; i++) {
            double low = arg.list[i], high = arg.list[arg.count + i];
            list[i] = low < high ? draw_within(plan, def, low, high, 0) : low;
        }
        arg.list = list;
    } else {
        for (int i = 0; i <= def->is_xy; i++) {
            plan->draw_count = (uint64_t)(i ? DRAW_FIRST_Y - DRAW_FIRST_ARG + place : place);
            list[i] = draw_within(plan, def, arg.number, arg.second, arg.stride);
        }
        arg.number = list[0];
        arg.list = def->is_xy ? list : NULL;
        arg.count = def->is_xy ? 2 : 0;
    }
    arg.second = arg.stride = 0;
    arg.is_range = false;
    return arg;
}

bool draw_arguments(image_plan *plan, const pipeline_stage *stage, drawn_args *drawn)
{
    if (stage->probability.given) {
        stage_arg p = stage->probability;
        if (arg_is_random(p))
            p = draw_arg(plan, &probability_def, p, DRAW_PROBABILITY, drawn->lists[0]);
        plan->has_drawn |= p.number > 0 && p.number < 1;
        if (random_unit(random_bits(plan->draw_key, DRAW_APPLY)) >= p.number)
            return false;
    }
    drawn->are_unchecked = false;
    for (int i = 0; i < stage_arg_count(stage->def); i++) {
        stage_arg *arg = &drawn->args[i];
        *arg = stage_argument(stage, i);
        drawn->are_unchecked |= arg->next || (arg->is_range && arg->list);
        if (arg_is_random(*arg))
            *arg = draw_arg(plan, &stage->def->args[i], *arg, DRAW_FIRST_ARG + i, drawn->lists[i]);
    }
    plan->draw_count = DRAW_FIRST_OWN;
    return true;
}
