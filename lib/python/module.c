/* The module itself, with its errors, pipelines and the stage table. */
#include "lib/python/binding.h"

#include <locale.h>

#include "lib/roccv/catalogue.h"
#include "lib/roccv/options.h"

#define JOB "rocpycv.job"

PyObject *raise_error(const roccv_error *error)
{
    static const char *const classes[] = {"Error", "InputError", "UsageError", "MachineError"};
    PyObject *module = PyImport_ImportModule("rocpycv.errors");
    PyObject *class = module ? PyObject_GetAttrString(module, classes[error->status]) : NULL;
    PyObject *message = class ? PyUnicode_DecodeFSDefault(error->message) : NULL;
    if (message)
        PyErr_SetObject(class, message);
    Py_XDECREF(message);
    Py_XDECREF(class);
    Py_XDECREF(module);
    return NULL;
}

void append_new(PyObject **list, PyObject *item)
{
    if (!item || (*list && PyList_Append(*list, item) != 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

int to_address(PyObject *number, void *pointer)
{
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

int to_job(PyObject *capsule, void *job)
{
    const roccv_job *held = PyCapsule_GetPointer(capsule, JOB);
    if (held)
        *(roccv_job *)job = *held;
    return held != NULL;
}

static void free_job(PyObject *capsule)
{
    roccv_job *job = PyCapsule_GetPointer(capsule, JOB);
    roccv_pipeline_free((roccv_pipeline *)job->pipeline);
    free(job);
}

static roccv_builder *builder_of(PyObject *items);

static bool add_argument(roccv_builder *builder, PyObject *pair)
{
    const char *key;
    PyObject *value;
    if (!PyArg_ParseTuple(pair, "zO", &key, &value))
        return false;
    if (PyBytes_Check(value)) {
        const char *word;
        return PyArg_Parse(value, "y", &word) && (roccv_builder_word(builder, key, word), true);
    }
    Py_ssize_t count = PyTuple_Size(value);
    if (count > 0 && PyTuple_Check(PyTuple_GetItem(value, 0))) {
        roccv_builder *branch = builder_of(value);
        return branch && (roccv_builder_branch(builder, branch), !PyErr_Occurred());
    }
    double *numbers = count < 0 ? NULL : PyMem_Calloc((size_t)count + 1, sizeof *numbers);
    for (Py_ssize_t i = 0; numbers && i < count; i++)
        numbers[i] = PyFloat_AsDouble(PyTuple_GetItem(value, i));
    if (numbers)
        roccv_builder_numbers(builder, key, numbers, (size_t)count);
    PyMem_Free(numbers);
    return numbers && !PyErr_Occurred();
}

static bool add_item(roccv_builder *builder, PyObject *item)
{
    const char *text;
    PyObject *arguments;
    if (PyBytes_Check(item))
        return PyArg_Parse(item, "y", &text) && (roccv_builder_text(builder, text), true);
    bool added = PyArg_ParseTuple(item, "sO!", &text, &PyTuple_Type, &arguments);
    if (added)
        roccv_builder_stage(builder, text);
    for (Py_ssize_t i = 0; added && i < PyTuple_Size(arguments); i++)
        added = add_argument(builder, PyTuple_GetItem(arguments, i));
    return added;
}

/* An exception may be set even if there is a builder. */
static roccv_builder *builder_of(PyObject *items)
{
    roccv_error error;
    roccv_builder *builder = roccv_builder_open(&error);
    for (Py_ssize_t i = 0;
         builder && i < PyTuple_Size(items) && add_item(builder, PyTuple_GetItem(items, i));)
        i++;
    return builder ? builder : (void *)raise_error(&error);
}

/* Pipelines have decimal points, whatever locale the program has chosen. */
static roccv_pipeline *build(PyObject *items)
{
    roccv_error error = {0};
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), previous = uselocale(plain);
    roccv_builder *builder = builder_of(items);
    roccv_pipeline *pipeline = builder ? roccv_builder_finish(builder, &error) : NULL;
    uselocale(previous);
    freelocale(plain);
    if (pipeline && !PyErr_Occurred())
        return pipeline;
    roccv_pipeline_free(pipeline);
    return PyErr_Occurred() ? NULL : (void *)raise_error(&error);
}

static bool set_option(roccv_job *job, PyObject *key, PyObject *value)
{
    const char *name, *text;
    bool is_opposite;
    const roccv_option *option =
        PyArg_Parse(key, "s", &name) ? roccv_find_option(name, &is_opposite) : NULL;
    if (!option)
        return PyErr_Format(PyExc_TypeError, "unexpected keyword argument %R", key);
    void *field = (char *)job + option->offset;
    if (!option->value) {
        *(bool *)field = PyObject_IsTrue(value) != is_opposite;
        return !PyErr_Occurred();
    }
    roccv_error error;
    PyObject *spelt = PyObject_Str(value);
    bool is_set =
        spelt && PyArg_Parse(spelt, "s", &text) &&
        (option->set((roccv_setting){option, name, text, field, &error}) || raise_error(&error));
    Py_XDECREF(spelt);
    return is_set;
}

static PyObject *open_job(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *items, *options, *key, *value;
    int stacks;
    roccv_job job = {0};
    if (!PyArg_ParseTuple(args, "O!O!p", &PyTuple_Type, &items, &PyDict_Type, &options, &stacks))
        return NULL;
    for (Py_ssize_t at = 0; PyDict_Next(options, &at, &key, &value);)
        if (!set_option(&job, key, value))
            return NULL;
    if (stacks)
        roccv_default_to_rgb(&job.decode);
    roccv_pipeline *pipeline = build(items);
    roccv_job *kept = pipeline ? malloc(sizeof *kept) : NULL;
    PyObject *capsule = kept ? PyCapsule_New(kept, JOB, free_job) : NULL;
    if (!capsule) {
        roccv_pipeline_free(pipeline);
        free(kept);
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    }
    job.pipeline = pipeline;
    *kept = job;
    PyObject *views = PyList_New(0);
    for (int i = 0; views && roccv_pipeline_view(pipeline, i); i++)
        append_new(&views, PyUnicode_FromString(roccv_pipeline_view(pipeline, i)));
    return Py_BuildValue("NNN(NN)", capsule, views,
                         PyUnicode_DecodeFSDefault(roccv_pipeline_text(pipeline)),
                         PyBool_FromLong(roccv_pipeline_gives_planar(pipeline, false)),
                         PyBool_FromLong(roccv_pipeline_gives_planar(pipeline, true)));
}

static PyObject *argument_list(const roccv_stage_info *stage)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < stage->argument_count; i++) {
        const roccv_argument_info *info = &stage->arguments[i];
        append_new(&list,
                   Py_BuildValue("sssszNN", info->name, info->help, info->values, info->fallback,
                                 info->joint, PyBool_FromLong(info->required),
                                 PyBool_FromLong(info->positional)));
    }
    return list;
}

static PyObject *stages(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < roccv_stage_count(); i++) {
        roccv_stage_info stage;
        roccv_error error;
        if (!roccv_describe_stage(i, &stage, &error))
            append_new(&list, raise_error(&error));
        else if (!stage.needs_boxes && !stage.has_branches)
            append_new(&list,
                       Py_BuildValue("ssNN", stage.name, stage.summary, argument_list(&stage),
                                     PyBool_FromLong(stage.makes_one_image)));
    }
    return list;
}

