/* GIF through giflib. */
#include "lib/codec/codec.h"

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "GIF87a") || HAS_SIGNATURE(bytes, size, 0, "GIF89a");
}

#ifdef ROCCV_HAVE_GIF
#include <gif_lib.h>

typedef struct {
    GifFileType *gif;
    size_t position;
    bool ran_out;
    int transparent; /* an index, or NO_TRANSPARENT_COLOR */
    int disposal;    /* of the frame, before the next is laid over it */
    byte_buffer icc;
} gif_state;

static int read_bytes(GifFileType *gif, GifByteType *bytes, int size)
{
    const encoded_image *image = gif->UserData;
    gif_state *state = image->state;
    state->ran_out |= (size_t)size > image->size - state->position;
    if (state->ran_out)
        return 0;
    memcpy(bytes, image->bytes + state->position, (size_t)size);
    state->position += (size_t)size;
    return size;
}

static bool fail(const gif_state *state, int code, roccv_error *error)
{
    if (state->ran_out)
        return FAIL_TRUNCATED(error);
    const char *cause = GifErrorString(code);
    return FAIL(error, ROCCV_BAD_INPUT, "damaged GIF: %s", cause ? cause : "it holds no image");
}

static bool read_extension(gif_state *state, roccv_error *error)
{
    int code;
    GifByteType *block;
    GraphicsControlBlock control;
    if (!DGifGetExtension(state->gif, &code, &block))
        return fail(state, state->gif->Error, error);
    if (code == GRAPHICS_EXT_FUNC_CODE && block &&
        DGifExtensionToGCB(block[0], block + 1, &control)) {
        state->transparent = control.TransparentColor;
        state->disposal = control.DisposalMode;
    }
    bool is_profile = state->gif->ImageCount == 0 && code == APPLICATION_EXT_FUNC_CODE && block &&
                      HAS_SIGNATURE(block + 1, block[0], 0, "ICCRGBG1012");
    while (block) {
        if (!DGifGetExtensionNext(state->gif, &block))
            return fail(state, state->gif->Error, error);
        if (is_profile && block && !buffer_append(&state->icc, block + 1, block[0], error))
            return false;
    }
    return true;
}

/* Reads up to the next frame's pixels. */
static bool find_frame(gif_state *state, roccv_error *error)
{
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    state->transparent = NO_TRANSPARENT_COLOR;
    state->disposal = DISPOSAL_UNSPECIFIED;
    while (DGifGetRecordType(state->gif, &record) && record == EXTENSION_RECORD_TYPE)
        if (!read_extension(state, error))
            return false;
    return (record == IMAGE_DESC_RECORD_TYPE && DGifGetImageDesc(state->gif)) ||
           fail(state, state->gif->Error, error);
}

/* Steps over a frame's blocks and the extensions after them, without decoding, to the
 * byte that begins another frame or ends the file. */
static size_t skip_frame(const encoded_image *image, size_t at)
{
    for (;; at += 2) {
        while (at < image->size && image->bytes[at] != 0)
            at += image->bytes[at] + 1;
        if (++at >= image->size || image->bytes[at] != '!')
            return at;
    }
}

static void count_frames(encoded_image *image, size_t at)
{
    enum { DESCRIPTOR_BYTES = 10, HAS_PALETTE = 0x80 };
    image->pages = 1;
    for (at = skip_frame(image, at); HAS_SIGNATURE(image->bytes, image->size, at, ",");
         image->pages++) {
        at += DESCRIPTOR_BYTES;
        int flags = at <= image->size ? image->bytes[at - 1] : 0;
        at = skip_frame(image, at + (flags & HAS_PALETTE ? (size_t)6 << (flags & 7) : 0) + 1);
    }
    image->length = image->pages == 1 ? at + 1 : 0;
}

static void read_palette(encoded_image *image, const gif_state *state)
{
    const ColorMapObject *map =
        state->gif->Image.ColorMap ? state->gif->Image.ColorMap : state->gif->SColorMap;
    for (int i = 0; i < 256; i++) {
        uint8_t level = map ? 0 : (uint8_t)i;
        GifColorType color =
            map && i < map->ColorCount ? map->Colors[i] : (GifColorType){level, level, level};
        uint8_t rgba[] = {color.Red, color.Green, color.Blue, i == state->transparent ? 0 : 255};
        memcpy(image->palette[i], rgba, sizeof rgba);
    }
    image->palette_channels = state->transparent == NO_TRANSPARENT_COLOR ? 3 : 4;
    image->palette_size = map ? imax(map->ColorCount, state->transparent + 1) : 0;
}

