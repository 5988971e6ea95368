#include "lib/api/loader_order.h"

#include "kernels/random.h"
#include "lib/base/error.h"
#include "lib/plan/plan.h"

static size_t divide_up(size_t count, size_t by)
{
    return (count + by - 1) / by;
}

bool order_open(loader_order *order, roccv_loader_options options, uint64_t seed, size_t inputs,
                int copies, roccv_error *error)
{
    options.batch = options.batch ? options.batch : ROCCV_DEFAULT_BATCH;
    options.world = imax(options.world, 1);
    if (options.rank < 0 || options.rank >= options.world)
        return FAIL(error, ROCCV_BAD_USAGE, "the rank must be from 0 to %d, not %d",
                    options.world - 1, options.rank);
    if (inputs == 0)
        return FAIL(error, ROCCV_BAD_USAGE, "no inputs: no image was found");

    /* Ranks that take a step together must all have the same number of batches. */
    size_t world = (size_t)options.world, batch = (size_t)options.batch;
    size_t batches = options.drop_last ? inputs / world * copies / batch
                                       : divide_up(divide_up(inputs, world) * copies, batch);
    size_t own = (inputs / world + ((size_t)options.rank < inputs % world)) * copies;
    size_t results = options.drop_last ? batches * batch : own < batches ? batches : own;
    *order = (loader_order){options,
                            seed,
                            inputs,
                            batches,
                            results,
                            divide_up(results, (size_t)copies),
                            .shuffled_epoch = -1};
    return !options.shuffle || array_resize(&order->shuffled, inputs, error);
}

void order_close(loader_order *order)
{
    array_free(&order->shuffled);
}

static void shuffle(loader_order *order, int epoch)
{
    size_t *inputs = order->shuffled.items;
    uint64_t key = plan_key(order->seed, "", epoch); /* no input has this name */
    for (size_t i = 0; i < order->inputs; i++) {
        size_t other = random_bits(key, i) % (i + 1);
        inputs[i] = other < i ? inputs[other] : i;
        inputs[other] = i;
    }
    order->shuffled_epoch = epoch;
}

size_t order_input(loader_order *order, int epoch, size_t visit)
{
    /* This wraps round only on a rank that would otherwise have an empty batch. */
    size_t place = (visit * order->options.world + order->options.rank) % order->inputs;
    if (!order->options.shuffle)
        return place;
    if (epoch != order->shuffled_epoch)
        shuffle(order, epoch);
    return order->shuffled.items[place];
}

/* Batches are full, except that each leaves one result for every batch after it. */
size_t order_batch_end(const loader_order *order, size_t batch)
{
    size_t full = (batch + 1) * order->options.batch;
    size_t latest = order->results - (order->batches - 1 - batch);
    return full < latest ? full : latest;
}