static PyObject *type_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    PyObject *list = PyList_New(0);
    for (const char *const *name = roccv_type_names; list && *name; name++)
        append_new(&list, PyUnicode_FromString(*name));
    return list;
}

static PyObject *is_image_file(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &bytes, &size))
        return NULL;
    return PyBool_FromLong(roccv_is_image_file(bytes, (size_t)size));
}

static PyObject *gpu_runtime(PyObject *Py_UNUSED(module), PyObject *args)
{
    int index;
    if (!PyArg_ParseTuple(args, "i", &index))
        return NULL;
    roccv_gpu_info info;
    roccv_error error;
    bool found;
    WITHOUT_GIL(found = roccv_describe_gpu(index, &info, &error));
    return found ? PyUnicode_FromString(info.runtime) : raise_error(&error);
}

static PyObject *choose_gpu(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    int index;
    roccv_error error;
    bool found;
    WITHOUT_GIL(found = roccv_choose_gpu(0, &index, &error));
    return found ? PyLong_FromLong(index) : raise_error(&error);
}

static PyObject *select_gpu(PyObject *Py_UNUSED(module), PyObject *args)
{
    int index;
    if (!PyArg_ParseTuple(args, "i", &index))
        return NULL;
    WITHOUT_GIL(index = roccv_select_gpu(index));
    return PyLong_FromLong(index);
}

static PyMethodDef functions[] = {
    {"open_job", open_job, METH_VARARGS},       {"stages", stages, METH_NOARGS},
    {"type_names", type_names, METH_NOARGS},    {"is_image_file", is_image_file, METH_VARARGS},
    {"gpu_runtime", gpu_runtime, METH_VARARGS}, {"choose_gpu", choose_gpu, METH_NOARGS},
    {"select_gpu", select_gpu, METH_VARARGS},   {0},
};

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "rocpycv._core",
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, tensor_functions) != 0 ||
                   PyModule_AddFunctions(module, runner_functions) != 0 ||
                   PyModule_AddFunctions(module, call_functions) != 0 ||
                   PyModule_AddFunctions(module, loader_functions) != 0 ||
                   PyModule_AddFunctions(module, short_call_functions) != 0 ||
                   PyModule_AddStringConstant(module, "VERSION", ROCCV_VERSION) != 0 ||
                   PyModule_AddIntConstant(module, "MAX_SIDE", ROCCV_MAX_SIDE) != 0 ||
                   PyModule_AddIntConstant(module, "MAX_PIXELS", ROCCV_DEFAULT_MAX_PIXELS) != 0))
        Py_CLEAR(module);
    return module;
}
