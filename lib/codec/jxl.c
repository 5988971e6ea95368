/* JPEG XL through libjxl, which is loaded on first use. */
#include "lib/codec/codec.h"

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, "\xff\x0a") || HAS_SIGNATURE(bytes, size, 4, "JXL \r\n");
}

#ifdef ROCCV_HAVE_JXL
#include <jxl/decode.h>
#include <jxl/encode.h>
#include <jxl/version.h>

#include "lib/base/library.h"
#include "lib/base/threads.h"
#include "lib/codec/exif.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(DecoderCreate) X(DecoderDestroy) X(DecoderSubscribeEvents) X(DecoderSetKeepOrientation)      \
    X(DecoderSetUnpremultiplyAlpha) X(DecoderSetParallelRunner) X(DecoderSetInput)                 \
    X(DecoderCloseInput) X(DecoderProcessInput) X(DecoderGetBasicInfo)                             \
    X(DecoderGetExtraChannelInfo) X(DecoderGetColorAsEncodedProfile) X(DecoderGetICCProfileSize)   \
    X(DecoderGetColorAsICCProfile) X(DecoderSetPreferredColorProfile) X(DecoderSkipFrames)         \
    X(DecoderSetImageOutCallback) X(DecoderSetDecompressBoxes) X(DecoderGetBoxType)                \
    X(DecoderSetBoxBuffer) X(DecoderReleaseBoxBuffer) X(EncoderCreate) X(EncoderDestroy)           \
    X(EncoderInitBasicInfo) X(EncoderSetBasicInfo) X(EncoderSetICCProfile)                         \
    X(EncoderSetColorEncoding) X(EncoderUseBoxes) X(EncoderAddBox) X(EncoderFrameSettingsCreate)   \
    X(EncoderFrameSettingsSetOption) X(EncoderSetFrameLossless) X(EncoderSetFrameDistance)         \
    X(EncoderAddImageFrame) X(EncoderCloseInput) X(EncoderProcessOutput) X(ColorEncodingSetToSRGB)
// clang-format on

#define DECLARE(name) __typeof__(Jxl##name) *(name);
#define NAME(name) "Jxl" #name,
static struct {
    FUNCTIONS(DECLARE)
} jxl;

/* Each minor version has an interface and a name of its own. */
#define SPELL(major, minor) #major "." #minor
#define SPELL_EXPANDED(major, minor) SPELL(major, minor)
#define VERSION SPELL_EXPANDED(JPEGXL_MAJOR_VERSION, JPEGXL_MINOR_VERSION)
static lazy_library library = {"JPEG XL needs", "libjxl.so." VERSION, "libjxl" VERSION,
                               (const char *const[]){FUNCTIONS(NAME) NULL}, &jxl};

#if JPEGXL_MAJOR_VERSION == 0 && JPEGXL_MINOR_VERSION < 9
#define OF_PIXELS NULL, JXL_COLOR_PROFILE_TARGET_DATA
#define OF_ORIGINAL NULL, JXL_COLOR_PROFILE_TARGET_ORIGINAL
#else
#define OF_PIXELS JXL_COLOR_PROFILE_TARGET_DATA
#define OF_ORIGINAL JXL_COLOR_PROFILE_TARGET_ORIGINAL
#endif

enum { MOST_BOX_BYTES = 1 << 20 };

typedef struct {
    JxlBasicInfo info;
    byte_buffer icc, exif, xmp, *box; /* the last is the one that is being read, or NULL */
} jxl_state;

static bool load(roccv_error *error)
{
    return library_load(&library, error);
}

static bool fail_damaged(roccv_error *error)
{
    return FAIL(error, ROCCV_BAD_INPUT, "damaged or truncated JPEG XL");
}

static JxlDecoder *begin_decoding(const encoded_image *image, int events, roccv_error *error)
{
    JxlDecoder *decoder = load(error) ? jxl.DecoderCreate(NULL) : NULL;
    if (!decoder) {
        (void)(load(error) && FAIL_NO_MEMORY(error));
        return NULL;
    }
    jxl.DecoderSubscribeEvents(decoder, JXL_DEC_COLOR_ENCODING | events);
    jxl.DecoderSetKeepOrientation(decoder, true);
    jxl.DecoderSetUnpremultiplyAlpha(decoder, true);
    jxl.DecoderSetInput(decoder, image->bytes, image->size);
    jxl.DecoderCloseInput(decoder);
    return decoder;
}

/* Lossy pixels whose space only a profile names would come in linear light, too coarse for bytes.
 */
