/** @file
 * The roccv library: parse a pipeline, and run it over a set of inputs on the CPU or a GPU.
 *
 * The headers in lib/roccv/ add calls and loaders, timing, checking, options and the catalogue.
 *
 * A function that can fail returns false or NULL, and fills in its roccv_error. The library
 * prints nothing. Every options structure is valid when zeroed, and then means the defaults.
 */
#pragma once

#include "kernels/image.h"

/** Why something failed. The values are the command's exit statuses. */
typedef enum {
    ROCCV_OK,
    ROCCV_BAD_INPUT,     /**< one input cannot be used; the others can go on */
    ROCCV_BAD_USAGE,     /**< the request itself is wrong; nothing was written */
    ROCCV_MACHINE_FAILED /**< no GPU, no memory, no disk space */
} roccv_status;

/** Why an input is left out on purpose. */
typedef enum {
    ROCCV_NOT_LEFT_OUT,
    ROCCV_LEFT_OUT_SIZE,
    ROCCV_LEFT_OUT_ASPECT,
    ROCCV_LEFT_OUT_SHARPNESS,
    ROCCV_LEFT_OUT_DUPLICATE,
    ROCCV_REASON_COUNT
} roccv_reason;

/** "size", "aspect" and so on, by roccv_reason, ending with NULL. */
extern const char *const roccv_reason_names[];

typedef struct {
    roccv_status status;
    char message[1024];    /**< for the user; no final newline */
    bool lacks_memory;     /**< with ROCCV_MACHINE_FAILED: less work at a time might succeed */
    roccv_reason left_out; /**< with ROCCV_BAD_INPUT: it is no fault */
} roccv_error;

/** Returns false, having set the error to ROCCV_BAD_USAGE and the message. */
__attribute__((format(printf, 2, 3))) bool roccv_fail(roccv_error *error, const char *format, ...);

/** "u8", "f32" and so on, by element_type, ending with NULL. */
extern const char *const roccv_type_names[];

typedef struct {
    char text[256];
} roccv_words;

/** "a, b or c", of a list that ends with NULL. */
roccv_words roccv_list_words(const char *const *words);

/** The formats that results can be written in, likewise. */
roccv_words roccv_format_names(void);

typedef struct {
    char text[48];
} roccv_shape_name;

/** "640x480x3 u8": width, height, channels and type, and "chw" if it is planar. */
roccv_shape_name roccv_shape_text(image_shape shape);

/** A parsed pipeline. It never changes, so threads may share it. */
typedef struct roccv_pipeline roccv_pipeline;

/** A mistake's message has the cause, the line and a caret. A file that an argument names is read
 * now, unless its path depends on the input. */
roccv_pipeline *roccv_pipeline_parse(const char *text, roccv_error *error);

/** Makes a pipeline from values. Its first fault is kept until it is finished. */
typedef struct roccv_builder roccv_builder;

roccv_builder *roccv_builder_open(roccv_error *error);

/** Adds the stages of a text; or one stage, whose arguments may follow. */
void roccv_builder_text(roccv_builder *builder, const char *text);
void roccv_builder_stage(roccv_builder *builder, const char *name);

/** A word or a path; or the numbers of a range, size or list. `key` may be NULL. One that is given
 * again straight away adds a value to choose from. */
void roccv_builder_word(roccv_builder *builder, const char *key, const char *word);
void roccv_builder_numbers(roccv_builder *builder, const char *key, const double *numbers,
                           size_t count);

/** One of the pipelines of a stage such as `oneof`, ahead of its other arguments. Frees `branch`.
 */
void roccv_builder_branch(roccv_builder *builder, roccv_builder *branch);

/** Frees the builder, even if it fails. */
roccv_pipeline *roccv_builder_finish(roccv_builder *builder, roccv_error *error);

/** Whether the results are planar, given that the inputs are or are not. */
bool roccv_pipeline_gives_planar(const roccv_pipeline *pipeline, bool takes_planar);

/** The pipeline in its usual spelling, with presets and files expanded. */
const char *roccv_pipeline_text(const roccv_pipeline *pipeline);

/** How many results each draw gives, and the name of one; NULL if there is no stage `views`. */
int roccv_pipeline_view_count(const roccv_pipeline *pipeline);
const char *roccv_pipeline_view(const roccv_pipeline *pipeline, int index);

