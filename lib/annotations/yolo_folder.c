/* Opening a folder of YOLO's files: the first reading of them all. */
#include <pthread.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "lib/annotations/yolo.h"
#include "lib/base/error.h"
#include "lib/base/threads.h"

enum { FILES_AT_ONCE = 4096 };

typedef struct {
    yolo_folder *folder;
    byte_buffer texts;
    ARRAY(size_t) paths; /* in those, of the last inputs, whose files have yet to be read */
    char first[PATH_MAX];

    pthread_mutex_t lock; /* guards the rest */
    yolo_census census;
    size_t files, classes;
    roccv_error failure;
} folder_survey;

bool yolo_is_folder(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static uint64_t key_of(input_entry input)
{
    return hash_name(input.name) + input.repeat;
}

/* A bad file or line is passed over, to fail when its image is opened. */
static size_t survey_lines(folder_survey *survey, yolo_file *file, roccv_error *error)
{
    size_t lines = 0;
    survey->files += file->exists;
    for (; error->status != ROCCV_MACHINE_FAILED && yolo_file_has_line(file); lines++)
        if (yolo_file_take_line(file, error) && yolo_census_add(&survey->census, file, error) &&
            (size_t)file->category >= survey->classes)
            survey->classes = (size_t)file->category + 1;
    if (error->status == ROCCV_MACHINE_FAILED)
        survey->failure = *error;
    return lines;
}

static void survey_file(void *context, size_t index, int thread)
{
    (void)thread;
    folder_survey *survey = context;
    coco_set *set = survey->folder->set;
    coco_image *image = &set->images.items[set->images.count - survey->paths.count + index];
    yolo_file file = {0};
    roccv_error error = {0};
    yolo_file_load(&file, (const char *)survey->texts.data + survey->paths.items[index], &error);
    pthread_mutex_lock(&survey->lock);
    image->box_count = survey_lines(survey, &file, &error);
    pthread_mutex_unlock(&survey->lock);
    yolo_file_free(&file);
}

static bool survey_batch(folder_survey *survey, roccv_error *error)
{
    threads_share_waits(survey->paths.count, survey_file, survey);
    survey->paths.count = survey->texts.size = 0;
    if (survey->failure.status != ROCCV_OK)
        *error = survey->failure;
    return survey->failure.status == ROCCV_OK;
}

static bool survey_input(void *context, input_sample *sample, roccv_error *error)
{
    folder_survey *survey = context;
    coco_set *set = survey->folder->set;
    char path[PATH_MAX];
    if (sample->input.kind == INPUT_FAULT ||
        !side_path(survey->folder->pattern, sample->input, path, &(roccv_error){0}))
        return true;
    return (*survey->first || path_print(survey->first, error, "%s", path)) &&
           array_append(&set->by_name, error,
                        (coco_key){key_of(sample->input), set->images.count}) &&
           array_append(&set->images, error, (coco_image){0}) &&
           array_append(&survey->paths, error, survey->texts.size) &&
           buffer_add_text(&survey->texts, path, error) &&
           (survey->paths.count < FILES_AT_ONCE || survey_batch(survey, error));
}

/* The wrong folder would make a background of every image. */
static bool check_has_files(const folder_survey *survey, roccv_error *error)
{
    return survey->files > 0 || !*survey->first ||
           FAIL(error, ROCCV_BAD_USAGE,
                "it has labels for none of the inputs; those of the first would be %s",
                survey->first);
}

static bool survey_folder(yolo_folder *folder, const input_list *inputs, roccv_error *error)
{
    folder_survey survey = {folder, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = inputs_walk(inputs, survey_input, &survey, error) && survey_batch(&survey, error) &&
              check_has_files(&survey, error) &&
              yolo_census_decide(&survey.census, &folder->layout, error) &&
              (folder->layout.classes ||
               yolo_extend_classes(&folder->set->categories, survey.classes, error));
    buffer_free(&survey.texts);
    array_free(&survey.paths);
    array_free(&survey.census.by_length);
    if (!ok)
        error_prefix(error, "%s", folder->path);
    return ok;
}

static void complete_set(coco_set *set, const yolo_layout *layout)
{
    size_t boxes = 0;
    FOR_EACH (image, &set->images) {
        image->first_box = boxes;
        boxes += image->box_count;
    }
    coco_sort_keys(&set->by_name);
    if (set->shapes == ROCCV_SHAPES_DROP)
        return;
    set->has_outlines = layout->task == ROCCV_YOLO_SEGMENT;
    set->has_rotations = layout->task == ROCCV_YOLO_OBB;
    set->most_keypoints = layout->task == ROCCV_YOLO_POSE ? layout->keypoints : 0;
}

bool yolo_open(yolo_folder *folder, const roccv_annotation_options *options, input_list *inputs,
               coco_set *set, roccv_error *error)
{
    const char *path = folder->path = set->path = options->boxes;
    folder->set = set;
    if (!path_print(folder->pattern, error, "%s%s{stem}" YOLO_EXTENSION, path,
                    *path_base(path) ? "/" : "") ||
        !inputs_protect(inputs, folder->pattern, error) ||
        !buffer_append(&set->text, "", 1, error) ||
        !yolo_read_data(folder, options->yolo_data, inputs, error))
        return blame_the_command(error);
    if (options->yolo_task != ROCCV_YOLO_AUTO)
        folder->layout.task = options->yolo_task;
    if (!survey_folder(folder, inputs, error))
        return false;
    complete_set(set, &folder->layout);
    return true;
}

uint64_t yolo_numbering_hash(const yolo_folder *folder)
{
    const coco_set *set = folder->set;
    uint64_t hash = XXH3_64bits(set->kept.data, set->kept.size);
    FOR_EACH (key, &set->by_name) {
        uint64_t numbers[] = {key->hash, key->index, set->images.items[key->index].first_box};
        hash = XXH3_64bits_withSeed(numbers, sizeof numbers, hash);
    }
    return hash;
}

const coco_image *yolo_find(const yolo_folder *folder, input_entry input, roccv_error *error)
{
    const coco_key *key = coco_look_up(&folder->set->by_name, key_of(input));
    if (key && !key->is_shared)
        return &folder->set->images.items[key->index];
    error_set(error, ROCCV_BAD_INPUT, "%s%s",
              key ? "another input has its name, and so its labels in "
                  : "its name is too long to have labels in ",
              folder->path);
    return NULL;
}
