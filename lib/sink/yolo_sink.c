/* Results' boxes as a folder of YOLO's text files. They cost little to make, so a run that resumes
 * makes them all again, and writes those that differ. */
#include <sys/stat.h>
#include <unistd.h>

#include "lib/annotations/yolo_write.h"
#include "lib/base/atomic_file.h"
#include "lib/sink/outputs.h"
#include "lib/sink/yolo_place.h"

typedef struct {
    const destination *plan;
    const yolo_writer *writer;
    byte_buffer text; /* for the commits */
} yolo_sink;

static bool save(const destination *plan, const char *path, const byte_buffer *text,
                 written_file *file, roccv_error *error)
{
    content_hash stored;
    file->size = text->size;
    file->hash = hash_bytes(text->size ? (const char *)text->data : "", text->size);
    if (plan->resumes && hash_file(path, &stored, &(roccv_error){0}) &&
        strcmp(stored.hex, file->hash.hex) == 0) {
        atomic_clear(path);
        return true;
    }
    return file->is_new = atomic_save(path, text->data, text->size, error);
}

static bool record(const destination *plan, const written_file *file, uint64_t identity,
                   roccv_error *error)
{
    output_ledger *ledger = plan->yolo_ledger;
    return ledger_add(ledger,
                      (ledger_entry){ledger_name(ledger, file->path, NULL), identity, 0, file->size,
                                     ledger_hash(file->hash)},
                      error);
}

static bool write_boxes(const yolo_sink *sink, sample_result *result, byte_buffer *text,
                        roccv_error *error)
{
    result_part *boxes = result_find(result, ROLE_BOXES);
    char path[PATH_MAX];
    written_file *file = sample_copy(result->sample, &(written_file){result->files, boxes->from},
                                     sizeof *file, error);
    text->size = 0;
    if (!file || !yolo_path_of(sink->plan, result->sample, number_of(result), path, error) ||
        !(file->path = sample_copy_text(result->sample, path, error)) ||
        !yolo_print_boxes(sink->writer, boxes->boxes, boxes->box_count, boxes->pixels.shape, text,
                          error) ||
        !save(sink->plan, path, text, file, error))
        return result_fail(result, error);
    result->files = file;
    result->was_written |= file->is_new;
    boxes->path = file->path;
    boxes->written = file->hash;
    return true;
}

/* NULL until it has been written. */
static const written_file *file_of(const sample_result *result)
{
    const written_file *file = result->files;
    while (file && file->from->role != ROLE_BOXES)
        file = file->next;
    return file;
}

static bool store(void *sink, sample_result *result, sink_worker *worker, roccv_error *error)
{
    return write_boxes(sink, result, worker->scratch, error);
}

/* A result with no pixels has not been stored. */
static bool commit(void *state, sample_result *result, roccv_error *error)
{
    yolo_sink *sink = state;
    if (result->state != RESULT_FAILED && !file_of(result) &&
        !write_boxes(sink, result, &sink->text, error))
        return false;
    const result_part *boxes = result_find(result, ROLE_BOXES);
    coco_set *set = sink->writer->set;
    return result->state == RESULT_FAILED ||
           (record(sink->plan, file_of(result), result->sample->identity, error) &&
            (!set->is_traced || coco_note_categories(set, boxes->boxes, boxes->box_count, error)));
}

/* An earlier run's file goes when its picture does: see retract() in folder.c. */
static void retract(void *state, const sample_result *result)
{
    const destination *plan = ((const yolo_sink *)state)->plan;
    const written_file *file = file_of(result);
    char path[PATH_MAX];
    struct stat status;
    if (file && file->is_new)
        unlink(file->path);
    else if (plan->resumes && result->sample->picture.size > 0 && !plan->yolo_ledger->claims_all &&
             yolo_path_of(plan, result->sample, number_of(result), path, &(roccv_error){0}) &&
             stat(path, &status) == 0 &&
             ledger_has_file(plan->yolo_ledger, path, (uint64_t)status.st_size))
        unlink(path);
}

static bool finish(void *state, roccv_error *error)
{
    yolo_sink *sink = state;
    const destination *plan = sink->plan;
    char path[PATH_MAX], pictures[PATH_MAX];
    written_file file = {.path = path};
    bool has_folder = plan->kind == TO_FOLDER;
    sink->text.size = 0;
    return (!has_folder || path_relative(plan->yolo, plan->path, pictures, error)) &&
           yolo_print_data(sink->writer, has_folder ? pictures : NULL, &sink->text, error) &&
           yolo_data_path(plan, path, error) && save(plan, path, &sink->text, &file, error) &&
           record(plan, &file, 0, error);
}

static void close_sink(void *state)
{
    buffer_free(&((yolo_sink *)state)->text);
}

bool yolo_sink_open(sink_list *sinks, const destination *plan, const yolo_writer *writer,
                    roccv_error *error)
{
    static const sink_type type = {NEEDS_PLANS,        .store = store,   .commit = commit,
                                   .retract = retract, .finish = finish, .close = close_sink};
    yolo_sink *sink = sinks_create(sinks, &type, sizeof *sink, error);
    if (sink)
        *sink = (yolo_sink){plan, writer};
    return sink != NULL;
}
