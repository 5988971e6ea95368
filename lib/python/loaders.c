/* Lists of inputs, and loaders. The Python side keeps alive what each depends on, and sees to it
 * that one thread at a time uses a loader. */
#include "lib/python/binding.h"

#define INPUTS "rocpycv.inputs"
#define LOADER "rocpycv.loader"

int to_inputs(PyObject *capsule, void *inputs)
{
    return (*(roccv_inputs **)inputs = PyCapsule_GetPointer(capsule, INPUTS)) != NULL;
}

static void close_inputs(PyObject *capsule)
{
    roccv_inputs_close(PyCapsule_GetPointer(capsule, INPUTS));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static PyObject *inputs_capsule(const roccv_job *job)
{
    roccv_inputs_info info;
    roccv_error error;
    roccv_inputs *inputs;
    WITHOUT_GIL(inputs = roccv_inputs_open(job, &info, &error));
    if (!inputs)
        return raise_error(&error);
    PyObject *capsule = PyCapsule_New(inputs, INPUTS, close_inputs), *classes = PyList_New(0);
    for (size_t i = 0; classes && i < info.class_count; i++)
        append_new(&classes, PyUnicode_DecodeFSDefault(info.classes[i]));
    if (!capsule)
        roccv_inputs_close(inputs);
    return Py_BuildValue("NnNz", capsule, (Py_ssize_t)info.count, classes,
                         info.skipped.has_images ? roccv_describe_skipped(&info.skipped).text
                                                 : NULL);
}

/* An array to free(), or NULL. It points into a tuple of bytes. */
static const char **texts_of(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **texts = calloc((size_t)count + 1, sizeof *texts);
    bool parsed = texts || PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && parsed; i++)
        parsed = PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &texts[i]);
    if (!parsed)
        free(texts);
    return parsed ? texts : NULL;
}

static PyObject *open_inputs(PyObject *Py_UNUSED(module), PyObject *args)
{
    roccv_job job;
    PyObject *paths, *classes;
    const char *list, *class_file;
    int by_content;
    if (!PyArg_ParseTuple(args, "O&O!ypO!y", to_job, &job, &PyTuple_Type, &paths, &list,
                          &by_content, &PyTuple_Type, &classes, &class_file))
        return NULL;
    const char **texts = texts_of(paths), **names = texts ? texts_of(classes) : NULL;
    size_t class_count = (size_t)PyTuple_Size(classes);
    job.inputs = (roccv_input_options){
        texts, (size_t)PyTuple_Size(paths), .by_content = by_content,
        .list.path = *list ? list : NULL,
        .classes = {*class_file ? class_file : NULL, class_count ? names : NULL, class_count}};
    PyObject *opened = names ? inputs_capsule(&job) : NULL;
    free(texts);
    free(names);
    return opened;
}

static PyObject *describe_input(PyObject *Py_UNUSED(module), PyObject *args)
{
    roccv_inputs *inputs;
    Py_ssize_t index;
    int needs_label;
    if (!PyArg_ParseTuple(args, "O&np", to_inputs, &inputs, &index, &needs_label))
        return NULL;
    char name[PATH_MAX];
    int32_t label;
    roccv_error error;
    if (!roccv_inputs_describe(inputs, (size_t)index, name, needs_label ? &label : NULL, &error))
        return raise_error(&error);
    return needs_label ? PyLong_FromLong(label) : PyUnicode_DecodeFSDefault(name);
}

/* The capsule's context holds the labels' bytes. */
static PyObject *relabel(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule, *labels;
    roccv_inputs *inputs;
    if (!PyArg_ParseTuple(args, "OS", &capsule, &labels) || !to_inputs(capsule, &inputs))
        return NULL;
    PyCapsule_SetContext(capsule, Py_NewRef(labels));
    roccv_inputs_relabel(inputs, (const int32_t *)PyBytes_AsString(labels));
    Py_RETURN_NONE;
}

/* The capsule's context holds the job and the inputs. */
static void close_loader(PyObject *capsule)
{
    roccv_loader *loader = PyCapsule_GetPointer(capsule, LOADER);
    WITHOUT_GIL(roccv_loader_close(loader));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static PyObject *open_loader(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"job",     "inputs",    "device", "repeat",  "batch",   "prefetch",
                            "shuffle", "drop_last", "shard",  "is_auto", "repeats", NULL};
    roccv_job job;
    roccv_inputs *inputs;
    roccv_loader_options options;
    roccv_device device;
    int repeat, shuffle, drop_last, is_auto;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&O&O&iiipp(ii)pi", names, to_job, &job,
                                     to_inputs, &inputs, to_device, &device, &repeat,
                                     &options.batch, &options.prefetch, &shuffle, &drop_last,
                                     &options.rank, &options.world, &is_auto, &options.repeats))
        return NULL;
    options.shuffle = shuffle;
    options.drop_last = drop_last;
    job.repeat = repeat;
    job.engine.device = device;
    job.engine.cpu_stands_in = is_auto;

    size_t batches;
    roccv_error error;
    roccv_loader *loader;
    WITHOUT_GIL(loader = roccv_loader_open(&job, inputs, options, &batches, &error));
    if (!loader)
        return raise_error(&error);
    PyObject *capsule = PyCapsule_New(loader, LOADER, close_loader);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(args));
    else
        roccv_loader_close(loader);
    return Py_BuildValue("Nn", capsule, (Py_ssize_t)batches);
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

    PyObject *names = PyList_New(0), *indices = PyList_New(0), *notes = PyList_New(0);
    for (size_t i = 0; names && i < batch->count; i++)
        append_new(&names, PyUnicode_DecodeFSDefault(batch->names[i]));
    for (size_t i = 0; indices && i < batch->count; i++)
        append_new(&indices, PyLong_FromSize_t(batch->indices[i]));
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
    return Py_BuildValue("NNNnNNNz", memory_capsule(batch->memory), firsts,
                         PyLong_FromVoidPtr(batch->labels), (Py_ssize_t)batch->unlabelled, names,
                         indices, notes, batch->measures);
}

PyMethodDef loader_functions[] = {
    {"open_inputs", open_inputs, METH_VARARGS},
    {"describe_input", describe_input, METH_VARARGS},
    {"relabel", relabel, METH_VARARGS},
    {"open_loader", (PyCFunction)(void (*)(void))open_loader, METH_VARARGS | METH_KEYWORDS},
    {"begin_epoch", begin_epoch, METH_VARARGS},
    {"next_batch", next_batch, METH_O},
    {0},
};
