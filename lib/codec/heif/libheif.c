#include "lib/codec/heif/libheif.h"

#ifdef ROCCV_HAVE_HEIF

#include <libheif/heif.h>
#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/library.h"
#include "lib/base/shape.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(init) X(have_encoder_for_format) X(context_alloc) X(context_free)                            \
    X(context_read_from_memory_without_copy) X(context_get_primary_image_handle)                   \
    X(context_get_encoder_for_format) X(context_encode_image) X(context_add_exif_metadata)         \
    X(context_add_XMP_metadata) X(context_write) X(decode_image) X(image_handle_release)           \
    X(image_create) X(image_release) X(image_add_plane) X(image_get_plane) X(image_get_width)      \
    X(image_get_height) X(image_get_bits_per_pixel_range) X(image_get_nclx_color_profile)          \
    X(image_set_nclx_color_profile) X(image_set_raw_color_profile) X(nclx_color_profile_free)      \
    X(encoder_release) X(encoder_set_lossy_quality) X(encoder_set_lossless)                        \
    X(encoder_set_parameter_integer) X(encoder_set_parameter_string) X(encoding_options_alloc)     \
    X(encoding_options_free) X(image_has_channel)
// clang-format on

#define DECLARE(name) __typeof__(heif_##name) *(name);
#define NAME(name) "heif_" #name,
static struct {
    FUNCTIONS(DECLARE)
} lh;

static lazy_library library = {"HEIC and AVIF need", "libheif.so.1", "libheif1",
                               (const char *const[]){FUNCTIONS(NAME) NULL}, &lh};

static void load_plugins(void)
{
    lh.init(NULL);
}

static bool load(roccv_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return library_load(&library, error) && pthread_once(&once, load_plugins) == 0;
}

static bool check(struct heif_error outcome, roccv_error *error)
{
    return outcome.code == heif_error_Ok ||
           FAIL(error, ROCCV_BAD_INPUT, "libheif: %.*s%s", (int)strcspn(outcome.message, "\n"),
                outcome.message,
                outcome.subcode == heif_suberror_Unsupported_codec ||
                        outcome.code == heif_error_Plugin_loading_error
                    ? "; install its plugins"
                    : "");
}

/* Takes every `1 << across`th sample, and repeats the last of a plane that is a sample short. */
static void copy_samples(const image_view *to, const image_view *from, int across, int down)
{
    size_t size = (size_t)type_size(to->shape.type);
    for (int y = 0; y < to->shape.height; y++) {
        const uint8_t *own = view_row(from, imin(y << down, from->shape.height - 1));
        uint8_t *row = view_row(to, y);
        int copied = across ? 0 : imin(to->shape.width, from->shape.width);
        memcpy(row, own, (size_t)copied * size);
        for (int x = copied; x < to->shape.width; x++) {
            const uint8_t *sample = own + (size_t)imin(x << across, from->shape.width - 1) * size;
            row[x * size] = *sample;
            row[x * size + size - 1] = sample[size - 1];
        }
    }
}

/* In RGB, each sample of chroma has been repeated for all its pixels. */
static bool copy_planes(struct heif_image *decoded, bool is_rgb, const heif_item *item,
                        const video_picture *into, int x, int y, roccv_error *error)
{
    static const enum heif_channel channels[2][3] = {
        {heif_channel_Y, heif_channel_Cb, heif_channel_Cr},
        {heif_channel_G, heif_channel_B, heif_channel_R}};
    for (int i = 0; i < into->format.planes; i++) {
        enum heif_channel channel = channels[is_rgb][i];
        int across = i ? into->format.halvings_across : 0,
            down = i ? into->format.halvings_down : 0;
        image_rect place = {x >> across, y >> down, (item->width + across) >> across,
                            (item->height + down) >> down};
        image_view to =
            view_crop(into->planes[i], rect_overlap(place, shape_rect(into->planes[i].shape)));
        int stride = 0;
        image_view from = to;
        from.data = lh.image_get_plane(decoded, channel, &stride);
        from.row_stride = stride;
        from.shape.width = lh.image_get_width(decoded, channel);
        from.shape.height = lh.image_get_height(decoded, channel);
        if (!from.data || from.shape.width < imax(to.shape.width - across, 1) ||
            from.shape.height < imax(to.shape.height - down, 1) ||
            lh.image_get_bits_per_pixel_range(decoded, channel) != into->format.bits)
            return FAIL_HEIF(error, "a picture is not what its header says");
        copy_samples(&to, &from, is_rgb * across, is_rgb * down);
    }
    return true;
}

