#include "lib/sink/safetensors.h"

#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/base/load.h"

enum { START = sizeof(uint64_t), LONGEST_HEADER = 100000000 };

static const char *const type_names[] = {
    [TYPE_U8] = "U8",   [TYPE_I8] = "I8",     [TYPE_U16] = "U16",  [TYPE_U32] = "U32",
    [TYPE_F16] = "F16", [TYPE_BF16] = "BF16", [TYPE_F32] = "F32",  [ROCCV_I16] = "I16",
    [TYPE_I32] = "I32", [ROCCV_I64] = "I64",  [ROCCV_U64] = "U64", [ROCCV_F64] = "F64"};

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

static roccv_array array_of(const char *type_name, const cJSON *shape, uint64_t size)
{
    roccv_array array = {.rank = cJSON_GetArraySize(shape)}, none = {.type = ROCCV_NO_TYPE};
    while (array.type < ROCCV_NO_TYPE && strcmp(type_name, type_names[array.type]) != 0)
        array.type++;
    if (array.type == ROCCV_NO_TYPE || array.rank > ROCCV_MAX_AXES)
        return none;
    for (int i = 0; i < array.rank; i++)
        if ((array.axes[i] = whole_at(shape, i, UINT32_MAX)) < 0)
            return none;
    return roccv_array_bytes(&array) == size ? array : none;
}

static void find_images(safetensors_entry *tensor)
{
    if (tensor->array.type > TYPE_I32 || tensor->size == 0)
        return;
    roccv_array_form form = roccv_form_of(&tensor->array);
    if (!form.is_image || form.width > ROCCV_MAX_SIDE || form.height > ROCCV_MAX_SIDE)
        return;
    tensor->shape = (image_shape){(int)form.width, (int)form.height, (uint8_t)form.channels,
                                  (uint8_t)tensor->array.type, .planar = form.is_planar};
    tensor->rows = (uint64_t)form.rows;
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
    tensor->array = array_of(type, shape, tensor->size);
    find_images(tensor);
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
