/* The boxes of a HEIF file, which is what HEIC and AVIF both are. Reading them here, and not in
 * libheif, leaves to that only the coded pictures, whose samples the video standards fix. */
#pragma once

#include "lib/base/array.h"

/* By ITU-T H.273. */
typedef struct {
    bool is_known, is_full_range;
    int primaries, transfer, matrix;
} video_colors;

typedef struct {
    uint32_t id;
    char type[4];
    bool is_hidden, is_part; /* the latter if it is a tile, a thumbnail or a plane of another */
    bool is_xmp, is_alpha, is_premultiplied, has_unknown_need;
    uint32_t alpha, exif, xmp; /* the ids of those items, or 0 */
    byte_span tiles;           /* their ids */
    int id_bytes;

    struct {
        byte_span store, extents;
        uint64_t base;
        int count, index_bytes, offset_bytes, length_bytes;
    } place;

    byte_span configuration; /* the whole of an hvcC or av1C box */
    byte_span icc;
    video_colors colors;
    int width, height;
    image_rect crop;                   /* of the stored pixels */
    bool transposes, flips_x, flips_y; /* after the crop, in this order */
} heif_item;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(heif_item) items; /* by id */
    uint32_t primary;
    bool has_movie;
} heif_container;

bool heif_read(heif_container *container, byte_span file, roccv_error *error);

/* NULL if there is none. */
heif_item *heif_find(const heif_container *container, uint32_t id);

static inline bool heif_is(const heif_item *item, const char *type)
{
    return memcmp(item->type, type, sizeof item->type) == 0;
}

static inline size_t heif_tile_count(const heif_item *grid)
{
    return grid->id_bytes ? grid->tiles.size / (size_t)grid->id_bytes : 0;
}

const heif_item *heif_tile(const heif_container *container, const heif_item *grid, size_t index);

/* Appends the item's bytes. */
bool heif_load(const heif_item *item, byte_buffer *bytes, roccv_error *error);

/* Appends a file of nothing but this coded picture, as it is stored. With `claims_rgb`, it says
 * that the planes are green, blue and red already. */
bool heif_wrap(const heif_item *item, bool claims_rgb, byte_buffer *file, roccv_error *error);

#define FAIL_HEIF(error, cause) FAIL(error, ROCCV_BAD_INPUT, "damaged HEIF: " cause)
