#include "lib/sink/safetensors.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/base/load.h"

enum { START = sizeof(uint64_t), LONGEST_HEADER = 100000000, MOST_AXES = 4 };

static const char *const type_names[] = {
    [TYPE_U8] = "U8",   [TYPE_I8] = "I8",     [TYPE_U16] = "U16", [TYPE_U32] = "U32",
    [TYPE_F16] = "F16", [TYPE_BF16] = "BF16", [TYPE_F32] = "F32"};

static uint64_t row_bytes(element_type type, const int axes[3])
{
    return (uint64_t)axes[0] * (uint64_t)axes[1] * (uint64_t)axes[2] * type_size(type);
}

/* The length of the JSON in eight bytes, and then the JSON, padded with spaces. */
static npy_header print_header(element_type type, const int axes[3], uint64_t rows)
{
    enum { LENGTH = sizeof(npy_header) - START };
    npy_header header = {{LENGTH}};
    int used =
        snprintf(header.bytes + START, LENGTH,
                 "{\"images\":{\"dtype\":\"%s\",\"shape\":[%" PRIu64
                 ",%d,%d,%d],\"data_offsets\":[0,%" PRIu64 "]}}",
                 type_names[type], rows, axes[0], axes[1], axes[2], rows * row_bytes(type, axes));
    if (used < LENGTH)
        memset(header.bytes + START + used, ' ', (size_t)(LENGTH - used));
    return header;
}

npy_header safetensors_header(image_shape shape, uint64_t rows)
{
    int axes[] = {shape.channels, shape.height, shape.width, shape.channels};
    return print_header(shape.type, axes + !shape.planar, rows);
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* -1 unless it is a whole number up to `most`. */
static int64_t whole_at(const cJSON *list, int index, double most)
{
    double number = cJSON_GetNumberValue(cJSON_GetArrayItem(list, index));
    return number >= 0 && number <= most && number == floor(number) ? (int64_t)number : -1;
}

static int type_named(const char *name)
{
    for (int type = 0; type < (int)COUNT_OF(type_names); type++)
        if (type_names[type] && strcmp(name, type_names[type]) == 0)
            return type;
    return -1;
}

/* HW, HWC, CHW, NHWC or NCHW. */
static void find_images(safetensors_entry *tensor, const char *type_name, const cJSON *shape)
{
    int count = cJSON_GetArraySize(shape), type = type_named(type_name);
    if (type < 0 || count < 2 || count > MOST_AXES)
        return;
    int padded[MOST_AXES] = {1, 1, 1, 1}, *axes = padded + 1;
    double bytes = type_size(type);
    for (int i = 0; i < count; i++)
        bytes *= padded[i + (count < MOST_AXES)] = imax((int)whole_at(shape, i, INT32_MAX), 0);
    bool planar = axes[2] > MAX_CHANNELS;
    int channels = axes[planar ? 0 : 2];
    if (bytes == 0 || bytes != (double)tensor->size || channels > MAX_CHANNELS ||
        imax(axes[planar], axes[planar + 1]) > ROCCV_MAX_SIDE)
        return;
    tensor->shape = (image_shape){axes[planar + 1], axes[planar], (uint8_t)channels, (uint8_t)type,
                                  .planar = planar};
    tensor->rows = count == MOST_AXES ? (uint64_t)padded[0] : 0;
}

static bool fail_unsound(roccv_error *error)
{
    return FAIL(error, ROCCV_BAD_INPUT, "the safetensors file is damaged or truncated");
}

static bool describe(const cJSON *entry, uint64_t data_size, safetensors_entry *tensor,
                     roccv_error *error)
{
    const char *type = cJSON_GetStringValue(member(entry, "dtype"));
    const cJSON *shape = member(entry, "shape"), *offsets = member(entry, "data_offsets");
    int64_t start = whole_at(offsets, 0, (double)data_size);
    int64_t end = whole_at(offsets, 1, (double)data_size);
    if (!type || !cJSON_IsArray(shape) || start < 0 || end < start)
        return fail_unsound(error);
    char *axes = cJSON_PrintUnformatted(shape);
    if (!axes)
        return FAIL_NO_MEMORY(error);
    *tensor = (safetensors_entry){entry->string, .offset = (uint64_t)start,
                                  .size = (uint64_t)(end - start),
                                  .layout = hash_name(type) ^ hash_name(axes)};
    cJSON_free(axes);
    find_images(tensor, type, shape);
    return true;
}

static bool visit_all(const cJSON *header, uint64_t data_offset, uint64_t data_size,
                      safetensors_visitor *visit, void *context, roccv_error *error)
{
    uint64_t unclaimed = data_size;
    for (const cJSON *entry = header->child; entry; entry = entry->next) {
        safetensors_entry tensor;
        if (!describe(entry, data_size, &tensor, error))
            return false;
        if (tensor.size > unclaimed)
            return fail_unsound(error);
        unclaimed -= tensor.size;
        tensor.offset += data_offset;
        tensor.is_only = !header->child->next;
        if (!visit(context, &tensor, error))
            return false;
    }
    return unclaimed == 0 || fail_unsound(error);
}

bool safetensors_scan(const char *path, safetensors_visitor *visit, void *context,
                      roccv_error *error)
{
    byte_buffer text = {0};
    struct stat status;
    bool loaded = load_range(path, 0, START, &text, error);
    uint64_t length =
        text.size == START && load_le32(text.data + 4) == 0 ? load_le32(text.data) : 0;
    bool fits = length > 0 && length <= LONGEST_HEADER && stat(path, &status) == 0 &&
                START + length <= (uint64_t)status.st_size;
    loaded =
        loaded && (fits || fail_unsound(error)) && load_range(path, START, length, &text, error);
    cJSON *header =
        loaded ? cJSON_ParseWithLength((const char *)text.data + START, text.size - START) : NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(header, "__metadata__");
    bool scanned = loaded && (cJSON_IsObject(header) || fail_unsound(error)) &&
                   visit_all(header, START + length, (uint64_t)status.st_size - START - length,
                             visit, context, error);
    cJSON_Delete(header);
    buffer_free(&text);
    return scanned;
}
