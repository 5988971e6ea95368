/* Runners. The Python side sees to it that one thread at a time uses each.
 *
 * A call that is only queued may outlive the caller's last reference to its arrays, so the runner
 * holds them until the GPU is done. */
#include "lib/python/binding.h"

#define RUNNER "rocpycv.runner"

/* Beyond these, a call waits for the oldest. A caller who runs ahead of the GPU with ever new
 * arrays would otherwise fill its memory. */
enum { MOST_HELD_CALLS = 128 };
#define MOST_HELD_BYTES ((size_t)1 << 30)

typedef struct {
    uint64_t ticket;
    PyObject *arrays;
    size_t bytes;
} held_call;

struct queueing_runner {
    roccv_runner *runner;
    held_call held[MOST_HELD_CALLS + 1]; /* a ring */
    size_t first, count, bytes;
};

static held_call *held_at(queueing_runner *self, size_t place)
{
    return &self->held[(self->first + place) % COUNT_OF(self->held)];
}

/* The runner is in order before the arrays go, since their finalisers may make calls of their own.
 */
static void drop_oldest(queueing_runner *self)
{
    held_call oldest = *held_at(self, 0);
    self->first++;
    self->count--;
    self->bytes -= oldest.bytes;
    Py_DECREF(oldest.arrays);
}

static size_t bytes_of(const roccv_call *call, bool has_destination)
{
    size_t bytes = 0;
    for (size_t i = 0; i < call->count; i++)
        bytes += shape_bytes(call->items[i].picture.pixels.shape) +
                 (has_destination ? shape_bytes(call->results[i].shape) : 0);
    return bytes;
}

static void hold(queueing_runner *self, held_call call)
{
    held_call *last = self->count > 0 ? held_at(self, self->count - 1) : NULL;
    if (last && last->arrays == call.arrays) {
        last->ticket = call.ticket;
        return;
    }
    Py_INCREF(call.arrays);
    *held_at(self, self->count++) = call;
    self->bytes += call.bytes;
}

/* Asking the GPU takes time, so the call that has just been queued is not asked about. */
static void drop_finished(queueing_runner *self, uint64_t latest)
{
    while (self->count > 0 && held_at(self, 0)->ticket != latest) {
        uint64_t ticket = held_at(self, 0)->ticket;
        if (self->count > MOST_HELD_CALLS || (self->count > 2 && self->bytes > MOST_HELD_BYTES))
            WITHOUT_GIL(roccv_runner_has_finished(self->runner, ticket, true));
        else if (!roccv_runner_has_finished(self->runner, ticket, false))
            return;
        drop_oldest(self);
    }
}

bool run_call(queueing_runner *runner, roccv_call *call, call_owners owners, roccv_memory **memory)
{
    roccv_error error;
    bool done;
    WITHOUT_GIL(done = roccv_runner_call(runner->runner, call, memory, &error));
    if (!done)
        return raise_error(&error);
    if (call->is_captured) {
        Py_INCREF(owners.job); /* for ever, as its runner is */
        return true;
    }
    if (call->ticket)
        hold(runner, (held_call){call->ticket, owners.arrays, bytes_of(call, !*memory)});
    drop_finished(runner, call->ticket);
    return true;
}

int to_runner(PyObject *capsule, void *runner)
{
    return (*(queueing_runner **)runner = PyCapsule_GetPointer(capsule, RUNNER)) != NULL;
}

const roccv_runner *runner_of(const queueing_runner *runner)
{
    return runner->runner;
}

static void close_runner(PyObject *capsule)
{
    queueing_runner *self = PyCapsule_GetPointer(capsule, RUNNER);
    if (self->runner)
        WITHOUT_GIL(roccv_runner_close(self->runner));
    while (self->count > 0)
        drop_oldest(self);
    free(self);
}

static PyObject *open_runner(PyObject *Py_UNUSED(module), PyObject *index)
{
    roccv_device device;
    if (!to_device(index, &device))
        return NULL;
    queueing_runner *self = calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(self, RUNNER, close_runner);
    if (!capsule) {
        free(self);
        return NULL;
    }
    roccv_error error;
    WITHOUT_GIL(self->runner = roccv_runner_open(device, &error));
    if (self->runner)
        return capsule;
    Py_DECREF(capsule);
    return raise_error(&error);
}

PyMethodDef runner_functions[] = {{"open_runner", open_runner, METH_O}, {0}};
