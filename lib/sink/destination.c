/* What the output options mean, and whether they make sense together. */
#include "lib/sink/destination.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/tar.h"
#include "lib/codec/encode.h"
#include "lib/resume/record_file.h"
#include "lib/sink/output_name.h"

const struct record_output record_outputs[RECORD_OUTPUTS] = {
    {"manifest", offsetof(roccv_output_options, manifest)},
    {"report", offsetof(roccv_output_options, report)},
    {"trace", offsetof(roccv_output_options, trace)},
    {"labels", offsetof(roccv_output_options, labels)},
    {"boxes", offsetof(roccv_output_options, boxes)},
    {"measures", offsetof(roccv_output_options, measures)},
    {"report", offsetof(roccv_output_options, more_reports[0])},
    {"report", offsetof(roccv_output_options, more_reports[1])},
    {"report", offsetof(roccv_output_options, more_reports[2])},
    {"report", offsetof(roccv_output_options, more_reports[3])}};

bool roccv_writes_anything(const roccv_output_options *options)
{
    for (int i = 0; i < RECORD_OUTPUTS; i++)
        if (*record_output_path(options, i) && *record_output_path(options, i) != options->labels)
            return true;
    return options->path || options->masks;
}

/* 0 if there is no such file, with the cause in errno. A descriptor counts as a pipe. */
static mode_t file_type(const char *path)
{
    struct stat status;
    return path_leads_to_descriptor(path) >= 0 ? S_IFIFO
           : stat(path, &status) == 0          ? status.st_mode & S_IFMT
                                               : 0;
}

/* The output's extension, without its dot. A pipe with none takes --format for one. */
static const char *output_suffix(const roccv_output_options *options)
{
    const char *suffix = path_extension(options->path);
    if (!*suffix && options->format && file_type(options->path) == S_IFIFO)
        suffix = options->format;
    return suffix + (*suffix == '.');
}

destination_kind destination_kind_of(const roccv_output_options *options)
{
    if (!options->path)
        return TO_NOWHERE;
    mode_t type = file_type(options->path);
    const char *suffix = output_suffix(options);
    if (type == S_IFDIR || output_pattern(options->path))
        return TO_FOLDER;
    if (strcasecmp(suffix, "npy") == 0 || strcasecmp(suffix, "safetensors") == 0)
        return TO_STACK;
    if (strcasecmp(suffix, "tar") == 0)
        return TO_TARS;
    bool is_image = codec_for_output(path_extension(options->path));
    return is_image || (type != 0 && type != S_IFREG) ? TO_FILE : TO_FOLDER;
}

static bool check_writable(const image_codec *codec, const char *name, roccv_error *error)
{
    if (codec && codec->encode)
        return !codec->can_encode || codec->can_encode(error) || blame_the_command(error);
    if (codec && codec->is_left_out)
        return FAIL(error, ROCCV_BAD_USAGE, "%s", codec->refusal);
    return FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: the format must be %s", name,
                roccv_format_names().text);
}

static bool choose_codec(destination *plan, const roccv_output_options *options, roccv_error *error)
{
    const char *format = options->format ? options->format + (options->format[0] == '.') : NULL;
    bool is_container = plan->kind == TO_STACK || plan->kind == TO_TARS;
    if (format && !(is_container && strcasecmp(format, output_suffix(options)) == 0)) {
        const char *end = strchrnul(format, ',');
        snprintf(plan->extension, sizeof plan->extension, ".%.*s", (int)(end - format), format);
        plan->codec = codec_for_output(plan->extension);
        if (!check_writable(plan->codec, options->format, error) ||
            !encoding_read_options(&plan->encoding, end, plan->codec->name, plan->codec->options,
                                   error))
            return false;
    }
    const image_codec *named = plan->kind == TO_STACK ? &npy_codec
                               : plan->kind == TO_FILE || plan->pattern[0]
                                   ? codec_for_output(path_extension(options->path))
                                   : NULL;
    plan->follows_inputs = !named && !plan->codec;
    if (!named)
        return true;
    if (plan->pattern[0])
        snprintf(plan->extension, sizeof plan->extension, "%s", path_extension(options->path));
    if (plan->codec && plan->codec != named)
        return FAIL(error, ROCCV_BAD_USAGE, "--format %s contradicts the name %s", options->format,
                    options->path);
    plan->codec = named;
    return check_writable(named, options->path, error);
}

/* For a job that writes nothing. */
static void pretend_codec(destination *plan, const char *format)
{
    plan->follows_inputs = format && strcmp(format, "auto") == 0;
    snprintf(plan->extension, sizeof plan->extension, ".%s", format ? format : "");
    plan->codec = codec_for_output(plan->extension);
}

