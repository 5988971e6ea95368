/* The path and format of each result, mask and tar. */
#include "lib/sink/destination.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/sample/input.h"
#include "lib/sink/output_name.h"

static const char *own_extension(input_entry input)
{
    if (input.found_extension)
        return input.found_extension;
    return input_has_extension(input) ? path_extension(input.name) : ".npy";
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

static const char *view_of(const destination *plan, result_number number)
{
    return roccv_pipeline_view(plan->traits.pipeline, number.view);
}

typedef struct {
    char text[48];
} copy_mark;

/* What tells the result from the others of its name. */
static copy_mark mark_copy(const destination *plan, input_entry input, result_number number)
{
    copy_mark mark = {""};
    char *end = mark.text, *limit = end + sizeof mark.text;
    const input_survey *survey = input.survey;
    if (survey && survey->suffix)
        end += snprintf(end, (size_t)(limit - end), "-%08" PRIx32, survey->suffix);
    if (survey && survey->tiles.across.length) {
        image_rect tile = grid_tile(survey->tiles, number.copy % input_tiles(input));
        end += snprintf(end, (size_t)(limit - end), "-x%d-y%d", tile.x, tile.y);
    }
    if (plan->traits.copies > 1)
        snprintf(end, (size_t)(limit - end), "-%d", number.copy / input_tiles(input));
    return mark;
}

static const result_size *size_of(const destination *plan, input_entry input, result_number number)
{
    int views = roccv_pipeline_view_count(plan->traits.pipeline);
    return input.survey && input.survey->sizes
               ? &input.survey->sizes[number.copy * views + number.view]
               : NULL;
}

bool destination_names(const destination *plan, input_entry input, result_number number)
{
    const result_size *size = size_of(plan, input, number);
    return !(input.survey && input.survey->is_nameless) && (!size || size->width > 0);
}

static bool fill_in_facts(const destination *plan, input_entry whole, result_number number,
                          char *pattern, roccv_error *error)
{
    const result_size *size = size_of(plan, whole, number);
    char width[8], height[8];
    snprintf(width, sizeof width, "%d", size ? size->width : 0);
    snprintf(height, sizeof height, "%d", size ? size->height : 0);
    return (!size || (output_fill_in(pattern, WIDTH_PLACEHOLDER, width, error) &&
                      output_fill_in(pattern, HEIGHT_PLACEHOLDER, height, error))) &&
           (plan->splits.count == 0 ||
            output_fill_in(pattern, SPLIT_PLACEHOLDER,
                           splits_choose(&plan->splits, whole.name, plan->traits.seed), error));
}

static int count_steps_up(const char *path)
{
    int count = 0;
    for (const char *at = path; (at = strstr(at, "../")); at++)
        count += at == path || at[-1] == '/';
    return count;
}

/* `whole` is the sample's own entry, and `input` that of the part. Its name goes in last, so that
 * it stays text. */
static bool name_by_pattern(const destination *plan, const char *pattern, input_entry whole,
                            input_entry input, result_number number, const char *extension,
                            char *name, roccv_error *error)
{
    char filled[PATH_MAX], stem[PATH_MAX];
    return output_name_view(*pattern ? pattern : "{stem}", view_of(plan, number), filled, error) &&
           fill_in_facts(plan, whole, number, filled, error) &&
           side_path(filled, input, stem, error) &&
           path_print(name, error, "%s%s%s", stem, mark_copy(plan, input, number).text,
                      extension) &&
           (count_steps_up(name) <= count_steps_up(filled) ||
            FAIL(error, ROCCV_BAD_INPUT, "the name %s would lead out of the output's folder",
                 input.name));
}

bool destination_name(const destination *plan, input_entry input, result_number number,
                      const char *extension, char *name, roccv_error *error)
{
    return name_by_pattern(plan, "", input, input, number, extension, name, error);
}

static bool path_in_folder(const destination *plan, bool is_mask, input_entry whole,
                           input_entry input, result_number number, const char *extension,
                           char *path, roccv_error *error)
{
    char name[PATH_MAX];
    return name_by_pattern(plan, is_mask ? plan->mask_pattern : plan->pattern, whole, input, number,
                           extension, name, error) &&
           path_print(path, error, "%s/%s", is_mask ? plan->masks : plan->path, name);
}

/* WebDataset ends a sample's key at the first dot, so only a member's stem may keep its dots. A
 * copy is a sample of its own, and a view is a member: `view` may be NULL. */
static bool name_in_tar(input_entry input, copy_mark copy, const char *view, const char *extension,
                        char *name, roccv_error *error)
{
    const char *stem_end = input_stem_end(input);
    const char *key_end = input.kind == INPUT_MEMBER && !input.found_extension
                              ? input.name + input.key_length
                              : stem_end;
    if (!path_print(name, error, "%.*s%s%s%s%.*s%s", (int)(key_end - input.name), input.name,
                    copy.text, view ? "." : "", view ? view : "", (int)(stem_end - key_end),
                    key_end, extension))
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

/* Numbers stay in their own format if that is sure to keep them. */
static const char *extension_of(const destination *plan, const input_sample *sample,
                                const sample_part *part)
{
    const char *own = own_extension(part_input(sample, part));
    const image_codec *codec = codec_for_extension(own);
    if (part->role == ROLE_PICTURE)
        return plan->codec ? plan->extension : default_extension(&plan->traits, own);
    if (part->role == ROLE_CARRIED)
        return path_extension(part->name);
    return codec->is_array || codec == &png_codec ||
                   (codec->encodes_measurements && part->role == ROLE_DEPTH)
               ? own
               : ".png";
}

const image_codec *destination_part_codec(const destination *plan, const input_sample *sample,
                                          const sample_part *part)
{
    return part->role == ROLE_PICTURE ? destination_codec(plan, part_input(sample, part))
           : part->name               ? codec_for_extension(extension_of(plan, sample, part))
                                      : &png_codec;
}

/* A sample's other files are named by its key and their suffix. A tar's pictures are each named as
 * if they were alone. */
bool destination_of(const destination *plan, const input_sample *sample, const sample_part *part,
                    result_number number, char *path, roccv_error *error)
{
    if (!part ? plan->is_one_mask : plan->kind != TO_FOLDER && plan->kind != TO_TARS)
        return path_print(path, error, "%s", part ? plan->path : plan->masks);
    if (!destination_names(plan, sample->input, number))
        return FAIL(error, ROCCV_BAD_INPUT, "it has changed since the job began");
    if (!part)
        return path_in_folder(plan, true, sample->input, sample->input, number, ".png", path,
                              error);
    input_entry input = part_input(sample, part);
    const char *ending = extension_of(plan, sample, part);
    char key[PATH_MAX], suffix[PATH_MAX];
    if (!part->is_first && !(part->role == ROLE_PICTURE && input.kind == INPUT_MEMBER)) {
        const char *own = part_suffix(sample, part), *end = path_extension(part->name);
        if (!path_print(key, error, "%.*s", input.key_length, input.name) ||
            !path_print(suffix, error, "%.*s%s", end > own ? (int)(end - own) : 0, own, ending))
            return false;
        input.name = key;
        input.found_extension = "";
        ending = suffix;
    }
    return plan->kind == TO_TARS
               ? name_in_tar(input, mark_copy(plan, input, number),
                             part->role == ROLE_CARRIED ? NULL : view_of(plan, number), ending,
                             path, error)
               : path_in_folder(plan, false, sample->input, input, number, ending, path, error);
}

bool destination_stack(const destination *plan, int index, char *path, roccv_error *error)
{
    return output_name_view(plan->path,
                            strstr(plan->typed, VIEW_PLACEHOLDER)
                                ? view_of(plan, (result_number){.view = index})
                                : NULL,
                            path, error);
}

int destination_tar_size(const roccv_output_options *options)
{
    if (destination_kind_of(options) != TO_TARS || !output_counter(options->path))
        return 0;
    return options->tar_size ? options->tar_size : ROCCV_DEFAULT_TAR_SIZE;
}

uint64_t destination_tar_number(const destination *plan, input_entry input)
{
    return plan->tar_size ? input.place / (uint64_t)plan->tar_size : 0;
}

bool destination_tar(const destination *plan, uint64_t number, char *path, roccv_error *error)
{
    const char *counter = plan->tar_size ? output_counter(plan->path) : NULL;
    if (!counter)
        return path_print(path, error, "%s", plan->path);
    char *rest;
    int width = (int)strtol(counter + 1, &rest, 10);
    return path_print(path, error, "%.*s%0*" PRIu64 "%s", (int)(counter - plan->path), plan->path,
                      width, number, rest + 1);
}

bool destination_is_others(const destination *plan, input_entry input)
{
    roccv_shard shard = plan->inputs->options.shard;
    return shard.block &&
           destination_tar_number(plan, input) % (uint64_t)shard.count != (uint64_t)shard.index;
}
