/* Overlays: the part of a row that patches cross is copied, and they are laid on the copy. */
#include "kernels/cpu/tuned/kernels.h"
#include "kernels/cpu/tuned/store.h"

/* `over_step` is 0 where one colour serves every pixel. */
INLINE void lay_span(overlay_format format, float white, uint8_t *restrict pixels,
                     const uint8_t *restrict over, int over_step, const uint8_t *restrict mask,
                     int count)
{
    ptrdiff_t size = type_size(format.type);
    for (ptrdiff_t i = 0; i < count; i++)
        overlay_pixel(format, white, pixels + i * format.channels * size,
                      over + i * over_step * size, format.has_mask ? mask + i * size : NULL);
}

static void lay_patch(const image_step *step, uint8_t *pixels, overlay_source source, int count)
{
    overlay_format format = overlay_format_of(step->src.shape, &step->other, &step->overlay);
    int over_step = step->other.data ? format.over_channels : 0;
    float white = step->overlay.white;

#define SPECIALISED(TYPE, CHANNELS, OVER_STEP, HAS_MASK)                                         \
    if (format.type == (TYPE) && format.channels == (CHANNELS) && over_step == (OVER_STEP) &&    \
        format.has_mask == (HAS_MASK) && !format.has_alpha) {                                    \
        overlay_format known = {TYPE, CHANNELS, (OVER_STEP) ? (OVER_STEP) : 4, false, HAS_MASK}; \
        lay_span(known, white, pixels, source.over, OVER_STEP, source.mask, count);              \
        return;                                                                                  \
    }
    SPECIALISED(TYPE_U8, 3, 4, false)
    SPECIALISED(TYPE_U8, 3, 3, true)
    SPECIALISED(TYPE_U8, 3, 3, false)
    SPECIALISED(TYPE_U8, 3, 0, false)
    SPECIALISED(TYPE_U8, 1, 1, true)
    SPECIALISED(TYPE_F32, 3, 3, true)
#undef SPECIALISED
    lay_span(format, white, pixels, source.over, over_step, source.mask, count);
}

static void lay_coverage(const image_step *step, uint8_t *pixel, const overlay_patch *patch,
                         image_rect part)
{
    overlay_format format = overlay_format_of(step->src.shape, &step->other, &step->overlay);
    for (int x = part.x; x < part.x + part.width; x++, pixel += shape_pixel_bytes(step->src.shape))
        overlay_color(format, step->overlay.white, pixel, patch, x, part.y);
}

/* The part of row `y` that patches touch, in whole blocks, which are whole cache lines. */
static image_rect touched_part(const image_step *step, int y)
{
    const overlay_patch *patches = step->constants;
    image_rect placed = {step->x, step->y + y, step->dst.shape.width, 1};
    int first = placed.width, end = 0;
    for (int i = 0; i < step->overlay.patch_count; i++) {
        image_rect part = patch_within(&patches[i], placed);
        if (!rect_is_empty(part)) {
            first = imin(first, (part.x - placed.x) & -BLOCK);
            end = imax(end, whole_blocks(part.x + part.width - placed.x));
        }
    }
    return (image_rect){first, y, imax(imin(end, placed.width) - first, 0), 1};
}

static void make_piece(const image_step *step, image_rect piece, uint8_t *target)
{
    size_t pixel_bytes = (size_t)shape_pixel_bytes(step->src.shape);
    memcpy(target, view_at(&step->src, piece.x, piece.y, 0), piece.width * pixel_bytes);
    piece = rect_moved(piece, step->x, step->y);
    const overlay_patch *patches = step->constants;
    for (int i = 0; i < step->overlay.patch_count; i++) {
        image_rect part = patch_within(&patches[i], piece);
        if (rect_is_empty(part))
            continue;
        uint8_t *pixels = target + (part.x - piece.x) * pixel_bytes;
        if (patches[i].form == PATCH_COVERAGE)
            lay_coverage(step, pixels, &patches[i], part);
        else
            lay_patch(
                step, pixels,
                overlay_source_at(&patches[i], &step->other, &step->overlay.mask, part.x, part.y),
                part.width);
    }
}

static void store_unchanged(row_store *store, const image_step *step, int first, int end, int y)
{
    if (first < end)
        store_row(store, view_at(&step->src, first, y, 0), first, y, end - first);
}

void LEVELED(overlay)(const image_step *step, void *workspace)
{
    (void)workspace;
    row_store store;
    store_open(&store, step);
    piece_buffer spare;
    int width = step->dst.shape.width;
    for (int y = 0; y < step->dst.shape.height; y++) {
        image_rect touched = touched_part(step, y);
        int end = touched.x + touched.width;
        store_unchanged(&store, step, 0, touched.x, y);
        for (int x = touched.x; x < end; x += store.piece) {
            image_rect piece = {x, y, imin(store.piece, end - x), 1};
            uint8_t *target = store_target(&store, spare.bytes, x, y, piece.width);
            make_piece(step, piece, target);
            store_row(&store, target, x, y, piece.width);
        }
        store_unchanged(&store, step, end, width, y);
    }
    store_close(&store);
}
