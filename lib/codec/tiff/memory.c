#ifdef ROCCV_HAVE_TIFF
#include "lib/codec/tiff/memory.h"

#include <pthread.h>
#include <stdio.h>

#include "lib/codec/codec.h"

static tmsize_t read_bytes(thandle_t handle, void *bytes, tmsize_t size)
{
    tiff_memory *memory = handle;
    size_t left = memory->position < memory->size ? memory->size - memory->position : 0;
    size_t count = (size_t)size < left ? (size_t)size : left;
    memory->ran_out |= count < (size_t)size && !memory->output;
    if (count > 0)
        memcpy(bytes, memory->bytes + memory->position, count);
    memory->position += count;
    return (tmsize_t)count;
}

static tmsize_t write_bytes(thandle_t handle, void *bytes, tmsize_t size)
{
    tiff_memory *memory = handle;
    byte_buffer *output = memory->output;
    size_t end = memory->position + (size_t)size;
    if (end > output->size) {
        size_t growth = end - output->size;
        void *added = buffer_extend(output, growth, &memory->first_error);
        if (!added)
            return -1;
        memset(added, 0, growth);
    }
    memcpy(output->data + memory->position, bytes, (size_t)size);
    memory->bytes = output->data;
    memory->size = output->size;
    memory->position = end;
    return size;
}

static toff_t seek(thandle_t handle, toff_t offset, int origin)
{
    tiff_memory *memory = handle;
    memory->position = offset + (origin == SEEK_CUR   ? memory->position
                                 : origin == SEEK_END ? memory->size
                                                      : 0);
    return memory->position;
}

static toff_t measure(thandle_t handle)
{
    return ((const tiff_memory *)handle)->size;
}

static int close_nothing(thandle_t handle)
{
    (void)handle;
    return 0;
}

__attribute__((format(printf, 2, 0))) static void note_error(tiff_memory *memory,
                                                             const char *format, va_list arguments)
{
    char cause[256];
    vsnprintf(cause, sizeof cause, format, arguments);
    if (memory->first_error.status == ROCCV_OK)
        error_set(&memory->first_error, ROCCV_BAD_INPUT, "damaged or unsupported TIFF: %s", cause);
}

/* A decoder's warning means made-up pixels, such as a fax's line of the wrong length, unless it is
 * one of these. What libjpeg says of a strip is judged by our own check of it. */
static bool is_harmless(const char *module, const char *format)
{
    static const char *const harmless[] = {"Old-style LZW",
                                           "not terminated with EOI code",
                                           "exceeds expected dimensions",
                                           "progressive mode",
                                           "old-style JPEG",
                                           "ubsampling",
                                           "fractional scanline"};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (strstr(format, harmless[i]))
            return true;
    return module && strcmp(module, "JPEGLib") == 0;
}

__attribute__((format(printf, 4, 0))) static int
on_error(TIFF *tiff, void *memory, const char *module, const char *format, va_list arguments)
{
    (void)tiff;
    (void)module;
    note_error(memory, format, arguments);
    return true;
}

__attribute__((format(printf, 4, 0))) static int
on_warning(TIFF *tiff, void *memory, const char *module, const char *format, va_list arguments)
{
    (void)tiff;
    if (((const tiff_memory *)memory)->is_at_pixels && !is_harmless(module, format))
        note_error(memory, format, arguments);
    return true;
}

#ifdef TIFFLIB_MAJOR_VERSION /* which came in 4.5, with handlers for each file */
static TIFF *open_with_handlers(tiff_memory *memory, const char *mode)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options) {
        error_set_no_memory(&memory->first_error);
        return NULL;
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, memory);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, memory);
    TIFF *tiff = TIFFClientOpenExt("image", mode, memory, read_bytes, write_bytes, seek,
                                   close_nothing, measure, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return tiff;
}
#else
/* The handlers are the whole process's, and so they hear of other libraries' files too. */
static _Thread_local thandle_t in_use;

__attribute__((format(printf, 3, 0))) static void
on_any_error(thandle_t handle, const char *module, const char *format, va_list arguments)
{
    if (handle && handle == in_use)
        on_error(NULL, handle, module, format, arguments);
}

__attribute__((format(printf, 3, 0))) static void
on_any_warning(thandle_t handle, const char *module, const char *format, va_list arguments)
{
    if (handle && handle == in_use)
        on_warning(NULL, handle, module, format, arguments);
}

static void set_handlers(void)
{
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(on_any_error);
    TIFFSetWarningHandlerExt(on_any_warning);
}

static TIFF *open_with_handlers(tiff_memory *memory, const char *mode)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_handlers);
    in_use = memory;
    return TIFFClientOpen("image", mode, memory, read_bytes, write_bytes, seek, close_nothing,
                          measure, NULL, NULL);
}
#endif

static bool open_handle(tiff_memory *memory, const char *mode, roccv_error *error)
{
    memory->tiff = open_with_handlers(memory, mode);
    return memory->tiff || tiff_fail(memory, error);
}

bool tiff_open_bytes(tiff_memory *memory, const uint8_t *bytes, size_t size, roccv_error *error)
{
    *memory = (tiff_memory){.bytes = bytes, .size = size};
    return open_handle(memory, "r", error);
}

bool tiff_open_buffer(tiff_memory *memory, byte_buffer *output, roccv_error *error)
{
    *memory = (tiff_memory){.output = output};
    return open_handle(memory, "w", error);
}

void tiff_begin_pixels(tiff_memory *memory)
{
#ifndef TIFFLIB_MAJOR_VERSION
    in_use = memory;
#endif
    memory->first_error.status = ROCCV_OK;
    memory->ran_out = false;
    memory->is_at_pixels = true;
}

bool tiff_fail(const tiff_memory *memory, roccv_error *error)
{
    if (memory->ran_out)
        return FAIL_TRUNCATED(error);
    if (memory->first_error.status == ROCCV_OK)
        return FAIL(error, ROCCV_BAD_INPUT, "damaged TIFF");
    *error = memory->first_error;
    return false;
}

void tiff_close(tiff_memory *memory)
{
    if (memory->tiff)
        TIFFClose(memory->tiff);
}
#endif
