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

static bool read_shard(const char *index, char between, const char *count, roccv_shard *shard)
{
    long i, n;
    const char *rest = read_part(index, INT32_MAX, between, &i);
    if (!rest || !read_part(count ? count : rest, INT32_MAX, '\0', &n) || i >= n)
        return false;
    *shard = (roccv_shard){(int)i, (int)n};
    return true;
}

/* sbatch and salloc set a task's variables too, but start only one. Their steps have no number, or
 * one of the last 32-bit ones. */
static bool is_under_srun(void)
{
    const char *step = getenv("SLURM_STEP_ID");
    return step && read_part(step, INT32_MAX, '\0', &(long){0});
}

static bool shard_from_environment(roccv_shard *shard, roccv_error *error)
{
    bool is_torch = getenv("RANK") && getenv("WORLD_SIZE");
    const char *index = is_torch ? "RANK" : "SLURM_PROCID";
    const char *count = is_torch ? "WORLD_SIZE" : "SLURM_NTASKS";
    const char *local = is_torch ? "LOCAL_RANK" : "SLURM_LOCALID";
    const char *index_text = getenv(index), *count_text = getenv(count),
               *local_text = getenv(local);
    long rank = 0;
    if (!is_torch && getenv("SLURM_ARRAY_TASK_ID"))
        return roccv_fail(
            error,
            "--shard auto cannot be used in a job array, since a task that is submitted again "
            "doesn't know how many there were; give --shard $SLURM_ARRAY_TASK_ID/N");
    if (!index_text || !count_text)
        return roccv_fail(
            error, "--shard auto needs RANK and WORLD_SIZE, or SLURM_PROCID and SLURM_NTASKS");
    if (!is_torch && !is_under_srun() && strcmp(count_text, "1") != 0)
        return roccv_fail(
            error,
            "--shard auto: this is the only task running, and it would do 1/%s of the work; "
            "start roccv with srun, or leave out --shard",
            count_text);
    if (!read_shard(index_text, '\0', count_text, shard))
        return roccv_fail(error, "--shard auto: %s=%s and %s=%s name no shard", index, index_text,
                          count, count_text);
    if (local_text && !read_part(local_text, INT16_MAX, '\0', &rank))
        return roccv_fail(error, "--shard auto: %s=%s is not a rank", local, local_text);
    shard->local_rank = (int)rank;
    return true;
}

static bool set_shard(roccv_setting s)
{
    if (strcasecmp(s.text, "auto") == 0)
        return shard_from_environment(s.field, s.error);
    return read_shard(s.text, '/', NULL, s.field) ||
           roccv_refuse(s, "auto, or I/N with I from 0 to N - 1");
}

static bool set_pages(roccv_setting s)
{
    bool *takes_all = s.field;
    *takes_all = strcasecmp(s.text, "all") == 0;
    return *takes_all || strcasecmp(s.text, "first") == 0 || roccv_refuse(s, "first or all");
}

const roccv_option input_options[] = {
    {"files-from", "LIST",
     "also read the files or tars in this list, one a line; - is standard input",
     IN_JOB(inputs.list.path), roccv_set_text},
    {"null", NULL, "the list's names end with NULs, as from find -print0",
     IN_JOB(inputs.list.null_separated), .letter = '0'},
    {"by-content", NULL, "find images by their content, whatever their extension",
     IN_JOB(inputs.by_content)},
    {"pages", "WHICH", "first (default), or all: each page or frame of a file is an input",
     IN_JOB(inputs.takes_all_pages), set_pages},
    {"shard", "I/N", "process every Nth input or tar, from number I; auto asks torchrun or srun",
     IN_JOB(inputs.shard), set_shard},
    {0},
};

static bool set_mask_fill(roccv_setting s)
{
    roccv_annotation_options *annotations = s.field;
    annotations->has_mask_fill = true;
    s.field = &annotations->mask_fill;
    return roccv_set_int(s);
}

const roccv_option annotation_options[] = {
    {"masks", "FOLDER", "segmentation masks to transform with the images, matched by name",
     IN_JOB(annotations.masks), roccv_set_text},
    {"mask-fill", "N", "the class of pixels that are added to a mask (default 255)",
     IN_JOB(annotations), set_mask_fill, 0, UINT16_MAX},
    {"mask-orientation", "HOW", "whether masks of EXIF-rotated images lie as stored or upright",
     IN_JOB(annotations.mask_orientation), roccv_set_choice,
     .choices = roccv_label_orientation_names},
    {"boxes", "PATH", "annotations to transform with the images: a COCO file or a YOLO folder",
     IN_JOB(annotations.boxes), roccv_set_text},
    {"box-orientation", "HOW", "whether boxes of EXIF-rotated images lie as stored or upright",
     IN_JOB(annotations.box_orientation), roccv_set_choice,
     .choices = roccv_label_orientation_names},
    {"shapes", "HOW", "polygons and keypoints: move (default), fit the boxes to them too, or drop",
     IN_JOB(annotations.shapes), roccv_set_choice, .choices = roccv_shapes_names},
    {"flip-idx", "LIST", "which keypoints swap in a flip, as in 0,2,1; or none",
     IN_JOB(annotations.flip_idx), roccv_set_text},
    {"yolo-task", "TASK", "what a YOLO folder holds: detect, segment, pose or obb",
     IN_JOB(annotations.yolo_task), roccv_set_choice, .choices = roccv_yolo_task_names},
    {"yolo-data", "FILE", "its YAML file (default: data.yaml, in or above the folder)",
     IN_JOB(annotations.yolo_data), roccv_set_text},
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
    int status = roccv_expand_inputs(&job->inputs, &error) ? KEEP_GOING : complain_of(&error);
    roccv_input_options expanded = job->inputs;
    status = status == KEEP_GOING ? body(job, context) : status;
    roccv_expanded_free(&expanded);
    roccv_pipeline_free(pipeline);
    return status;
}
