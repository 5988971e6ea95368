/* What a file's colour tag means. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/sample/metadata.h"

/* From a sample in 0..1 to light: by `points`, if there are any, and else by ICC's fullest formula,
 * which is `slope x + toe_offset` below the knee and `(scale x + shift)^gamma + offset` from it. */
typedef struct {
    double gamma, scale, shift, slope, knee, offset, toe_offset;
    const uint8_t *points; /* big-endian u16 */
    uint32_t point_count;
} tone_curve;

#define SRGB_TONE_CURVE ((tone_curve){2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045})

/* Zero it, and free it with color_space_free(). */
typedef struct {
    enum {
        SPACE_UNREADABLE,
        SPACE_SRGB,   /* by name, or because the tag is for other samples and so is ignored */
        SPACE_MATRIX, /* the fields below describe it */
        SPACE_TABLE   /* only icc_sample_grid() can */
    } kind;
    tone_curve curves[3]; /* all the same for grey */
    double to_xyz[9];     /* by rows, adapted to D50; not used for grey */
    byte_buffer tags[3];  /* which the curves point into */
} color_space;

static inline void color_space_free(color_space *space)
{
    for (int c = 0; c < 3; c++)
        buffer_free(&space->tags[c]);
}

static inline int color_model_inputs(color_model model)
{
    return model == MODEL_GRAY ? 1 : model == MODEL_RGB ? 3 : 4;
}

/* icc.c */

/* Whether the profile's header says that it is for such samples. */
bool icc_is_for(const color_tag *tag, color_model model);

/* Fails only for lack of memory. */
bool icc_read_space(const color_tag *tag, color_model model, color_space *space,
                    roccv_error *error);

/* Fills a grid as kernels/profile.h describes it. */
bool icc_sample_grid(const color_tag *tag, color_model model, int points, float *grid,
                     roccv_error *error);

/* primaries.c. For a tag that has no profile. */
void png_read_space(const color_tag *tag, color_space *space);
