/* A sample is one input of a job: a key, and the parts that go through a pipeline together. */
#pragma once

#include "kernels/jpeg_layout.h"
#include "lib/base/array.h"
#include "lib/sample/input.h"
#include "lib/sample/metadata.h"
#include "lib/sample/side_image.h"

typedef enum {
    ROLE_PICTURE, /* goes through every stage */
    ROLE_MASK,    /* class numbers, which move with the picture and are never blended */
    ROLE_DEPTH,   /* measurements, which do likewise */
    ROLE_BOXES,   /* move with it too */
    ROLE_SIDE,    /* an image that a stage names. It joins when a stage first asks for it */
    ROLE_CARRIED  /* bytes that go along unchanged, such as a caption in a tar */
} part_role;

/* Where a part is to be had. */
typedef struct {
    enum {
        FROM_FILE,
        FROM_RANGE,  /* `size` bytes of a file, from `offset`, while it has this `stamp` */
        FROM_SPARSE, /* likewise, but a tar's headers are at `offset` */
        FROM_ROW,    /* number `offset` of a batch array */
        FROM_SYNTH,  /* number `offset` of the description in `path`, with `stamp` for a seed */
        FROM_BYTES,  /* `size` of them */
        FROM_PIXELS,
        FROM_NOWHERE /* `path` says why */
    } kind;
    bool on_gpu; /* the pixels are in the memory of the job's GPU */
    const char *path;
    uint64_t offset, size, stamp;
    const uint8_t *bytes; /* of any kind, once it has been read ahead */
    image_view pixels;
} part_origin;

/* How much of an image is decoded, and where. */
typedef struct {
    const struct image_reader *reader; /* that opened it last */
    int divisor;                       /* it is decoded this many times smaller */
    image_rect wanted, covered;        /* by the draws, and by the decoder to give that */
    const jpeg_layout *layout;         /* if a GPU could decode it */
    bool on_gpu, was_refused;
    size_t staged, decoded; /* where its file or pixels are in the buffers of a GPU's batch */
    size_t jpeg;            /* its number among the files that the batch decodes */
    struct cached_picture *cached; /* that holds `pixels`, if they are shared */
    uint8_t *repaired;             /* the CPU's pixels, if the GPU refused it */
    image_view pixels;             /* of `covered`, on the device that computes */
} part_decoding;

typedef struct sample_part {
    struct sample_part *next;
    part_role role;
    bool is_first;    /* of its sample */
    bool is_partner;  /* it is the picture of a sample that another has been mixed with */
    bool is_named;    /* by --parts or --sidecars */
    const char *name; /* as an input's, if it is one of the sample's own files; or NULL */
    part_origin origin;
    uint32_t page; /* of its file, from 1; or 0 */
    union {
        struct {
            int fill;           /* the class of what no pixel moves to */
            bool fill_in_doubt; /* it is only the default, and may be an object's class */
            roccv_label_orientation said;
            image_shape file_shape;
        } mask;
        struct {
            const roccv_box *items;
            size_t count;
            int orientation; /* that lays them on the upright picture; 0 or 1 if they are there */
            const struct coco_image *entry;
        } boxes;
        const side_image *side;
    };

    /* The rest is filled in as it is read. */
    const uint8_t *bytes; /* good until it is decoded; NULL if there were none */
    size_t size;
    content_hash hash; /* of those, if a sink needs hashes; else empty */
    part_decoding decoding;
    image_info info; /* zeroed unless it is an image that could be opened */
} sample_part;

typedef struct {
    void *object;
    void (*release)(void *object);
} sample_holding;

/* Zero it once, and it can be begun and cleared again and again. It must not move in between. */
typedef struct input_sample {
    input_entry input;
    size_t index;  /* in its source */
    size_t number; /* in the list of all shards' samples */
    size_t turn;   /* in the order that its partners are drawn from */
    struct input_sample
        *next_partner;   /* the samples that a stage has mixed it with, which it holds */
    int first_copy;      /* the number of its first draw */
    uint64_t identity;   /* a hash of all that its results depend on, if a sink needs that */
    sample_part picture; /* the first part, whose size a pipeline's sizes refer to */

    size_t held_bytes;
    ARRAY(sample_holding) holdings;
    size_t room_used;
    _Alignas(max_align_t) uint8_t room[2048];
} input_sample;

// NOLINTBEGIN(bugprone-macro-parentheses): `part` is declared here
#define FOR_EACH_PART(part, sample) \
    for (__typeof__((sample)->picture) *part = &(sample)->picture; part; part = part->next)
/* The same, and then those of its partners. */
#define FOR_EACH_INPUT_PART(part, sample)                                             \
    for (__typeof__(*(sample)) *owner = (sample); owner; owner = owner->next_partner) \
        FOR_EACH_PART (part, owner)
// NOLINTEND(bugprone-macro-parentheses)

void sample_begin(input_sample *sample, input_entry input, size_t index, part_origin picture);

/* Adds a part at the end. NULL if there is no memory. */
sample_part *sample_add(input_sample *sample, part_role role, part_origin origin,
                        roccv_error *error);

/* Its first picture; or the mask or boxes that the job has added to it, or NULL. */
const sample_part *sample_find(const input_sample *sample, part_role role);

static inline bool part_is_image(const sample_part *part)
{
    return part->role <= ROLE_DEPTH;
}

/* Whether it is written where the pictures are, and has a line in the manifest. */
static inline bool part_is_result(const sample_part *part)
{
    return part_is_image(part) && part->name;
}

/* What a message calls a mask. */
const char *part_title(const sample_part *mask);

/* What follows the sample's key in the name of a part that has one: ".seg.png". */
static inline const char *part_suffix(const input_sample *sample, const sample_part *part)
{
    return part->name + sample->input.key_length;
}

/* The sample's entry, as if this part, which has a name, were its picture. */
static inline input_entry part_input(const input_sample *sample, const sample_part *part)
{
    input_entry input = sample->input;
    input.name = part->name;
    input.found_extension = part == &sample->picture ? input.found_extension : NULL;
    return input;
}

/* Memory that lasts until the sample is cleared: empty, with a copy of bytes, or of a text. */
void *sample_allocate(input_sample *sample, size_t size, roccv_error *error);
void *sample_copy(input_sample *sample, const void *bytes, size_t size, roccv_error *error);
const char *sample_copy_text(input_sample *sample, const char *text, roccv_error *error);

/* Takes over an object of about `bytes`, and releases it then; or at once, if this fails. */
bool sample_hold(input_sample *sample, sample_holding holding, size_t bytes, roccv_error *error);

void sample_clear(input_sample *sample);
void sample_free(input_sample *sample);
