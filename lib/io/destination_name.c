/* The path and format of each result, mask and tar. */
#include "lib/io/destination.h"

#include <stdlib.h>

static bool is_named_as_a_file(input_entry input)
{
    return input.kind == INPUT_FILE || input.kind == INPUT_MEMBER;
}

/* Standard input has only its bytes to go by. */
static const char *own_extension(const input_list *inputs, input_entry input)
{
    static const char *const extensions[] = {".jpg", ".png", ".webp", ".tiff",
                                             ".bmp", ".tga", ".ppm",  ".npy"};
    if (input.kind != INPUT_STDIN)
        return is_named_as_a_file(input) ? path_extension(input.name) : ".npy";
    const image_codec *codec =
        codec_for_bytes(inputs->standard_input.data, inputs->standard_input.size);
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (codec == codec_for_extension(extensions[i]))
            return extensions[i];
    return "";
}

/* An input's own extension stays if its format can hold the result. */
static const char *default_extension(const result_traits *traits, const char *own)
{
    const image_codec *codec = codec_for_extension(own);
    if (codec == &npy_codec)
        return own;
    if (traits->beyond_u16 || traits->planar || traits->normalised)
        return ".npy";
    return codec == &png_codec || (codec && codec->encode && !traits->thresholded) ? own : ".png";
}

static const char *stem_end(input_entry input)
{
    return is_named_as_a_file(input) ? path_extension(input.name) : strchr(input.name, '\0');
}

/* The stem, with the copy put in at `mark` if there are several, and then `extension`. */
static bool print_name(const destination *plan, input_entry input, const char *mark, int copy,
                       const char *extension, char *name, roccv_error *error)
{
    int before = (int)(mark - input.name), after = (int)(stem_end(input) - mark);
    return plan->traits.copies > 1
               ? path_print(name, error, "%.*s-%d%.*s%s", before, input.name, copy, after, mark,
                            extension)
               : path_print(name, error, "%.*s%s", before + after, input.name, extension);
}

bool destination_name(const destination *plan, size_t input, int copy, const char *extension,
                      char *name, roccv_error *error)
{
    input_entry entry = inputs_at(plan->inputs, input);
    return print_name(plan, entry, stem_end(entry), copy, extension, name, error);
}

/* WebDataset ends a sample's key at the first dot, so only a member's stem may keep its dots. */
static bool name_in_tar(const destination *plan, input_entry input, int copy, const char *extension,
                        char *name, roccv_error *error)
{
    const char *key_end = input.kind == INPUT_MEMBER ? path_suffixes(input.name) : stem_end(input);
    if (!print_name(plan, input, key_end, copy, extension, name, error))
        return false;
    for (const char *at = path_base(input.name); at < key_end; at++)
        if (*at == '.')
            name[at - input.name] = '_';
    return true;
}

bool destination_of(const destination *plan, size_t input, int copy, char *path,
                    const image_codec **codec, roccv_error *error)
{
    input_entry entry = inputs_at(plan->inputs, input);
    const char *extension =
        plan->codec ? plan->extension
                    : default_extension(&plan->traits, own_extension(plan->inputs, entry));
    *codec = plan->codec ? plan->codec : codec_for_extension(extension);
    if (plan->kind == TO_TARS)
        return name_in_tar(plan, entry, copy, extension, path, error);
    if (plan->kind != TO_FOLDER)
        return path_print(path, error, "%s", plan->path);
    char name[PATH_MAX];
    return destination_name(plan, input, copy, extension, name, error) &&
           path_print(path, error, "%s/%s", plan->path, name);
}

bool destination_of_mask(const destination *plan, size_t input, int copy, char *path,
                         roccv_error *error)
{
    char name[PATH_MAX];
    if (plan->is_one_mask)
        return path_print(path, error, "%s", plan->masks);
    return destination_name(plan, input, copy, ".png", name, error) &&
           path_print(path, error, "%s/%s", plan->masks, name);
}

/* Where a base name has %d, %05d or the like; or NULL. */
static const char *find_counter(const char *path)
{
    for (const char *at = path_base(path); (at = strchr(at, '%')); at++) {
        size_t digits = strspn(at + 1, "0123456789");
        if (digits <= 3 && at[1 + digits] == 'd')
            return at;
    }
    return NULL;
}

int destination_tar_size(const roccv_output_options *options)
{
    if (destination_kind_of(options) != TO_TARS || !find_counter(options->path))
        return 0;
    return options->tar_size ? options->tar_size : ROCCV_DEFAULT_TAR_SIZE;
}

uint32_t destination_tar_number(const destination *plan, input_entry input)
{
    return plan->tar_size ? input.place / (uint32_t)plan->tar_size : 0;
}

bool destination_tar(const destination *plan, input_entry input, char *path, roccv_error *error)
{
    const char *counter = plan->tar_size ? find_counter(plan->path) : NULL;
    if (!counter)
        return path_print(path, error, "%s", plan->path);
    char *rest;
    int width = (int)strtol(counter + 1, &rest, 10);
    return path_print(path, error, "%.*s%0*u%s", (int)(counter - plan->path), plan->path, width,
                      destination_tar_number(plan, input), rest + 1);
}
