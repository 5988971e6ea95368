#include "lib/source/epochs.h"

#include "kernels/random.h"
#include "lib/base/error.h"
#include "lib/plan/plan.h"

static size_t divide_up(size_t count, size_t by)
{
    return (count + by - 1) / by;
}

bool epochs_open(epoch_order *order, sample_source all, roccv_loader_options options, uint64_t seed,
                 int copies, roccv_error *error)
{
    size_t inputs = all.count;
    options.batch = options.batch ? options.batch : ROCCV_DEFAULT_BATCH;
    options.world = imax(options.world, 1);
    options.repeats = imax(options.repeats, 1);
    if (options.rank < 0 || options.rank >= options.world)
        return FAIL(error, ROCCV_BAD_USAGE, "the rank must be from 0 to %d, not %d",
                    options.world - 1, options.rank);

    /* Ranks that take a step together must all have the same number of batches. */
    size_t world = (size_t)options.world, batch = (size_t)options.batch;
    size_t batches = options.drop_last ? inputs / world * copies / batch
                                       : divide_up(divide_up(inputs, world) * copies, batch);
    size_t own = (inputs / world + ((size_t)options.rank < inputs % world)) * copies;
    size_t results = options.drop_last ? batches * batch : own < batches ? batches : own;
    *order = (epoch_order){all,
                           options,
                           seed,
                           copies,
                           batches,
                           results,
                           divide_up(results, (size_t)copies),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .shuffled = {{-1}, {-1}}};
    return !options.shuffle || (array_resize(&order->shuffled[0].samples, inputs, error) &&
                                array_resize(&order->shuffled[1].samples, inputs, error));
}

void epochs_close(epoch_order *order)
{
    array_free(&order->shuffled[0].samples);
    array_free(&order->shuffled[1].samples);
}

static void shuffle(shuffled_epoch *shuffled, uint64_t seed, int epoch)
{
    size_t *samples = shuffled->samples.items;
    uint64_t key = plan_key(seed, "", epoch); /* no input has this name */
    for (size_t i = 0; i < shuffled->samples.count; i++) {
        size_t other = random_bits(key, i) % (i + 1);
        samples[i] = other < i ? samples[other] : i;
        samples[other] = i;
    }
    shuffled->epoch = epoch;
}

static bool visit(void *state, size_t index, input_sample *sample, roccv_error *error)
{
    epoch_order *order = state;
    int epoch = order->first_epoch + (int)(index / order->visits);
    /* This wraps round only on a rank that would otherwise have an empty batch. */
    size_t dealt = index % order->visits * order->options.world + order->options.rank,
           repeats = (size_t)order->options.repeats;
    size_t place = dealt / repeats % order->all.count;
    if (order->options.shuffle) {
        shuffled_epoch *shuffled = &order->shuffled[epoch % 2];
        pthread_mutex_lock(&order->lock);
        if (shuffled->epoch != epoch)
            shuffle(shuffled, order->seed, epoch);
        place = shuffled->samples.items[place];
        pthread_mutex_unlock(&order->lock);
    }
    bool is_begun = order->all.at(order->all.state, place, sample, error);
    sample->first_copy = (epoch * (int)repeats + (int)(dealt % repeats)) * order->copies;
    sample->turn = index % order->visits;
    return is_begun;
}

static bool visit_beside(void *state, const input_sample *other, size_t turn, input_sample *sample,
                         roccv_error *error)
{
    epoch_order *order = state;
    int epoch = other->first_copy / order->copies / order->options.repeats;
    return visit(order, (size_t)(epoch - order->first_epoch) * order->visits + turn, sample, error);
}

static bool find_parts(void *state, input_sample *sample, roccv_error *error)
{
    const epoch_order *order = state;
    return !order->all.find_parts || order->all.find_parts(order->all.state, sample, error);
}

static bool complete(void *state, input_sample *sample, roccv_error *error)
{
    const epoch_order *order = state;
    return !order->all.complete || order->all.complete(order->all.state, sample, error);
}

sample_source epochs_from(epoch_order *order, int first_epoch)
{
    order->first_epoch = first_epoch;
    return (sample_source){order,      SIZE_MAX, visit,         NULL,
                           find_parts, complete, order->visits, visit_beside};
}

/* Batches are full, except that each leaves one result for every batch after it. */
static size_t results_before(const epoch_order *order, size_t batch)
{
    size_t full = batch * order->options.batch, latest = order->results - (order->batches - batch);
    return full < latest ? full : latest;
}

size_t epochs_batch_size(const epoch_order *order, size_t batch)
{
    return results_before(order, batch + 1) - results_before(order, batch);
}
