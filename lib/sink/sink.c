#include "lib/sink/sink.h"

#include "lib/base/error.h"

result_part *result_of(const sample_result *result, const sample_part *from)
{
    for (result_part *part = result->parts; part < result->parts + result->part_count; part++)
        if (part->from == from)
            return part;
    return NULL;
}

result_part *result_find(const sample_result *result, part_role role)
{
    return result_of(result, sample_find(result->sample, role));
}

bool result_fail(sample_result *result, roccv_error *error)
{
    const char *failure = error->status == ROCCV_BAD_INPUT
                              ? sample_copy_text(result->sample, error->message, error)
                              : NULL;
    FOR_EACH_VIEW (view, result) {
        view->state = RESULT_FAILED;
        view->failure = failure;
        view->left_out = error->left_out;
        for (int i = 0; i < view->part_count; i++)
            view->parts[i].is_due = false;
    }
    return failure != NULL;
}

void sinks_add(sink_list *sinks, const sink_type *type, void *state)
{
    assert(sinks->count < MOST_SINKS);
    sinks->items[sinks->count++] = (result_sink){type, state};
    sinks->needs |= type->needs;
    sinks->fills |= type->fill != NULL;
}

void *sinks_create(sink_list *sinks, const sink_type *type, size_t size, roccv_error *error)
{
    void *state = allocate_zeroed(size, error);
    if (!state)
        return NULL;
    sinks_add(sinks, type, state);
    sinks->items[sinks->count - 1].owns_state = true;
    return state;
}

#define FOR_EACH_WITH(function)                                                              \
    for (const result_sink *sink = sinks->items; sink < sinks->items + sinks->count; sink++) \
        if (sink->type->function)

const struct image_codec *sinks_codec_for(const sink_list *sinks, input_entry input)
{
    FOR_EACH_WITH (codec_for)
        return sink->type->codec_for(sink->state, input);
    return NULL;
}

int sinks_jpeg_quality(const sink_list *sinks, const sample_result *result, const result_part *part)
{
    FOR_EACH_WITH (jpeg_quality)
        return sink->type->jpeg_quality(sink->state, result, part);
    return 0;
}

bool sinks_place(const sink_list *sinks, sample_result *const *results, size_t count,
                 roccv_error *error)
{
    FOR_EACH_WITH (place)
        if (!sink->type->place(sink->state, results, count, error))
            return false;
    return true;
}

bool sinks_recall(const sink_list *sinks, sample_result *result)
{
    FOR_EACH_WITH (recall)
        if (!sink->type->recall(sink->state, result))
            return false;
    return true;
}

bool sinks_store(const sink_list *sinks, sample_result *result, sink_worker *worker,
                 roccv_error *error)
{
    FOR_EACH_WITH (store)
        if (result->state == RESULT_GOOD && !sink->type->store(sink->state, result, worker, error))
            return false;
    return true;
}

bool sinks_commit(const sink_list *sinks, sample_result *result, roccv_error *error)
{
    bool goes_on = true;
    FOR_EACH_WITH (commit)
        goes_on = goes_on && sink->type->commit(sink->state, result, error);
    FOR_EACH_WITH (retract)
        if (result->state == RESULT_FAILED)
            sink->type->retract(sink->state, result);
    return goes_on;
}

bool sinks_fill(const sink_list *sinks, sample_result *result, roccv_error *error)
{
    FOR_EACH_WITH (fill)
        if (!sink->type->fill(sink->state, result, error))
            return false;
    return true;
}

bool sinks_flush(const sink_list *sinks, roccv_error *error)
{
    FOR_EACH_WITH (flush)
        if (!sink->type->flush(sink->state, error))
            return false;
    return true;
}

bool sinks_finish(const sink_list *sinks, roccv_error *error)
{
    FOR_EACH_WITH (finish)
        if (!sink->type->finish(sink->state, error))
            return false;
    return true;
}

void sinks_close(sink_list *sinks)
{
    FOR_EACH_WITH (close)
        sink->type->close(sink->state);
    for (int i = 0; i < sinks->count; i++)
        if (sinks->items[i].owns_state)
            free(sinks->items[i].state);
    sinks->count = 0;
}

const measure_set *measures_of(const sample_result *result)
{
    static const measure_set none;
    return result->state == RESULT_GOOD ? &result->parts->plan.measures : &none;
}

bool sink_recalls_nothing(void *state, sample_result *result)
{
    (void)state, (void)result;
    return false;
}
