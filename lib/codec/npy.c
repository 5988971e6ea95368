#include "lib/codec/npy.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/codec/bands.h"
#include "lib/codec/codec.h"

#define MAGIC "\x93NUMPY"

enum { MAX_AXES = 4 };

typedef struct {
    char code[3];      /* NumPy's, less the byte order */
    element_type type; /* of its pixels */
    int own_type;
} array_type;

/* From float64 on, they are converted on reading. The last four are read only as class numbers. */
static const array_type array_types[] = {
    {"u1", TYPE_U8, TYPE_U8},    {"i1", TYPE_I8, TYPE_I8},    {"u2", TYPE_U16, TYPE_U16},
    {"f2", TYPE_F16, TYPE_F16},  {"f4", TYPE_F32, TYPE_F32},  {"u4", TYPE_U32, TYPE_U32},
    {"f8", TYPE_F32, ROCCV_F64}, {"b1", TYPE_U8, TYPE_U8},    {"i2", TYPE_F32, ROCCV_I16},
    {"i4", TYPE_F32, TYPE_I32},  {"i8", TYPE_F32, ROCCV_I64}, {"u8", TYPE_F32, ROCCV_U64},
};

typedef struct {
    const array_type *type;
    bool big_endian, fortran_order;
    int axis_count;
    int64_t axes[ROCCV_MAX_AXES];
    size_t data_offset;
} array_layout;

static int element_size(const array_layout *array)
{
    return array->type->code[1] - '0';
}

static bool holds_wide_integers(const array_layout *array)
{
    return array->type->code[0] != 'f' && array->type->type == TYPE_F32;
}

/* Saturates, so that no header can overflow it. */
static uint64_t data_size(const array_layout *array)
{
    uint64_t size = (uint64_t)element_size(array);
    for (int i = 0; i < array->axis_count; i++)
        if (__builtin_mul_overflow(size, (uint64_t)array->axes[i], &size))
            return UINT64_MAX;
    return size;
}

static bool recognise(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, MAGIC);
}

/* The text of a key's value in the header's dictionary, or the empty string. */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);
    if (!found)
        return "";
    found += strlen(key);
    return found + strspn(found, "'\": ");
}

#define TYPE_ADVICE "save it with astype() as uint8, int8, uint16, float16 or float32"

static bool parse_type(const char *text, array_layout *array, roccv_error *error)
{
    array->big_endian = *text == '>';
    text += strspn(text, "<>|=");
    int length = (int)strcspn(text, "'\"");
    for (size_t i = 0; i < COUNT_OF(array_types); i++)
        if (length == 2 && memcmp(text, array_types[i].code, 2) == 0) {
            array->type = &array_types[i];
            return true;
        }
    return FAIL(error, ROCCV_BAD_INPUT, "an array of type '%.*s' is not supported; " TYPE_ADVICE,
                imin(length, 16), text);
}

static bool parse_axes(const char *text, array_layout *array, roccv_error *error)
{
    if (*text++ != '(')
        return FAIL(error, ROCCV_BAD_INPUT, "damaged .npy header: it has no shape");
    int count = 0;
    for (text += strspn(text, " "); *text != ')'; count++) {
        char *end;
        int64_t length = strtoll(text, &end, 10);
        if (end == text || length < 0)
            return FAIL(error, ROCCV_BAD_INPUT, "damaged .npy header: its shape is unreadable");
        array->axes[imin(count, ROCCV_MAX_AXES - 1)] = length;
        text = end + strspn(end, "L, ");
    }
    array->axis_count = count;
    return true;
}

static bool parse_any(const uint8_t *bytes, size_t size, array_layout *array, roccv_error *error)
{
    if (size < 12 || !recognise(bytes, size))
        return FAIL_TRUNCATED(error);
    bool is_version_1 = bytes[6] == 1;
    size_t start = is_version_1 ? 10 : 12;
    array->data_offset = start + (is_version_1 ? load_le16(bytes + 8) : load_le32(bytes + 8));
    if (array->data_offset > NPY_MAX_HEADER)
        return FAIL(error, ROCCV_BAD_INPUT, "damaged .npy header: it is too long");
    if (array->data_offset > size)
        return FAIL_TRUNCATED(error);

    char dictionary[NPY_MAX_HEADER];
    memcpy(dictionary, bytes + start, array->data_offset - start);
    dictionary[array->data_offset - start] = '\0';
    array->fortran_order = *value_of(dictionary, "fortran_order") == 'T';
    return parse_type(value_of(dictionary, "descr"), array, error) &&
           parse_axes(value_of(dictionary, "shape"), array, error);
}

static bool parse_header(const uint8_t *bytes, size_t size, array_layout *array, roccv_error *error)
{
    return parse_any(bytes, size, array, error) &&
           ((array->axis_count >= 2 && array->axis_count <= MAX_AXES) ||
            FAIL(error, ROCCV_BAD_INPUT,
                 "a %d-dimensional array is not an image: its shape must be HW, HWC or NHWC",
                 array->axis_count));
}