static video_colors colors_of(const struct heif_image *decoded)
{
    struct heif_color_profile_nclx *own = NULL;
    if (lh.image_get_nclx_color_profile(decoded, &own).code != heif_error_Ok || !own)
        return (video_colors){0};
    video_colors colors = {true, own->full_range_flag, own->color_primaries,
                           own->transfer_characteristics, own->matrix_coefficients};
    lh.nclx_color_profile_free(own);
    return colors;
}

static struct heif_image *decode_item(const heif_item *item, bool claims_rgb, roccv_error *error)
{
    byte_buffer file = {0};
    struct heif_context *context = lh.context_alloc();
    struct heif_image_handle *handle = NULL;
    struct heif_image *decoded = NULL;
    bool is_decoded =
        heif_wrap(item, claims_rgb, &file, error) &&
        check(lh.context_read_from_memory_without_copy(context, file.data, file.size, NULL),
              error) &&
        check(lh.context_get_primary_image_handle(context, &handle), error) &&
        check(lh.decode_image(handle, &decoded, heif_colorspace_undefined, heif_chroma_undefined,
                              NULL),
              error);
    if (handle)
        lh.image_handle_release(handle);
    lh.context_free(context);
    buffer_free(&file);
    return is_decoded ? decoded : NULL;
}

/* Some versions convert to RGB whatever they are asked. Told that it is RGB already, they only
 * repeat the samples. */
bool libheif_decode(const heif_item *item, const video_picture *into, int x, int y,
                    video_colors *colors, roccv_error *error)
{
    static atomic_bool converts_anyway;
    bool claims_rgb = converts_anyway && !colors;
    struct heif_image *decoded = load(error) ? decode_item(item, claims_rgb, error) : NULL;
    if (!decoded)
        return false;
    if (colors)
        *colors = colors_of(decoded);
    bool is_rgb = !lh.image_has_channel(decoded, heif_channel_Y), is_spoilt = is_rgb && !claims_rgb;
    bool is_copied = !is_spoilt && copy_planes(decoded, is_rgb, item, into, x, y, error);
    lh.image_release(decoded);
    if (!is_spoilt)
        return is_copied;
    converts_anyway = true;
    return libheif_decode(item, into, x, y, NULL, error);
}

bool libheif_can_encode(roccv_error *error)
{
    return load(error) && (lh.have_encoder_for_format(heif_compression_AV1) ||
                           FAIL(error, ROCCV_BAD_INPUT,
                                "this libheif cannot encode AVIF; install its plugin aomenc"));
}

typedef struct {
    struct heif_context *context;
    struct heif_encoder *encoder;
    struct heif_image *image;
    struct heif_encoding_options *options;
    struct heif_image_handle *handle;
    struct heif_color_profile_nclx colors;
    byte_buffer *file;
    roccv_error *error;
} avif_writer;

static bool make_image(avif_writer *writer, const encode_request *request)
{
    image_shape shape = request->pixels.shape;
    const color_tag *tag = &request->metadata.colors;
    enum heif_chroma layout =
        shape.channels == 4 ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
    if (!check(
            lh.image_create(shape.width, shape.height, heif_colorspace_RGB, layout, &writer->image),
            writer->error) ||
        !check(lh.image_add_plane(writer->image, heif_channel_interleaved, shape.width,
                                  shape.height, 8),
               writer->error))
        return false;
    int stride;
    image_view to =
        view_packed(lh.image_get_plane(writer->image, heif_channel_interleaved, &stride), shape);
    to.row_stride = stride;
    view_copy(&to, request->pixels);
    return check(lh.image_set_nclx_color_profile(writer->image, &writer->colors), writer->error) &&
           (!tag->icc ||
            check(lh.image_set_raw_color_profile(writer->image, "prof", tag->icc, tag->icc_size),
                  writer->error));
}

