/** @file
 * The roccv library: parse a pipeline, and run it over a set of inputs on the CPU or a GPU.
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

typedef struct {
    roccv_status status;
    char message[1024]; /**< for the user; no final newline */
} roccv_error;

/** "u8", "f32" and so on, by element_type, ending with NULL. */
extern const char *const roccv_type_names[];

/** A parsed pipeline. It never changes, so threads may share it. */
typedef struct roccv_pipeline roccv_pipeline;

/** A mistake's message has the cause, the line and a caret. */
roccv_pipeline *roccv_pipeline_parse(const char *text, roccv_error *error);

/** The pipeline in its usual spelling, with presets and files expanded. */
const char *roccv_pipeline_text(const roccv_pipeline *pipeline);

void roccv_pipeline_free(roccv_pipeline *pipeline);

/** The presets, and the file that defines each. Both end with NULL. */
extern const char *const roccv_preset_names[], *const roccv_preset_texts[];

/** The channels that image files are decoded to. Arrays keep their own. */
typedef enum {
    ROCCV_COLOR_AUTO, /**< RGB for a pipeline that normalises or a stacked output, else KEEP */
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

/** What becomes of colour where alpha must go. */
typedef struct {
    enum { ROCCV_BACKGROUND_WHITE, ROCCV_BACKGROUND_RGB, ROCCV_BACKGROUND_NONE } kind;
    uint8_t rgb[3];
} roccv_background;

enum { ROCCV_MAX_SIDE = 65500, ROCCV_DEFAULT_MAX_PIXELS = 1 << 28 };

/** How inputs become pixels. These are the options that a manifest records. */
typedef struct {
    roccv_color color;
    roccv_depth depth;
    roccv_background background;
    bool planar_arrays;  /**< arrays are CHW or NCHW */
    bool no_orient;      /**< leave EXIF orientation unapplied */
    bool fast_decode;    /**< allow DCT-scaled decoding ahead of a shrink */
    uint64_t max_pixels; /**< of one image; 0 for ROCCV_DEFAULT_MAX_PIXELS */
} roccv_decode_options;

/** Where the inputs are. */
typedef struct {
    const char *const *paths; /**< files, folders and `synth:` descriptions */
    size_t path_count;
} roccv_input_options;

/** Where the results go. */
typedef struct {
    const char *path;     /**< a folder, an image file or a stack; NULL for nowhere */
    const char *format;   /**< of a folder's files; NULL to follow each input */
    int quality;          /**< of lossy formats, 1 to 100; 0 for 90 */
    const char *manifest; /**< NULL for none */
    const char *report; /**< a file that the caller will write, checked like the others; or NULL */
} roccv_output_options;

/** Writes a file whole or not at all, making its folder if need be. "-" is standard output. */
bool roccv_write_file(const char *path, const void *bytes, size_t size, roccv_error *error);