static bool check_traits(const destination *plan, roccv_error *error)
{
    bool is_picture = plan->codec && !plan->codec->is_array;
    if (is_picture && plan->traits.format.normalised)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "normalised values cannot be written as %s: write .npy, or look at them with "
                    "`roccv preview`",
                    plan->codec->name);
    if (is_picture && plan->traits.format.tensor)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "%s cannot be written as %s: write .npy, or look at them with `roccv preview`",
                    plan->traits.format.tensor, plan->codec->name);
    if (!is_picture && !plan->is_safetensors && plan->codec != &raw_codec &&
        plan->traits.format.type == TYPE_BF16)
        return FAIL(error, ROCCV_BAD_USAGE,
                    ".npy cannot hold bf16; write .safetensors or raw, or convert to f16 or f32");
    return true;
}

/* Names that promise one file must not quietly become folders. */
static bool check_folder_name(const char *typed, const char *formats, const char *more,
                              roccv_error *error)
{
    return !output_looks_like_a_file(typed) ||
           FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: the format must be %s%s%s", typed,
                formats, more,
                output_pattern(typed) ? "" : "; for a folder of that name, end it with /");
}

static bool check_path(const destination *plan, const char *typed, roccv_error *error)
{
    mode_t type = file_type(plan->path);
    if (type == 0 && (errno == ENOTDIR || errno == ENAMETOOLONG))
        return FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: %s", typed, strerror(errno));
    bool names_no_format = plan->pattern[0] ? !codec_for_output(path_extension(typed)) : type == 0;
    if (plan->kind == TO_FOLDER && names_no_format &&
        !check_folder_name(
            typed, roccv_format_names().text,
            plan->pattern[0] ? "" : ", or for all results together, safetensors or tar", error))
        return false;
    if (plan->kind == TO_FOLDER && type != 0 && type != S_IFDIR)
        return FAIL(error, ROCCV_BAD_USAGE, "%s is not a folder, and its extension names no format",
                    typed);

    if (strcmp(plan->path, STANDARD_STREAM) == 0 && isatty(STDOUT_FILENO))
        return FAIL(error, ROCCV_BAD_USAGE, "standard output is a terminal; redirect it");
    return true;
}

/* A device such as /dev/null can take any number, and a pipe any number of frames. */
static bool holds_many(const destination *plan)
{
    return plan->kind != TO_FILE || plan->is_pipe || file_type(plan->path) == S_IFCHR;
}

bool destination_takes_many(const destination *plan)
{
    return holds_many(plan) && !plan->is_one_mask;
}

bool destination_check_count(const destination *plan, size_t images, roccv_error *error)
{
    size_t results = images * (size_t)plan->traits.copies *
                     (size_t)roccv_pipeline_view_count(plan->traits.pipeline);
    const char *or_more = plan->inputs->has_streams ? " or more" : "";
    if (results > 1 && !holds_many(plan))
        return FAIL(error, ROCCV_BAD_USAGE,
                    "%s holds one image, but there are %zu results%s: give %s", plan->typed,
                    results, or_more,
                    file_type(plan->path) == S_IFIFO
                        ? "--format npy, safetensors or tar; or png, jpg or ppm for frames"
                        : "a folder or a .npy file");
    return results <= 1 || !plan->is_one_mask ||
           FAIL(error, ROCCV_BAD_USAGE,
                "%s holds one mask, but there are %zu results%s: give a folder", plan->typed_masks,
                results, or_more);
}

/* Frames that come from a stream keep their format. */
static bool takes_frames(const destination *plan)
{
    const result_format *format = &plan->traits.format;
    bool is_picture = (format->type == TYPE_U8 || format->type == TYPE_U16) && !format->planar;
    return plan->kind == TO_FILE && file_type(plan->path) == S_IFIFO &&
           (plan->codec ? plan->codec->concatenates : plan->inputs->has_streams && is_picture);
}

static bool check_parts(const destination *plan, roccv_error *error)
{
    const part_rules *rules = &plan->inputs->rules;
    bool has_others = part_rules_have(rules, ROLE_MASK) || part_rules_have(rules, ROLE_DEPTH) ||
                      part_rules_have(rules, ROLE_CARRIED);
    return !has_others || (plan->kind != TO_STACK && plan->kind != TO_FILE) ||
           FAIL(
               error, ROCCV_BAD_USAGE,
               "%s holds only pictures, so what --parts or --sidecars names would be lost; write a "
               "folder or tars",
               plan->typed);
}

