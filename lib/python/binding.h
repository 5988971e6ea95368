/* rocpycv._core: the library as plain functions over capsules and tuples, which _core.pyi
 * describes. The classes that users see are written in Python. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "lib/roccv/memory.h"

/* Does `statement` while other Python threads run. */
#define WITHOUT_GIL(statement)                       \
    do {                                             \
        PyThreadState *state_ = PyEval_SaveThread(); \
        statement;                                   \
        PyEval_RestoreThread(state_);                \
    } while (0)

/* Sets the exception that belongs to the error's status, and returns NULL. */
PyObject *raise_error(const roccv_error *error);

/* Appends a new reference, or fails if it is NULL; then the list is dropped, and becomes NULL. */
void append_new(PyObject **list, PyObject *item);

/* Converters for "O&". The first copies the job, whose pipeline stays the capsule's. */
int to_job(PyObject *capsule, void *job);
int to_address(PyObject *number, void *pointer);
int to_device(PyObject *index, void *device); /* of a GPU, or None for the CPU */
int to_inputs(PyObject *capsule, void *inputs);

/* A runner, and what its queued calls may still be reading and writing. */
typedef struct queueing_runner queueing_runner;
int to_runner(PyObject *capsule, void *runner);
const roccv_runner *runner_of(const queueing_runner *runner);

typedef struct {
    PyObject *job;    /* the capsule */
    PyObject *arrays; /* whatever keeps the inputs' and the destination's memory alive */
} call_owners;

/* Raises if it fails. */
bool run_call(queueing_runner *runner, roccv_call *call, call_owners owners, roccv_memory **memory);

PyObject *view_tuple(image_view view);

/* A capsule that takes over one reference to the memory, even if it fails. */
PyObject *memory_capsule(roccv_memory *memory);

extern PyMethodDef tensor_functions[], runner_functions[], call_functions[], loader_functions[],
    short_call_functions[];
