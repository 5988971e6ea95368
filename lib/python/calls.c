/* Calls on anything that Python has described: arrays, files, masks and objects. */
#include "lib/python/binding.h"

#include "lib/base/cores.h"
#include "lib/base/shape.h"

int to_device(PyObject *index, void *device)
{
    *(roccv_device *)device = index == Py_None
                                  ? (roccv_device){ROCCV_DEVICE_CPU}
                                  : (roccv_device){ROCCV_DEVICE_GPU, (int)PyLong_AsLong(index)};
    return !PyErr_Occurred();
}

static int to_view(PyObject *tuple, void *result)
{
    image_view *view = result;
    image_shape *shape = &view->shape;
    int planar = false;
    bool parsed = tuple == Py_None ||
                  PyArg_ParseTuple(tuple, "O&iibbpnn", to_address, &view->data, &shape->width,
                                   &shape->height, &shape->channels, &shape->type, &planar,
                                   &view->row_stride, &view->plane_stride);
    shape->planar = planar;
    return parsed;
}

PyObject *view_tuple(image_view view)
{
    image_shape shape = view.shape;
    return Py_BuildValue("NiiiiNnn", PyLong_FromVoidPtr(view.data), shape.width, shape.height,
                         shape.channels, shape.type, PyBool_FromLong(shape.planar), view.row_stride,
                         view.plane_stride);
}

/* What a call points into. The tuples cannot change while it holds them. */
typedef struct {
    roccv_call call;
    PyObject *encoded; /* a list of its names and paths, as bytes */
    roccv_image *masks;
    size_t mask_count;
} parsed_call;

static bool encode(parsed_call *parsed, PyObject *text, const char **bytes)
{
    PyObject *encoded;
    if (!PyUnicode_FSConverter(text, &encoded))
        return false;
    *bytes = PyBytes_AsString(encoded);
    append_new(&parsed->encoded, encoded);
    return parsed->encoded;
}

static bool read_image(parsed_call *parsed, PyObject *source, roccv_image *image)
{
    if (PyUnicode_Check(source))
        return encode(parsed, source, &image->path);
    if (!PyBytes_Check(source))
        return to_view(source, &image->pixels);
    image->file = PyBytes_AsString(source);
    image->file_size = (size_t)PyBytes_Size(source);
    return true;
}

static bool is_listed(PyObject *source)
{
    return PyTuple_Check(source) && PyTuple_Size(source) == 2;
}

static bool read_items(parsed_call *parsed, PyObject *tuples)
{
    for (size_t i = 0; i < parsed->call.count; i++) {
        roccv_item *item = &parsed->call.items[i];
        PyObject *name, *source;
        int on_gpu, alpha;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuples, (Py_ssize_t)i), "O(Opp)O&", &name, &source,
                              &on_gpu, &alpha, to_view, &parsed->call.results[i]))
            return false;
        item->picture.on_gpu = on_gpu;
        item->picture.pixels.shape.alpha = alpha;
        if (is_listed(source)
                ? !PyArg_ParseTuple(source, "O&n", to_inputs, &item->inputs, &item->input)
                : !encode(parsed, name, &item->name) || !read_image(parsed, source, &item->picture))
            return false;
    }
    return true;
}

/* `counts` has each item's masks and objects, which follow those of the items before it. */
static bool share_out(parsed_call *parsed, PyObject *counts, size_t object_count)
{
    size_t masks = 0, objects = 0;
    for (size_t i = 0; i < parsed->call.count; i++) {
        roccv_item *item = &parsed->call.items[i];
        PyObject *pair = PyTuple_GetItem(counts, (Py_ssize_t)i);
        if (!pair || !PyArg_ParseTuple(pair, "nn", &item->mask_count, &item->object_count))
            return false;
        item->masks = parsed->masks + masks;
        item->first_object = objects;
        masks += item->mask_count;
        objects += item->object_count;
    }
    return (masks == parsed->mask_count && objects == object_count) ||
           PyErr_Format(PyExc_ValueError, "the counts do not add up");
}

