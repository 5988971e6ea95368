/* What travels from an input file to its output beside the pixels. */
#pragma once

#include "lib/roccv.h"

/* Zeroed, there is none. */
typedef struct {
    const uint8_t *icc;
    size_t icc_size;
    double dpi_x, dpi_y;
} image_metadata;

/* The colours that class numbers stand for. Zeroed, there are none. */
typedef struct {
    const uint8_t (*colors)[4]; /* 256 of RGBA */
    int size;                   /* how many the file listed */
} image_palette;
