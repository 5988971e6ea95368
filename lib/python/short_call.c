/* The short way through a call, for one plain array on the CPU. A flip or a crop takes
 * microseconds, which is less than Python needs to describe an array. All else is for call_runner()
 * to do or to refuse. */
#include "lib/python/binding.h"

#include "lib/base/cores.h"
#include "lib/python/dlpack.h"

enum { DLPACK_HOST = 1, DLPACK_UINT = 1, DLPACK_FLOAT = 2 };

typedef struct {
    int64_t length, stride;
} array_axis;

static bool read_type(const dlpack_tensor *tensor, image_shape *shape)
{
    bool is_u8 = tensor->type_code == DLPACK_UINT && tensor->type_bits == 8;
    bool is_f32 = tensor->type_code == DLPACK_FLOAT && tensor->type_bits == 32;
    shape->type = is_u8 ? TYPE_U8 : TYPE_F32;
    return tensor->lanes == 1 && (is_u8 || is_f32);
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

static bool read_plain_image(const dlpack_tensor *tensor, bool channels_first, image_view *view)
{
    image_shape *shape = &view->shape;
    if (tensor->device_type != DLPACK_HOST || tensor->axis_count != 3 || !read_type(tensor, shape))
        return false;
    array_axis down = axis_of(tensor, channels_first), across = axis_of(tensor, channels_first + 1);
    array_axis channel = axis_of(tensor, channels_first ? 0 : 2);
    int size = type_size(shape->type);
    shape->width = (int)across.length;
    shape->height = (int)down.length;
    shape->channels = (uint8_t)channel.length;
    shape->planar = across.stride != channel.length || (channel.length > 1 && channel.stride != 1);
    view->data = (uint8_t *)tensor->data + tensor->byte_offset;
    view->row_stride = down.stride * size;
    view->plane_stride = channel.stride * size;
    return is_side(down) && is_side(across) &&
           (channel.length == 1 || channel.length == 3 || channel.length == 4) &&
           (!shape->planar || across.stride == 1) && (uintptr_t)view->data % (size_t)size == 0;
}

static PyObject *triple(Py_ssize_t down, Py_ssize_t across, Py_ssize_t channel, bool channel_first)
{
    return channel_first ? Py_BuildValue("nnn", channel, down, across)
                         : Py_BuildValue("nnn", down, across, channel);
}

static PyObject *describe_result(roccv_memory *memory, image_view result, bool channels_first)
{
    image_shape shape = result.shape;
    Py_ssize_t step = shape_interleave(shape), area = (Py_ssize_t)shape.width * shape.height;
    return Py_BuildValue("NNiNN", memory_capsule(memory), PyLong_FromVoidPtr(result.data),
                         shape.type,
                         triple(shape.height, shape.width, shape.channels, channels_first),
                         triple(shape.width * step, step, shape.planar ? area : 1, channels_first));
}

/* Counting the cores takes system calls, so each thread does it once. */
static int usual_threads(void)
{
    static _Thread_local int threads;
    if (!threads)
        threads = cores_threads(0);
    return threads;
}

/* The tensor stays its capsule's, which the arguments hold until the call is over. */
static PyObject *call_on_image(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *runner_capsule, *capsule;
    roccv_job job;
    roccv_item item = {0};
    unsigned long long seed;
    int is_alone, takes_chw, gives_chw;
    if (!PyArg_ParseTuple(args, "OO&KspOpp", &runner_capsule, to_job, &job, &seed, &item.name,
                          &is_alone, &capsule, &takes_chw, &gives_chw))
        return NULL;
    roccv_runner *runner = PyCapsule_GetPointer(runner_capsule, RUNNER);
    const dlpack_legacy *managed = runner ? PyCapsule_GetPointer(capsule, LEGACY) : NULL;
    if (!managed)
        return NULL;
    if (roccv_pipeline_view(job.pipeline, 0) ||
        !read_plain_image(&managed->tensor, takes_chw, &item.picture.pixels) ||
        !roccv_array_is_as_asked(item.picture.pixels.shape, &job.decode))
        Py_RETURN_NONE;

    job.seed = seed;
    job.engine.threads = is_alone ? 1 : job.engine.threads ? job.engine.threads : usual_threads();
    image_view result = {0};
    roccv_call call = {&job, .items = &item, .count = 1, .results = &result};
    roccv_memory *memory;
    roccv_error error;
    bool done;
    WITHOUT_GIL(done = roccv_runner_call(runner, &call, &memory, &error));
    return done ? describe_result(memory, result, gives_chw) : raise_error(&error);
}

PyMethodDef short_call_functions[] = {{"call_on_image", call_on_image, METH_VARARGS}, {0}};
