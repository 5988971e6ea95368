#include "lib/io/destination.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#define FORMAT_NAMES "png, jpg, webp, tiff, bmp, tga, ppm or npy"

/* 0 if there is no such file, with the cause in errno. Standard output counts as a pipe. */
static mode_t file_type(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0     ? S_IFIFO
           : stat(path, &status) == 0 ? status.st_mode & S_IFMT
                                      : 0;
}

destination_kind destination_kind_of(const char *path)
{
    if (!path)
        return TO_NOWHERE;
    mode_t type = file_type(path);
    const image_codec *codec = codec_for_extension(path_extension(path));
    if (type == S_IFDIR || (!codec && (type == 0 || type == S_IFREG)))
        return TO_FOLDER;
    return codec == &npy_codec ? TO_STACK : TO_FILE;
}

static bool check_writable(const image_codec *codec, const char *name, roccv_error *error)
{
    if (codec && codec->encode)
        return true;
    if (codec == &webp_codec || codec == &tiff_codec)
        return FAIL(error, ROCCV_BAD_USAGE, "%s", codec->refusal);
    return FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: the format must be " FORMAT_NAMES, name);
}

static bool choose_codec(destination *plan, const roccv_output_options *options, roccv_error *error)
{
    if (options->format) {
        snprintf(plan->extension, sizeof plan->extension, ".%s",
                 options->format + (options->format[0] == '.'));
        plan->codec = codec_for_extension(plan->extension);
        if (!check_writable(plan->codec, options->format, error))
            return false;
    }
    const image_codec *named = plan->kind == TO_FILE || plan->kind == TO_STACK
                                   ? codec_for_extension(path_extension(options->path))
                                   : NULL;
    if (!named)
        return true;
    if (plan->codec && plan->codec != named)
        return FAIL(error, ROCCV_BAD_USAGE, "--format %s contradicts the name %s", options->format,
                    options->path);
    plan->codec = named;
    return check_writable(named, options->path, error);
}

static bool check_traits(const destination *plan, roccv_error *error)
{
    bool is_picture = plan->codec && !plan->codec->is_array;
    if (is_picture && plan->traits.normalised)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "normalised values cannot be written as %s: write .npy, or look at them with "
                    "`roccv preview`",
                    plan->codec->name);
    if (!is_picture && plan->traits.bf16)
        return FAIL(error, ROCCV_BAD_USAGE, ".npy cannot hold bf16; convert to f16 or f32");
    return true;
}

/* Names that promise one file must not quietly become folders. */
static bool names_a_container(const char *path)
{
    static const char *const containers[] = {".tar", ".safetensors", ".npz", ".pt", ".zip", ".pdf"};
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (strcasecmp(path_extension(path), containers[i]) == 0)
            return true;
    return false;
}

static bool check_path(const destination *plan, const char *typed, roccv_error *error)
{
    mode_t type = file_type(plan->path);
    if (type == 0 && (errno == ENOTDIR || errno == ENAMETOOLONG))
        return FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: %s", typed, strerror(errno));
    if (plan->kind == TO_FOLDER && type == 0 && names_a_container(typed))
        return check_writable(NULL, typed, error);
    if (plan->kind == TO_FOLDER && type != 0 && type != S_IFDIR)
        return FAIL(error, ROCCV_BAD_USAGE, "%s is not a folder, and its extension names no format",
                    typed);

    /* A device such as /dev/null can take any number. */
    size_t results = plan->inputs->count * plan->traits.copies;
    if (plan->kind == TO_FILE && results > 1 && type != S_IFCHR)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "%s holds one image, but there are %zu results: give a folder or a .npy file",
                    typed, results);
    return true;
}

bool destination_plan(destination *plan, const roccv_output_options *options,
                      const input_list *inputs, const result_traits *traits, roccv_error *error)
{
    *plan = (destination){
        .kind = destination_kind_of(options->path), .traits = *traits, .inputs = inputs};
    if (options->path && !options->path[0])
        return FAIL(error, ROCCV_BAD_USAGE, "the output's name is empty");
    if (!choose_codec(plan, options, error))
        return false;
    return plan->kind == TO_NOWHERE ||
           (path_resolve(options->path, plan->path, error) && check_traits(plan, error) &&
            check_path(plan, options->path, error));
}

/* An input's own extension stays if its format can hold the result. */
static const char *default_extension(const result_traits *traits, input_kind kind, const char *own)
{
    const image_codec *codec = codec_for_extension(own);
    if (codec == &npy_codec)
        return own;
    if (kind != INPUT_FILE || traits->beyond_u16 || traits->planar || traits->normalised)
        return ".npy";
    return codec == &png_codec || (codec && codec->encode && !traits->thresholded) ? own : ".png";
}

bool destination_of(const destination *plan, size_t input, int copy, char *path,
                    const image_codec **codec, roccv_error *error)
{
    input_entry entry = inputs_at(plan->inputs, input);
    const char *own = entry.kind == INPUT_FILE ? path_extension(entry.name) : "";
    const char *extension =
        plan->codec ? plan->extension : default_extension(&plan->traits, entry.kind, own);
    *codec = plan->codec ? plan->codec : codec_for_extension(extension);
    if (plan->kind != TO_FOLDER)
        return path_print(path, error, "%s", plan->path);

    char suffix[16] = "";
    if (plan->traits.copies > 1)
        snprintf(suffix, sizeof suffix, "-%d", copy);
    return path_print(path, error, "%s/%.*s%s%s", plan->path,
                      (int)(strlen(entry.name) - strlen(own)), entry.name, suffix, extension);
}