/** Whether the pipeline was read from this file, or reads it for every input. */
bool roccv_pipeline_reads(const roccv_pipeline *pipeline, const char *path);

void roccv_pipeline_free(roccv_pipeline *pipeline);

/** The presets, and the file that defines each. Both end with NULL. */
extern const char *const roccv_preset_names[], *const roccv_preset_texts[];

/** The channels that image files are decoded to. Arrays keep their own. */
typedef enum {
    ROCCV_COLOR_AUTO, /**< RGB for a pipeline that normalises or mixes, or a stacked output, else
                         KEEP */
    ROCCV_COLOR_RGB,
    ROCCV_COLOR_GRAY,
    ROCCV_COLOR_RGBA,
    ROCCV_COLOR_KEEP,
    ROCCV_COLOR_INDEX
} roccv_color;

/** "auto", "rgb" and so on, by roccv_color, ending with NULL. */
extern const char *const roccv_color_names[];

/** The type that image files are decoded to. Arrays keep their own. */
typedef enum { ROCCV_DEPTH_U8, ROCCV_DEPTH_F32, ROCCV_DEPTH_KEEP } roccv_depth;

/** "u8", "f32" and "keep", by roccv_depth, ending with NULL. */
extern const char *const roccv_depth_names[];

/** What becomes of colours that a file's profile says are not sRGB's. */
typedef enum {
    ROCCV_PROFILE_AUTO, /**< KEEP for a tensor or a format that holds the profile, else SRGB */
    ROCCV_PROFILE_KEEP, /**< the values stay as they are stored */
    ROCCV_PROFILE_SRGB
} roccv_profile;

/** "auto", "keep" and "srgb", by roccv_profile, ending with NULL. */
extern const char *const roccv_profile_names[];

/** What becomes of colour where alpha must go. */
typedef struct {
    enum { ROCCV_BACKGROUND_WHITE, ROCCV_BACKGROUND_RGB, ROCCV_BACKGROUND_NONE } kind;
    uint8_t rgb[3];
} roccv_background;

/** Reads "white", "black", "none" or "R:G:B"; false for anything else. */
bool roccv_background_parse(const char *text, roccv_background *background);

enum { ROCCV_MAX_SIDE = 65500, ROCCV_DEFAULT_MAX_PIXELS = 1 << 28 };

/** How inputs become pixels. A manifest records these, but for what its pipeline implies. */
typedef struct {
    roccv_color color;
    roccv_depth depth;
    roccv_background background;
    bool planar_arrays;  /**< arrays are CHW or NCHW */
    bool no_orient;      /**< leave EXIF orientation unapplied */
    bool fast_decode;    /**< allow DCT-scaled decoding ahead of a shrink */
    bool drops_alpha;    /**< blend over the background; implied by a stage that keeps no alpha */
    uint64_t max_pixels; /**< of one image; 0 for ROCCV_DEFAULT_MAX_PIXELS */
    roccv_profile profile;
    bool keeps_bands; /**< ROCCV_COLOR_RGB is only a default, and leaves a TIFF all its bands */
} roccv_decode_options;

/** Makes RGB the colour, unless another was asked for. */
static inline void roccv_default_to_rgb(roccv_decode_options *options)
{
    options->keeps_bands |= options->color == ROCCV_COLOR_AUTO;
    options->color = options->color == ROCCV_COLOR_AUTO ? ROCCV_COLOR_RGB : options->color;
}

/** Whether an array, which is never converted, has the channels and type that the options ask for.
 */
bool roccv_array_is_as_asked(image_shape array, const roccv_decode_options *options);

#define ROCCV_WARNING_LOST_DEPTH \
    "images of over 8 bits kept only their high byte; --dtype keep or f32 keeps all"

#define ROCCV_WARNING_KEPT_PROFILE \
    "a colour profile other than sRGB was not applied; --profile srgb applies it"

/** About one input. They are literals, the same for every input that has them. */
typedef struct {
    const char *texts[4];
    int count;
} roccv_warnings;

