#include "lib/plan/follow.h"

#include "lib/base/shape.h"
#include "lib/plan/lower.h"

static void move_boxes(image_plan *plan, const plan_move *move)
{
    follow_move_boxes(plan, 0, move);
    plan->followed = shape_resized(move->from, move->to.width, move->to.height);
}

/* `boxes` are those of the current image, or NULL. */
static void follow_begin(image_plan *plan, const sample_part *boxes)
{
    plan->follows = true;
    plan->followed = plan_shape(plan);
    if (boxes)
        follow_add_boxes(plan, boxes, plan->followed, NULL, 0);
}

void follow_sample(image_plan *plan, const input_sample *sample)
{
    const sample_part *part = sample_find(sample, ROLE_BOXES);
    if (part)
        follow_begin(plan, part);
    FOR_EACH_PART (other, sample)
        if (!plan->follows && part_is_image(other) && !other->is_first)
            follow_begin(plan, NULL);
}

static void add_move(image_plan *plan, plan_move *move)
{
    move->white = plan_white(plan);
    move->turn = plan->turn;
    if (!plan->failed)
        plan->failed = !array_append(&plan->moves, plan->error, *move);
}

/* Both windows are onto one node, and `part` lies within `whole`. */
static void add_crop(image_plan *plan, plan_value whole, image_rect part)
{
    if (part.width != whole.window.width || part.height != whole.window.height)
        add_move(plan, &(plan_move){MOVE_CROP, plan_shape_of(plan, whole),
                                    rect_moved(part, -whole.window.x, -whole.window.y)});
}

static void add_move_of(image_plan *plan, const plan_node *node)
{
    const image_step *step = &node->step;
    plan_move move = {.from = plan_shape_of(plan, node->sources[0]), .to = shape_rect(node->shape)};
    switch (step->primitive) {
    case PRIMITIVE_POINT:
        if (!step->mirror && !node->upside_down)
            return;
        move.kind = MOVE_FLIP;
        move.horizontal = step->mirror;
        move.vertical = node->upside_down;
        break;
    case PRIMITIVE_TRANSPOSE: move.kind = MOVE_TRANSPOSE; break;
    case PRIMITIVE_PAD:
        move.kind = MOVE_PAD;
        move.to = rect_moved(move.to, step->x, step->y);
        move.joins_partners = node->first_piece != 0;
        move.window = step->window;
        break;
    case PRIMITIVE_RESAMPLE:
        move.kind = MOVE_RESAMPLE;
        move.resample = step->resample;
        break;
    case PRIMITIVE_WARP:
        move.kind = MOVE_WARP;
        move.warp = step->warp;
        move.window = step->window;
        if (node->source_count > 1) {
            move.map = plan_source_of(plan, node, 1)->side;
            move.field = move.map ? move.field : plan_source_of(plan, node, 1)->step.field;
        }
        break;
    default: return;
    }
    add_move(plan, &move);
}

/* A node's first source is the image itself, so those lead back past any side branch. */
static void list_moves_backwards(image_plan *plan, plan_value before)
{
    plan_value value = plan->current;
    while (value.node > before.node) {
        const plan_node *node = plan_node_at(plan, value.node);
        add_crop(plan, (plan_value){value.node, shape_rect(node->shape)}, value.window);
        add_move_of(plan, node);
        value = node->sources[0];
    }
    add_crop(plan, before, value.window);
}

void follow_stage(image_plan *plan, plan_value before)
{
    if (!plan->follows || plan->failed)
        return;
    size_t first = plan->moves.count;
    list_moves_backwards(plan, before);
    plan_move *moves = plan->moves.items;
    size_t end = plan->moves.count;
    for (size_t low = first, high = end; low + 1 < high; low++, high--) {
        plan_move last = moves[low];
        moves[low] = moves[high - 1];
        moves[high - 1] = last;
    }
    for (size_t i = first; i < end && !plan->failed; i++)
        if (shape_same_size(moves[i].from, plan->followed))
            move_boxes(plan, &moves[i]);
        else
            plan_reject(plan, "masks and boxes cannot follow an image that is no longer a picture "
                              "of their size; put this stage earlier");
}

void follow_partners(image_plan *plan)
{
    for (int i = 0; i < plan->partner_count && plan->follows && !plan->failed; i++) {
        const plan_partner *partner = &plan->partners[i];
        const sample_part *boxes = sample_find(partner->sample, ROLE_BOXES);
        const plan_piece *piece = &partner->piece;
        image_rect tile = {0, 0, partner->tile.width, partner->tile.height};
        plan_move moves[] = {{MOVE_RESAMPLE, partner->upright, tile, .resample = partner->resample},
                             {MOVE_PAD, partner->tile,
                              rect_moved(shape_rect(plan->followed), -piece->x, -piece->y)}};
        if (boxes)
            follow_add_boxes(plan, boxes, partner->upright, moves, COUNT_OF(moves));
    }
    /* As in Ultralytics, visibility is measured from the canvas on. */
    FOR_EACH (box, &plan->boxes)
        box->visible = 1;
}

/* Some overlap, with and without a class in common; the last reaches over the edge. */
static void add_sample_boxes(image_plan *plan)
{
    roccv_box boxes[] = {{0.05, 0.10, 0.45, 0.60, 0.9, 1}, {0.08, 0.12, 0.47, 0.66, 0.8, 1},
                         {0.10, 0.15, 0.45, 0.62, 0.7, 2}, {0.55, 0.05, 0.80, 0.30, 0.6, 3},
                         {0.30, 0.70, 0.36, 0.95, 0.2, 4}, {0.60, 0.50, 1.10, 0.90, 0.95, 5}};
    image_shape shape = plan_shape(plan);
    for (roccv_box *box = boxes; box < boxes + COUNT_OF(boxes); box++) {
        box->left *= shape.width;
        box->right *= shape.width;
        box->top *= shape.height;
        box->bottom *= shape.height;
    }
    follow_begin(plan, &(sample_part){.role = ROLE_BOXES, .boxes = {boxes, COUNT_OF(boxes)}});
}

roccv_box *plan_boxes(image_plan *plan, size_t *count)
{
    if (plan->options->traces_objects)
        plan_reject(plan, "it cannot see the objects that contours traces; write those first, and "
                          "give them as --boxes");
    else if (!plan->has_boxes && plan->options->samples_boxes)
        add_sample_boxes(plan);
    else if (!plan->has_boxes)
        plan_reject(plan, "the image has no boxes: they come from the command's --boxes");
    plan->has_boxes = true;
    *count = plan->failed ? 0 : plan->boxes.count;
    return plan->boxes.items;
}

void plan_keep_boxes(image_plan *plan, size_t count)
{
    plan->boxes.count = count;
}