static bool read_annotations(parsed_call *parsed, PyObject *tuple, size_t views)
{
    roccv_call *call = &parsed->call;
    PyObject *counts, *masks;
    Py_ssize_t object_bytes;
    if (!PyArg_ParseTuple(tuple, "O!O!iz#nz#", &PyTuple_Type, &counts, &PyTuple_Type, &masks,
                          &call->mask_fill, &call->objects, &object_bytes, &call->keypoint_count,
                          &call->twins, &(Py_ssize_t){0}))
        return false;
    parsed->mask_count = (size_t)PyTuple_Size(masks);
    parsed->masks = calloc(parsed->mask_count + 1, sizeof *parsed->masks);
    call->moved_masks = calloc(parsed->mask_count * views + 1, sizeof *call->moved_masks);
    if (!parsed->masks || !call->moved_masks)
        return PyErr_NoMemory();
    for (size_t i = 0; i < parsed->mask_count; i++)
        if (!read_image(parsed, PyTuple_GetItem(masks, (Py_ssize_t)i), &parsed->masks[i]))
            return false;
    return share_out(parsed, counts,
                     (size_t)object_bytes / sizeof(double) /
                         roccv_object_columns(call->keypoint_count));
}

/* Results of one shape lie end to end, and the first stands for them all. */
static PyObject *view_list(const image_view *results, size_t count)
{
    PyObject *list = PyList_New(0);
    bool are_alike = true;
    for (size_t i = 1; i < count; i++)
        are_alike &= shape_same(results[i].shape, results->shape);
    for (size_t i = 0; list && i < (are_alike && count ? 1 : count); i++)
        append_new(&list, view_tuple(results[i]));
    return list;
}

static PyObject *view_lists(const image_view *results, size_t count, size_t views)
{
    PyObject *lists = PyList_New(0);
    for (size_t view = 0; lists && results && view < views; view++)
        append_new(&lists, view_list(results + view * count, count));
    return lists;
}

static PyObject *call_results(const parsed_call *parsed, const roccv_runner *runner,
                              roccv_memory *memory)
{
    const roccv_call *call = &parsed->call;
    size_t views = (size_t)roccv_pipeline_view_count(call->job->pipeline), numbers;
    const double *moved = roccv_runner_moved(runner, &numbers);
    PyObject *warnings = PyList_New(0);
    for (size_t i = 0; i < call->count; i++)
        for (int w = 0; warnings && w < call->items[i].warnings.count; w++)
            append_new(&warnings, PyUnicode_FromString(call->items[i].warnings.texts[w]));
    return Py_BuildValue(
        "NNNNzNz", memory ? memory_capsule(memory) : Py_NewRef(Py_None),
        view_lists(call->results, call->count, views),
        view_lists(call->moved_masks, parsed->mask_count, views),
        PyByteArray_FromStringAndSize((const char *)moved, (Py_ssize_t)(numbers * sizeof *moved)),
        roccv_runner_measures(runner), warnings, roccv_runner_warning(runner));
}

static bool read_call(parsed_call *parsed, PyObject *tuples, PyObject *annotations)
{
    roccv_call *call = &parsed->call;
    size_t views = (size_t)roccv_pipeline_view_count(call->job->pipeline);
    call->count = (size_t)PyTuple_Size(tuples);
    call->items = calloc(call->count, sizeof *call->items);
    call->results = calloc(call->count * views, sizeof *call->results);
    if (!call->items || !call->results) {
        PyErr_NoMemory();
        return false;
    }
    parsed->encoded = PyList_New(0);
    return parsed->encoded && read_items(parsed, tuples) &&
           (annotations == Py_None || read_annotations(parsed, annotations, views));
}

static PyObject *call_runner(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *tuples, *annotations, *results = NULL;
    queueing_runner *runner;
    call_owners owners = {.arrays = Py_None};
    roccv_job job;
    parsed_call parsed = {{&job}};
    roccv_call *call = &parsed.call;
    unsigned long long seed;
    int threads, returns_early, is_auto, takes_measures = false;
    if (!PyArg_ParseTuple(args, "O&OKiiO!OO&pp|Op", to_runner, &runner, &owners.job, &seed,
                          &call->copy, &threads, &PyTuple_Type, &tuples, &annotations, to_address,
                          &call->stream, &returns_early, &is_auto, &owners.arrays,
                          &takes_measures) ||
        !to_job(owners.job, &job))
        return NULL;
    job.seed = seed;
    job.engine.threads = threads ? threads : job.engine.threads;
    job.engine.cpu_stands_in = is_auto;
    call->returns_early = returns_early;
    call->takes_measures = takes_measures;
    roccv_memory *memory;
    if (read_call(&parsed, tuples, annotations) && run_call(runner, call, owners, &memory))
        results = call_results(&parsed, runner_of(runner), memory);
    Py_XDECREF(parsed.encoded);
    free(parsed.masks);
    free(call->items);
    free(call->results);
    free(call->moved_masks);
    return results;
}

static PyObject *count_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    return PyLong_FromLong(cores_threads(0));
}

PyMethodDef call_functions[] = {
    {"call_runner", call_runner, METH_VARARGS},
    {"count_threads", count_threads, METH_NOARGS},
    {0},
};