/** Files and tars to take after the other inputs. A file's name is its entry. */
typedef struct {
    const char *path;    /**< of a file with an entry on each line; "-" for standard input */
    bool null_separated; /**< its entries end with NULs instead */
    const char *entries; /**< if there is no path: `size` bytes of entries, each ending with NUL */
    size_t size;
    const char *folder; /**< where relative entries start; NULL for the working folder */
} roccv_file_list;

/** One of `count` parts of a job. Inputs are dealt to the parts in turn, and a tar's together. */
typedef struct {
    int index, count; /**< a count of 0 means 1 */
    int block;        /**< if not 0, this many inputs are dealt at a time, whatever holds them */
    int local_rank;   /**< among the parts on this machine, which take its GPUs in turn */
} roccv_shard;

/** The names of the classes, in the order of their numbers. Zeroed, folders decide them. */
typedef struct {
    const char *path;         /**< of a file with a name on each line */
    const char *const *names; /**< if there is no path */
    size_t count;
} roccv_class_list;

/** What an input that is a command begins with. */
#define ROCCV_PIPE "pipe:"

/** Which inputs count as one. */
typedef enum {
    ROCCV_DEDUPE_NONE,
    ROCCV_DEDUPE_EXACT, /**< those with the same bytes */
    ROCCV_DEDUPE_NEAR   /**< and those that are one picture, scaled, brightened or compressed */
} roccv_dedupe;

/** "none", "exact" and "near", by roccv_dedupe, ending with NULL. */
extern const char *const roccv_dedupe_names[];

/** Where the inputs are. */
typedef struct {
    const char *const *paths; /**< files, folders, tars, "-" and `synth:` descriptions */
    size_t path_count;
    const char *earlier_output; /**< a folder to leave out, if the job has no output of its own */
    bool may_be_missing;        /**< pass over a path that doesn't exist, and allow an empty list */
    bool by_content; /**< take a file whose extension is no image's, if its bytes are one's */
    roccv_file_list list;
    roccv_shard shard;
    const char *masks, *masks_output; /**< more folders to leave out; a job adds its own */
    const bool *are_commands;         /**< for each path, or NULL. No other path is ever run */
    const char *parts;                /**< "seg.png=mask,depth.npy=depth", or NULL */
    const char *sidecars;             /**< "txt,json" or "none"; NULL for the output's default */
    roccv_class_list classes;
    bool has_labels;      /**< find each input's class, though no labels are written */
    bool takes_all_pages; /**< each page or frame of a file is an input of its own */
    bool splits_samples;  /**< each picture of a tar's sample is an input of its own */
    roccv_dedupe dedupe;
} roccv_input_options;

/** For paths that the user has typed, and no others: expands ranges such as {000..127}, and finds
 * the commands. A file that exists is left as it is. Free the result even if this fails. */
bool roccv_expand_inputs(roccv_input_options *inputs, roccv_error *error);
void roccv_expanded_free(roccv_input_options *inputs);

enum { ROCCV_DEFAULT_MASK_FILL = 255 };

/** How the masks or boxes of images with an EXIF orientation lie. */
typedef enum {
    ROCCV_LABELS_AUTO,   /**< as each one's size tells; if it cannot, the input fails */
    ROCCV_LABELS_STORED, /**< as their images are stored, so that they are turned alike */
    ROCCV_LABELS_UPRIGHT
} roccv_label_orientation;

/** "auto", "stored" and "upright", by roccv_label_orientation, ending with NULL. */
extern const char *const roccv_label_orientation_names[];

/** What becomes of the outlines, masks, rotations and keypoints of boxes. */
typedef enum {
    ROCCV_SHAPES_MOVE, /**< they move, and so does the box, by its own corners */
    ROCCV_SHAPES_FIT,  /**< they move, and the box is drawn tight around the outline or mask */
    ROCCV_SHAPES_DROP
} roccv_shapes;

/** "move", "fit" and "drop", by roccv_shapes, ending with NULL. */
extern const char *const roccv_shapes_names[];

/** What the lines of YOLO's text files hold. */
typedef enum {
    ROCCV_YOLO_AUTO,
    ROCCV_YOLO_DETECT,
    ROCCV_YOLO_SEGMENT,
    ROCCV_YOLO_POSE,
    ROCCV_YOLO_OBB
} roccv_yolo_task;