bool npy_read_array(byte_span file, npy_array *stored, roccv_error *error)
{
    array_layout array = {0};
    if (!parse_any(file.data, file.size, &array, error))
        return false;
    if (array.axis_count > ROCCV_MAX_AXES)
        return FAIL(error, ROCCV_BAD_INPUT, "it has over %d axes", ROCCV_MAX_AXES);
    size_t room = file.size - array.data_offset;
    if (data_size(&array) > room)
        return FAIL_TRUNCATED(error);
    *stored = (npy_array){{file.data + array.data_offset, array.type->own_type, array.axis_count,
                           .warning = data_size(&array) < room ? "more follows its array" : NULL},
                          array.fortran_order,
                          array.big_endian,
                          array.type->code[0] == 'b'};
    memcpy(stored->array.axes, array.axes, sizeof array.axes);
    return true;
}

/* As NumPy writes it, for an array in C order. */
static npy_header print_dictionary(char order, const char *type, const char *shape)
{
    npy_header header = {MAGIC "\1\0\x76"};
    int end = 10 + snprintf(header.bytes + 10, sizeof header - 10,
                            "{'descr': '%c%s', 'fortran_order': False, 'shape': (%.60s), }", order,
                            type, shape);
    memset(header.bytes + end, ' ', sizeof header - end);
    header.bytes[sizeof header - 1] = '\n';
    return header;
}

static npy_header print_header(const array_layout *array)
{
    char shape[MAX_AXES * 24] = "";
    for (int i = 0, length = 0; i < array->axis_count; i++)
        length += snprintf(shape + length, sizeof shape - length, "%s%" PRId64, i ? ", " : "",
                           array->axes[i]);
    char order = "<>|"[element_size(array) == 1 ? 2 : array->big_endian];
    return print_dictionary(order, array->type->code, shape);
}

npy_header npy_int64_header(uint64_t count)
{
    char shape[24];
    snprintf(shape, sizeof shape, "%" PRIu64 ",", count);
    return print_dictionary('<', "i8", shape);
}

bool npy_make_header(image_shape shape, uint64_t rows, npy_header *header, roccv_error *error)
{
    if (shape.type == TYPE_BF16)
        return FAIL(error, ROCCV_BAD_INPUT, ".npy cannot hold bf16; convert to f16 or f32");
    array_layout array = {.type = array_types};
    while (array.type->own_type != shape.type)
        array.type++;
    if (rows > 0)
        array.axes[array.axis_count++] = (int64_t)rows;
    if (shape.planar)
        array.axes[array.axis_count++] = shape.channels;
    array.axes[array.axis_count++] = shape.height;
    array.axes[array.axis_count++] = shape.width;
    if (!shape.planar)
        array.axes[array.axis_count++] = shape.channels;
    *header = print_header(&array);
    return true;
}

uint32_t npy_count_rows(const byte_buffer *start, uint64_t file_size)
{
    array_layout array;
    bool is_batch = parse_header(start->data, start->size, &array, &(roccv_error){0}) &&
                    array.axis_count == MAX_AXES && !holds_wide_integers(&array) &&
                    !array.fortran_order && array.axes[0] <= UINT32_MAX && data_size(&array) > 0 &&
                    data_size(&array) <= file_size - array.data_offset;
    return is_batch ? (uint32_t)array.axes[0] : 0;
}

bool npy_find_row(const byte_buffer *start, uint32_t row, npy_row *found, roccv_error *error)
{
    array_layout array;
    if (!parse_header(start->data, start->size, &array, error))
        return false;
    if (array.axis_count != MAX_AXES || row >= array.axes[0])
        return FAIL(error, ROCCV_BAD_INPUT, "the file changed during the run");
    array.axis_count--;
    memmove(array.axes, array.axes + 1, array.axis_count * sizeof *array.axes);
    size_t size = data_size(&array);
    *found = (npy_row){print_header(&array), array.data_offset + row * size, size};
    return true;
}

static bool check_single_image(const array_layout *array, size_t file_size, roccv_error *error)
{
    if (data_size(array) == 0)
        return FAIL(error, ROCCV_BAD_INPUT, "the array is empty");
    if (data_size(array) > file_size - array->data_offset)
        return FAIL_TRUNCATED(error);
    if (array->axis_count == MAX_AXES)
        return FAIL(
            error, ROCCV_BAD_INPUT, "%s",
            array->fortran_order
                ? "a batch in Fortran order is not supported; save np.ascontiguousarray() of it"
                : "an array of four axes is a batch, which must be an input: a regular file named "
                  ".npy");
    return true;
}

static bool check_type(const encoded_image *image, const array_layout *array, roccv_error *error)
{
    return !holds_wide_integers(array) ||
           (codec_wants_numbers(image) && array->axis_count < MAX_AXES) ||
           FAIL(error, ROCCV_BAD_INPUT, "an array of %sint%d is not supported; " TYPE_ADVICE,
                array->type->code[0] == 'u' ? "u" : "", element_size(array) * 8);
}

