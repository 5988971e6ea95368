/* Results' memory, and DLPack in both directions. */
#include "lib/python/binding.h"
#include "lib/python/dlpack.h"

#define MEMORY "rocpycv.memory"

enum { MAX_AXES = 4 };

static void release_memory(PyObject *capsule)
{
    roccv_memory *memory = PyCapsule_GetPointer(capsule, MEMORY);
    WITHOUT_GIL(roccv_memory_release(memory));
}

PyObject *memory_capsule(roccv_memory *memory)
{
    PyObject *capsule = PyCapsule_New(memory, MEMORY, release_memory);
    if (!capsule)
        roccv_memory_release(memory);
    return capsule;
}

static int to_memory(PyObject *capsule, void *memory)
{
    *(roccv_memory **)memory = PyCapsule_GetPointer(capsule, MEMORY);
    return !PyErr_Occurred();
}

static PyObject *use_memory(PyObject *Py_UNUSED(module), PyObject *args)
{
    roccv_memory *memory;
    void *stream;
    int lasts;
    if (!PyArg_ParseTuple(args, "O&O&p", to_memory, &memory, to_address, &stream, &lasts))
        return NULL;
    roccv_error error;
    bool ordered;
    WITHOUT_GIL(ordered = roccv_memory_use(memory, stream, lasts, &error));
    return ordered ? Py_NewRef(Py_None) : raise_error(&error);
}

static PyObject *copy_to_host(PyObject *Py_UNUSED(module), PyObject *args)
{
    roccv_memory *memory, *copy;
    void *from;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(args, "O&O&n", to_memory, &memory, to_address, &from, &bytes))
        return NULL;
    roccv_error error;
    WITHOUT_GIL(copy = roccv_memory_copy_to_host(memory, from, (size_t)bytes, &error));
    if (!copy)
        return raise_error(&error);
    PyObject *address = PyLong_FromVoidPtr(roccv_memory_data(copy));
    return Py_BuildValue("NN", memory_capsule(copy), address);
}

/* It holds the memory and no Python object, so a consumer may delete it on any thread, and even
 * after the interpreter has gone. */
typedef struct {
    union {
        dlpack_legacy legacy;
        dlpack_versioned versioned;
    };
    int64_t shape[MAX_AXES], strides[MAX_AXES];
} exported_tensor;

static void delete_legacy(dlpack_legacy *self)
{
    roccv_memory_release(self->context);
    free(self);
}

static void delete_versioned(dlpack_versioned *self)
{
    roccv_memory_release(self->context);
    free(self);
}

/* A consumer renames the capsule when it takes the tensor over. */
static void delete_unconsumed(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, LEGACY)) {
        dlpack_legacy *legacy = PyCapsule_GetPointer(capsule, LEGACY);
        if (legacy->deleter)
            legacy->deleter(legacy);
    } else if (PyCapsule_IsValid(capsule, VERSIONED)) {
        dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, VERSIONED);
        if (versioned->deleter)
            versioned->deleter(versioned);
    }
}

static bool read_axes(PyObject *tuple, int64_t *axes, int count)
{
    for (int i = 0; i < count && !PyErr_Occurred(); i++)
        axes[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    return !PyErr_Occurred();
}

static PyObject *export_tensor(PyObject *Py_UNUSED(module), PyObject *args)
{
    roccv_memory *memory;
    dlpack_tensor tensor = {.lanes = 1};
    PyObject *shape, *strides;
    int is_versioned, is_copied;
    if (!PyArg_ParseTuple(args, "O&O&(ii)(bb)O!O!pp", to_memory, &memory, to_address, &tensor.data,
                          &tensor.device_type, &tensor.device_index, &tensor.type_code,
                          &tensor.type_bits, &PyTuple_Type, &shape, &PyTuple_Type, &strides,
                          &is_versioned, &is_copied))
        return NULL;
    exported_tensor *exported = malloc(sizeof *exported);
    if (!exported)
        return PyErr_NoMemory();
    tensor.axis_count = imin((int)PyTuple_Size(shape), MAX_AXES);
    tensor.shape = exported->shape;
    tensor.strides = exported->strides;
    if (is_versioned)
        exported->versioned = (dlpack_versioned){
            DLPACK_MAJOR, 0, memory, delete_versioned, is_copied ? DLPACK_IS_COPIED : 0, tensor};
    else
        exported->legacy = (dlpack_legacy){tensor, memory, delete_legacy};

    PyObject *capsule = NULL;
    if (read_axes(shape, tensor.shape, tensor.axis_count) &&
        read_axes(strides, tensor.strides, tensor.axis_count))
        capsule = PyCapsule_New(exported, is_versioned ? VERSIONED : LEGACY, delete_unconsumed);
    if (capsule)
        roccv_memory_retain(memory);
    else
        free(exported);
    return capsule;
}

static PyObject *axis_list(const int64_t *axes, int count)
{
    PyObject *list = PyList_New(0);
    for (int i = 0; list && axes && i < count; i++)
        append_new(&list, PyLong_FromLongLong(axes[i]));
    return list;
}

/* The tensor moves into a capsule of ours, and the producer's is marked as used. */
static PyObject *import_tensor(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED);
    const char *name = is_versioned ? VERSIONED : LEGACY;
    if (!PyCapsule_IsValid(capsule, name))
        return PyErr_Format(PyExc_BufferError, "this is not a DLPack capsule, or it has been used");
    void *managed = PyCapsule_GetPointer(capsule, name);
    const dlpack_versioned *versioned = managed;
    if (is_versioned && versioned->major != DLPACK_MAJOR)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
    const dlpack_tensor *tensor =
        is_versioned ? &versioned->tensor : &((dlpack_legacy *)managed)->tensor;

    PyObject *owner = PyCapsule_New(managed, name, delete_unconsumed);
    if (!owner)
        return NULL;
    PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED : "used_" LEGACY);
    return Py_BuildValue(
        "NN(ii)(ii)NNN", owner, PyLong_FromSize_t((uintptr_t)tensor->data + tensor->byte_offset),
        tensor->device_type, tensor->device_index, tensor->type_code,
        tensor->lanes == 1 ? tensor->type_bits : 0, axis_list(tensor->shape, tensor->axis_count),
        axis_list(tensor->strides, tensor->axis_count),
        PyBool_FromLong(is_versioned && (versioned->flags & DLPACK_READ_ONLY)));
}

PyMethodDef tensor_functions[] = {
    {"use_memory", use_memory, METH_VARARGS},
    {"copy_to_host", copy_to_host, METH_VARARGS},
    {"export_tensor", export_tensor, METH_VARARGS},
    {"import_tensor", import_tensor, METH_O},
    {0},
};
