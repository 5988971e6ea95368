/* The options that the command and Python share, and the kinds of value that options take. */
#include "lib/roccv/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/error.h"

bool roccv_refuse(roccv_setting s, const char *expected)
{
    return FAIL(s.error, ROCCV_BAD_USAGE, "%s must be %s, not '%s'", s.name, expected, s.text);
}

bool roccv_set_text(roccv_setting s)
{
    *(const char **)s.field = s.text;
    return *s.text || roccv_refuse(s, "given a value");
}

static bool read_whole(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0;
}

bool roccv_set_int(roccv_setting s)
{
    uint64_t number;
    char expected[64];
    snprintf(expected, sizeof expected, "a whole number from %.0f to %.0f", s.option->min,
             s.option->max);
    bool fits = read_whole(s.text, &number) && (double)number >= s.option->min &&
                (double)number <= s.option->max;
    *(int *)s.field = (int)number;
    return fits || roccv_refuse(s, expected);
}

bool roccv_set_u64(roccv_setting s)
{
    char expected[64];
    snprintf(expected, sizeof expected, "a whole number from %.0f to 2^64 - 1", s.option->min);
    return (read_whole(s.text, s.field) && (double)*(uint64_t *)s.field >= s.option->min) ||
           roccv_refuse(s, expected);
}

bool roccv_set_choice(roccv_setting s)
{
    for (int i = 0; s.option->choices[i]; i++)
        if (strcasecmp(s.text, s.option->choices[i]) == 0) {
            *(int *)s.field = i;
            return true;
        }
    return roccv_refuse(s, roccv_list_words(s.option->choices).text);
}

bool roccv_set_device(roccv_setting s)
{
    uint64_t index = 0;
    bool is_numbered =
        strncasecmp(s.text, "gpu:", 4) == 0 && read_whole(s.text + 4, &index) && index <= INT16_MAX;
    bool is_any = strcasecmp(s.text, "gpu") == 0, is_cpu = strcasecmp(s.text, "cpu") == 0;
    *(roccv_device *)s.field = (roccv_device){is_numbered || is_any ? ROCCV_DEVICE_GPU
                                              : is_cpu              ? ROCCV_DEVICE_CPU
                                                                    : ROCCV_DEVICE_AUTO,
                                              (int)index, is_any};
    return is_numbered || is_any || is_cpu || strcasecmp(s.text, "auto") == 0 ||
           roccv_refuse(s, "auto, cpu, gpu or gpu:N");
}

static bool set_background(roccv_setting s)
{
    return roccv_background_parse(s.text, s.field) ||
           roccv_refuse(s, "white, black, none or R:G:B, each from 0 to 255");
}

static bool set_layout(roccv_setting s)
{
    *(bool *)s.field = strcasecmp(s.text, "chw") == 0;
    return *(bool *)s.field || strcasecmp(s.text, "hwc") == 0 || roccv_refuse(s, "hwc or chw");
}

#define IN_JOB(field) offsetof(roccv_job, field)

const roccv_option roccv_seed_table[] = {
    {"seed", "N", "the seed of all random parameters (default 0)", IN_JOB(seed), roccv_set_u64},
    {0},
};

const roccv_option roccv_decode_table[] = {
    {"color", "MODE", "rgb, gray, rgba, keep or index (default: rgb for tensors, else keep)",
     IN_JOB(decode.color), roccv_set_choice, .choices = roccv_color_names},
    {"dtype", "TYPE", "u8 (default), f32 from 0 to 1, or keep", IN_JOB(decode.depth),
     roccv_set_choice, .choices = roccv_depth_names},
    {"profile", "MODE",
     "keep or srgb (default: srgb only where the output cannot hold an ICC profile)",
     IN_JOB(decode.profile), roccv_set_choice, .choices = roccv_profile_names},
    {"background", "COLOR", "what alpha is blended over: white (default), black, R:G:B or none",
     IN_JOB(decode.background), set_background},
    {"input-layout", "ORDER", "the axes of .npy inputs: hwc (default) or chw",
     IN_JOB(decode.planar_arrays), set_layout},
    {"no-orient", NULL, "ignore EXIF orientation", IN_JOB(decode.no_orient)},
    {"fast-decode", NULL, "decode JPEGs at a reduced size before downscaling; this changes pixels",
     IN_JOB(decode.fast_decode)},
    {"max-pixels", "N", "refuse a larger image at any stage (default 268435456)",
     IN_JOB(decode.max_pixels), roccv_set_u64, .min = 1, .is_limit = true},
    {0},
};

const roccv_option roccv_engine_table[] = {
    {"device", "DEVICE", "auto (default), cpu, gpu or gpu:N", IN_JOB(engine.device),
     roccv_set_device, .is_limit = true},
    {"decode", "DEVICE", "where JPEGs are decoded: auto (default), cpu or gpu",
     IN_JOB(engine.decoder), roccv_set_choice, .choices = roccv_decoder_names, .is_limit = true},
    {"threads", "N", "worker threads (default: this process's share of the cores)",
     IN_JOB(engine.threads), roccv_set_int, 1, 1024, .is_limit = true},
    {"batch", "N", "images that go to the GPU together (default 256)", IN_JOB(engine.batch),
     roccv_set_int, 1, 1 << 20, .is_limit = true},
    {"cpu", "LEVEL", "use at most scalar, portable, avx2 or avx512", IN_JOB(engine.cpu),
     roccv_set_choice, .choices = roccv_cpu_names, .is_limit = true},
    {"no-fuse", NULL, "turn off kernel fusion", IN_JOB(engine.no_fuse)},
    {0},
};

const roccv_option *roccv_find_option(const char *name, bool *is_opposite)
{
    static const roccv_option *const tables[] = {roccv_seed_table, roccv_decode_table,
                                                 roccv_engine_table};
    char negated[32];
    snprintf(negated, sizeof negated, "no-%s", name);
    for (char *at = negated; (at = strchr(at, '_'));)
        *at = '-';
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const roccv_option *option = tables[i]; option->name; option++)
            if ((*is_opposite = strcmp(option->name, negated) == 0) ||
                strcmp(option->name, negated + strlen("no-")) == 0)
                return option;
    return NULL;
}
