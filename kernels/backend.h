/* The GPU backend: a module, loaded on first use, that exports one table of functions. */
#pragma once

#include "kernels/jpeg_layout.h"
#include "kernels/step.h"

/* Raise it with any change to this file or to the layout of a step. */
enum { GPU_BACKEND_VERSION = 10 };

#define GPU_BACKEND_SYMBOL "roccv_gpu_backend"

typedef struct {
    char name[256];
    char architecture[32]; /* "sm_86", "gfx942" */
    size_t memory_bytes, cache_bytes;
    int processors; /* multiprocessors, or compute units */
    int address[3]; /* on PCI: domain, bus and device */
    int driver_version, runtime_version;
} gpu_properties;

/* Work on a queue runs in order, and beside that of other queues. One thread uses it at a time. */
typedef struct gpu_queue gpu_queue;

/* A stream as the runtime names it, whether a queue's or another library's; and a point in one. */
typedef struct gpu_stream gpu_stream;
typedef struct gpu_event gpu_event;

typedef enum {
    GPU_UPLOAD,
    GPU_DECODE,
    GPU_KERNELS,
    GPU_ENCODE,
    GPU_DOWNLOAD,
    GPU_COPY
} gpu_activity;

/* A stretch of a queue's time, by the device's own clock. */
typedef struct {
    gpu_activity activity;
    int stage;    /* of GPU_KERNELS: wave_stage() of its steps */
    double start; /* in seconds since the queue began the first work after its last wait() */
    double seconds;
} gpu_span;

/* A part of a JPEG to decode. As from libjpeg-turbo, two columns beside a cut may be wrong. */
typedef struct {
    const jpeg_layout *layout;
    const uint8_t *file; /* on the device: see JPEG_SCAN_ALIGNMENT and JPEG_SCAN_PADDING */
    image_rect region;   /* it begins at the left edge of an MCU */
    image_view pixels;   /* grey or RGB, of the region's size, with aligned rows */
} gpu_jpeg;

/* The scans of some JPEGs that have been encoded, without their stuffing. */
typedef struct {
    uint32_t first_word, bytes;
} gpu_scan;

typedef struct {
    const gpu_scan *places; /* on the host */
    const uint32_t *words;  /* on the device; the scans lie end to end there, in any order */
} gpu_scans;

/* NULL for success, or else words that live for ever: the runtime's own, or these. */
typedef const char *gpu_failure;

#define GPU_OUT_OF_MEMORY "out of memory"

/* Is asked about each step of a launch, in order, before any runs. `kernels` stands for those that
 * the step would pass through, and is the same number in every run of one build. */
typedef struct {
    bool (*admits)(void *context, size_t step, uint64_t kernels);
    void *context;
} gpu_gate;

/* Runs the steps that are `runs_on_host`, given in the host's memory. False if there is too little.
 */
typedef struct gpu_host {
    bool (*run)(const struct gpu_host *host, const image_step *steps, size_t count);
    int threads;
} gpu_host;

enum { GPU_NONE_SELECTED = -1 };

typedef struct {
    int version;
    const char *runtime; /* "CUDA", "HIP" */
    const char *targets; /* the code that it holds: "sm_90,compute_75", "gfx942,gfx90a" */

    /* Neither makes a context on any device. */
    gpu_failure (*count_devices)(int *count);
    gpu_failure (*describe)(int device, gpu_properties *properties);

    /* Memory on the device, or pinned on the host. Both are aligned to 256 bytes. */
    gpu_failure (*allocate)(int device, size_t bytes, bool on_host, void **memory);
    void (*release)(int device, void *memory, bool on_host);

    /* Small work is cut finely enough for so many `processors`. `host` outlives the queue. */
    gpu_failure (*open_queue)(int device, int processors, bool timed, const gpu_host *host,
                              gpu_queue **queue);
    void (*close_queue)(gpu_queue *queue);

    /* These five return before the work is done. */
    gpu_failure (*transfer)(gpu_queue *queue, gpu_activity direction, void *to, const void *from,
                            size_t bytes);
    gpu_failure (*zero)(gpu_queue *queue, void *memory, size_t bytes);
    /* After the next wait, `refused` is nonzero for each JPEG that libjpeg-turbo might decode in
     * another way or not at all, and whose pixels are of no use. At most one call between waits. */
    gpu_failure (*decode)(gpu_queue *queue, const gpu_jpeg *jpegs, size_t count,
                          const uint32_t **refused);
    /* Encodes one or more images for which jpeg_can_be_written(). `encoded` is good from the next
     * wait until the next call. At most one call between waits. */
    gpu_failure (*encode)(gpu_queue *queue, const jpeg_coding *coding, const image_view *images,
                          size_t count, gpu_scans *encoded);
    /* Runs the steps of a whole batch, wave by wave. It has taken a copy of them, and of their
     * operations and constants, when it returns. It waits for all that comes before a step of
     * the host's. A call that `gate` stops has done nothing, and succeeds. There need be no gate.
     */
    gpu_failure (*launch)(gpu_queue *queue, const image_step *steps, size_t count,
                          const gpu_gate *gate);

    /* Waits for all the work so far. A timed queue gives its spans, valid until its next call. */
    gpu_failure (*wait)(gpu_queue *queue, const gpu_span **spans, size_t *span_count);

    /* For sharing a device with other libraries. Any call above selects its device for the thread,
     * and so for them too; select() does only that, and returns the one that was selected before.
     * A thread begins with GPU_NONE_SELECTED, which is not device 0: to select a device makes a
     * context there, which takes time and memory. Events belong to the selected device, and mark()
     * makes one if `*event` is NULL. */
    int (*select)(int device);
    int (*selected)(void);
    gpu_failure (*wait_for_device)(void); /* for every library's streams, and those destroyed */
    gpu_stream *(*stream_of)(const gpu_queue *queue); /* that its work goes to */
    /* Sends that to another library's stream, or for NULL to the queue's own. The caller sees to it
     * that each stream follows the queue's earlier work. */
    void (*use_stream)(gpu_queue *queue, gpu_stream *const *stream);
    bool (*is_capturing)(gpu_stream *stream); /* its work is kept for a graph, and not run */
    gpu_failure (*mark)(gpu_stream *stream, gpu_event **event);
    gpu_failure (*follow)(gpu_stream *stream, gpu_event *event);
    bool (*has_passed)(gpu_event *event);
    gpu_failure (*wait_for_event)(gpu_event *event);
    void (*free_event)(gpu_event *event);
} gpu_backend;