static bool check_labels(const destination *plan, const char *labels, roccv_error *error)
{
    if (plan->kind == TO_STACK)
        return codec_for_extension(path_extension(labels)) == &npy_codec ||
               FAIL(error, ROCCV_BAD_USAGE, "--labels must name a .npy file, not '%s'", labels);
    return plan->writes_cls ||
           FAIL(
               error, ROCCV_BAD_USAGE,
               "--labels FILE.npy goes with a stack, such as -o x.npy, and --labels cls with tars");
}

static bool takes_quality(const image_codec *codec)
{
    return codec && codec->is_lossy;
}

/* Ends the walk at the first result that is lossy. */
static bool find_lossy(void *plan, input_sample *sample, roccv_error *error)
{
    FOR_EACH_PART (part, sample)
        if (part->role == ROLE_PICTURE && takes_quality(destination_part_codec(plan, sample, part)))
            return FAIL(error, ROCCV_BAD_INPUT, "it is lossy");
    return true;
}

/* A job that has not seen every input cannot tell which formats they would choose. */
static bool may_be_lossy(const destination *plan)
{
    const input_list *inputs = plan->inputs;
    return plan->codec ? takes_quality(plan->codec)
                       : inputs->is_partial || inputs->has_streams ||
                             !inputs_walk(inputs, find_lossy, (void *)plan, &(roccv_error){0});
}

/* Views that come from different pipelines need not be of one shape. */
static bool check_stacks(const destination *plan, roccv_error *error)
{
    FOR_EACH (stage, &plan->traits.pipeline->stages)
        if (plan->kind == TO_STACK && plan->stacks == 1 &&
            stage->def->branching == BRANCHES_ARE_VIEWS && stage->args[VIEWS_BRANCHES].count > 1)
            return FAIL(error, ROCCV_BAD_USAGE,
                        "%s holds one kind of view; put {view} in its name for a stack of each, or "
                        "write a folder or tar",
                        plan->typed);
    return true;
}

static bool check_names(const destination *plan, const roccv_output_options *options,
                        roccv_error *error)
{
    int takes = NAME_TAKES_PATTERN | (plan->traits.pipeline->views.count ? NAME_TAKES_VIEW : 0);
    bool names_splits = output_has(options->path, SPLIT_PLACEHOLDER) ||
                        output_has(options->masks, SPLIT_PLACEHOLDER);
    return output_check_name(options->path,
                             plan->kind == TO_TARS
                                 ? NAME_TAKES_COUNTER
                                 : takes | (plan->kind == TO_FOLDER ? NAME_TAKES_FACTS : 0),
                             error) &&
           output_check_name(options->masks, takes | NAME_TAKES_FACTS, error) &&
           check_stacks(plan, error) &&
           (names_splits == (options->split != NULL) ||
            FAIL(error, ROCCV_BAD_USAGE,
                 "--split and {split} go together, as in --split train=90,val=10 -o "
                 "'set/{split}/'"));
}

static bool check_options(const destination *plan, const roccv_output_options *options,
                          roccv_error *error)
{
    if (plan->kind == TO_NOWHERE && (options->format || options->quality))
        return FAIL(error, ROCCV_BAD_USAGE, "--%s needs -o",
                    options->format ? "format" : "quality");
    if (plan->kind != TO_NOWHERE && plan->traits.holds_classes &&
        ((plan->codec && plan->codec->is_always_lossy) || options->quality ||
         !encoding_value(&plan->encoding, OPTION_LOSSLESS, 1)))
        return FAIL(error, ROCCV_BAD_USAGE,
                    "lossy compression would change the numbers of --color index; write png, with "
                    "no --quality");
    if (options->quality && !may_be_lossy(plan))
        return FAIL(error, ROCCV_BAD_USAGE,
                    "--quality is for JPEG, WebP, AVIF and JPEG XL, and no result is any of them; "
                    "leave it out, or "
                    "write one of those");
    if (options->keep && (plan->kind == TO_NOWHERE || codec_holds_arrays(plan->codec)))
        return FAIL(error, ROCCV_BAD_USAGE, "--keep needs pictures as the output");
    if (options->tar_size && !plan->tar_size)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "--shard-size needs a series of tars, such as -o 'x-%%05d.tar'");
    if (options->resume && !destination_is_resumable(plan))
        return FAIL(
            error, ROCCV_BAD_USAGE,
            "--resume needs a folder or tars as the output; a single file is made in one go");
    return (!options->labels || check_labels(plan, options->labels, error)) &&
           (plan->kind != TO_TARS || tar_is_supported(error));
}

bool destination_is_one_mask(const roccv_output_options *options)
{
    return options->masks && codec_for_extension(path_extension(options->masks)) &&
           !output_pattern(options->masks) && file_type(options->masks) != S_IFDIR;
}

