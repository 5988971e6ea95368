/* What the user asks of an encoder: --quality, the options in --format, and --keep. */
#pragma once

#include "lib/roccv.h"

typedef enum {
    OPTION_CHROMA,
    OPTION_PROGRESSIVE,
    OPTION_LOSSLESS,
    OPTION_BITS,
    OPTION_EFFORT,
    ENCODER_OPTIONS
} encoder_option;

enum { KEEP_EXIF = 1, KEEP_GPS = 2, KEEP_XMP = 4 };

/* Zeroed, nothing is asked. */
typedef struct {
    int quality;
    unsigned given; /* a bit for each option */
    int values[ENCODER_OPTIONS];
    unsigned keeps;
} encoding_choice;

static inline int encoding_value(const encoding_choice *choice, encoder_option option, int usual)
{
    return choice->given >> option & 1 ? choice->values[option] : usual;
}

/* Reads ",chroma=444,progressive=1", or nothing. `taken` has a bit for each option of the format.
 */
bool encoding_read_options(encoding_choice *choice, const char *text, const char *format,
                           unsigned taken, roccv_error *error);

/* Reads "exif,gps,xmp", or NULL. */
bool encoding_read_keeps(encoding_choice *choice, const char *text, roccv_error *error);
