/* WebP through libwebp. */
#include "lib/codec/codec.h"
#include "lib/codec/exif.h"

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "RIFF") && HAS_SIGNATURE(bytes, size, 8, "WEBP");
}

#ifdef ROCCV_HAVE_WEBP
#include <stdlib.h>
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

typedef struct {
    WebPData bitstream; /* of the first frame; it lies in the file */
    image_rect place;   /* on the canvas */
} webp_state;

/* Empty if there is none. */
static WebPData find_chunk(const WebPDemuxer *demuxer, const char *name)
{
    WebPChunkIterator iterator;
    WebPData chunk =
        WebPDemuxGetChunk(demuxer, name, 1, &iterator) ? iterator.chunk : (WebPData){0};
    WebPDemuxReleaseChunkIterator(&iterator);
    return chunk;
}

static bool read_container(encoded_image *image, const WebPDemuxer *demuxer, roccv_error *error)
{
    WebPIterator frame;
    if (!demuxer || !WebPDemuxGetFrame(demuxer, 1, &frame))
        return FAIL(error, ROCCV_BAD_INPUT, "damaged WebP: its chunks make no sense");
    *(webp_state *)image->state =
        (webp_state){frame.fragment, {frame.x_offset, frame.y_offset, frame.width, frame.height}};
    bool has_alpha = frame.has_alpha || (WebPDemuxGetI(demuxer, WEBP_FF_FORMAT_FLAGS) & ALPHA_FLAG);
    image->metadata.is_lossless =
        HAS_SIGNATURE(frame.fragment.bytes, frame.fragment.size, 0, "VP8L");
    image->pages = frame.num_frames;
    WebPDemuxReleaseIterator(&frame);

    WebPData icc = find_chunk(demuxer, "ICCP"), exif = find_chunk(demuxer, "EXIF");
    WebPData xmp = find_chunk(demuxer, "XMP ");
    image->metadata.colors = (color_tag){icc.bytes, icc.size};
    if (exif.bytes)
        exif_read(image, exif.bytes, exif.size);
    if (xmp.bytes)
        xmp_read(image, xmp.bytes, xmp.size);
    return codec_set_shape(image, WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_WIDTH),
                           WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_HEIGHT), has_alpha ? 4 : 3,
                           TYPE_U8, error);
}

/* A lossless frame of one colour takes a few bytes whatever its size. */
static bool check_length(const encoded_image *image, roccv_error *error)
{
    image_rect place = ((const webp_state *)image->state)->place;
    bool fills_canvas = place.width == image->shape.width && place.height == image->shape.height;
    return (image->metadata.is_lossless && fills_canvas) || codec_check_canvas(image, error);
}

static bool open_webp(encoded_image *image, roccv_error *error)
{
    image->length = (size_t)load_le32(image->bytes + 4) + 8;
    if (image->length > image->size)
        return FAIL_TRUNCATED(error);
    WebPDemuxer *demuxer = WebPDemux(&(WebPData){image->bytes, image->size});
    bool opened = read_container(image, demuxer, error);
    WebPDemuxDelete(demuxer);
    return opened && check_length(image, error);
}

/* libwebp holds a lossless frame whole, as ARGB. A lossy one goes by rows, but for its alpha: that
 * is a plane, which may be coded as a lossless frame. */
static size_t working_bytes(const encoded_image *image)
{
    image_rect place = ((const webp_state *)image->state)->place;
    size_t pixel_bytes = image->metadata.is_lossless ? 4 : image->shape.channels == 4 ? 5 : 0;
    return pixel_bytes * place.width * place.height;
}

/* Each is laid over those before it. */
static bool decode_later_frame(const encoded_image *image, const image_view *view,
                               roccv_error *error)
{
    WebPAnimDecoder *decoder = WebPAnimDecoderNew(&(WebPData){image->bytes, image->size}, NULL);
    uint8_t *canvas = NULL;
    bool is_decoded = decoder != NULL;
    for (int i = 0; is_decoded && i < image->page; i++)
        is_decoded = WebPAnimDecoderGetNext(decoder, &canvas, &(int){0});
    for (int y = 0; is_decoded && y < view->shape.height; y++)
        for (int x = 0; x < view->shape.width; x++, canvas += 4)
            memcpy(view_at(view, x, y, 0), canvas, view->shape.channels);
    WebPAnimDecoderDelete(decoder);
    return is_decoded || FAIL(error, ROCCV_BAD_INPUT, "damaged WebP: its frames cannot be decoded");
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    const webp_state *webp = image->state;
    if (image->page > 1)
        return decode_later_frame(image, view, error);
    if (webp->place.width < cover.width || webp->place.height < cover.height)
        for (int y = 0; y < cover.height; y++)
            memset(view_row(view, y), 0, shape_row_bytes(view->shape));

    image_view frame = view_crop(*view, webp->place);
    size_t size = (size_t)llabs(frame.row_stride) * frame.shape.height;
    return (view->shape.channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
               webp->bitstream.bytes, webp->bitstream.size, frame.data, size,
               (int)frame.row_stride) ||
           FAIL(error, ROCCV_BAD_INPUT, "damaged WebP: its pixels cannot be decoded");
}

