/* The path and format of each result, mask and tar. */
#include "lib/sink/destination.h"

#include <stdlib.h>

#include "lib/sample/input.h"
#include "lib/sink/output_name.h"

static const char *own_extension(input_entry input)
{
    if (input.found_extension)
        return input.found_extension;
    return input.kind == INPUT_FILE || input.kind == INPUT_MEMBER ? path_extension(input.name)
                                                                  : ".npy";
}

/* An input's own extension stays if its format can hold the result. */
static const char *default_extension(const result_traits *traits, const char *own)
{
    const result_format *format = &traits->format;
    const image_codec *codec = codec_for_extension(own);
    if (codec_holds_arrays(codec))
        return own;
    if ((format->type != TYPE_U8 && format->type != TYPE_U16) || format->planar ||
        format->normalised)
        return ".npy";
    bool can_hold = codec && codec->encode && !format->thresholded &&
                    !(format->is_coded && codec->is_lossy) &&
                    !(traits->holds_classes && codec->is_always_lossy);
    return codec == &png_codec || can_hold ? own : ".png";
}

/* The stem, with the copy put in at `mark` if there are several, and then `extension`. */
static bool print_name(const destination *plan, input_entry input, const char *mark, int copy,
                       const char *extension, char *name, roccv_error *error)
{
    int before = (int)(mark - input.name), after = (int)(input_stem_end(input) - mark);
    return plan->traits.copies > 1
               ? path_print(name, error, "%.*s-%d%.*s%s", before, input.name, copy, after, mark,
                            extension)
               : path_print(name, error, "%.*s%s", before + after, input.name, extension);
}

bool destination_name(const destination *plan, input_entry input, int copy, const char *extension,
                      char *name, roccv_error *error)
{
    return print_name(plan, input, input_stem_end(input), copy, extension, name, error);
}

static bool path_in_folder(const destination *plan, part_role role, input_entry input, int copy,
                           const char *extension, char *path, roccv_error *error)
{
    const char *folder = role == ROLE_MASK ? plan->masks : plan->path;
    const char *pattern = role == ROLE_MASK ? plan->mask_pattern : plan->pattern;
    char name[PATH_MAX];
    if (!*pattern)
        return destination_name(plan, input, copy, extension, name, error) &&
               path_print(path, error, "%s/%s", folder, name);
    return side_path(pattern, input, name, error) &&
           (plan->traits.copies > 1
                ? path_print(path, error, "%s/%s-%d%s", folder, name, copy, extension)
                : path_print(path, error, "%s/%s%s", folder, name, extension));
}

/* WebDataset ends a sample's key at the first dot, so only a member's stem may keep its dots. */
static bool name_in_tar(const destination *plan, input_entry input, int copy, const char *extension,
                        char *name, roccv_error *error)
{
    const char *key_end =
        input.kind == INPUT_MEMBER ? path_suffixes(input.name) : input_stem_end(input);
    if (!print_name(plan, input, key_end, copy, extension, name, error))
        return false;
    for (const char *at = path_base(input.name); at < key_end; at++)
        if (*at == '.')
            name[at - input.name] = '_';
    return true;
}

const image_codec *destination_codec(const destination *plan, input_entry input)
{
    if (!plan->follows_inputs)
        return plan->codec;
    return codec_for_extension(default_extension(&plan->traits, own_extension(input)));
}

const char *destination_format(const destination *plan)
{
    if (plan->follows_inputs)
        return "auto";
    return plan->codec && !plan->codec->is_array ? *plan->codec->extensions + 1 : NULL;
}

bool destination_of(const destination *plan, part_role role, input_entry input, int copy,
                    char *path, roccv_error *error)
{
    if (role == ROLE_MASK)
        return plan->is_one_mask ? path_print(path, error, "%s", plan->masks)
                                 : path_in_folder(plan, role, input, copy, ".png", path, error);
    const char *extension =
        plan->codec ? plan->extension : default_extension(&plan->traits, own_extension(input));
    if (plan->kind == TO_TARS)
        return name_in_tar(plan, input, copy, extension, path, error);
    if (plan->kind != TO_FOLDER)
        return path_print(path, error, "%s", plan->path);
    return path_in_folder(plan, role, input, copy, extension, path, error);
}

int destination_tar_size(const roccv_output_options *options)
{
    if (destination_kind_of(options) != TO_TARS || !output_counter(options->path))
        return 0;
    return options->tar_size ? options->tar_size : ROCCV_DEFAULT_TAR_SIZE;
}

uint32_t destination_tar_number(const destination *plan, input_entry input)
{
    return plan->tar_size ? input.place / (uint32_t)plan->tar_size : 0;
}

bool destination_tar(const destination *plan, input_entry input, char *path, roccv_error *error)
{
    const char *counter = plan->tar_size ? output_counter(plan->path) : NULL;
    if (!counter)
        return path_print(path, error, "%s", plan->path);
    char *rest;
    int width = (int)strtol(counter + 1, &rest, 10);
    return path_print(path, error, "%.*s%0*u%s", (int)(counter - plan->path), plan->path, width,
                      destination_tar_number(plan, input), rest + 1);
}

static uint32_t tar_number_at(const destination *plan, size_t input)
{
    return destination_tar_number(plan, inputs_at(plan->inputs, input));
}

bool destination_visit(const destination *plan, part_role role, file_visitor *visit, void *context,
                       roccv_error *error)
{
    bool in_tars = role == ROLE_PICTURE && plan->tar_size;
    if (role == ROLE_MASK ? !destination_has_mask_folder(plan)
                          : !in_tars && plan->kind != TO_FOLDER)
        return true;
    char path[PATH_MAX];
    for (size_t i = 0; i < plan->inputs->count; i++) {
        if (in_tars && i > 0 && tar_number_at(plan, i) == tar_number_at(plan, i - 1))
            continue;
        input_entry input = inputs_at(plan->inputs, i);
        for (int copy = 0; copy < (in_tars ? 1 : plan->traits.copies); copy++)
            if (!(in_tars ? destination_tar(plan, input, path, error)
                          : destination_of(plan, role, input, copy, path, error)) ||
                !visit(context, path, error))
                return false;
    }
    return true;
}
