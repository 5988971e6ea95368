/* The module itself, with its errors, pipelines and the stage table. */
#include "lib/python/binding.h"

#include <locale.h>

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

/* Pipelines have decimal points, whatever locale the program has chosen. */
static roccv_pipeline *parse_in_c_locale(const char *text, roccv_error *error)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), previous = uselocale(plain);
    roccv_pipeline *pipeline = roccv_pipeline_parse(text, error);
    uselocale(previous);
    freelocale(plain);
    return pipeline;
}

static PyObject *parse(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"text",    "color",       "dtype",      "background", "planar",
                            "orient",  "fast_decode", "max_pixels", "cpu",        "fuse",
                            "profile", "stacks",      NULL};
    const char *text, *background;
    int color, depth, planar, orient, fast_decode, cpu, fuse, profile, stacks;
    unsigned long long max_pixels;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "yiispppKipip", names, &text, &color, &depth,
                                     &background, &planar, &orient, &fast_decode, &max_pixels, &cpu,
                                     &fuse, &profile, &stacks))
        return NULL;
    roccv_job parsed = {.decode = {color, depth, .planar_arrays = planar, .no_orient = !orient,
                                   .fast_decode = fast_decode, .max_pixels = max_pixels,
                                   .profile = profile},
                        .engine = {.cpu = cpu, .no_fuse = !fuse}};
    if (stacks)
        roccv_default_to_rgb(&parsed.decode);
    if (!roccv_background_parse(background, &parsed.decode.background))
        return raise_error(&(roccv_error){
            ROCCV_BAD_USAGE, "background must be white, black, none or R:G:B, each from 0 to 255"});

    roccv_error error;
    roccv_pipeline *pipeline = parse_in_c_locale(text, &error);
    if (!pipeline)
        return raise_error(&error);
    roccv_job *job = malloc(sizeof *job);
    PyObject *capsule = job ? PyCapsule_New(job, JOB, free_job) : NULL;
    if (!capsule) {
        roccv_pipeline_free(pipeline);
        free(job);
        return PyErr_NoMemory();
    }
    *job = parsed;
    job->pipeline = pipeline;
    return Py_BuildValue("NN", capsule, PyUnicode_DecodeFSDefault(roccv_pipeline_text(pipeline)));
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
        else if (!stage.needs_boxes)
            append_new(&list,
                       Py_BuildValue("ssN", stage.name, stage.summary, argument_list(&stage)));
    }
    return list;
}

static PyObject *word_list(const char *const *words)
{
    PyObject *list = PyList_New(0);
    for (; list && *words; words++)
        append_new(&list, PyUnicode_FromString(*words));
    return list;
}

static PyObject *choices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return Py_BuildValue("{sNsNsNsNsNsN}", "type", word_list(roccv_type_names), "color",
                         word_list(roccv_color_names), "dtype", word_list(roccv_depth_names), "cpu",
                         word_list(roccv_cpu_names), "decode", word_list(roccv_decoder_names),
                         "profile", word_list(roccv_profile_names));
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
    {"parse", (PyCFunction)(void (*)(void))parse, METH_VARARGS | METH_KEYWORDS},
    {"stages", stages, METH_NOARGS},
    {"choices", choices, METH_NOARGS},
    {"is_image_file", is_image_file, METH_VARARGS},
    {"gpu_runtime", gpu_runtime, METH_VARARGS},
    {"choose_gpu", choose_gpu, METH_NOARGS},
    {"select_gpu", select_gpu, METH_VARARGS},
    {0},
};

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "rocpycv._core",
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, tensor_functions) != 0 ||
                   PyModule_AddFunctions(module, work_functions) != 0 ||
                   PyModule_AddStringConstant(module, "VERSION", ROCCV_VERSION) != 0 ||
                   PyModule_AddIntConstant(module, "MAX_SIDE", ROCCV_MAX_SIDE) != 0 ||
                   PyModule_AddIntConstant(module, "MAX_PIXELS", ROCCV_DEFAULT_MAX_PIXELS) != 0))
        Py_CLEAR(module);
    return module;
}
