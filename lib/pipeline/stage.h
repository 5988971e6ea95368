/* A stage's table entry. It drives the parser, the help, the tests and the benchmarks. */
#pragma once

#include "lib/sample/measures.h"

enum { MAX_STAGE_ARGS = 10, MAX_RANGED_ITEMS = 16 };

typedef enum {
    ARG_NUMBER,   /* 0.5, or a range to draw from: 0.1..2 */
    ARG_INTERVAL, /* 0.08..1, which the stage samples in its own way */
    ARG_SIZE,     /* 640x480, or one number, or a range */
    ARG_LIST,     /* 1:2:3, or one number, or a range */
    ARG_CHANNELS, /* a list with one value, or one for each channel */
    ARG_CHOICE,   /* a word, held as its index */
    ARG_FILE,     /* an image or array, or a `synth:` image; {name} and {stem} are the input's */
    ARG_INPUT,    /* a path, or INPUT_PREFIX and the name of one of the job's inputs */
    ARG_FONT,     /* a path */
    ARG_NAMES,    /* global:local */
    ARG_TEXT,     /* any words */
    ARG_BRANCHES  /* (gauss=3|noise=5),(copy); only a stage's first argument */
} arg_kind;

/* The numbers that an argument takes. */
typedef enum {
    NUMBERS_FLOAT,  /* rounded to float as they are read, like those that are drawn */
    NUMBERS_DOUBLE, /* kept as typed, where the digits beyond a float matter */
    NUMBERS_WHOLE,
    NUMBERS_ODD
} arg_numbers;

/* What a length may be besides pixels. */
typedef enum {
    UNIT_PLAIN,
    UNIT_PERCENT, /* 50% */
    UNIT_WIDTH,   /* 1600x */
    UNIT_HEIGHT   /* x900 */
} arg_unit;

typedef struct file_arg file_arg;
typedef struct pipeline_stage pipeline_stage;

typedef struct stage_arg {
    double number;
    double second; /* a size's height, or 0 for one number; the end of a range or interval */
    const double
        *list; /* of `count` numbers, where there are several; with ranges, their ends follow */
    int count;
    int stride;                   /* of a range of whole numbers; 0 unless it was written */
    uint8_t place;                /* how many arguments were written before it */
    uint8_t unit;                 /* an arg_unit */
    bool given;                   /* not the default */
    bool keyed;                   /* written key=value, and printed so again */
    bool is_word;                 /* one of `choices`, where another kind has those too */
    bool is_range;                /* still to be drawn; never so when lower() sees it */
    const struct stage_arg *next; /* the value after `or`, likewise */
    file_arg *file;
    union {
        const char *names; /* `count` of them, each ending with a NUL */
        const char *text;
        const pipeline_stage *branches;       /* the first of `count`: see arg_branch() */
        const struct partner_sample *partner; /* of an ARG_INPUT, once its stage has found it */
    };
} stage_arg;

typedef struct {
    const char *name, *help;
    arg_kind kind;
    arg_numbers numbers;
    double min, max;
    const char *const *choices; /* ends with NULL */
    enum { HAS_DEFAULT, REQUIRED, OPTIONAL } presence;
    stage_arg fallback;
    bool is_color;     /* an ARG_CHANNELS that may leave out alpha */
    bool is_paint;     /* an ARG_LIST of RGB, RGBA or a grey, whatever the image's channels */
    roccv_color color; /* that an image file is decoded to; by default its own */
    bool is_xy;        /* an ARG_LIST of an x and a y, for which a range is drawn twice */
    bool is_relative;  /* it may be in per cent, and an ARG_SIZE may give only one side */
} arg_def;

/* What is known of the results before any input is seen. */
typedef struct {
    element_type type;
    int channels;
    bool planar, normalised, thresholded, drops_alpha;
    bool is_coded;      /* its channels are no colours, but those of HSV, say */
    bool has_overlays;  /* it shows other pictures too */
    const char *tensor; /* what it is, if no picture, so that no stage can follow: "counts" */
} result_format;

