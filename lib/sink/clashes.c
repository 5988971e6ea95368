#include "lib/sink/clashes.h"

#include "lib/sink/sample_names.h"

typedef struct {
    const destination *plan;
    input_list *inputs;
    bool renames;
    hash_table taken;
    bool clashes;
} name_dealer;

static bool look_up(void *context, const output_name *name, roccv_error *error)
{
    name_dealer *dealer = context;
    uint64_t owner = 0;
    bool is_read = table_get(&dealer->taken, name->key, &owner, error);
    dealer->clashes |= owner != 0;
    return is_read;
}

static bool take(void *context, const output_name *name, roccv_error *error)
{
    name_dealer *dealer = context;
    return table_swap(&dealer->taken, name->key, 1, &(uint64_t){0}, error);
}

static bool find_clash(name_dealer *dealer, const input_sample *sample, roccv_error *error)
{
    dealer->clashes = false;
    return names_visit(dealer->plan, sample, look_up, dealer, error);
}

/* The suffix goes by the name, and by how many that have it came before. Those are counted, so that
 * a name that thousands share is not tried thousands of times. */
static bool deal_names(void *context, input_sample *sample, roccv_error *error)
{
    name_dealer *dealer = context;
    input_survey *own = &dealer->inputs->surveys.items[sample->number];
    if (own->duplicate_of)
        return true;
    table_key tries_key = table_key_of_text(sample->input.name, UINT64_MAX);
    uint64_t tries = 0;
    bool is_sound =
        find_clash(dealer, sample, error) && table_get(&dealer->taken, tries_key, &tries, error);
    for (int left = 8; is_sound && dealer->renames && dealer->clashes && left > 0; left--) {
        own->suffix = (uint32_t)table_key_of_text(sample->input.name, ++tries).low | 1u << 31;
        is_sound = table_swap(&dealer->taken, tries_key, tries, &(uint64_t){0}, error) &&
                   find_clash(dealer, sample, error);
    }
    return is_sound && names_visit(dealer->plan, sample, take, dealer, error);
}

static bool give_up_names(void *context, input_sample *sample, roccv_error *error)
{
    name_dealer *dealer = context;
    input_survey *own = &dealer->inputs->surveys.items[sample->number];
    if (!own->duplicate_of)
        return true;
    bool is_sound = find_clash(dealer, sample, error);
    own->is_nameless |= dealer->clashes;
    return is_sound;
}

bool clashes_settle(const destination *plan, input_list *inputs, bool renames, roccv_error *error)
{
    name_dealer dealer = {plan, inputs, renames};
    bool is_settled = (!renames && !inputs->options.dedupe) ||
                      (inputs_walk(inputs, deal_names, &dealer, error) &&
                       inputs_walk(inputs, give_up_names, &dealer, error));
    table_free(&dealer.taken);
    return is_settled;
}