static bool set_chunk(WebPMux *mux, const char *name, const uint8_t *bytes, size_t size)
{
    return size == 0 || WebPMuxSetChunk(mux, name, &(WebPData){bytes, size}, true) == WEBP_MUX_OK;
}

static bool append_with_metadata(WebPData plain, const image_metadata *metadata, byte_buffer *file,
                                 roccv_error *error)
{
    const color_tag *colors = &metadata->colors;
    if (!colors->icc && metadata->exif.size + metadata->xmp.size == 0)
        return buffer_append(file, plain.bytes, plain.size, error);
    WebPMux *mux = WebPMuxCreate(&plain, false);
    WebPData whole = {0};
    bool assembled = (!colors->icc || set_chunk(mux, "ICCP", colors->icc, colors->icc_size)) &&
                     set_chunk(mux, "EXIF", metadata->exif.data, metadata->exif.size) &&
                     set_chunk(mux, "XMP ", metadata->xmp.data, metadata->xmp.size) &&
                     WebPMuxAssemble(mux, &whole) == WEBP_MUX_OK;
    bool appended =
        assembled ? buffer_append(file, whole.bytes, whole.size, error) : FAIL_NO_MEMORY(error);
    WebPDataClear(&whole);
    WebPMuxDelete(mux);
    return appended;
}

static bool compress(const encode_request *request, WebPMemoryWriter *writer)
{
    const image_view *pixels = &request->pixels;
    WebPConfig config;
    WebPPicture picture;
    if (!WebPConfigPreset(&config, WEBP_PRESET_DEFAULT,
                          (float)codec_quality(&webp_codec, &request->choice)) ||
        !WebPPictureInit(&picture))
        return false;
    /* Unless it is `exact`, even lossless WebP changes the colours of transparent pixels. */
    config.lossless = config.exact = picture.use_argb = codec_wants_lossless(request);
    picture.width = pixels->shape.width;
    picture.height = pixels->shape.height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = writer;
    bool compressed = (pixels->shape.channels == 4 ? WebPPictureImportRGBA : WebPPictureImportRGB)(
                          &picture, pixels->data, (int)pixels->row_stride) &&
                      WebPEncode(&config, &picture);
    WebPPictureFree(&picture);
    return compressed;
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    image_shape shape = request->pixels.shape;
    if (imax(shape.width, shape.height) > WEBP_MAX_DIMENSION)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "%dx%d is too large for WebP, which holds %d pixels a side", shape.width,
                    shape.height, WEBP_MAX_DIMENSION);
    WebPMemoryWriter writer;
    WebPMemoryWriterInit(&writer);
    bool encoded = compress(request, &writer)
                       ? append_with_metadata((WebPData){writer.mem, writer.size},
                                              &request->metadata, file, error)
                       : FAIL(error, ROCCV_BAD_INPUT, "libwebp cannot encode it");
    WebPMemoryWriterClear(&writer);
    return encoded;
}
#endif

const image_codec webp_codec = {
    .name = "webp",
    .extensions = EXTENSIONS(".webp"),
    .recognise = recognise,
#ifdef ROCCV_HAVE_WEBP
    .has_pages = true,
    .state_size = sizeof(webp_state),
    .open = open_webp,
    .working_bytes = working_bytes,
    .decode = decode,
    .encode = encode,
    .encodes_alpha = true,
    .encodes_icc = true,
    .encodes_exif = true,
    .encodes_xmp = true,
    .options = 1 << OPTION_LOSSLESS,
    .is_lossy = true,
#else
    .is_left_out = true,
    .refusal = "this roccv was built without WebP; install libwebp and build it again",
#endif
};
