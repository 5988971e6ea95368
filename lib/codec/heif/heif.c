/* HEIC and AVIF: choosing the picture, and putting it together from its tiles and planes. */
#include <pthread.h>

#include "lib/base/shape.h"
#include "lib/base/threads.h"
#include "lib/codec/bands.h"
#include "lib/codec/exif.h"
#include "lib/codec/heif/libheif.h"

/* The colours or the alpha. A picture that is no grid is its only tile. */
typedef struct {
    const heif_container *container;
    const heif_item *item, *first_tile;
    int columns, rows;
    video_picture picture;
    byte_buffer memory;
} heif_layer;

typedef struct {
    heif_container container;
    heif_layer color, alpha;
    byte_buffer exif, xmp;
} heif_state;

static bool has_brand(const uint8_t *bytes, size_t size, const char *const *brands)
{
    enum { FIRST_BRAND = 8, BRAND_BYTES = 4 };
    size_t end = HAS_SIGNATURE(bytes, size, 4, "ftyp") ? load_be32(bytes) : 0;
    for (size_t at = FIRST_BRAND; at + BRAND_BYTES <= (end < size ? end : size); at += BRAND_BYTES)
        for (const char *const *brand = brands; *brand; brand++)
            if (memcmp(bytes + at, *brand, BRAND_BYTES) == 0)
                return true;
    return false;
}

static bool recognise_avif(const uint8_t *bytes, size_t size)
{
    return has_brand(bytes, size, WORDS("avif", "avis"));
}

static bool recognise_heic(const uint8_t *bytes, size_t size)
{
    return has_brand(bytes, size,
                     WORDS("heic", "heix", "heim", "heis", "hevc", "hevx", "mif1", "msf1"));
}

static bool is_coded(const heif_item *item)
{
    return heif_is(item, "hvc1") || heif_is(item, "av01");
}

/* No planes, if the item has no whole configuration. */
static sampling_format sampling_of(const heif_item *item)
{
    enum { AV1_FLAGS = 10, HEVC_CHROMA = 24, HEVC_DEPTH };
    const uint8_t *box = item->configuration.data;
    size_t size = item->configuration.size;
    if (heif_is(item, "av01") && size > AV1_FLAGS) {
        int flags = box[AV1_FLAGS];
        return (sampling_format){flags & 0x40 ? flags & 0x20 ? 12 : 10 : 8, flags & 0x10 ? 1 : 3,
                                 flags >> 3 & 1, flags >> 2 & 1};
    }
    if (!heif_is(item, "hvc1") || size <= HEVC_DEPTH)
        return (sampling_format){0};
    int chroma = box[HEVC_CHROMA] & 3;
    return (sampling_format){8 + (box[HEVC_DEPTH] & 7), chroma ? 3 : 1, chroma < 3, chroma < 2};
}

static bool read_grid(heif_layer *layer, roccv_error *error)
{
    enum { ROWS = 2, COLUMNS };
    bool is_read = heif_load(layer->item, &layer->memory, error) &&
                   (layer->memory.size > COLUMNS || FAIL_TRUNCATED(error));
    if (!is_read)
        return false;
    layer->rows = layer->memory.data[ROWS] + 1;
    layer->columns = layer->memory.data[COLUMNS] + 1;
    size_t count = (size_t)layer->rows * (size_t)layer->columns;
    if (heif_tile_count(layer->item) != count)
        return FAIL_HEIF(error, "its grid has another number of tiles than it says");
    const heif_item *first = layer->first_tile = heif_tile(layer->container, layer->item, 0);
    for (size_t i = 0; i < count; i++) {
        const heif_item *tile = heif_tile(layer->container, layer->item, i);
        if (!tile || tile->width != first->width || tile->height != first->height)
            return FAIL_HEIF(error, "its tiles are missing, or differ in size");
    }
    return true;
}

static bool open_layer(heif_layer *layer, const heif_container *container, const heif_item *item,
                       uint64_t max_pixels, roccv_error *error)
{
    *layer = (heif_layer){container, item, item, 1, 1};
    if (heif_is(item, "grid") && !read_grid(layer, error))
        return false;
    const heif_item *tile = layer->first_tile;
    if (!is_coded(tile) || item->has_unknown_need)
        return FAIL(
            error, ROCCV_BAD_INPUT,
            "this kind of HEIF is not supported: only plain HEVC or AV1 is, whole or in a grid");
    sampling_format format = layer->picture.format = sampling_of(tile);
    layer->picture.colors = item->colors.is_known ? item->colors : tile->colors;
    bool splits_chroma =
        format.planes > 1 && ((layer->columns > 1 && tile->width & format.halvings_across) ||
                              (layer->rows > 1 && tile->height & format.halvings_down));
    if (format.planes == 0 || splits_chroma || item->width < 1 || item->height < 1 ||
        (int64_t)tile->width * layer->columns < item->width ||
        (int64_t)tile->width * (layer->columns - 1) >= item->width ||
        (int64_t)tile->height * layer->rows < item->height ||
        (int64_t)tile->height * (layer->rows - 1) >= item->height)
        return FAIL_HEIF(error, "its sizes make no sense");
    encoded_image probe = {.options = &(roccv_decode_options){.max_pixels = max_pixels}};
    return codec_set_shape(&probe, item->width, item->height, 1, TYPE_U8, error) &&
           codec_set_shape(&probe, tile->width, tile->height, 1, TYPE_U8, error);
}

