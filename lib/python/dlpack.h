/* The structures of DLPack's ABI, before and since its version 1, as its specification lays them
 * out. Distributions still ship headers that lack the second. */
#pragma once

#include <stdint.h>

/* The names of their capsules. */
#define LEGACY "dltensor"
#define VERSIONED "dltensor_versioned"

enum { DLPACK_MAJOR = 1, DLPACK_READ_ONLY = 1, DLPACK_IS_COPIED = 2 };
enum { DLPACK_HOST = 1, DLPACK_CUDA = 2, DLPACK_ROCM = 10 };
enum { DLPACK_INT, DLPACK_UINT, DLPACK_FLOAT, DLPACK_BFLOAT = 4 };

typedef struct {
    void *data;
    int32_t device_type, device_index;
    int32_t axis_count;
    uint8_t type_code, type_bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL for C order */
    uint64_t byte_offset;
} dlpack_tensor;

typedef struct dlpack_legacy {
    dlpack_tensor tensor;
    void *context;
    void (*deleter)(struct dlpack_legacy *self);
} dlpack_legacy;

typedef struct dlpack_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dlpack_versioned *self);
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_versioned;

/* Since version 1.2, a type may offer C functions that make no capsule and order no stream. Each
 * returns 0, or raises. */
#define EXCHANGE "dlpack_exchange_api"

typedef struct {
    uint32_t major, minor;
    void *earlier_version;
    void *allocate, *export_managed, *import_managed;
    int (*describe)(void *object, dlpack_tensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_index, void **stream);
} dlpack_exchange;
