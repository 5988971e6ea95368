#include "lib/python/plain_array.h"

typedef struct {
    int64_t length, stride;
} array_axis;

long long attribute_number(PyObject *object, PyObject **name, const char *text, long long otherwise)
{
    *name = *name ? *name : PyUnicode_InternFromString(text);
    PyObject *value = *name ? PyObject_GetAttr(object, *name) : NULL;
    long long number = value ? PyLong_AsLongLong(value) : -1;
    Py_XDECREF(value);
    if (number != -1 || !PyErr_Occurred())
        return number;
    PyErr_Clear();
    return otherwise;
}

/* Borrowed, or NULL. Most programs use one type of array, so the last is remembered. */
static PyObject *exporter_of(const array_reader *reader, PyObject *source)
{
    static PyObject *known_type, *known;
    PyObject *type = (PyObject *)Py_TYPE(source);
    if (type == known_type)
        return known;
    PyObject *exporter = PyObject_CallFunctionObjArgs(reader->exporter_of, type, NULL);
    if (exporter) {
        Py_XDECREF(known);
        Py_XDECREF(known_type);
        known = exporter;
        known_type = Py_NewRef(type);
    }
    return exporter;
}

static bool describe_by_capsule(array_reader *reader, PyObject *exporter, PyObject *source,
                                dlpack_tensor *tensor)
{
    PyObject *capsule = PyObject_CallFunctionObjArgs(exporter, source, NULL);
    const dlpack_legacy *managed = capsule ? PyCapsule_GetPointer(capsule, LEGACY) : NULL;
    bool is_kept = managed && (reader->made || (reader->made = PyList_New(0))) &&
                   PyList_Append(reader->made, capsule) == 0;
    if (is_kept)
        *tensor = managed->tensor;
    Py_XDECREF(capsule);
    return is_kept && tensor->device_type == DLPACK_HOST;
}

static bool describe(array_reader *reader, PyObject *source, dlpack_tensor *tensor,
                     const dlpack_exchange **exchange)
{
    static PyObject *requires_grad;
    PyObject *exporter = exporter_of(reader, source);
    if (!exporter || exporter == Py_None)
        return false;
    if (!PyCapsule_IsValid(exporter, EXCHANGE))
        return describe_by_capsule(reader, exporter, source, tensor);
    *exchange = PyCapsule_GetPointer(exporter, EXCHANGE);
    return (*exchange)->major == DLPACK_MAJOR && (*exchange)->describe &&
           !attribute_number(source, &requires_grad, "requires_grad", false) &&
           (*exchange)->describe(source, tensor) == 0 &&
           (tensor->device_type == DLPACK_HOST || tensor->device_type == DLPACK_CUDA ||
            tensor->device_type == DLPACK_ROCM);
}

static bool read_type(const dlpack_tensor *tensor, image_shape *shape)
{
    static const uint8_t codes[] = {
        [TYPE_U8] = DLPACK_UINT,   [TYPE_I8] = DLPACK_INT,      [TYPE_U16] = DLPACK_UINT,
        [TYPE_F16] = DLPACK_FLOAT, [TYPE_BF16] = DLPACK_BFLOAT, [TYPE_F32] = DLPACK_FLOAT};
    for (shape->type = 0; shape->type < COUNT_OF(codes); shape->type++)
        if (tensor->type_code == codes[shape->type] &&
            tensor->type_bits == 8 * type_size(shape->type))
            return tensor->lanes == 1;
    return false;
}

static array_axis axis_of(const dlpack_tensor *tensor, int index)
{
    int64_t packed = 1;
    for (int inner = index + 1; inner < tensor->axis_count; inner++)
        packed *= tensor->shape[inner];
    return (array_axis){tensor->shape[index], tensor->strides ? tensor->strides[index] : packed};
}

static bool is_side(array_axis axis)
{
    return axis.length >= 1 && axis.length <= ROCCV_MAX_SIDE;
}

/* Of the last three axes. */
static bool read_image(const dlpack_tensor *tensor, bool channels_first, image_view *view)
{
    image_shape *shape = &view->shape;
    int first = tensor->axis_count - 3, size = type_size(shape->type);
    array_axis down = axis_of(tensor, first + channels_first);
    array_axis across = axis_of(tensor, first + channels_first + 1);
    array_axis channel = axis_of(tensor, first + (channels_first ? 0 : 2));
    shape->width = (int)across.length;
    shape->height = (int)down.length;
    shape->channels = (uint8_t)channel.length;
    shape->planar = across.stride != channel.length || (channel.length > 1 && channel.stride != 1);
    view->data = (uint8_t *)tensor->data + tensor->byte_offset;
    view->row_stride = down.stride * size;
    view->plane_stride = channel.stride * size;
    return tensor->data && is_side(down) && is_side(across) &&
           (channel.length == 1 || channel.length == 3 || channel.length == 4) &&
           (!shape->planar || across.stride == 1) && (uintptr_t)view->data % (size_t)size == 0;
}

bool plain_array_read(array_reader *reader, PyObject *source, bool channels_first,
                      plain_array *array)
{
    dlpack_tensor tensor;
    *array = (plain_array){0};
    if (!describe(reader, source, &tensor, &array->exchange)) {
        PyErr_Clear();
        return false;
    }
    if (tensor.axis_count < 3 || tensor.axis_count > 4 || !read_type(&tensor, &array->first.shape))
        return false;
    array->is_batch = tensor.axis_count == 4;
    array_axis images = array->is_batch ? axis_of(&tensor, 0) : (array_axis){1, 0};
    array->count = (size_t)images.length;
    array->step = images.stride * type_size(array->first.shape.type);
    array->device_type = tensor.device_type;
    array->device = tensor.device_type == DLPACK_HOST ? ON_CPU : tensor.device_index;
    return array->count > 0 && read_image(&tensor, channels_first, &array->first);
}

image_view plain_array_at(const plain_array *array, size_t index)
{
    image_view view = array->first;
    view.data += (ptrdiff_t)index * array->step;
    return view;
}

/* Returns NULL unless every axis of several places goes forwards. */
static const uint8_t *end_of(const plain_array *array)
{
    image_shape shape = array->first.shape;
    array_axis axes[] = {{(int64_t)array->count, array->step},
                         {shape.height, array->first.row_stride},
                         {shape_planes(shape), array->first.plane_stride}};
    const uint8_t *end = array->first.data + shape_row_bytes(shape);
    for (const array_axis *axis = axes; axis < axes + COUNT_OF(axes); axis++) {
        if (axis->length > 1 && axis->stride <= 0)
            return NULL;
        end += (axis->length - 1) * axis->stride;
    }
    return end;
}

bool plain_array_is_apart(const plain_array *array, const plain_array *other)
{
    const uint8_t *end = end_of(array), *other_end = end_of(other);
    return end && other_end && (end <= other->first.data || other_end <= array->first.data);
}