static bool open_array(encoded_image *image, roccv_error *error)
{
    array_layout *array = image->state;
    if (!parse_header(image->bytes, image->size, array, error) ||
        !check_type(image, array, error) || !check_single_image(array, image->size, error))
        return false;

    image->length = array->data_offset + data_size(array);
    bool planar = image->options->planar_arrays;
    int64_t *axes = array->axes;
    if (array->axis_count == 2) {
        memmove(axes + planar, axes, 2 * sizeof *axes);
        axes[planar ? 0 : 2] = 1;
    }
    int64_t channels = axes[planar ? 0 : 2];
    if (channels > MAX_CHANNELS)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "as %s, an array of shape (%" PRId64 ", %" PRId64 ", %" PRId64 ") has %" PRId64
                    " channels, and at most 4 are supported; %s",
                    planar ? "CHW" : "HWC", axes[0], axes[1], axes[2], channels,
                    axes[planar ? 2 : 0] > MAX_CHANNELS
                        ? "a batch of grey images needs a channel axis"
                    : planar ? "try it without --input-layout chw"
                             : "for an input, try --input-layout chw");
    if (!codec_set_shape(image, axes[planar + 1], axes[planar], (int)channels, array->type->type,
                         error))
        return false;
    image->shape.planar = planar;
    image->is_unscaled = array->type->code[0] == 'b' && codec_wants_numbers(image);
    if (strcmp(array->type->code, "f8") == 0)
        image->warning = "its float64 values are rounded to float32";
    return true;
}

/* Returns false if a float would round it. */
static bool copy_integer(const array_layout *array, const uint8_t *element, uint8_t *to)
{
    int size = element_size(array);
    int64_t whole = array->type->code[0] == 'i' && element[size - 1] >> 7 ? -1 : 0;
    bool is_negative = whole < 0;
    memcpy(&whole, element, (size_t)size);
    float number = (float)whole;
    memcpy(to, &number, sizeof number);
    return (whole < 0) == is_negative && fabsf(number) < (float)(1 << FLT_MANT_DIG);
}

static bool copy_element(const encoded_image *image, const uint8_t *from, uint8_t *to)
{
    const array_layout *array = image->state;
    int size = element_size(array);
    uint8_t element[8];
    for (int i = 0; i < size; i++)
        element[i] = from[array->big_endian ? size - 1 - i : i];
    if (holds_wide_integers(array))
        return copy_integer(array, element, to);
    if (size == 8) {
        double wide;
        memcpy(&wide, element, sizeof wide);
        float narrow = (float)wide;
        memcpy(to, &narrow, sizeof narrow);
    } else if (array->type->code[0] == 'b') {
        *to = !*from ? 0 : image->is_unscaled ? 1 : 255;
    } else {
        memcpy(to, element, (size_t)size);
    }
    return true;
}

/* For arrays whose order, byte order or type isn't ours. */
static bool copy_elements(const encoded_image *image, image_rect cover, const image_view *view,
                          roccv_error *error)
{
    const array_layout *array = image->state;
    const int64_t *axes = array->axes;
    bool planar = image->shape.planar;
    for (int y = 0; y < cover.height; y++)
        for (int x = 0; x < cover.width; x++)
            for (int c = 0; c < image->shape.channels; c++) {
                int64_t place[] = {c, cover.y + y, cover.x + x, c}, *at = place + !planar;
                int64_t index = array->fortran_order ? (at[2] * axes[1] + at[1]) * axes[0] + at[0]
                                                     : (at[0] * axes[1] + at[1]) * axes[2] + at[2];
                if (!copy_element(image,
                                  image->bytes + array->data_offset + index * element_size(array),
                                  view_at(view, x, y, c)))
                    return FAIL(error, ROCCV_BAD_INPUT,
                                "it holds whole numbers too large for a float to keep exactly");
            }
    return true;
}

static void copy_band(void *context, image_rect band)
{
    const image_view *to = context, *from = to + 1;
    for (int plane = 0; plane < shape_planes(from->shape); plane++)
        for (int y = band.y; y < band.y + band.height; y++)
            memcpy(view_at(to, 0, y, plane), view_at(from, 0, y, plane),
                   shape_row_bytes(from->shape));
}

static bool decode(encoded_image *image, image_rect cover, const image_view *view,
                   roccv_error *error)
{
    const array_layout *array = image->state;
    if (array->fortran_order || array->big_endian || element_size(array) == 8 ||
        array->type->code[0] == 'b' || holds_wide_integers(array))
        return copy_elements(image, cover, view, error);
    void *data = (void *)(image->bytes + array->data_offset);
    image_view views[] = {*view, view_crop(view_packed(data, image->shape), cover)};
    share_bands(views[1].shape, image->threads, copy_band, views);
    return true;
}

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    npy_header header;
    return npy_make_header(request->pixels.shape, 0, &header, error) &&
           buffer_append(file, &header, sizeof header, error) &&
           buffer_append(file, request->pixels.data, shape_bytes(request->pixels.shape), error);
}

const image_codec npy_codec = {
    .name = "npy",
    .extensions = EXTENSIONS(".npy"),
    .recognise = recognise,
    .is_array = true,
    .state_size = sizeof(array_layout),
    .open = open_array,
    .cover = codec_cover_exactly,
    .decode = decode,
    .encode = encode,
};