static void choose_colors(JxlDecoder *decoder, const JxlBasicInfo *info)
{
    JxlColorEncoding colors;
    if (info->uses_original_profile ||
        jxl.DecoderGetColorAsEncodedProfile(decoder, OF_ORIGINAL, &colors) == JXL_DEC_SUCCESS)
        return;
    jxl.ColorEncodingSetToSRGB(&colors, info->num_color_channels == 1);
    jxl.DecoderSetPreferredColorProfile(decoder, &colors);
}

static bool read_colors(encoded_image *image, JxlDecoder *decoder, roccv_error *error)
{
    jxl_state *state = image->state;
    JxlColorEncoding colors;
    size_t size = 0;
    choose_colors(decoder, &state->info);
    bool is_named =
        jxl.DecoderGetColorAsEncodedProfile(decoder, OF_PIXELS, &colors) == JXL_DEC_SUCCESS;
    if (is_named && colors.transfer_function == JXL_TRANSFER_FUNCTION_SRGB &&
        (colors.color_space == JXL_COLOR_SPACE_GRAY || colors.primaries == JXL_PRIMARIES_SRGB))
        return true;
    if (is_named && (colors.transfer_function == JXL_TRANSFER_FUNCTION_PQ ||
                     colors.transfer_function == JXL_TRANSFER_FUNCTION_HLG)) {
        uint8_t codes[] = {(uint8_t)colors.primaries, (uint8_t)colors.transfer_function, 0, true};
        image->metadata.colors.png[PNG_CICP].size = sizeof codes;
        memcpy(image->metadata.colors.png[PNG_CICP].data, codes, sizeof codes);
        return true;
    }
    jxl.DecoderGetICCProfileSize(decoder, OF_PIXELS, &size);
    if (!buffer_allocate(&state->icc, size, error))
        return false;
    if (size > 0 && jxl.DecoderGetColorAsICCProfile(decoder, OF_PIXELS, state->icc.data, size) ==
                        JXL_DEC_SUCCESS)
        image->metadata.colors = (color_tag){state->icc.data, size};
    return true;
}

static bool read_info(encoded_image *image, JxlDecoder *decoder, roccv_error *error)
{
    JxlBasicInfo *info = &((jxl_state *)image->state)->info;
    JxlExtraChannelInfo extra;
    jxl.DecoderGetBasicInfo(decoder, info);
    for (size_t i = 0; i < info->num_extra_channels; i++)
        if (jxl.DecoderGetExtraChannelInfo(decoder, i, &extra) == JXL_DEC_SUCCESS &&
            extra.type == JXL_CHANNEL_BLACK)
            return FAIL(error, ROCCV_BAD_INPUT, "JPEG XL in CMYK is not supported");
    image->orientation = (int)info->orientation;
    image->metadata.is_lossless = info->uses_original_profile;
    int type = info->exponent_bits_per_sample ? TYPE_F32
               : info->bits_per_sample > 8    ? TYPE_U16
                                              : TYPE_U8;
    return codec_set_shape(image, info->xsize, info->ysize,
                           (int)info->num_color_channels + (info->alpha_bits > 0), type, error);
}

static void end_box(jxl_state *state, JxlDecoder *decoder, bool is_whole)
{
    if (state->box)
        state->box->size = (MOST_BOX_BYTES - jxl.DecoderReleaseBoxBuffer(decoder)) * is_whole;
    state->box = NULL;
}

static bool begin_box(jxl_state *state, JxlDecoder *decoder, roccv_error *error)
{
    JxlBoxType type = {0};
    end_box(state, decoder, true);
    jxl.DecoderGetBoxType(decoder, type, true);
    state->box = memcmp(type, "Exif", 4) == 0   ? &state->exif
                 : memcmp(type, "xml ", 4) == 0 ? &state->xmp
                                                : NULL;
    if (state->box && !buffer_allocate(state->box, MOST_BOX_BYTES, error))
        return false;
    if (state->box)
        jxl.DecoderSetBoxBuffer(decoder, state->box->data, MOST_BOX_BYTES);
    return true;
}

static bool read_headers(encoded_image *image, JxlDecoder *decoder, roccv_error *error)
{
    jxl_state *state = image->state;
    jxl.DecoderSetDecompressBoxes(decoder, true);
    for (bool goes_on = true; goes_on;)
        switch (jxl.DecoderProcessInput(decoder)) {
        case JXL_DEC_BASIC_INFO: goes_on = read_info(image, decoder, error); break;
        case JXL_DEC_COLOR_ENCODING: goes_on = read_colors(image, decoder, error); break;
        case JXL_DEC_FRAME: image->pages++; break;
        case JXL_DEC_BOX: goes_on = begin_box(state, decoder, error); break;
        case JXL_DEC_BOX_NEED_MORE_OUTPUT: end_box(state, decoder, false); break;
        case JXL_DEC_SUCCESS:
            end_box(state, decoder, true);
            return image->pages > 0 || fail_damaged(error);
        default: return fail_damaged(error);
        }
    return false;
}

