#include "cli/job_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define IN_JOB(field) offsetof(roccv_job, field)

/* Reads a number up to `most` and the character `then`, and returns what follows; or NULL. */
static const char *read_part(const char *text, long most, char then, long *number)
{
    char *end;
    *number = strtol(text, &end, 10);
    return end > text && *end == then && *number >= 0 && *number <= most ? end + 1 : NULL;
}

bool option_device(const option_def *option, const char *text, void *field)
{
    long index = 0;
    if (strcasecmp(text, "auto") == 0)
        *(roccv_device *)field = (roccv_device){ROCCV_DEVICE_AUTO};
    else if (strcasecmp(text, "cpu") == 0)
        *(roccv_device *)field = (roccv_device){ROCCV_DEVICE_CPU};
    else if (strcasecmp(text, "gpu") == 0)
        *(roccv_device *)field = (roccv_device){ROCCV_DEVICE_GPU, .is_any = true};
    else if (strncasecmp(text, "gpu:", 4) == 0 && read_part(text + 4, INT16_MAX, '\0', &index))
        *(roccv_device *)field = (roccv_device){ROCCV_DEVICE_GPU, (int)index};
    else
        return option_refuse(option, text, "auto, cpu, gpu or gpu:N");
    return true;
}

static bool option_background(const option_def *option, const char *text, void *field)
{
    return roccv_background_parse(text, field) ||
           option_refuse(option, text, "white, black, none or R:G:B, each from 0 to 255");
}

static bool option_layout(const option_def *option, const char *text, void *field)
{
    *(bool *)field = strcasecmp(text, "chw") == 0;
    return *(bool *)field || strcasecmp(text, "hwc") == 0 ||
           option_refuse(option, text, "hwc or chw");
}

static bool read_shard(const char *index, char between, const char *count, roccv_shard *shard)
{
    long i, n;
    const char *rest = read_part(index, INT32_MAX, between, &i);
    if (!rest || !read_part(count ? count : rest, INT32_MAX, '\0', &n) || i >= n)
        return false;
    *shard = (roccv_shard){(int)i, (int)n};
    return true;
}

static bool read_local_rank(const char *variable, roccv_shard *shard)
{
    const char *text = getenv(variable);
    long rank = 0;
    if (text && !read_part(text, INT16_MAX, '\0', &rank)) {
        complain(ROCCV_BAD_USAGE, "--shard auto: %s=%s is not a rank", variable, text);
        return false;
    }
    shard->local_rank = (int)rank;
    return true;
}

/* sbatch and salloc set a task's variables too, but start only one. Their steps have no number, or
 * one of the last 32-bit ones. */
static bool is_under_srun(void)
{
    const char *step = getenv("SLURM_STEP_ID");
    return step && read_part(step, INT32_MAX, '\0', &(long){0});
}

static bool shard_from_environment(roccv_shard *shard)
{
    bool is_torch = getenv("RANK") && getenv("WORLD_SIZE");
    const char *index = is_torch ? "RANK" : "SLURM_PROCID";
    const char *count = is_torch ? "WORLD_SIZE" : "SLURM_NTASKS";
    const char *index_text = getenv(index), *count_text = getenv(count);
    if (!is_torch && getenv("SLURM_ARRAY_TASK_ID"))
        complain(ROCCV_BAD_USAGE,
                 "--shard auto cannot be used in a job array, since a task that is submitted again "
                 "doesn't know how many there were; give --shard $SLURM_ARRAY_TASK_ID/N");
    else if (!index_text || !count_text)
        complain(ROCCV_BAD_USAGE,
                 "--shard auto needs RANK and WORLD_SIZE, or SLURM_PROCID and SLURM_NTASKS");
    else if (!is_torch && !is_under_srun() && strcmp(count_text, "1") != 0)
        complain(ROCCV_BAD_USAGE,
                 "--shard auto: this is the only task running, and it would do 1/%s of the work; "
                 "start roccv with srun, or leave out --shard",
                 count_text);
    else if (read_shard(index_text, '\0', count_text, shard))
        return read_local_rank(is_torch ? "LOCAL_RANK" : "SLURM_LOCALID", shard);
    else
        complain(ROCCV_BAD_USAGE, "--shard auto: %s=%s and %s=%s name no shard", index, index_text,
                 count, count_text);
    return false;
}

static bool option_shard(const option_def *option, const char *text, void *field)
{
    if (strcasecmp(text, "auto") == 0)
        return shard_from_environment(field);
    return read_shard(text, '/', NULL, field) ||
           option_refuse(option, text, "auto, or I/N with I from 0 to N - 1");
}