/** "auto", "detect" and so on, by roccv_yolo_task, ending with NULL. */
extern const char *const roccv_yolo_task_names[];

/** The labels that move with each image. */
typedef struct {
    const char *masks; /**< a folder, a file, or a path with {stem} or {name}; or NULL */
    const char *boxes; /**< a COCO file or a folder of YOLO's files; or NULL */
    int mask_fill;     /**< the class of added pixels, if `has_mask_fill` */
    bool has_mask_fill;
    bool samples_boxes;  /**< with no file, make some up for the stages that need them */
    bool traces_objects; /**< with no file, `contours` makes them; implied by an output for them */
    roccv_label_orientation mask_orientation, box_orientation;
    roccv_shapes shapes;
    const char *flip_idx;  /**< each keypoint's twin in a mirror, "0,2,1" or "none"; or NULL */
    const char *yolo_data; /**< the data set's YAML file; NULL to look for one near `boxes` */
    roccv_yolo_task yolo_task;
} roccv_annotation_options;

static inline int roccv_mask_fill(const roccv_annotation_options *options)
{
    return options->has_mask_fill ? options->mask_fill : ROCCV_DEFAULT_MASK_FILL;
}

enum { ROCCV_DEFAULT_TAR_SIZE = 10000 };

/** Where the results go. */
typedef struct {
    const char *path;     /**< a folder, an image file, a stack, tars or "-"; NULL for nowhere */
    const char *format;   /**< "png" or "jpg,chroma=444"; NULL to follow each input or the path */
    int quality;          /**< of lossy formats, 1 to 100; 0 for the format's usual one */
    const char *manifest; /**< NULL for none */
    const char *labels;   /**< a .npy file beside a stack, or "cls" for members of tars; or NULL */
    int tar_size;         /**< inputs in each of a series of tars; 0 for ROCCV_DEFAULT_TAR_SIZE */
    bool resume;          /**< leave alone the files or tars that an earlier run finished */
    bool overwrite;       /**< let files in a folder, or a series of tars, replace the user's */
    const char *masks;    /**< a folder or a .png for the moved masks, or NULL */
    const char *boxes;    /**< a COCO file or a YOLO folder for the moved boxes, or NULL */
    const char *measures; /**< a .jsonl or .csv file for the stages' numbers, or NULL */
    const char *keep;     /**< the metadata to carry, of "exif,gps,xmp"; or NULL */
    const char *split;    /**< "train=90,val=10", for {split} in the path; or NULL */
    bool renames;         /**< results whose names clash, which are otherwise refused */
    bool measures_per_object; /**< that has a line for each component or contour */
    /** Files that the caller will write, checked like the others; or NULL. */
    const char *report, *trace, *more_reports[4];
    /** With no path, results are tensors; or else made as for files of this format, where "auto"
     * follows each input. */
    const char *as_format;
    roccv_yolo_task
        yolo_task; /**< of a folder of `boxes`; by default, as the boxes that are read */
    /** Optional: whether a file may be replaced even without `overwrite`. */
    bool (*may_replace)(const void *context, const char *path);
    const void *may_replace_context;
} roccv_output_options;

/** Whether the options name any output. */
bool roccv_writes_anything(const roccv_output_options *options);

/** Writes a file whole or not at all, making its folder if need be. "-" is standard output. */
bool roccv_write_file(const char *path, const void *bytes, size_t size, roccv_error *error);

/** Whether the path, which may be NULL, is "-" or leads to standard output as /dev/stdout does. */
bool roccv_is_standard_output(const char *path);

/** Whether both paths lead to one file, which exists. */
bool roccv_is_same_file(const char *path, const char *other);

/** Writes packed pixels likewise, in the format that the path's extension names. */
bool roccv_write_image(const char *path, image_view pixels, roccv_error *error);

/** Whether the path's extension names a format that roccv_write_image() can write. */
bool roccv_names_image(const char *path);

/** Whether the bytes begin as those of an image file do. */
bool roccv_is_image_file(const void *bytes, size_t size);

/** A copy of `text` to free(), with each byte that is not UTF-8 spelt out as `\xNN`; or NULL. */
char *roccv_as_utf8(const char *text);

