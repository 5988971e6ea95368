/* Runners and loaders. The Python side sees to it that one thread at a time uses each. */
#include "lib/python/binding.h"

#include "lib/base/shape.h"

#define LOADER "rocpycv.loader"

/* The index of a GPU, or None for the CPU. */
static int to_device(PyObject *index, void *device)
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

static PyObject *view_tuple(image_view view)
{
    image_shape shape = view.shape;
    return Py_BuildValue("NiiiiNnn", PyLong_FromVoidPtr(view.data), shape.width, shape.height,
                         shape.channels, shape.type, PyBool_FromLong(shape.planar), view.row_stride,
                         view.plane_stride);
}

static void close_runner(PyObject *capsule)
{
    roccv_runner *runner = PyCapsule_GetPointer(capsule, RUNNER);
    WITHOUT_GIL(roccv_runner_close(runner));
}

static PyObject *open_runner(PyObject *Py_UNUSED(module), PyObject *index)
{
    roccv_device device;
    if (!to_device(index, &device))
        return NULL;
    roccv_error error;
    roccv_runner *runner;
    WITHOUT_GIL(runner = roccv_runner_open(device, &error));
    if (!runner)
        return raise_error(&error);
    PyObject *capsule = PyCapsule_New(runner, RUNNER, close_runner);
    if (!capsule)
        roccv_runner_close(runner);
    return capsule;
}

/* The items point into the tuples, which cannot change while the call holds them, and into `names`.
 */
static bool read_items(PyObject *tuples, PyObject *names, const roccv_call *call)
{
    for (size_t i = 0; i < call->count; i++) {
        roccv_item *item = &call->items[i];
        PyObject *name, *source;
        int on_gpu, alpha;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuples, (Py_ssize_t)i), "O&(Opp)O&",
                              PyUnicode_FSConverter, &name, &source, &on_gpu, &alpha, to_view,
                              &call->results[i]))
            return false;
        PyTuple_SetItem(names, (Py_ssize_t)i, name);
        item->name = PyBytes_AsString(name);
        item->on_gpu = on_gpu;
        item->pixels.shape.alpha = alpha;
        if (PyBytes_Check(source)) {
            item->file = PyBytes_AsString(source);
            item->file_size = (size_t)PyBytes_Size(source);
        } else if (!to_view(source, &item->pixels)) {
            return false;
        }
    }
    return true;
}

/* Results of one shape lie end to end, and the first stands for them all. */
static PyObject *view_list(const image_view *results, size_t count)
{
    PyObject *list = PyList_New(0);
    bool are_alike = true;
    for (size_t i = 1; i < count; i++)
        are_alike &= shape_same(results[i].shape, results->shape);
    for (size_t i = 0; list && i < (are_alike ? 1 : count); i++)
        append_new(&list, view_tuple(results[i]));
    return list;
}

static PyObject *call_results(const roccv_call *call, roccv_memory *memory, const char *warning)
{
    PyObject *views = PyList_New(0), *warnings = PyList_New(0);
    for (size_t view = 0; views && view < (size_t)roccv_pipeline_view_count(call->job->pipeline);
         view++)
        append_new(&views, view_list(call->results + view * call->count, call->count));
    for (size_t i = 0; i < call->count; i++)
        for (int w = 0; views && warnings && w < call->items[i].warnings.count; w++)
            append_new(&warnings, PyUnicode_FromString(call->items[i].warnings.texts[w]));
    return Py_BuildValue("NNNz", memory ? memory_capsule(memory) : Py_NewRef(Py_None), views,
                         warnings, warning);
}

static PyObject *call_runner(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule, *tuples;
    roccv_job job;
    roccv_call call = {&job};
    unsigned long long seed;
    int is_alone, returns_early, is_auto;
    if (!PyArg_ParseTuple(args, "OO&KipO!O&pp", &capsule, to_job, &job, &seed, &call.copy,
                          &is_alone, &PyTuple_Type, &tuples, to_address, &call.stream,
                          &returns_early, &is_auto))
        return NULL;
    roccv_runner *runner = PyCapsule_GetPointer(capsule, RUNNER);
    if (!runner)
        return NULL;
    job.seed = seed;
    job.engine.threads = is_alone ? 1 : job.engine.threads;
    job.engine.cpu_stands_in = is_auto;
    call.returns_early = returns_early;
    call.count = (size_t)PyTuple_Size(tuples);
    call.items = calloc(call.count, sizeof *call.items);
    call.results =
        calloc(call.count * (size_t)roccv_pipeline_view_count(job.pipeline), sizeof *call.results);

    PyObject *results = NULL, *names = call.items && call.results
                                           ? PyTuple_New((Py_ssize_t)call.count)
                                           : PyErr_NoMemory();
    if (names && read_items(tuples, names, &call)) {
        roccv_memory *memory;
        roccv_error error;
        bool done;
        WITHOUT_GIL(done = roccv_runner_call(runner, &call, &memory, &error));
        results =
            done ? call_results(&call, memory, roccv_runner_warning(runner)) : raise_error(&error);
    }
    Py_XDECREF(names);
    free(call.items);
    free(call.results);
    return results;
}