const option_def input_options[] = {
    {"files-from", "LIST", "also take the files or tars listed, one a line; - is standard input",
     IN_JOB(inputs.list.path), option_text},
    {"null", NULL, "the list's names end with NULs, as from find -print0",
     IN_JOB(inputs.list.null_separated), .letter = '0'},
    {"by-content", NULL,
     "also take files whose bytes are an image's, though their extension is not",
     IN_JOB(inputs.by_content)},
    {"shard", "I/N", "do every Nth input or tar, from number I; auto asks torchrun or srun",
     IN_JOB(inputs.shard), option_shard},
    {0},
};

static bool option_mask_fill(const option_def *option, const char *text, void *field)
{
    roccv_annotation_options *annotations = field;
    annotations->has_mask_fill = true;
    return option_int(option, text, &annotations->mask_fill);
}

const option_def annotation_options[] = {
    {"masks", "FOLDER", "class masks to move with the images, named as they are",
     IN_JOB(annotations.masks), option_text},
    {"mask-fill", "N", "the class of pixels that are added to a mask (default 255)",
     IN_JOB(annotations), option_mask_fill, 0, UINT16_MAX},
    {"mask-orientation", "HOW", "whether masks of EXIF-rotated images lie as stored or upright",
     IN_JOB(annotations.mask_orientation), option_choice, .choices = roccv_label_orientation_names},
    {"boxes", "FILE", "COCO boxes to move with the images", IN_JOB(annotations.boxes), option_text},
    {"box-orientation", "HOW", "whether boxes of EXIF-rotated images lie as stored or upright",
     IN_JOB(annotations.box_orientation), option_choice, .choices = roccv_label_orientation_names},
    {0},
};

const option_def seed_options[] = {
    {"seed", "N", "decides every random draw (default 0)", IN_JOB(seed), option_u64},
    {0},
};

const option_def decode_options[] = {
    {"color", "MODE", "rgb, gray, rgba, keep or index (default: rgb for tensors, else keep)",
     IN_JOB(decode.color), option_choice, .choices = roccv_color_names},
    {"dtype", "TYPE", "u8 (default), f32 from 0 to 1, or keep", IN_JOB(decode.depth), option_choice,
     .choices = roccv_depth_names},
    {"profile", "MODE",
     "keep or srgb (default: srgb only for a picture that cannot hold its profile)",
     IN_JOB(decode.profile), option_choice, .choices = roccv_profile_names},
    {"background", "COLOR", "what alpha is blended over: white (default), black, R:G:B or none",
     IN_JOB(decode.background), option_background},
    {"input-layout", "ORDER", "the axes of .npy inputs: hwc (default) or chw",
     IN_JOB(decode.planar_arrays), option_layout},
    {"no-orient", NULL, "leave EXIF orientation unapplied", IN_JOB(decode.no_orient)},
    {"fast-decode", NULL, "decode a JPEG smaller ahead of a shrink; this changes pixels",
     IN_JOB(decode.fast_decode)},
    {"max-pixels", "N", "refuse a larger image at any stage (default 268435456)",
     IN_JOB(decode.max_pixels), option_u64, .min = 1, .is_limit = true},
    {0},
};

const option_def engine_options[] = {
    {"device", "DEVICE", "auto (default), cpu, gpu or gpu:N", IN_JOB(engine.device), option_device,
     .is_limit = true},
    {"decode", "DEVICE", "where baseline JPEGs are decoded: auto (default), cpu or gpu",
     IN_JOB(engine.decoder), option_choice, .choices = roccv_decoder_names, .is_limit = true},
    {"threads", "N", "worker threads (default: this process's share of the cores)",
     IN_JOB(engine.threads), option_int, 1, 1024, .is_limit = true},
    {"batch", "N", "images that go to the GPU together (default 256)", IN_JOB(engine.batch),
     option_int, 1, 1 << 20, .is_limit = true},
    {"cpu", "LEVEL", "use at most scalar, portable, avx2 or avx512", IN_JOB(engine.cpu),
     option_choice, .choices = roccv_cpu_names, .is_limit = true},
    {"no-fuse", NULL, "make a pass over memory for each step", IN_JOB(engine.no_fuse)},
    {0},
};

int with_pipeline(roccv_job *job, operand_list operands, int (*body)(roccv_job *, void *),
                  void *context)
{
    roccv_error error;
    roccv_pipeline *pipeline = roccv_pipeline_parse(operands.words[0], &error);
    if (!pipeline)
        return complain_of(&error);
    job->pipeline = pipeline;
    job->inputs.paths = operands.words + 1;
    job->inputs.path_count = (size_t)operands.count - 1;
    int status = body(job, context);
    roccv_pipeline_free(pipeline);
    return status;
}