/* The header has set the orientation, so the copy of it that EXIF may hold is passed over. */
static bool open_jxl(encoded_image *image, roccv_error *error)
{
    jxl_state *state = image->state;
    JxlDecoder *decoder =
        begin_decoding(image, JXL_DEC_BASIC_INFO | JXL_DEC_FRAME | JXL_DEC_BOX, error);
    if (!decoder)
        return false;
    bool is_read = read_headers(image, decoder, error);
    jxl.DecoderDestroy(decoder);
    if (is_read)
        exif_read_with_offset(image, state->exif.data, state->exif.size);
    if (is_read && state->xmp.size > 0)
        xmp_read(image, state->xmp.data, state->xmp.size);
    return is_read;
}

/* libjxl holds each channel as floats or 32-bit numbers, and at times twice. */
static size_t working_bytes(const encoded_image *image)
{
    return (size_t)image->shape.width * image->shape.height * imax(image->shape.channels, 3) * 8;
}

typedef struct {
    void *library;
    JxlParallelRunFunction run;
    uint32_t first;
} shared_work;

static void run_item(void *context, size_t item, int thread)
{
    const shared_work *work = context;
    work->run(work->library, work->first + (uint32_t)item, (size_t)thread);
}

static JxlParallelRetCode share_work(void *threads, void *context, JxlParallelRunInit prepare,
                                     JxlParallelRunFunction run, uint32_t first, uint32_t end)
{
    JxlParallelRetCode outcome = prepare(context, (size_t) * (int *)threads);
    if (outcome == 0)
        threads_share(end - first, *(int *)threads, run_item, &(shared_work){context, run, first});
    return outcome;
}

static void take_pixels(void *view, size_t x, size_t y, size_t count, const void *pixels)
{
    const image_view *to = view;
    memcpy(view_at(to, (int)x, (int)y, 0), pixels, count * (size_t)shape_pixel_bytes(to->shape));
}

static JxlPixelFormat format_of(image_shape shape)
{
    return (JxlPixelFormat){shape.channels, shape.type == TYPE_U8    ? JXL_TYPE_UINT8
                                            : shape.type == TYPE_U16 ? JXL_TYPE_UINT16
                                                                     : JXL_TYPE_FLOAT};
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    (void)cover;
    JxlDecoder *decoder = begin_decoding(image, JXL_DEC_FULL_IMAGE, error);
    if (!decoder)
        return false;
    JxlPixelFormat format = format_of(view->shape);
    jxl.DecoderSetParallelRunner(decoder, share_work, &image->threads);
    jxl.DecoderSkipFrames(decoder, (size_t)imax(image->page - 1, 0));
    bool has_colors = jxl.DecoderProcessInput(decoder) == JXL_DEC_COLOR_ENCODING;
    if (has_colors)
        choose_colors(decoder, &((const jxl_state *)image->state)->info);
    bool is_decoded = has_colors &&
                      jxl.DecoderProcessInput(decoder) == JXL_DEC_NEED_IMAGE_OUT_BUFFER &&
                      jxl.DecoderSetImageOutCallback(decoder, &format, take_pixels, (void *)view) ==
                          JXL_DEC_SUCCESS &&
                      jxl.DecoderProcessInput(decoder) == JXL_DEC_FULL_IMAGE;
    jxl.DecoderDestroy(decoder);
    return is_decoded || fail_damaged(error);
}

static void close_jxl(encoded_image *image)
{
    jxl_state *state = image->state;
    buffer_free(&state->icc);
    buffer_free(&state->exif);
    buffer_free(&state->xmp);
}

static bool describe(JxlEncoder *encoder, const encode_request *request)
{
    image_shape shape = request->pixels.shape;
    const color_tag *tag = &request->metadata.colors;
    JxlBasicInfo info;
    JxlColorEncoding srgb;
    jxl.EncoderInitBasicInfo(&info);
    jxl.ColorEncodingSetToSRGB(&srgb, shape.channels == 1);
    info.xsize = (uint32_t)shape.width;
    info.ysize = (uint32_t)shape.height;
    info.bits_per_sample = 8 * (uint32_t)type_size(shape.type);
    info.num_color_channels = (uint32_t)imin(shape.channels, 3);
    info.num_extra_channels = shape.channels == 4;
    info.alpha_bits = info.num_extra_channels * info.bits_per_sample;
    info.uses_original_profile = codec_wants_lossless(request);
    info.orientation = (JxlOrientation)imax(request->metadata.orientation, 1);
    return jxl.EncoderSetBasicInfo(encoder, &info) == JXL_ENC_SUCCESS &&
           (tag->icc ? jxl.EncoderSetICCProfile(encoder, tag->icc, tag->icc_size)
                     : jxl.EncoderSetColorEncoding(encoder, &srgb)) == JXL_ENC_SUCCESS;
}