static bool plan_masks(destination *plan, const roccv_output_options *options, roccv_error *error)
{
    const char *typed = options->masks;
    const image_codec *named = codec_for_extension(path_extension(typed));
    if (*typed && !output_locate(typed, plan->masks, plan->mask_pattern, error))
        return false;
    plan->is_one_mask = destination_is_one_mask(options);
    mode_t type = file_type(plan->masks);
    if (!plan->is_one_mask && (!*typed || (type == 0 ? errno != ENOENT : type != S_IFDIR)))
        return FAIL(error, ROCCV_BAD_USAGE, "--masks-out '%s' is not a folder", typed);
    if ((plan->is_one_mask || plan->mask_pattern[0]) && named && named != &png_codec)
        return FAIL(error, ROCCV_BAD_USAGE,
                    "cannot write %s: masks are written as PNG files in a folder", typed);
    return named || (type != 0 && !plan->mask_pattern[0]) ||
           check_folder_name(typed, "png", "", error);
}

/* A record with no ledger stands for the masks that were made with it too. */
static bool open_ledgers(destination *plan, roccv_error *error)
{
    char results[PATH_MAX] = "", masks[PATH_MAX];
    const char *base = path_base(plan->path);
    roccv_shard shard = plan->inputs->options.shard;
    if (destination_is_resumable(plan) &&
        !((plan->kind == TO_FOLDER ? path_print(results, error, "%s/", plan->path)
                                   : path_print(results, error, "%.*s.%s", (int)(base - plan->path),
                                                plan->path, base)) &&
          ledger_open(&plan->ledgers[0], results, shard, error)))
        return false;
    if (!destination_has_mask_folder(plan))
        return true;
    if (!path_print(masks, error, "%s/", plan->masks) ||
        (strcmp(masks, results) != 0 && !ledger_open(&plan->ledgers[1], masks, shard, error)))
        return false;
    plan->ledgers[1].claims_all |= *results && record_claims_all(results, "masks");
    return true;
}

output_ledger *destination_ledger(destination *plan, bool of_masks)
{
    output_ledger *ledger = &plan->ledgers[of_masks && *plan->ledgers[1].prefix];
    return *ledger->prefix && !(of_masks && plan->is_one_mask) ? ledger : NULL;
}

void destination_close(destination *plan)
{
    for (size_t i = 0; i < COUNT_OF(plan->ledgers); i++)
        ledger_close(&plan->ledgers[i]);
}

bool destination_plan(destination *plan, const roccv_output_options *options,
                      const input_list *inputs, const result_traits *traits, roccv_error *error)
{
    destination_kind kind = destination_kind_of(options);
    *plan = (destination){
        .kind = kind,
        .encoding.quality = options->quality,
        .is_safetensors = kind == TO_STACK && strcasecmp(output_suffix(options), "npy") != 0,
        .stacks = kind == TO_STACK && strstr(options->path, VIEW_PLACEHOLDER)
                      ? roccv_pipeline_view_count(traits->pipeline)
                      : 1,
        .tar_size = destination_tar_size(options),
        .writes_cls = kind == TO_TARS && options->labels && strcmp(options->labels, "cls") == 0,
        .resumes = options->resume,
        .typed = options->path,
        .typed_masks = options->masks,
        .traits = *traits,
        .inputs = inputs};
    if (kind != TO_NOWHERE && !options->path[0])
        return FAIL(error, ROCCV_BAD_USAGE, "the output's name is empty");
    if (kind == TO_NOWHERE)
        pretend_codec(plan, options->as_format);
    bool is_sound =
        check_names(plan, options, error) &&
        encoding_read_keeps(&plan->encoding, options->keep, error) &&
        splits_read(&plan->splits, options->split, error) &&
        (kind == TO_NOWHERE || (output_locate(options->path, plan->path, plan->pattern, error) &&
                                choose_codec(plan, options, error) && check_traits(plan, error) &&
                                check_path(plan, options->path, error))) &&
        check_options(plan, options, error) &&
        (kind != TO_STACK || !options->labels ||
         path_resolve(options->labels, plan->labels, error)) &&
        (!options->masks || plan_masks(plan, options, error));
    plan->is_pipe = is_sound && takes_frames(plan);
    return is_sound && check_parts(plan, error) &&
           destination_check_count(plan, inputs->images, error) && open_ledgers(plan, error);
}

bool destination_is_resumable(const destination *plan)
{
    mode_t type = file_type(plan->path);
    return plan->kind == TO_FOLDER || (plan->kind == TO_TARS && (type == 0 || type == S_IFREG));
}