/* The capsule's context is the job's capsule, whose pipeline the loader uses. */
static void close_loader(PyObject *capsule)
{
    roccv_loader *loader = PyCapsule_GetPointer(capsule, LOADER);
    WITHOUT_GIL(roccv_loader_close(loader));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static PyObject *loader_capsule(const roccv_job *job, roccv_loader_options options, PyObject *keeps)
{
    roccv_loader_info info;
    roccv_error error;
    roccv_loader *loader;
    WITHOUT_GIL(loader = roccv_loader_open(job, options, &info, &error));
    if (!loader)
        return raise_error(&error);
    PyObject *capsule = PyCapsule_New(loader, LOADER, close_loader);
    if (!capsule) {
        roccv_loader_close(loader);
        return NULL;
    }
    PyCapsule_SetContext(capsule, Py_NewRef(keeps));
    return Py_BuildValue("Nnnz", capsule, (Py_ssize_t)info.inputs, (Py_ssize_t)info.batches,
                         info.skipped.has_images ? roccv_describe_skipped(&info.skipped).text
                                                 : NULL);
}

static PyObject *open_loader(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"job",     "paths",      "files_from", "device",    "repeat",
                            "batch",   "prefetch",   "shuffle",    "drop_last", "shard",
                            "is_auto", "by_content", "repeats",    NULL};
    roccv_job job;
    roccv_loader_options options;
    PyObject *capsule, *paths;
    const char *list;
    roccv_device device;
    int repeat, shuffle, drop_last, is_auto, by_content;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "OO!yO&iiipp(ii)ppi", names, &capsule, &PyTuple_Type, &paths, &list,
            to_device, &device, &repeat, &options.batch, &options.prefetch, &shuffle, &drop_last,
            &options.rank, &options.world, &is_auto, &by_content, &options.repeats) ||
        !to_job(capsule, &job))
        return NULL;
    options.shuffle = shuffle;
    options.drop_last = drop_last;
    job.repeat = repeat;
    job.engine.device = device;
    job.engine.cpu_stands_in = is_auto;

    size_t count = (size_t)PyTuple_Size(paths);
    const char **texts = calloc(count + 1, sizeof *texts);
    if (!texts)
        return PyErr_NoMemory();
    bool parsed = true;
    for (size_t i = 0; i < count && parsed; i++)
        parsed = PyArg_Parse(PyTuple_GetItem(paths, (Py_ssize_t)i), "y", &texts[i]);
    job.inputs = (roccv_input_options){texts, count, .by_content = by_content,
                                       .list.path = *list ? list : NULL};
    PyObject *opened = parsed ? loader_capsule(&job, options, capsule) : NULL;
    free(texts);
    return opened;
}

static PyObject *begin_epoch(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule;
    int epoch;
    if (!PyArg_ParseTuple(args, "Oi", &capsule, &epoch))
        return NULL;
    roccv_loader *loader = PyCapsule_GetPointer(capsule, LOADER);
    if (!loader)
        return NULL;
    roccv_error error;
    bool begun;
    WITHOUT_GIL(begun = roccv_loader_begin(loader, epoch, &error));
    return begun ? Py_NewRef(Py_None) : raise_error(&error);
}

static PyObject *next_batch(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    roccv_loader *loader = PyCapsule_GetPointer(capsule, LOADER);
    if (!loader)
        return NULL;
    roccv_error error;
    const roccv_batch *batch;
    WITHOUT_GIL(batch = roccv_loader_next(loader, &error));
    if (!batch)
        return raise_error(&error);

    PyObject *names = PyList_New(0), *notes = PyList_New(0);
    for (size_t i = 0; names && i < batch->count; i++)
        append_new(&names, PyUnicode_DecodeFSDefault(batch->names[i]));
    for (size_t i = 0; names && notes && i < batch->note_count; i++) {
        const roccv_note *note = &batch->notes[i];
        append_new(&notes,
                   Py_BuildValue("NNNz", PyUnicode_DecodeFSDefault(note->name),
                                 PyUnicode_DecodeFSDefault(note->cause.message),
                                 PyBool_FromLong(note->cause.status != ROCCV_OK), note->warning));
    }
    if (names && notes && batch->gpu_warning)
        append_new(&notes, Py_BuildValue("ssOO", "", batch->gpu_warning, Py_False, Py_None));
    PyObject *firsts = PyList_New(0);
    for (int view = 0; firsts && view < batch->views; view++)
        append_new(&firsts, view_tuple(batch->firsts[view]));
    roccv_memory_retain(batch->memory);
    return Py_BuildValue("NNNnNN", memory_capsule(batch->memory), firsts,
                         PyLong_FromVoidPtr(batch->labels), (Py_ssize_t)batch->unlabelled, names,
                         notes);
}

PyMethodDef work_functions[] = {
    {"open_runner", open_runner, METH_O},
    {"call_runner", call_runner, METH_VARARGS},
    {"open_loader", (PyCFunction)(void (*)(void))open_loader, METH_VARARGS | METH_KEYWORDS},
    {"begin_epoch", begin_epoch, METH_VARARGS},
    {"next_batch", next_batch, METH_O},
    {0},
};
