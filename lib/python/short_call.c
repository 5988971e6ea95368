/* The short way through a call, for plain arrays. A small step takes microseconds, which is less
 * than Python needs to describe an array. All else is for call_runner() to do or to refuse. */
#include "lib/base/cores.h"
#include "lib/base/shape.h"
#include "lib/python/plain_array.h"

enum { ANY_DEVICE = -2, CUDA_DEFAULT_STREAM = 1 };

/* The places in the tuples that _short_way.py and _runners.py make. */
enum {
    WAY_JOB,
    WAY_TAKES_CHW,
    WAY_GIVES_CHW,
    WAY_EXPORTER_OF,
    WAY_NOTE_WRITTEN,
    WAY_ARRAY,
    WAY_TYPES
};
enum { RUNNER_CAPSULE, RUNNER_DEVICE, RUNNER_IS_ALONE };

typedef struct {
    roccv_call call;
    roccv_job job;
    PyObject *way, *runner, *memory;
    array_reader reader;
    plain_array first, target; /* the second has no images unless there is an `out` */
    bool takes_chw, gives_chw, is_stacked;
    void *producer;

    /* One image needs no more memory than this. */
    roccv_item item;
    image_view result;
} short_call;

static bool is_acceptable(const short_call *self, const plain_array *array)
{
    return array->device_type == self->first.device_type && array->device == self->first.device &&
           roccv_array_is_as_asked(array->first.shape, &self->job.decode) &&
           (!self->target.count || plain_array_is_apart(&self->target, array));
}

/* Returns false if the arrays are not plain, or else having raised. */
static bool read_items(short_call *self, PyObject *images, bool is_list)
{
    roccv_call *call = &self->call;
    bool is_one = call->count == 1;
    call->items = is_one ? &self->item : calloc(call->count, sizeof *call->items);
    call->results = is_one ? &self->result : calloc(call->count, sizeof *call->results);
    if (!call->items || !call->results)
        return PyErr_NoMemory();
    plain_array array = self->first;
    for (size_t i = 0; i < call->count; i++) {
        if (is_list && i > 0 &&
            !plain_array_read(&self->reader, PyTuple_GetItem(images, (Py_ssize_t)i),
                              self->takes_chw, &array))
            return false;
        if ((is_list && array.is_batch) || ((is_list || i == 0) && !is_acceptable(self, &array)))
            return false;
        call->items[i].picture.pixels = plain_array_at(&array, is_list ? 0 : i);
        call->items[i].picture.on_gpu = array.device != ON_CPU;
        if (self->target.count)
            call->results[i] = plain_array_at(&self->target, i);
    }
    return true;
}

static bool read_arrays(short_call *self, PyObject *images, PyObject *out)
{
    bool is_list = PyTuple_Check(images);
    if ((is_list && PyTuple_Size(images) == 0) ||
        !plain_array_read(&self->reader, is_list ? PyTuple_GetItem(images, 0) : images,
                          self->takes_chw, &self->first))
        return false;
    self->call.count = is_list ? (size_t)PyTuple_Size(images) : self->first.count;
    self->is_stacked = is_list || self->first.is_batch;
    const plain_array *target = &self->target;
    if (out != Py_None &&
        !(plain_array_read(&self->reader, out, self->gives_chw, &self->target) &&
          target->count == self->call.count && target->device_type == self->first.device_type &&
          target->device == self->first.device &&
          (target->first.shape.channels == 1 || target->first.shape.planar == self->gives_chw)))
        return false;
    return read_items(self, images, is_list);
}

/* As DLPack's protocol has it, so that a stream has one name whichever way a call takes. */
static void *named_for_dlpack(void *stream, int device_type)
{
    return !stream && device_type == DLPACK_CUDA ? (void *)CUDA_DEFAULT_STREAM : stream;
}