static bool open_gif(encoded_image *image, roccv_error *error)
{
    gif_state *state = image->state;
    int code = 0;
    state->gif = DGifOpen(image, read_bytes, &code);
    if (!state->gif)
        return fail(state, code, error);
    if (!find_frame(state, error))
        return false;
    count_frames(image, state->position);
    image->metadata.colors = (color_tag){state->icc.data, state->icc.size};
    read_palette(image, state);

    int channels = image->page > 1 ? image->palette_channels : 1;
    image->palette_channels = image->page > 1 ? 0 : image->palette_channels;
    const GifImageDesc *frame = &state->gif->Image;
    return codec_set_shape(image, imax(state->gif->SWidth, frame->Left + frame->Width),
                           imax(state->gif->SHeight, frame->Top + frame->Height), channels, TYPE_U8,
                           error) &&
           codec_check_length(image, (uint64_t)frame->Width * frame->Height / LZW_BEST_RATIO,
                              error) &&
           codec_check_canvas(image, error);
}

/* `view` is the frame's own place. */
static bool read_indices(gif_state *state, image_view view, roccv_error *error)
{
    static const struct {
        int first, step;
    } passes[] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}}; /* the last four are interlaced */
    const GifImageDesc *frame = &state->gif->Image;
    for (int pass = frame->Interlace; pass < (frame->Interlace ? 5 : 1); pass++)
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step)
            if (!DGifGetLine(state->gif, view_row(&view, y), frame->Width))
                return fail(state, state->gif->Error, error);
    return true;
}

static image_rect place_of_frame(const gif_state *state)
{
    const GifImageDesc *frame = &state->gif->Image;
    return (image_rect){frame->Left, frame->Top, frame->Width, frame->Height};
}

static void fill(image_view view, const uint8_t *color)
{
    for (int y = 0; y < view.shape.height; y++)
        for (int x = 0; x < view.shape.width; x++)
            memcpy(view_at(&view, x, y, 0), color, view.shape.channels);
}

static bool lay_frame(encoded_image *image, const image_view *canvas, const uint8_t *ground,
                      bool is_last, roccv_error *error)
{
    gif_state *state = image->state;
    image_rect place = place_of_frame(state),
               shown = rect_overlap(place, shape_rect(canvas->shape));
    encoded_image frame = {.options = image->options};
    if (!codec_set_shape(&frame, place.width, place.height, 1, TYPE_U8, error) ||
        !buffer_allocate(image->scratch, shape_bytes(frame.shape), error))
        return false;
    image_view indices = view_packed(image->scratch->data, frame.shape);
    if (!read_indices(state, indices, error))
        return false;
    if (rect_is_empty(shown) ||
        (!is_last && state->disposal == DISPOSE_PREVIOUS && state->gif->ImageCount > 1))
        return true;
    image_view part = view_crop(*canvas, shown);
    if (!is_last && state->disposal == DISPOSE_BACKGROUND) {
        fill(part, ground);
        return true;
    }
    read_palette(&frame, state);
    for (int y = 0; y < shown.height; y++)
        for (int x = 0; x < shown.width; x++)
            if (view_row(&indices, y)[x] != state->transparent)
                memcpy(view_at(&part, x, y, 0), frame.palette[view_row(&indices, y)[x]],
                       part.shape.channels);
    return true;
}

/* A later frame is what all up to it leave on the canvas, in colours. */
static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    gif_state *state = image->state;
    if (image->page <= 1) {
        for (int y = 0; y < cover.height; y++)
            memset(view_row(view, y), imax(state->transparent, 0), (size_t)cover.width);
        return read_indices(state, view_crop(*view, place_of_frame(state)), error);
    }
    const uint8_t *ground =
        image->palette[view->shape.channels == 4 ? state->transparent
                                                 : state->gif->SBackGroundColor];
    fill(*view, ground);
    for (int page = 1; page <= image->page; page++)
        if ((page > 1 && !find_frame(state, error)) ||
            !lay_frame(image, view, ground, page == image->page, error))
            return false;
    return true;
}

static void close_gif(encoded_image *image)
{
    gif_state *state = image->state;
    DGifCloseFile(state->gif, NULL);
    buffer_free(&state->icc);
}
#endif

const image_codec gif_codec = {
    .name = "gif",
    .extensions = EXTENSIONS(".gif"),
    .recognise = recognise,
#ifdef ROCCV_HAVE_GIF
    .has_pages = true,
    .state_size = sizeof(gif_state),
    .open = open_gif,
    .decode = decode,
    .close = close_gif,
#else
    .refusal = "this roccv was built without GIF; install giflib and build it again",
#endif
};