/* `exif` begins with the offset of its header. */
static bool add_boxes(JxlEncoder *encoder, const byte_buffer *exif, byte_span xmp)
{
    return (exif->size + xmp.size == 0 || jxl.EncoderUseBoxes(encoder) == JXL_ENC_SUCCESS) &&
           (!exif->size ||
            jxl.EncoderAddBox(encoder, "Exif", exif->data, exif->size, false) == JXL_ENC_SUCCESS) &&
           (!xmp.size ||
            jxl.EncoderAddBox(encoder, "xml ", xmp.data, xmp.size, false) == JXL_ENC_SUCCESS);
}

/* As in cjxl, where 90 gives a distance of 1. */
static float distance_of(int quality)
{
    float level = (float)quality;
    return quality >= 30 ? 0.1f + (100 - level) * 0.09f
                         : 53 * level * level / 3000 - 1.15f * level + 25;
}

static bool add_frame(JxlEncoder *encoder, const encode_request *request)
{
    enum { USUAL_EFFORT = 7 };
    JxlEncoderFrameSettings *settings = jxl.EncoderFrameSettingsCreate(encoder, NULL);
    JxlPixelFormat format = format_of(request->pixels.shape);
    jxl.EncoderFrameSettingsSetOption(
        settings, JXL_ENC_FRAME_SETTING_EFFORT,
        encoding_value(&request->choice, OPTION_EFFORT, USUAL_EFFORT));
    return (codec_wants_lossless(request)
                ? jxl.EncoderSetFrameLossless(settings, true)
                : jxl.EncoderSetFrameDistance(
                      settings, distance_of(codec_quality(&jxl_codec, &request->choice)))) ==
               JXL_ENC_SUCCESS &&
           jxl.EncoderAddImageFrame(settings, &format, request->pixels.data,
                                    shape_bytes(request->pixels.shape)) == JXL_ENC_SUCCESS;
}

static bool compress(JxlEncoder *encoder, const encode_request *request, const byte_buffer *exif,
                     byte_buffer *file, roccv_error *error)
{
    enum { STEP = 1 << 18 };
    JxlEncoderStatus status = add_boxes(encoder, exif, request->metadata.xmp) &&
                                      describe(encoder, request) && add_frame(encoder, request)
                                  ? JXL_ENC_NEED_MORE_OUTPUT
                                  : JXL_ENC_ERROR;
    jxl.EncoderCloseInput(encoder);
    while (status == JXL_ENC_NEED_MORE_OUTPUT) {
        size_t room = STEP;
        uint8_t *next = buffer_extend(file, room, error);
        if (!next)
            return false;
        status = jxl.EncoderProcessOutput(encoder, &next, &room);
        file->size -= room;
    }
    return status == JXL_ENC_SUCCESS || FAIL(error, ROCCV_BAD_INPUT, "libjxl cannot encode it");
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    if (!load(error))
        return false;
    byte_span block = request->metadata.exif;
    byte_buffer exif = {0};
    JxlEncoder *encoder = jxl.EncoderCreate(NULL);
    bool is_encoded = (encoder || FAIL_NO_MEMORY(error)) &&
                      (!block.size || (buffer_append(&exif, &(uint32_t){0}, 4, error) &&
                                       buffer_append(&exif, block.data, block.size, error))) &&
                      compress(encoder, request, &exif, file, error);
    jxl.EncoderDestroy(encoder);
    buffer_free(&exif);
    return is_encoded;
}
#endif

const image_codec jxl_codec = {
    .name = "jxl",
    .extensions = EXTENSIONS(".jxl"),
    .recognise = recognise,
#ifdef ROCCV_HAVE_JXL
    .has_pages = true,
    .state_size = sizeof(jxl_state),
    .open = open_jxl,
    .working_bytes = working_bytes,
    .decode = decode,
    .close = close_jxl,
    .encode = encode,
    .can_encode = load,
    .encodes_gray = true,
    .encodes_alpha = true,
    .encodes_u16 = true,
    .encodes_icc = true,
    .encodes_exif = true,
    .encodes_xmp = true,
    .options = 1 << OPTION_LOSSLESS | 1 << OPTION_EFFORT,
    .is_lossy = true,
#else
    .is_left_out = true,
    .refusal = "this roccv was built without JPEG XL; install libjxl and build it again",
#endif
};
