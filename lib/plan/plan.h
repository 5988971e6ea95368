/* The plan for one image: its draws made, its stages lowered to steps, and the steps optimised.
 *
 *     plan_image()   lower (plan.c, emit.c), then the passes of passes.h
 *     plan_bind()    give the steps addresses, in the memory of whichever backend runs them */
#pragma once

#include <assert.h>

#include "kernels/primitives.h"
#include "lib/pipeline/pipeline.h"
#include "lib/sample/figure.h"
#include "lib/sample/metadata.h"

typedef enum {
    PLAN_FUSED,   /* only what is needed, in as few passes as can be */
    PLAN_UNFUSED, /* only what is needed, a pass for each step */
    PLAN_LITERAL  /* every pixel of every step: what the other two are tested against */
} plan_level;

/* An input's way to sRGB, ahead of the stages. */
typedef struct {
    const struct color_profile *profile; /* prepared; or NULL to take its values as they are */
    image_shape shape;                   /* the channels and type that the stages are to get */
    roccv_background background;
} srgb_conversion;

struct plan_options;

/* Another sample of the job, whose picture and mask are open and will be decoded whole. */
typedef struct partner_sample {
    input_sample sample;
    srgb_conversion to_srgb;
} partner_sample;

typedef struct {
    const file_arg *named; /* or NULL, to draw one */
    uint64_t key;
    int window; /* how many of the nearest samples to draw from */
} partner_request;

/* Zeroed, an image is its own partner. */
typedef struct {
    const partner_sample *(*find)(void *state, const struct plan_options *options,
                                  partner_request request, roccv_error *error);
    void *state;
} partner_finder;

/* Runs a plan of the options' sample on the host, so that its findings can be read. Zeroed, no
 * stage sees anything. */
typedef struct {
    bool (*run)(void *state, image_plan *plan, roccv_error *error);
    void *state;
    image_plan *spare; /* in which that is made */
} pixel_viewer;

typedef struct plan_options {
    const roccv_pipeline *pipeline;
    plan_level level;
    uint64_t max_pixels; /* at any stage; 0 for the default */
    bool replay;         /* write `replay` */
    bool scales_decode;  /* the decoder may be asked for a smaller image */
    int view;            /* which of the pipeline's to make */
    int stage_limit;     /* plan only this many stages; 0 for all */
    /* By position, the largest shape that reaches a stage in the whole job; or NULL. */
    const image_shape *largest;
    const char *replay_folder; /* that a replay's paths lead from; NULL to leave them as typed */
    input_sample
        *sample; /* whose masks and boxes follow, and whose side images are read; or NULL */
    srgb_conversion to_srgb;
    bool sides_to_srgb;       /* a picture that a stage names goes there too */
    bool samples_boxes;       /* with no boxes, make some up for a stage that needs them */
    bool takes_measures;      /* stages add their findings */
    bool traces_objects;      /* and `contours` makes boxes of its own */
    const image_plan *leader; /* of the sample's first picture, if this is one of another size */
    partner_finder partners;
    pixel_viewer viewer;
} plan_options;

/* A window onto the result of a node. Cropping only narrows the window. */
typedef struct {
    int node;
    image_rect window;
} plan_value;

enum { MAX_SOURCES = 4, MAX_PARTNERS = MAX_SOURCES - 1 };

/* One source of a node that joins several. It is a PRIMITIVE_PAD into a part of the result. */
typedef struct {
    image_rect place; /* that it fills; the search for regions narrows it, perhaps to nothing */
    int x, y;         /* where the image begins in the result; after that search, as in the step */
} plan_piece;

/* An input of the plan besides node 0. */
typedef struct {
    const input_sample *sample;
    const sample_part *part;
    image_view pixels; /* all of them. Set them before the plan is bound */
    /* What masks and boxes need to follow it. */
    image_shape upright, tile;
    resample_params resample;
    plan_piece piece;
} plan_partner;

/* One step before it has addresses; or the input, which is node 0; or a side image or partner. */
typedef struct {
    image_step step;   /* without its views and pointers */
    image_shape shape; /* of the whole result */
    plan_value sources[MAX_SOURCES];
    int source_count;
    int data_node; /* the reduction that it reads, or 0 */
    bool upside_down;
    const side_image *side;
    uint8_t *side_pixels; /* the host's, until an executor points it at a copy on its device */
    int partner;          /* one past its index, or 0 */
    int first_piece;      /* likewise, if it joins its sources */
    int first_op;
    size_t constants_offset, counter_bytes;
    int first_stage, last_stage; /* counted from 1; 0 is the input's orientation */

    image_rect region;             /* the part of the result that is needed */
    image_rect reads[MAX_SOURCES]; /* the part of each source's buffer that this takes */
    int readers, last_reader;      /* the output and the findings count as readers */
    int fused_into;                /* the node that does its work, or 0 */
    int slot;                      /* the node whose scratch memory it uses */
    size_t offset, slot_bytes, counters_offset;
    int slot_free_after;
} plan_node;

/* Something that the host reads once the steps have run, to make measures or boxes of. */
typedef struct plan_finding {
    bool (*report)(image_plan *plan,
                   const struct plan_finding *finding); /* sets the plan's error */
    measure_source source;
    plan_value image; /* or zeroed */
    int reduction;    /* the node whose counters it reads, or 0 */
    size_t row_bytes; /* if the image is a table, whose number of rows is the first counter */
    int options[5];   /* for report() */

    int position;      /* of its stage */
    size_t first_move; /* that the picture has made since */

    /* Set by plan_locate_findings(). */
    image_view pixels;
    const void *counters;
} plan_finding;