/* An argument that is in range, but wrong beside the others. Zeroed, there is none. */
typedef struct {
    const char *cause;
    int arg;
} arg_conflict;

typedef struct image_plan image_plan;

typedef struct {
    const char *name, *summary;
    const char *reference, *tolerance; /* what the tests hold it to, and how closely on u8 */
    /* Ends with NULL. The first is shown and timed; all are tested, so cover every path. */
    const char *const *examples;
    int positional; /* how many of `args` may be given without their key */
    arg_def args[MAX_STAGE_ARGS];

    /* lower() sees u8 or f32: other types are widened before it and rounded back after it. */
    enum {
        TAKES_U8_OR_F32,
        TAKES_ANY_TYPE,
        TAKES_U8,
        DRAWS_STAGES /* it only calls plan_stage(), and those stages stand for it in a replay */
    } mode;
    void (*lower)(image_plan *plan, const stage_arg *args);

    const measure_layout *measures; /* what it gives besides an image, or NULL */
    const char *follows;            /* the name of a stage that must come before it, or NULL */

    bool takes_classes;  /* if it comes first, files are by default read as --color index does */
    bool traces_objects; /* it can make boxes, for the classes that its last argument names */
    bool is_geometric;   /* it may crop, pad, flip, resample or warp, and does nothing else */
    bool needs_largest_shape; /* so every input's header is read before the job begins */
    bool looks;               /* it may call plan_look() */
    bool tiles;               /* it makes several results of each draw */
    bool keeps_pixels;        /* its result is the image that it was given */
    bool needs_boxes;         /* it calls plan_boxes() */
    bool needs_partners; /* it takes other samples, from as far back as its last argument says */
    /* For a stage with ARG_BRANCHES, what they must do to the type, channels and layout. */
    enum { BRANCHES_AGREE, BRANCHES_CHANGE_NOTHING, BRANCHES_ARE_VIEWS } branching;
    arg_conflict (*check)(const stage_arg *args); /* optional */
    /* Optional. Returns whether the type, channel count or layout may change, which rules out p. */
    bool (*reformat)(const stage_arg *args, result_format *format);
} stage_def;

enum { MAX_STAGE_KINDS = 128 };

/* In the order in which they are listed to users. Ends with NULL. */
extern const stage_def *const stage_table[];

/* The title that one of them is listed under. */
const char *stage_family(const stage_def *stage);

static inline int stage_arg_count(const stage_def *stage)
{
    int count = 0;
    while (count < MAX_STAGE_ARGS && stage->args[count].name)
        count++;
    return count;
}

static inline bool stage_has_branches(const stage_def *stage)
{
    return stage->args->kind == ARG_BRANCHES;
}

static inline int arg_int(stage_arg arg)
{
    return (int)arg.number;
}

static inline float arg_float(stage_arg arg)
{
    return (float)arg.number;
}

static inline int arg_width(stage_arg size)
{
    return (int)size.number;
}

static inline int arg_height(stage_arg size)
{
    return (int)(size.second != 0 ? size.second : size.number);
}

static inline int arg_length(stage_arg list)
{
    return list.list ? list.count : 1;
}

/* One number stands for every item. */
static inline double arg_item(stage_arg list, int index)
{
    return list.list ? list.list[index % list.count] : list.number;
}

static inline const char *arg_name(stage_arg names, int index)
{
    const char *name = names.names;
    while (index-- > 0)
        name += strlen(name) + 1;
    return name;
}

/* Whether it is yet to be drawn. */
static inline bool arg_is_random(stage_arg arg)
{
    return arg.is_range || arg.next;
}

/* Arguments for plan_stage(). */

static inline stage_arg number_arg(double number)
{
    return (stage_arg){.number = number, .given = true};
}

static inline stage_arg size_arg(int width, int height)
{
    return (stage_arg){.number = width, .second = height, .given = true};
}

static inline stage_arg list_arg(const double *numbers, int count)
{
    return (stage_arg){.list = numbers, .count = count, .given = true};
}

static inline stage_arg keyed(stage_arg arg)
{
    arg.keyed = true;
    return arg;
}
