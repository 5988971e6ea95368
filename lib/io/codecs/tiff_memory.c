#ifdef ROCCV_HAVE_TIFF
#include "lib/io/codecs/tiff_memory.h"

#include <stdio.h>

#include "lib/io/codec.h"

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

/* Warnings come here too, with no `context`. */
__attribute__((format(printf, 4, 0))) static int
on_message(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments)
{
    (void)tiff;
    (void)module;
    roccv_error *first = context;
    if (first && first->status == ROCCV_OK) {
        char cause[256];
        vsnprintf(cause, sizeof cause, format, arguments);
        error_set(first, ROCCV_BAD_INPUT, "damaged or unsupported TIFF: %s", cause);
    }
    return 1;
}

static bool open_handle(tiff_memory *memory, const char *mode, roccv_error *error)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return FAIL_NO_MEMORY(error);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_message, &memory->first_error);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_message, NULL);
    memory->tiff = TIFFClientOpenExt("image", mode, memory, read_bytes, write_bytes, seek,
                                     close_nothing, measure, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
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