/* With no stream given, the work goes to the one that the arrays are being made on. */
static bool read_stream(short_call *self, PyObject *stream)
{
    static PyObject *cuda_stream, *device_index;
    const plain_array *array = &self->first;
    roccv_call *call = &self->call;
    call->returns_early = stream != Py_None;
    if (array->device == ON_CPU)
        return !call->returns_early;
    if (call->returns_early) {
        long long handle = attribute_number(stream, &cuda_stream, "cuda_stream", -1);
        if (handle < 0 ||
            attribute_number(stream, &device_index, "device_index", -1) != array->device)
            return false;
        call->stream = (void *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
    }
    if (array->exchange->current_stream(array->device_type, array->device, &self->producer) != 0)
        return false;
    self->producer = named_for_dlpack(self->producer, array->device_type);
    call->stream =
        call->returns_early ? named_for_dlpack(call->stream, array->device_type) : self->producer;
    call->producer = &self->producer;
    return true;
}

static PyObject *axes_tuple(const Py_ssize_t *nhwc, bool has_images, bool channels_first)
{
    static const int orders[][4] = {{0, 1, 2, 3}, {0, 3, 1, 2}};
    PyObject *tuple = PyTuple_New(3 + has_images);
    for (int axis = !has_images; tuple && axis < 4; axis++) {
        PyObject *number = PyLong_FromSsize_t(nhwc[orders[channels_first][axis]]);
        if (!number || PyTuple_SetItem(tuple, axis - !has_images, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* `count` is 0 for an image with no axis before its own. */
static PyObject *make_array(const short_call *self, image_view first, size_t count)
{
    image_shape shape = first.shape;
    Py_ssize_t step = shape_interleave(shape), area = (Py_ssize_t)shape.width * shape.height;
    Py_ssize_t lengths[] = {(Py_ssize_t)count, shape.height, shape.width, shape.channels};
    Py_ssize_t strides[] = {area * shape.channels, shape.width * step, step,
                            shape.planar ? area : 1};
    return PyObject_CallFunction(
        PyTuple_GetItem(self->way, WAY_ARRAY), "ONOONN", self->memory,
        PyLong_FromVoidPtr(first.data), PyTuple_GetItem(self->runner, RUNNER_DEVICE),
        PyTuple_GetItem(PyTuple_GetItem(self->way, WAY_TYPES), shape.type),
        axes_tuple(lengths, count, self->gives_chw), axes_tuple(strides, count, self->gives_chw));
}

/* Results of one shape are one array. */
static PyObject *make_arrays(const short_call *self)
{
    const roccv_call *call = &self->call;
    bool are_alike = true;
    for (size_t i = 1; i < call->count; i++)
        are_alike &= shape_same(call->results[i].shape, call->results->shape);
    if (are_alike)
        return make_array(self, *call->results, self->is_stacked ? call->count : 0);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < call->count; i++)
        append_new(&list, make_array(self, call->results[i], 0));
    return list;
}

/* Counting the cores takes system calls, so each thread does it once. */
static int usual_threads(void)
{
    static _Thread_local int threads;
    if (!threads)
        threads = cores_threads(0);
    return threads;
}

/* It is false until the thread has used that device the long way. */
static bool find_runner(short_call *self, PyObject *runners, long wanted)
{
    PyObject *key = PyLong_FromLong(self->first.device);
    self->runner = key ? PyDict_GetItemWithError(runners, key) : NULL;
    Py_XDECREF(key);
    if (!self->runner || (wanted != ANY_DEVICE && wanted != self->first.device))
        return false;
    roccv_engine_options *engine = &self->job.engine;
    bool is_alone = PyTuple_GetItem(self->runner, RUNNER_IS_ALONE) == Py_True;
    engine->threads = is_alone ? 1 : engine->threads ? engine->threads : usual_threads();
    engine->cpu_stands_in = wanted == ANY_DEVICE;
    return true;
}

/* A count in a list goes on by these images before any other thread can read it. */
static bool take_numbers(roccv_call *call, PyObject *first)
{
    bool counts = PyList_Check(first);
    call->first_number = PyLong_AsLongLong(counts ? PyList_GetItem(first, 0) : first);
    if (PyErr_Occurred())
        return false;
    PyObject *next =
        counts ? PyLong_FromLongLong(call->first_number + (long long)call->count) : NULL;
    return !counts || (next && PyList_SetItem(first, 0, next) == 0);
}

static PyObject *finish(short_call *self, PyObject *images, PyObject *out)
{
    call_owners owners = {PyTuple_GetItem(self->way, WAY_JOB),
                          out == Py_None ? Py_NewRef(images) : PyTuple_Pack(2, images, out)};
    queueing_runner *runner;
    roccv_memory *memory;
    bool done = owners.arrays &&
                to_runner(PyTuple_GetItem(self->runner, RUNNER_CAPSULE), &runner) &&
                run_call(runner, &self->call, owners, &memory);
    Py_XDECREF(owners.arrays);
    if (!done || (memory && !(self->memory = memory_capsule(memory))))
        return NULL;
    const char *distrust = roccv_runner_warning(runner_of(runner));
    if (distrust && PyErr_WarnEx(PyExc_RuntimeWarning, distrust, 2) != 0)
        return NULL;
    return memory ? make_arrays(self)
                  : PyObject_CallFunctionObjArgs(PyTuple_GetItem(self->way, WAY_NOTE_WRITTEN), out,
                                                 NULL);
}

/* Parsing the arguments from a tuple would take a twentieth of the call. */
static PyObject *call_on_arrays(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count)
{
    enum { RUNNERS, WAY, IMAGES, OUT, STREAM, DEVICE, SEED, NAME_STEM, FIRST_NUMBER, ARGUMENTS };
    if (count != ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "call_on_arrays takes %d arguments", ARGUMENTS);
    short_call self = {{&self.job}, .way = args[WAY]};
    if (!to_job(PyTuple_GetItem(self.way, WAY_JOB), &self.job))
        return NULL;
    self.takes_chw = PyTuple_GetItem(self.way, WAY_TAKES_CHW) == Py_True;
    self.gives_chw = PyTuple_GetItem(self.way, WAY_GIVES_CHW) == Py_True;
    self.reader.exporter_of = PyTuple_GetItem(self.way, WAY_EXPORTER_OF);
    self.job.seed = PyLong_AsUnsignedLongLong(args[SEED]);
    self.call.name_stem = PyUnicode_AsUTF8AndSize(args[NAME_STEM], NULL);
    long device = PyLong_AsLong(args[DEVICE]);

    /* A list might change while the work is under way. */
    PyObject *images =
        PyList_Check(args[IMAGES]) ? PyList_AsTuple(args[IMAGES]) : Py_NewRef(args[IMAGES]);
    PyObject *result = NULL;
    if (!PyErr_Occurred() && !roccv_pipeline_view(self.job.pipeline, 0) &&
        read_arrays(&self, images, args[OUT]) && find_runner(&self, args[RUNNERS], device) &&
        read_stream(&self, args[STREAM]) && take_numbers(&self.call, args[FIRST_NUMBER]))
        result = finish(&self, images, args[OUT]);
    Py_XDECREF(images);
    Py_XDECREF(self.reader.made);
    Py_XDECREF(self.memory);
    if (self.call.items != &self.item) {
        free(self.call.items);
        free(self.call.results);
    }
    return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}

PyMethodDef short_call_functions[] = {
    {"call_on_arrays", (PyCFunction)(void (*)(void))call_on_arrays, METH_FASTCALL}, {0}};
