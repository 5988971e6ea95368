/* The way from a file's colours to sRGB. A data set has few profiles and repeats them in file after
 * file, so the last ones are kept, with their tables, for every thread to share. */
#pragma once

#include "kernels/profile.h"
#include "lib/codec/color/space.h"
#include "lib/sample/side_image.h"

typedef enum { PROFILE_UNREADABLE, PROFILE_LIKE_SRGB, PROFILE_OTHER } profile_kind;

typedef struct color_profile {
    profile_kind kind;
    /* These two are filled in by profile_prepare(). */
    profile_params params;
    side_image table;
} color_profile;

/* For metadata whose tag is not empty. Give the profile back with profile_release(). */
color_profile *profile_acquire(const image_metadata *metadata, roccv_error *error);

/* `profile` may be NULL. */
void profile_release(color_profile *profile);

/* Makes the table of a PROFILE_OTHER, unless that has been done. */
bool profile_prepare(color_profile *profile, roccv_error *error);

/* table.c */

profile_kind profile_kind_of(const color_space *space, color_model model);
bool profile_make_table(color_profile *profile, const color_tag *tag, color_model model,
                        const color_space *space, roccv_error *error);