static inline bool finding_has_image(const plan_finding *finding)
{
    return finding->image.window.width > 0;
}

/* All that a plan follows from, where no draw, file or other part of the sample has a say. */
typedef struct {
    uint64_t pipeline; /* its serial; or 0, if more than this counted */
    uint64_t max_pixels;
    image_shape input;
    int orientation, view;
    plan_level level;
    bool scales_decode, takes_measures;
} plan_premises;

/* Zero it once, and plan image after image in it without allocating. */
struct image_plan {
    int decode_divisor;      /* the input is to be decoded this many times smaller: 1, 2, 4 or 8 */
    image_rect input_region; /* all that the steps read of it */
    image_shape result;
    int step_count, side_count, partner_count;
    plan_partner partners[MAX_PARTNERS];
    size_t scratch_bytes, counter_bytes;
    image_shape reached; /* what came to plan_largest_shape() in the last stage planned, or zero */
    tile_grid tiles;     /* that a stage has cut the image into, or zeroed */
    int applied_count;   /* of stages, after the draws */
    bool has_drawn;      /* a random number, or has used the input's name */
    byte_buffer replay;  /* the pipeline with its draws filled in */
    ARRAY(struct plan_move) moves; /* see follow.h */
    ARRAY(roccv_box) boxes;
    ARRAY(plan_finding) findings;
    measure_set measures; /* once those have been reported */
    image_shape upright;  /* the input, before the first stage */
    image_shape followed; /* the size of the picture that those are on */

    /* The rest belongs to the planner. */
    plan_premises premises;
    const plan_options *options;
    roccv_error *error;
    bool failed, follows, has_boxes;
    const pipeline_stage *stage; /* that is being lowered */
    int position;   /* of the stage being lowered, or of the one in whose branch it is */
    int turn;       /* how many geometric stages have begun */
    bool is_moving; /* one of those is being lowered */
    int tile;       /* the one that is wanted, if the input has been surveyed */
    int open_blends, drawn_count;
    uint64_t draw_key, draw_count;
    element_type stage_type;  /* as the stage received it, before any widening */
    plan_value current;       /* in the end, the result */
    const image_plan *leader; /* see follow_in_proportion() */
    double proportion[2];
    figure_pool figures; /* of the boxes */
    ARRAY(plan_node) nodes;
    ARRAY(point_op) ops;
    ARRAY(plan_piece) pieces;
    byte_buffer constants;
};

/* What an image's draws depend on, besides the position of the stage. */
uint64_t plan_key(uint64_t seed, const char *name, uint64_t draw);

/* `orientation` is EXIF's, from 1 to 8. */
bool plan_image(image_plan *plan, const plan_options *options, image_shape input, int orientation,
                uint64_t key, roccv_error *error);

/* The same for one copy of a picture of the options' sample. They all have the same draws. A plan
 * that would come out as it already is, is not made again. */
bool plan_picture(image_plan *plan, const plan_options *options, const image_info *info,
                  uint64_t seed, int copy, roccv_error *error);

typedef struct {
    image_view input; /* of `input_region` */
    image_view output;
    uint8_t *scratch;  /* `scratch_bytes`, aligned to PLAN_ALIGNMENT */
    uint8_t *counters; /* `counter_bytes`, aligned likewise, and zeroed before the steps run */
} plan_memory;

enum { PLAN_ALIGNMENT = 64 };

/* Writes `step_count` steps, in the order in which they run. They point into the plan. */
void plan_bind(image_plan *plan, const plan_memory *memory, image_step *steps);

/* Points the findings into the memory that it was bound to. */
void plan_locate_findings(image_plan *plan, const plan_memory *memory);

/* Of each in turn, once it is on the host. */
bool plan_report(image_plan *plan, const plan_finding *finding, roccv_error *error);

/* Turns the resolution of a plan's input into that of its result, so that a page keeps its size. */
void plan_move_resolution(const image_plan *plan, image_metadata *metadata);

void plan_free(image_plan *plan);

static inline int plan_node_count(const image_plan *plan)
{
    return (int)plan->nodes.count;
}

static inline plan_node *plan_node_at(const image_plan *plan, int index)
{
    assert(index >= 0 && index < plan_node_count(plan));
    return plan->nodes.items + index;
}

/* Whether its pixels come from outside the plan, as those of the input do. */
static inline bool node_is_given(const plan_node *node)
{
    return node->side || node->partner;
}

/* Of any node but the input. */
static inline bool node_is_step(const plan_node *node)
{
    return !node->fused_into && !node_is_given(node);
}

static inline point_op *plan_ops_of(const image_plan *plan, const plan_node *node)
{
    return node->step.op_count ? plan->ops.items + node->first_op : NULL;
}

/* One for each source, or NULL if the node is no join. */
static inline plan_piece *plan_pieces_of(const image_plan *plan, const plan_node *node)
{
    return node->first_piece ? plan->pieces.items + node->first_piece - 1 : NULL;
}

static inline plan_node *plan_source_of(const image_plan *plan, const plan_node *node, int source)
{
    return plan_node_at(plan, node->sources[source].node);
}
