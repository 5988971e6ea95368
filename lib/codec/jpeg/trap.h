/* libjpeg reports by calling back, and must not be returned to after an error. */
#pragma once

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include "lib/base/error.h"

typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    roccv_error *error;
    bool ran_out; /* of bytes; that is harmless if only the end marker is missing */
} jpeg_trap;

struct jpeg_error_mgr *jpeg_set_trap(jpeg_trap *trap, roccv_error *error);

/* For our own code that libjpeg has called. The trap's error is filled in first. */
static inline _Noreturn void jpeg_escape(jpeg_trap *trap)
{
    longjmp(trap->escape, 1);
}

/* Encoders and cameras fill the space after a scan with one of two bytes. */
static inline bool jpeg_is_filler(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bytes[i] != 0 && bytes[i] != 0xff)
            return false;
    return true;
}

#define JPEG_ENDS_EARLY "damaged or truncated JPEG: its data ends early"
#define JPEG_LEFT_OVER "damaged JPEG: its data does not end where its pixels do"
