/* Taps and look-up tables take a launch each to compute, and most jobs want the same as an earlier
 * one. So the first few are kept, until a launch finds no room and the next begins afresh. */
#include <initializer_list>

#include "kernels/hip/queue.h"

template <typename... Values> static void add_words(recipe *made, Values... values)
{
    static_assert(((sizeof values <= sizeof *made->words) && ...), "a word each");
    (memcpy(&(made->words[made->word_count++] = 0), &values, sizeof values), ...);
}

static uint8_t *find_or_add(kept_results *kept, const recipe &wanted, size_t bytes, bool *is_new)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < wanted.word_count; i++)
        hash = hash * 33 + wanted.words[i];
    size_t size = wanted.word_count * sizeof *wanted.words;
    for (int i = 0; i < kept->count; i++)
        if (kept->hashes[i] == hash && kept->recipes[i].word_count == wanted.word_count &&
            memcmp(kept->recipes[i].words, wanted.words, size) == 0) {
            *is_new = false;
            return kept->places[i];
        }

    *is_new = true;
    if (kept->count == kept_results::MOST || kept->bytes + bytes > kept->memory.capacity) {
        kept->is_full = true;
        return NULL;
    }
    kept->hashes[kept->count] = hash;
    memcpy(&kept->recipes[kept->count], &wanted, offsetof(recipe, words) + size);
    uint8_t *place = kept->places[kept->count++] = kept->memory.data + kept->bytes;
    kept->bytes += align_up(bytes, CHUNK_BYTES);
    return place;
}

uint8_t *keep_taps(kept_results *kept, const gpu_job &job, bool *is_new)
{
    const image_step &step = job.step;
    recipe made;
    made.word_count = 0;
    add_words(&made, PRIMITIVE_RESAMPLE, step.x, step.y, step.dst.shape.width,
              step.dst.shape.height, resample_is_fixed(&step), step.resample.pillow_weights);
    for (const resample_axis *axis : {&step.resample.horizontal, &step.resample.vertical})
        add_words(&made, axis->start, axis->scale, axis->source_size, axis->result_size,
                  axis->source_origin, axis->filter, axis->antialias);
    return find_or_add(kept, made, job.workspace_bytes, is_new);
}

uint8_t *keep_table(kept_results *kept, const gpu_job &job, size_t bytes, bool *is_new)
{
    const image_step &step = job.step;
    size_t op_bytes = (size_t)(step.op_count - job.mixed_ops) * sizeof(point_op);
    recipe made;
    made.word_count = 0;
    add_words(&made, PRIMITIVE_POINT, step.src.shape.type, step.dst.shape.type,
              step.dst.shape.channels, step.first_channel);
    *is_new = true;
    if (made.word_count + op_bytes / sizeof *made.words > COUNT_OF(made.words))
        return NULL;
    memcpy(made.words + made.word_count, step.ops + job.mixed_ops, op_bytes);
    made.word_count += op_bytes / sizeof *made.words;
    return find_or_add(kept, made, bytes, is_new);
}

void forget_kept(kept_results *kept)
{
    kept->bytes = kept->count = 0;
    kept->is_full = false;
}
