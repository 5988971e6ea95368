/* An array that the engine can read or write as it lies, described without Python's help. */
#pragma once

#include "lib/python/binding.h"
#include "lib/python/dlpack.h"

enum { ON_CPU = -1 }; /* in place of a GPU's number */

typedef struct {
    image_view first;
    size_t count;   /* of images */
    ptrdiff_t step; /* from one to the next, in bytes */
    bool is_batch;
    int device_type, device;
    const dlpack_exchange *exchange; /* of its library; it has one if it is on a GPU */
} plain_array;

/* `exporter_of` is as in _short_way.py. A capsule that has to be made is appended to the list
 * `*made`, which may be NULL at first. It never raises. */
typedef struct {
    PyObject *exporter_of, *made;
} array_reader;

bool plain_array_read(array_reader *reader, PyObject *source, bool channels_first,
                      plain_array *array);

/* An attribute that is a whole number, or else `otherwise`. `*name` keeps `text` as a string. */
long long attribute_number(PyObject *object, PyObject **name, const char *text,
                           long long otherwise);

image_view plain_array_at(const plain_array *array, size_t index);

/* Whether both go forwards along every axis, and one ends before the other begins. */
bool plain_array_is_apart(const plain_array *array, const plain_array *other);