/* The primary picture comes first. */
static const heif_item *find_page(encoded_image *image, const heif_container *container)
{
    const heif_item *page = heif_find(container, container->primary);
    image->pages = 1;
    FOR_EACH (item, &container->items)
        if ((is_coded(item) || heif_is(item, "grid")) && !item->is_hidden && !item->is_part &&
            item->id != container->primary && ++image->pages == image->page)
            page = item;
    if (container->has_movie)
        image->warning = WARNING_FIRST_FRAME;
    return page;
}

static int orientation_of(const heif_item *item)
{
    int orientation = item->transposes ? 5 : 1;
    while (orientation_flips_x(orientation) != item->flips_x ||
           orientation_flips_y(orientation) != item->flips_y)
        orientation++;
    return orientation;
}

/* Those that are unspecified are taken for sRGB's. */
static void tag_colors(color_tag *tag, video_colors colors)
{
    enum { BT709 = 1, UNSPECIFIED = 2, BT601_625 = 5, BT601 = 6, SRGB = 13 };
    bool is_like_srgb = colors.primaries <= UNSPECIFIED || colors.primaries == BT601_625 ||
                        colors.primaries == BT601;
    uint8_t codes[] = {is_like_srgb ? BT709 : (uint8_t)colors.primaries,
                       colors.transfer <= UNSPECIFIED || colors.transfer == BT601
                           ? SRGB
                           : (uint8_t)colors.transfer,
                       0, true};
    if (codes[0] == BT709 && codes[1] == SRGB)
        return;
    tag->png[PNG_CICP].size = sizeof codes;
    memcpy(tag->png[PNG_CICP].data, codes, sizeof codes);
}

/* The boxes have set the orientation, so the copy of it that EXIF may hold is passed over. */
static void read_metadata(encoded_image *image, heif_state *state)
{
    const heif_item *item = state->color.item, *exif = heif_find(&state->container, item->exif),
                    *xmp = heif_find(&state->container, item->xmp);
    byte_span icc = item->icc.size ? item->icc : state->color.first_tile->icc;
    image->orientation = orientation_of(item);
    if (icc.size)
        image->metadata.colors = (color_tag){icc.data, icc.size};
    else
        tag_colors(&image->metadata.colors, state->color.picture.colors);
    if (item->exif && heif_load(exif, &state->exif, &(roccv_error){0}))
        exif_read_with_offset(image, state->exif.data, state->exif.size);
    if (item->xmp && heif_load(xmp, &state->xmp, &(roccv_error){0}) && state->xmp.size > 0)
        xmp_read(image, state->xmp.data, state->xmp.size);
}

static bool open_heif(encoded_image *image, roccv_error *error)
{
    heif_state *state = image->state;
    heif_container *container = &state->container;
    if (!heif_read(container, (byte_span){image->bytes, image->size}, error))
        return false;
    const heif_item *item = find_page(image, container);
    if (!item)
        return container->has_movie
                   ? FAIL(error, ROCCV_BAD_INPUT, "it holds a video, and no still picture")
                   : FAIL_HEIF(error, "it has no primary picture");
    const heif_item *alpha = item->alpha ? heif_find(container, item->alpha) : NULL;
    uint64_t most = image->options->max_pixels;
    if (!open_layer(&state->color, container, item, most, error) ||
        (alpha && !open_layer(&state->alpha, container, alpha, most, error)))
        return false;
    if (alpha && (alpha->width != item->width || alpha->height != item->height))
        return FAIL(error, ROCCV_BAD_INPUT,
                    "alpha of another size than its picture is not supported");
    read_metadata(image, state);
    sampling_format format = state->color.picture.format;
    state->alpha.picture.format.planes = 1;
    return codec_set_shape(image, item->crop.width, item->crop.height,
                           format.planes + (alpha != NULL), format.bits > 8 ? TYPE_U16 : TYPE_U8,
                           error) &&
           codec_check_canvas(image, error);
}

/* Our planes, and the video decoder's. */
static size_t working_bytes(const encoded_image *image)
{
    return 3 * shape_bytes(image->shape);
}