/** The same as a cell of CSV, which no spreadsheet takes for a formula or a number. */
char *roccv_as_csv(const char *text);

typedef enum {
    ROCCV_DEVICE_AUTO, /**< the CPU, moving to a GPU once that promises to repay starting it */
    ROCCV_DEVICE_CPU,
    ROCCV_DEVICE_GPU
} roccv_device_kind;

typedef struct {
    roccv_device_kind kind;
    int index;   /**< of the GPU */
    bool is_any; /**< a job leaves `index` to roccv_choose_gpu(), as ROCCV_DEVICE_AUTO does */
} roccv_device;

/** The highest instruction set to use. */
typedef enum {
    ROCCV_CPU_BEST,
    ROCCV_CPU_SCALAR,
    ROCCV_CPU_PORTABLE,
    ROCCV_CPU_AVX2,
    ROCCV_CPU_AVX512
} roccv_cpu;

/** "auto", "scalar" and so on, by roccv_cpu, ending with NULL. */
extern const char *const roccv_cpu_names[];

/** Where baseline JPEGs are decoded. The CPU decodes everything else. */
typedef enum {
    ROCCV_DECODER_AUTO, /**< on the device that runs the stages */
    ROCCV_DECODER_CPU,
    ROCCV_DECODER_GPU /**< which settles ROCCV_DEVICE_AUTO */
} roccv_decoder;

/** "auto", "cpu" and "gpu", by roccv_decoder, ending with NULL. */
extern const char *const roccv_decoder_names[];

enum { ROCCV_DEFAULT_BATCH = 256 };

/** How the work is done. None of these changes a pixel. */
typedef struct {
    roccv_device device;
    int threads; /**< 0 for this process's share of the cores */
    int batch;   /**< results that go to a GPU together; 0 for ROCCV_DEFAULT_BATCH */
    roccv_cpu cpu;
    roccv_decoder decoder;
    bool no_fuse;
    bool cpu_stands_in; /**< in a loader or a call, for work that an untried GPU gets wrong */
    bool trace;         /**< fill in roccv_report.spans */
} roccv_engine_options;

/** An object in an image. The first pixel reaches from (0, 0) to (1, 1). */
typedef struct {
    double left, top, right, bottom;
    double score; /**< 1 if it has none */
    int64_t category;
    size_t source;    /**< its place among the annotations that were read */
    double visible;   /**< the share of its area that clipping has left, over all moves so far */
    const char *name; /**< of its category, or NULL */
    struct roccv_figure *figure; /**< its outline, mask, rotated box and keypoints; or NULL */
} roccv_box;

/** A result's mask and boxes. */
typedef struct {
    image_view mask; /**< `data` is NULL unless there is one */
    int mask_fill;
    const roccv_box *boxes;
    size_t box_count;
} roccv_annotations;

/** One view of one draw of one input. Its pointers are good until the observer returns. */
typedef struct {
    size_t input, input_count; /**< its place, and how many there are; 0 if that is not known */
    int copy, view;
    const char *name, *path;       /**< of the input */
    const char *warning;           /**< about the input, or NULL */
    const char *error;             /**< why there is no result, or NULL */
    bool is_gap;                   /**< that failure stands for an unknown number of inputs */
    image_shape array;             /**< of an input that is an array; else zeroed */
    image_view pixels;             /**< packed; `data` is NULL unless the observer wants pixels */
    roccv_annotations annotations; /**< if it does */
    const char *replay;            /**< likewise: the stages as they were drawn */
    const char *left_out;          /**< why there is no result, if that is no fault; or NULL */
} roccv_result;

/** Hears of each result in input order, one call at a time, on any thread. */
typedef struct {
    /** Returning false abandons the job. */
    bool (*on_result)(void *context, const roccv_result *result);
    void *context;
    bool wants_pixels;
    size_t input_limit; /**< end the job after this many inputs; 0 for no limit */
} roccv_observer;

typedef struct {
    const roccv_pipeline *pipeline;
    uint64_t seed;
    int repeat; /**< draws of each input; 0 for 1 */
    roccv_input_options inputs;
    roccv_decode_options decode;
    roccv_output_options output;
    roccv_engine_options engine;
    roccv_observer observer;
    roccv_annotation_options annotations;
} roccv_job;

