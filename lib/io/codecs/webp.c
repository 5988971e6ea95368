/* WebP through libwebp. */
#include "lib/io/codec.h"
#include "lib/io/exif.h"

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
    if (frame.num_frames > 1)
        image->warning = WARNING_FIRST_FRAME;
    WebPDemuxReleaseIterator(&frame);

    WebPData icc = find_chunk(demuxer, "ICCP"), exif = find_chunk(demuxer, "EXIF");
    image->metadata.icc = icc.bytes;
    image->metadata.icc_size = icc.size;
    if (exif.bytes)
        exif_read(image, exif.bytes, exif.size);
    return codec_set_shape(image, WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_WIDTH),
                           WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_HEIGHT), has_alpha ? 4 : 3,
                           TYPE_U8, error);
}

static bool open_webp(encoded_image *image, roccv_error *error)
{
    if (load_le32(image->bytes + 4) > image->size - 8)
        return FAIL_TRUNCATED(error);
    WebPDemuxer *demuxer = WebPDemux(&(WebPData){image->bytes, image->size});
    bool opened = read_container(image, demuxer, error);
    WebPDemuxDelete(demuxer);
    return opened;
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    const webp_state *webp = image->state;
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

static bool append_with_profile(WebPData plain, const image_metadata *metadata, byte_buffer *file,
                                roccv_error *error)
{
    WebPMux *mux = WebPMuxCreate(&plain, 0);
    WebPData icc = {metadata->icc, metadata->icc_size}, whole = {0};
    bool appended = WebPMuxSetChunk(mux, "ICCP", &icc, 0) == WEBP_MUX_OK &&
                            WebPMuxAssemble(mux, &whole) == WEBP_MUX_OK
                        ? buffer_append(file, whole.bytes, whole.size, error)
                        : FAIL_NO_MEMORY(error);
    WebPDataClear(&whole);
    WebPMuxDelete(mux);
    return appended;
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    const image_view *pixels = &request->pixels;
    image_shape shape = pixels->shape;
    if (imax(shape.width, shape.height) > WEBP_MAX_DIMENSION)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "%dx%d is too large for WebP, which holds %d pixels a side", shape.width,
                    shape.height, WEBP_MAX_DIMENSION);
    uint8_t *bytes = NULL;
    size_t size = (shape.channels == 4 ? WebPEncodeRGBA : WebPEncodeRGB)(
        pixels->data, shape.width, shape.height, (int)pixels->row_stride, (float)request->quality,
        &bytes);
    if (size == 0)
        return FAIL(error, ROCCV_BAD_INPUT, "libwebp cannot encode it");
    bool encoded = request->metadata.icc ? append_with_profile((WebPData){bytes, size},
                                                               &request->metadata, file, error)
                                         : buffer_append(file, bytes, size, error);
    WebPFree(bytes);
    return encoded;
}
#endif

const image_codec webp_codec = {
    .name = "webp",
    .extensions = EXTENSIONS(".webp"),
    .recognise = recognise,
#ifdef ROCCV_HAVE_WEBP
    .state_size = sizeof(webp_state),
    .open = open_webp,
    .decode = decode,
    .encode = encode,
    .encodes_alpha = true,
#else
    .refusal = "this roccv was built without WebP; install libwebp and build it again",
#endif
};
