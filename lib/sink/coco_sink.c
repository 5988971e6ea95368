/* Results' boxes as a COCO file, which names the pictures where their own sink has put them. */
#include "lib/annotations/coco_write.h"
#include "lib/sink/outputs.h"

typedef struct {
    const destination *plan;
    coco_writer writer;
} coco_sink;

/* What leads to the picture from its folder or tar. One that is no file is named after its input.
 */
static bool name_picture(const destination *plan, const sample_result *result, char *name,
                         roccv_error *error)
{
    const result_part *picture = result->parts;
    input_entry input = result->sample->input;
    if (plan->kind == TO_FOLDER)
        return path_relative(plan->path, picture->path, name, error);
    if (picture->path && strcmp(picture->path, STANDARD_STREAM) != 0 && !picture->member)
        return path_print(name, error, "%s", path_base(picture->path));
    if (picture->member || plan->traits.copies * input_tiles(input) == 1)
        return path_print(name, error, "%s", picture->member ? picture->member : input.name);
    return destination_name(plan, input, number_of(result), path_extension(input.name), name,
                            error);
}

static bool commit(void *state, sample_result *result, roccv_error *error)
{
    coco_sink *sink = state;
    if (result->state == RESULT_FAILED)
        return true;
    char name[PATH_MAX];
    result_part *boxes = result_find(result, ROLE_BOXES);
    const coco_image *source = boxes->from->boxes.entry;
    coco_result entry = {source,
                         source ? (size_t)(source - sink->writer.set->images.items)
                                : result->sample->number,
                         result->copy * result->view_count + result->view,
                         name,
                         result->parts->row,
                         boxes->pixels.shape,
                         boxes->boxes,
                         boxes->box_count};
    coco_receipt receipt = {0};
    if (!name_picture(sink->plan, result, name, error) ||
        !coco_writer_add(&sink->writer, &entry, boxes->hash.hex[0] ? &receipt : NULL, error))
        return false;
    boxes->member = receipt.id;
    boxes->written = receipt.hash;
    return true;
}

static bool finish(void *state, roccv_error *error)
{
    coco_sink *sink = state;
    return coco_writer_publish(&sink->writer, error);
}

static void close_sink(void *state)
{
    coco_sink *sink = state;
    coco_writer_close(&sink->writer);
}

bool coco_sink_open(sink_list *sinks, const destination *plan, const char *path, coco_set *set,
                    roccv_error *error)
{
    static const sink_type type = {NEEDS_PLANS, .commit = commit, .finish = finish,
                                   .close = close_sink};
    char resolved[PATH_MAX];
    coco_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    const roccv_pipeline *pipeline = plan->traits.pipeline;
    if (sink)
        *sink = (coco_sink){plan,
                            {set,
                             plan->traits.copies * imax(plan->inputs->most_tiles, 1) *
                                 roccv_pipeline_view_count(pipeline),
                             pipeline_partner_window(pipeline) > 0, plan->inputs->options.shard}};
    return sink && path_resolve(path, resolved, error) &&
           coco_writer_open(&sink->writer, resolved, error);
}
