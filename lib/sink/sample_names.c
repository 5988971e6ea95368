#include "lib/sink/sample_names.h"

#include "lib/sink/yolo_place.h"

typedef struct {
    const destination *plan;
    const input_sample *sample;
    name_visitor *visit;
    void *context;
} name_walk;

static input_entry title_entry(const input_sample *sample, const sample_part *part)
{
    input_entry input = part ? part_input(sample, part) : sample->input;
    input.path = part && part->origin.kind == FROM_FILE ? part->origin.path : input.path;
    return input;
}

/* In a tar, two files that share a key would be read as one sample. */
static table_key key_of(const destination *plan, const output_name *name)
{
    bool by_key =
        plan->kind == TO_TARS && name->kind != NAME_OF_MASK && name->input.kind != INPUT_MEMBER;
    return table_key_of(
        name->path, by_key ? (size_t)(path_suffixes(name->path) - name->path) : strlen(name->path),
        0);
}

/* `part` is NULL for masks and boxes. Unless a survey has told copies apart, the first stands for
 * them all where no file is written. */
static bool visit_part(const name_walk *walk, int kind, const sample_part *part, roccv_error *error)
{
    const destination *plan = walk->plan;
    const input_sample *sample = walk->sample;
    bool is_in_tar = plan->kind == TO_TARS && kind != NAME_OF_MASK,
         is_surveyed = sample->input.survey;
    char path[PATH_MAX];
    output_name name = {kind, title_entry(sample, part), path,
                        .is_own_file = !sample->input.is_foreign && !(is_in_tar && part)};
    int views = is_in_tar && part ? 1 : roccv_pipeline_view_count(plan->traits.pipeline);
    int copies =
        name.is_own_file || is_surveyed ? plan->traits.copies * input_tiles(sample->input) : 1;
    for (int i = 0; i < copies * views; i++) {
        result_number number = {i / views, i % views};
        if (!destination_names(plan, sample->input, number))
            continue;
        if (!(kind == NAME_OF_BOXES ? yolo_path_of(plan, sample, number, path, error)
                                    : destination_of(plan, sample, part, number, path, error)))
            return false;
        name.key = key_of(plan, &name);
        name.may_clash = (number.copy == 0 || is_surveyed) && (number.view == 0 || !is_in_tar);
        if (!walk->visit(walk->context, &name, error))
            return false;
    }
    return true;
}

bool names_visit(const destination *plan, const input_sample *sample, name_visitor *visit,
                 void *context, roccv_error *error)
{
    name_walk walk = {plan, sample, visit, context};
    if (sample->input.kind == INPUT_FAULT)
        return true;
    FOR_EACH_PART (part, sample)
        if ((plan->kind == TO_FOLDER ? destination_takes(part)
                                     : plan->kind == TO_TARS && part->is_first) &&
            !visit_part(&walk, NAME_OF_RESULT, part, error))
            return false;
    return (!destination_has_mask_folder(plan) || visit_part(&walk, NAME_OF_MASK, NULL, error)) &&
           (!*plan->yolo || visit_part(&walk, NAME_OF_BOXES, NULL, error));
}