/** Puts the shard's index for each {shard} in the job's output paths, and refuses paths that two
 * shards would both write. The job then points into the result, which is to be free()d. */
char *roccv_name_shard_outputs(roccv_job *job, roccv_error *error);

/** The time that one kind of work took, added up over all threads or GPU queues. */
typedef struct {
    char name[96]; /**< "decode", or the stages fused into one group: "gauss+normalize" */
    bool on_gpu;
    double seconds;
} roccv_step_time;

/** One stretch of that time. */
typedef struct {
    int step;  /**< an index into roccv_report.steps */
    int track; /**< the thread, or for a step on the GPU the queue */
    double start, seconds;
} roccv_span;

/** What could not be taken from a COCO file as it stood. */
typedef struct {
    size_t clipped; /**< boxes that reach beyond their images */
    size_t dropped; /**< boxes that lie outside them, or have no area */
    size_t orphans; /**< annotations that belong to no image of the file */
} roccv_box_counts;

typedef struct {
    char extension[16]; /**< with its dot, in lower case, and with * for an odd ending; or empty */
    size_t count;
} roccv_skipped_kind;

/** The files in folders and tars that are not taken for images. */
typedef struct {
    size_t count;
    roccv_skipped_kind kinds[32]; /**< the commonest first. They may not add up to `count` */
    int kind_count;
    bool has_images; /**< `by_content` would take some */
} roccv_skipped;

typedef struct {
    char text[384];
} roccv_skipped_text;

/** "3 .txt, 1 with no extension", and how to take them if some are images. */
roccv_skipped_text roccv_describe_skipped(const roccv_skipped *skipped);

typedef struct {
    size_t images, failed;               /**< results made, and inputs that failed */
    size_t left_out[ROCCV_REASON_COUNT]; /**< inputs, by reason */
    roccv_skipped skipped;
    bool has_gaps;         /**< one of those failures stands for an unknown number of inputs */
    size_t classes;        /**< that labels go by, if they have names */
    size_t resumed;        /**< results that an earlier run had stored */
    size_t unlabelled;     /**< results whose input has no class */
    size_t kept_profiles;  /**< inputs that are not sRGB, and were left so by default */
    size_t decoded_on_cpu; /**< inputs */
    size_t decoded_on_gpu;
    image_shape shape; /**< of the first result */
    bool mixed_shapes;
    bool lost_depth;     /**< some 16-bit file kept only its high bytes */
    bool dropped_shapes; /**< the boxes came with shapes or crowds that YOLO's files do not hold */
    roccv_box_counts boxes;
    bool on_gpu;
    roccv_error gpu_trouble; /**< that led to smaller batches or to the CPU; or ROCCV_OK */
    char device_name[256];   /**< the GPU's model, or the CPU's instruction set */
    int threads, batch;
    double seconds, batch_p50_ms, batch_p95_ms;
    roccv_step_time *steps;
    roccv_span *spans;
    size_t step_count, span_count;
} roccv_report;

/** Runs a whole job. Inputs that fail are counted and told to the observer, and the job goes on;
 * false means that it could not. Either way, free the report afterwards. */
bool roccv_run(const roccv_job *job, roccv_report *report, roccv_error *error);

/** The files that the job would write, each ending with a NUL, for the caller to free(). It refuses
 * what roccv_run() would, and writes nothing. */
bool roccv_list_outputs(const roccv_job *job, char **paths, size_t *size, roccv_error *error);

void roccv_report_free(roccv_report *report);

/** For a process that is about to end in the middle of a job: removes the files that are half
 * written, and stops the commands. Any thread may call it, and nothing can be written afterwards.
 */
void roccv_abandon(void);

/** Describes the plan for the job's first input, as text for the caller to free(). */
char *roccv_explain(const roccv_job *request, roccv_error *error);

/** Paints a result in the middle of an RGB u8 `cell`, scaled to fit, with alpha over a chequer and
 * the `normalize` stages of its pipeline undone. Values in other units are stretched.
 * Its mask and boxes go on top. */
bool roccv_paint(const roccv_result *result, const roccv_pipeline *pipeline, const image_view *cell,
                 roccv_error *error);

/** Seconds since some fixed moment, on a clock that never steps. */
double roccv_clock(void);
