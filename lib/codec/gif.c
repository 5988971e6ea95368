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
        DGifExtensionToGCB(block[0], block + 1, &control))
        state->transparent = control.TransparentColor;
    bool is_profile = code == APPLICATION_EXT_FUNC_CODE && block &&
                      HAS_SIGNATURE(block + 1, block[0], 0, "ICCRGBG1012");
    while (block) {
        if (!DGifGetExtensionNext(state->gif, &block))
            return fail(state, state->gif->Error, error);
        if (is_profile && block && !buffer_append(&state->icc, block + 1, block[0], error))
            return false;
    }
    return true;
}

/* Reads up to the first frame's pixels. */
static bool find_frame(gif_state *state, roccv_error *error)
{
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    while (DGifGetRecordType(state->gif, &record) && record == EXTENSION_RECORD_TYPE)
        if (!read_extension(state, error))
            return false;
    return (record == IMAGE_DESC_RECORD_TYPE && DGifGetImageDesc(state->gif)) ||
           fail(state, state->gif->Error, error);
}

/* Steps over the first frame's blocks and the extensions after them, without decoding, to the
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
    state->transparent = NO_TRANSPARENT_COLOR;
    state->gif = DGifOpen(image, read_bytes, &code);
    if (!state->gif)
        return fail(state, code, error);
    if (!find_frame(state, error))
        return false;
    size_t next = skip_frame(image, state->position);
    if (HAS_SIGNATURE(image->bytes, image->size, next, ","))
        image->warning = WARNING_FIRST_FRAME;
    else
        image->length = next + 1;
    image->metadata.colors = (color_tag){state->icc.data, state->icc.size};
    read_palette(image, state);

    const GifImageDesc *frame = &state->gif->Image;
    return codec_set_shape(image, imax(state->gif->SWidth, frame->Left + frame->Width),
                           imax(state->gif->SHeight, frame->Top + frame->Height), 1, TYPE_U8,
                           error) &&
           codec_check_length(image, (uint64_t)frame->Width * frame->Height / LZW_BEST_RATIO,
                              error) &&
           codec_check_canvas(image, error);
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    gif_state *state = image->state;
    for (int y = 0; y < cover.height; y++)
        memset(view_row(view, y), imax(state->transparent, 0), (size_t)cover.width);

    static const struct {
        int first, step;
    } passes[] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}}; /* the last four are interlaced */
    const GifImageDesc *frame = &state->gif->Image;
    for (int pass = frame->Interlace; pass < (frame->Interlace ? 5 : 1); pass++)
        for (int y = passes[pass].first; y < frame->Height; y += passes[pass].step)
            if (!DGifGetLine(state->gif, view_at(view, frame->Left, frame->Top + y, 0),
                             frame->Width))
                return fail(state, state->gif->Error, error);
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
    .state_size = sizeof(gif_state),
    .open = open_gif,
    .decode = decode,
    .close = close_gif,
#else
    .refusal = "this roccv was built without GIF; install giflib and build it again",
#endif
};