/* Encoders differ in the parameters that they know. More threads would change the bytes. */
static void set_up(avif_writer *writer, const encode_request *request)
{
    enum { USUAL_EFFORT = 4, SPEEDS = 10 };
    const encoding_choice *choice = &request->choice;
    bool is_lossless = codec_wants_lossless(request);
    int chroma = is_lossless ? 444 : encoding_value(choice, OPTION_CHROMA, 420);
    lh.encoder_set_lossy_quality(writer->encoder,
                                 is_lossless ? 100 : codec_quality(&avif_codec, choice));
    lh.encoder_set_lossless(writer->encoder, is_lossless);
    lh.encoder_set_parameter_string(writer->encoder, "chroma",
                                    chroma == 444   ? "444"
                                    : chroma == 422 ? "422"
                                                    : "420");
    lh.encoder_set_parameter_integer(writer->encoder, "speed",
                                     SPEEDS - encoding_value(choice, OPTION_EFFORT, USUAL_EFFORT));
    lh.encoder_set_parameter_integer(writer->encoder, "threads", 1);
    writer->colors = (struct heif_color_profile_nclx){
        1, heif_color_primaries_ITU_R_BT_709_5, heif_transfer_characteristic_IEC_61966_2_1,
        is_lossless ? heif_matrix_coefficients_RGB_GBR : heif_matrix_coefficients_ITU_R_BT_601_6,
        true};
    writer->options->output_nclx_profile = &writer->colors;
    writer->options->macOS_compatibility_workaround_no_nclx_profile = false;
    writer->options->save_two_colr_boxes_when_ICC_and_nclx_available = true;
    writer->options->image_orientation =
        (enum heif_orientation)imax(request->metadata.orientation, 1);
}

static struct heif_error take_bytes(struct heif_context *context, const void *bytes, size_t size,
                                    void *state)
{
    (void)context;
    avif_writer *writer = state;
    return (struct heif_error){buffer_append(writer->file, bytes, size, writer->error)
                                   ? heif_error_Ok
                                   : heif_error_Memory_allocation_error,
                               .message = "out of memory"};
}

static bool compress(avif_writer *writer, const encode_request *request)
{
    byte_span exif = request->metadata.exif, xmp = request->metadata.xmp;
    struct heif_context *context = writer->context;
    roccv_error *error = writer->error;
    if (!check(lh.context_get_encoder_for_format(context, heif_compression_AV1, &writer->encoder),
               error))
        return false;
    set_up(writer, request);
    return make_image(writer, request) &&
           check(lh.context_encode_image(context, writer->image, writer->encoder, writer->options,
                                         &writer->handle),
                 error) &&
           (!exif.size ||
            check(lh.context_add_exif_metadata(context, writer->handle, exif.data, (int)exif.size),
                  error)) &&
           (!xmp.size ||
            check(lh.context_add_XMP_metadata(context, writer->handle, xmp.data, (int)xmp.size),
                  error)) &&
           check(lh.context_write(context, &(struct heif_writer){1, take_bytes}, writer), error);
}

/* Some versions record a picture's size as it is after turning, where the standard has it before.
 */
static void mend_sizes(byte_buffer *file, image_shape shape)
{
    uint32_t wide = __builtin_bswap32((uint32_t)shape.width),
             high = __builtin_bswap32((uint32_t)shape.height);
    uint32_t turned[] = {load_le32((const uint8_t *)"ispe"), 0, high, wide};
    for (uint8_t *at = file->data;
         (at = memmem(at, (size_t)(file->data + file->size - at), turned, sizeof turned)); at++)
        memcpy(at, (uint32_t[]){turned[0], 0, wide, high}, sizeof turned);
}

bool libheif_encode_avif(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    if (!libheif_can_encode(error))
        return false;
    avif_writer writer = {lh.context_alloc(), .options = lh.encoding_options_alloc(), .file = file,
                          error};
    bool is_encoded = compress(&writer, request);
    if (is_encoded && request->metadata.orientation >= 5)
        mend_sizes(file, request->pixels.shape);
    if (writer.handle)
        lh.image_handle_release(writer.handle);
    if (writer.image)
        lh.image_release(writer.image);
    if (writer.encoder)
        lh.encoder_release(writer.encoder);
    lh.encoding_options_free(writer.options);
    lh.context_free(writer.context);
    return is_encoded;
}

#else

bool libheif_can_encode(roccv_error *error)
{
    return FAIL(error, ROCCV_BAD_INPUT,
                "this roccv was built without HEIC and AVIF; install libheif and build it again");
}

bool libheif_decode(const heif_item *item, const video_picture *into, int x, int y,
                    video_colors *colors, roccv_error *error)
{
    (void)item, (void)into, (void)x, (void)y, (void)colors;
    return libheif_can_encode(error);
}

bool libheif_encode_avif(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    (void)request, (void)file;
    return libheif_can_encode(error);
}

#endif