static bool allocate_planes(heif_layer *layer, roccv_error *error)
{
    sampling_format format = layer->picture.format;
    image_shape luma = {.width = layer->item->width,
                        .height = layer->item->height,
                        .channels = 1,
                        .type = format.bits > 8 ? TYPE_U16 : TYPE_U8};
    image_shape chroma = shape_resized(luma, ceil_div(luma.width, 1 << format.halvings_across),
                                       ceil_div(luma.height, 1 << format.halvings_down));
    if (!buffer_allocate(&layer->memory,
                         shape_bytes(luma) + (size_t)(format.planes - 1) * shape_bytes(chroma),
                         error))
        return false;
    uint8_t *memory = layer->memory.data;
    for (int i = 0; i < format.planes; memory += shape_bytes(i++ ? chroma : luma))
        layer->picture.planes[i] = view_packed(memory, i ? chroma : luma);
    return true;
}

typedef struct {
    heif_layer *layer;
    pthread_mutex_t lock;
    size_t first_failed;
    roccv_error *error;
    video_colors colors; /* of the first tile */
} tile_decoding;

static void decode_tile(void *context, size_t index, int thread)
{
    (void)thread;
    tile_decoding *job = context;
    const heif_layer *layer = job->layer;
    const heif_item *tile = layer->first_tile == layer->item
                                ? layer->item
                                : heif_tile(layer->container, layer->item, index);
    roccv_error error;
    if (libheif_decode(tile, &layer->picture, (int)index % layer->columns * tile->width,
                       (int)index / layer->columns * tile->height,
                       index || layer->picture.colors.is_known ? NULL : &job->colors, &error))
        return;
    pthread_mutex_lock(&job->lock);
    if (index < job->first_failed) {
        job->first_failed = index;
        *job->error = error;
    }
    pthread_mutex_unlock(&job->lock);
}

static bool decode_layer(heif_layer *layer, int threads, roccv_error *error)
{
    enum { MATRIX_BT601 = 6 };
    tile_decoding job = {layer, PTHREAD_MUTEX_INITIALIZER, SIZE_MAX, error};
    if (!allocate_planes(layer, error))
        return false;
    threads_share((size_t)layer->columns * (size_t)layer->rows, threads, decode_tile, &job);
    video_colors *colors = &layer->picture.colors;
    if (!colors->is_known)
        *colors = job.colors.is_known
                      ? job.colors
                      : (video_colors){.is_full_range = true, .matrix = MATRIX_BT601};
    return job.first_failed == SIZE_MAX;
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    (void)cover;
    heif_state *state = image->state;
    const heif_item *item = state->color.item;
    bool has_alpha = state->alpha.item != NULL;
    if (!decode_layer(&state->color, image->threads, error) ||
        (has_alpha && !decode_layer(&state->alpha, image->threads, error)))
        return false;
    if (!planes_can_convert(state->color.picture.colors))
        return FAIL(error, ROCCV_BAD_INPUT,
                    "its colours are coded by matrix %d of H.273, which is not supported",
                    state->color.picture.colors.matrix);
    /* HEVC's default is the limited range, which its encoders of alpha do not mean. */
    state->alpha.picture.colors.is_full_range |=
        has_alpha && heif_is(state->alpha.first_tile, "hvc1");
    planes_conversion conversion = {
        &state->color.picture,  has_alpha ? &state->alpha.picture : NULL,
        item->is_premultiplied, item->crop.x,
        item->crop.y,           *view};
    share_bands(view->shape, image->threads, planes_convert, &conversion);
    return true;
}

static void close_heif(encoded_image *image)
{
    heif_state *state = image->state;
    array_free(&state->container.items);
    buffer_free(&state->color.memory);
    buffer_free(&state->alpha.memory);
    buffer_free(&state->exif);
    buffer_free(&state->xmp);
}

#define READS_HEIF                                                          \
    .has_pages = true, .state_size = sizeof(heif_state), .open = open_heif, \
    .working_bytes = working_bytes, .decode = decode, .close = close_heif

const image_codec avif_codec = {
    .name = "avif",
    .extensions = EXTENSIONS(".avif"),
    .recognise = recognise_avif,
    READS_HEIF,
    .encode = libheif_encode_avif,
    .can_encode = libheif_can_encode,
    .encodes_alpha = true,
    .encodes_icc = true,
    .encodes_exif = true,
    .encodes_xmp = true,
    .options = 1 << OPTION_CHROMA | 1 << OPTION_LOSSLESS | 1 << OPTION_EFFORT,
    .usual_quality = 60,
    .is_lossy = true,
};

const image_codec heic_codec = {
    .name = "heic",
    .extensions = EXTENSIONS(".heic", ".heif", ".hif"),
    .recognise = recognise_heic,
    READS_HEIF,
};
