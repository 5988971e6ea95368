/* Overlays: a piece of a row is copied, and the patches that cross it are laid on the copy. */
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

/* The processor stops fetching while the copy is drawn on and stored, unless it is asked to. */
static uint8_t *copy_ahead(uint8_t *to, const uint8_t *from, size_t bytes)
{
    size_t done = 0;
    for (; done + BLOCK <= bytes; done += BLOCK) {
        prefetch(from + bytes + done, BLOCK);
        memcpy(to + done, from + done, BLOCK);
    }
    memcpy(to + done, from + done, bytes - done);
    return to;
}

/* Makes `piece`, which is one row high, and returns where: in `target`, unless nothing covers it.
 */
static const uint8_t *make_piece(const image_step *step, image_rect piece, uint8_t *target)
{
    const uint8_t *made = view_at(&step->src, piece.x, piece.y, 0);
    size_t pixel_bytes = (size_t)shape_pixel_bytes(step->src.shape);
    piece = rect_moved(piece, step->x, step->y);
    const overlay_patch *patches = step->constants;
    for (int i = 0; i < step->overlay.patch_count; i++) {
        image_rect part = patch_within(&patches[i], piece);
        if (rect_is_empty(part))
            continue;
        if (made != target)
            made = copy_ahead(target, made, piece.width * pixel_bytes);
        uint8_t *pixels = target + (part.x - piece.x) * pixel_bytes;
        if (patches[i].form == PATCH_COVERAGE)
            lay_coverage(step, pixels, &patches[i], part);
        else
            lay_patch(
                step, pixels,
                overlay_source_at(&patches[i], &step->other, &step->overlay.mask, part.x, part.y),
                part.width);
    }
    return made;
}

void LEVELED(overlay)(const image_step *step, void *workspace)
{
    (void)workspace;
    row_store store;
    store_open(&store, step);
    piece_buffer spare;
    int width = step->dst.shape.width;
    for (int y = 0; y < step->dst.shape.height; y++)
        for (int x = 0; x < width; x += store.piece) {
            image_rect piece = {x, y, imin(store.piece, width - x), 1};
            uint8_t *target = store_target(&store, spare.bytes, x, y, piece.width);
            store_row(&store, make_piece(step, piece, target), x, y, piece.width);
        }
    store_close(&store);
}
