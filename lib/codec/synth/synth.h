/* Images made from the seed alone: `synth:KIND,size=WxH,channels=N,dtype=TYPE,count=N`. */
#pragma once

#include "lib/base/buffer.h"

#define SYNTH_PREFIX "synth:"

enum { SYNTH_MAX_VALUES = 32 };

typedef enum {
    SYNTH_NOISE,
    SYNTH_GRADIENT,
    SYNTH_CHECKER,
    SYNTH_PHOTO,
    SYNTH_FLAT,
    SYNTH_IMPULSE,
    SYNTH_EXTREMES
} synth_kind;

/* Each list multiplies the number of variants, and each variant has `count` images. */
typedef struct {
    synth_kind kind;
    struct {
        int width, height;
    } sizes[SYNTH_MAX_VALUES];
    int channels[SYNTH_MAX_VALUES], types[SYNTH_MAX_VALUES];
    int size_count, channel_count, type_count;
    uint32_t count;
} synth_matrix;

typedef struct {
    char description[80]; /* with one value for each key */
    char stem[48];        /* of its images' names */
} synth_variant;

/* Reads a description up to its end or first newline. */
bool synth_parse(const char *description, synth_matrix *matrix, roccv_error *error);

int synth_variant_count(const synth_matrix *matrix);
synth_variant synth_variant_at(const synth_matrix *matrix, int index);

/* Appends the bytes that stand for the file of a variant's image, and that decide its pixels. */
bool synth_define(byte_buffer *definition, const char *description, uint32_t number, uint64_t seed,
                  roccv_error *error);
