/* Stacked tensors, and their labels. Rows are numbered in order and then filled in any order. */
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/atomic_file.h"
#include "lib/base/error.h"
#include "lib/base/shape.h"
#include "lib/sink/output_name.h"
#include "lib/sink/outputs.h"
#include "lib/sink/safetensors.h"
#include "lib/source/reader.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; older C libraries lack the name */
#endif

enum { SMALLEST_MAPPED_ROW = 64 << 10 };

typedef struct {
    bool is_safetensors;
    uint64_t most_rows; /* 0 if that is not known */
    int writers;        /* the threads that will fill rows */

    atomic_file file;
    image_shape shape;
    uint64_t rows;
    uint8_t *mapping;             /* of the file with `most_rows` rows, or NULL */
    atomic_bool is_being_written; /* by a thread that is not using the mapping */
} stack_writer;

/* If each view has a stack, their rows go together, and the labels with them. */
typedef struct {
    atomic_file labels_file;
    byte_spool labels; /* of int64_t */
    bool has_failures, names_views;
    int count;
    stack_writer stacks[];
} stack_sink;

static stack_writer *stack_of(stack_sink *sink, const sample_result *result)
{
    return &sink->stacks[result->view % sink->count];
}

static uint64_t row_offset(const stack_writer *stack, uint64_t row)
{
    return sizeof(npy_header) + row * shape_bytes(stack->shape);
}

/* Local file systems let one write() into a file at a time, which holds a stack to the speed of one
 * core. On tmpfs, copies into a mapping cost up to twice as much, but run side by side; so they are
 * for the threads that would otherwise wait. On a disk they cost more than the wait. */
static void map_for_workers(stack_writer *stack)
{
    struct statfs system;
    int descriptor = stack->file.descriptor;
    uint64_t size;
    if (!stack->file.temporary[0] || stack->writers == 1 || stack->most_rows == 0 ||
        shape_bytes(stack->shape) < SMALLEST_MAPPED_ROW ||
        __builtin_mul_overflow(stack->most_rows + 1, shape_bytes(stack->shape), &size) ||
        fstatfs(descriptor, &system) != 0 || system.f_type != TMPFS_MAGIC)
        return;
    size = row_offset(stack, stack->most_rows);
    void *mapping = ftruncate(descriptor, (off_t)size) == 0
                        ? mmap(NULL, size, PROT_WRITE, MAP_SHARED, descriptor, 0)
                        : MAP_FAILED;
    stack->mapping = mapping == MAP_FAILED ? NULL : mapping;
}

static void unmap(stack_writer *stack)
{
    if (stack->mapping)
        munmap(stack->mapping, row_offset(stack, stack->most_rows));
    stack->mapping = NULL;
}

/* The pages are claimed first, since storing into one on a full disk would raise SIGBUS; and given
 * up afterwards, so that the process does not grow with the file. */
static bool copy_into_mapping(stack_writer *stack, uint64_t offset, const void *bytes, size_t size)
{
    size_t lead = offset % (size_t)getpagesize();
    uint8_t *pages = stack->mapping + offset - lead;
    if (madvise(pages, lead + size, MADV_POPULATE_WRITE) != 0)
        return false;
    memcpy(pages + lead, bytes, size);
    madvise(pages, lead + size, MADV_DONTNEED);
    return true;
}

static bool fill_row(stack_writer *stack, const result_part *part, roccv_error *error)
{
    const uint8_t *pixels = part->pixels.data;
    uint64_t offset = row_offset(stack, (uint64_t)part->row);
    size_t size = shape_bytes(stack->shape);
    bool has_turn = !atomic_exchange(&stack->is_being_written, true);
    bool filled = (!has_turn && stack->mapping && copy_into_mapping(stack, offset, pixels, size)) ||
                  atomic_write_at(&stack->file, offset, pixels, size, error);
    if (has_turn)
        stack->is_being_written = false;
    return filled;
}

static bool fill(void *sink, sample_result *result, roccv_error *error)
{
    for (const result_part *part = result->parts; part < result->parts + result->part_count; part++)
        if (part->row >= 0 && !fill_row(stack_of(sink, result), part, error))
            return false;
    return true;
}

typedef struct {
    char text[64];
} shape_text;

static shape_text describe(image_shape shape)
{
    shape_text description;
    snprintf(description.text, sizeof description.text, "%dx%d, %d channel%s, %s%s", shape.width,
             shape.height, shape.channels, shape.channels == 1 ? "" : "s",
             roccv_type_names[shape.type], shape.planar ? ", planar" : "");
    return description;
}

static bool check_row_shape(image_shape shape, image_shape first, roccv_error *error)
{
    if (shape_same(shape, first))
        return true;
    return FAIL(error, ROCCV_BAD_INPUT, "its shape (%s) is unlike the stack's first row (%s)%s",
                describe(shape).text, describe(first).text,
                shape_same_size(shape, first) ? ""
                                              : "; resize or crop to one size, or write a folder");
}

static bool make_header(const stack_writer *stack, image_shape shape, npy_header *header,
                        roccv_error *error)
{
    if (!stack->is_safetensors)
        return npy_make_header(shape, stack->rows, header, error);
    *header = safetensors_header(shape, stack->rows);
    return true;
}

static bool check_shapes(stack_sink *sink, sample_result *result, roccv_error *error)
{
    FOR_EACH_VIEW (view, result) {
        const stack_writer *stack = stack_of(sink, view);
        image_shape first =
            stack->rows ? stack->shape : result[view->view % sink->count].parts->pixels.shape;
        FOR_EACH_IMAGE (part, view)
            if (!check_row_shape(part->pixels.shape, first, error))
                return blame_part(part->from, error);
        if (!stack->rows && !make_header(stack, first, &(npy_header){0}, error))
            return false;
    }
    return true;
}

/* A sample's pictures get neighbouring rows. */
static bool commit(void *state, sample_result *result, roccv_error *error)
{
    stack_sink *sink = state;
    stack_writer *stack = stack_of(sink, result);
    if (result->state != RESULT_FAILED && result->view == 0 && !check_shapes(sink, result, error) &&
        !result_fail(result, error))
        return false;
    sink->has_failures |= result->state == RESULT_FAILED && !result->left_out;
    if (result->state == RESULT_FAILED)
        return true;
    if (stack->rows == 0) {
        stack->shape = result->parts->pixels.shape;
        map_for_workers(stack);
    }
    FOR_EACH_IMAGE (part, result) {
        part->row = (int64_t)stack->rows++;
        part->path = sink->names_views ? stack->file.path : NULL;
        if (sink->labels_file.is_open && stack == sink->stacks &&
            !spool_append(&sink->labels, &(int64_t){result->sample->input.label}, sizeof(int64_t),
                          error))
            return false;
    }
    return true;
}

static bool write_labels(stack_sink *sink, roccv_error *error)
{
    npy_header header = npy_int64_header(sink->stacks->rows);
    return atomic_write(&sink->labels_file, &header, sizeof header, error) &&
           spool_pour(&sink->labels, 1, atomic_take, &sink->labels_file, error);
}

static bool end_stack(stack_writer *stack, roccv_error *error)
{
    npy_header header;
    unmap(stack);
    return make_header(stack, stack->shape, &header, error) &&
           atomic_write_at(&stack->file, 0, &header, sizeof header, error) &&
           atomic_truncate(&stack->file, row_offset(stack, stack->rows), error);
}

/* A stack with no rows is not written. */
static bool publish(const stack_sink *sink, atomic_file *file, roccv_error *error)
{
    return sink->stacks->rows ? atomic_publish(file, error)
                              : output_leave_empty(file->path, sink->has_failures, error);
}

/* All the files are written before any is named, so that a full disk leaves the older set. */
static bool finish(void *state, roccv_error *error)
{
    stack_sink *sink = state;
    bool has_labels = sink->labels_file.is_open, has_rows = sink->stacks->rows > 0;
    bool is_written = !has_rows || !has_labels || write_labels(sink, error);
    for (int i = 0; is_written && has_rows && i < sink->count; i++)
        is_written = end_stack(&sink->stacks[i], error);
    for (int i = 0; is_written && i < sink->count; i++)
        is_written = publish(sink, &sink->stacks[i].file, error);
    return is_written && (!has_labels || publish(sink, &sink->labels_file, error));
}

static void close_sink(void *state)
{
    stack_sink *sink = state;
    for (int i = 0; i < sink->count; i++) {
        unmap(&sink->stacks[i]);
        atomic_discard(&sink->stacks[i].file);
    }
    atomic_discard(&sink->labels_file);
    spool_free(&sink->labels);
}

bool stack_sink_open(sink_list *sinks, const destination *plan, int threads, roccv_error *error)
{
    static const sink_type type = {NEEDS_PIXELS | NEEDS_PIXELS_LATER, .commit = commit,
                                   .fill = fill, .finish = finish, .close = close_sink};
    size_t results = (size_t)plan->traits.copies *
                     (size_t)(roccv_pipeline_view_count(plan->traits.pipeline) / plan->stacks);
    stack_sink *sink = sinks_create(
        sinks, &type, sizeof *sink + (size_t)plan->stacks * sizeof *sink->stacks, error);
    if (!sink)
        return false;
    sink->names_views = strstr(plan->typed, VIEW_PLACEHOLDER) != NULL;
    while (sink->count < plan->stacks) {
        char path[PATH_MAX];
        stack_writer *stack = &sink->stacks[sink->count];
        *stack = (stack_writer){plan->is_safetensors,
                                plan->inputs->has_streams ? 0 : plan->inputs->pictures * results,
                                threads};
        if (!destination_stack(plan, sink->count++, path, error) ||
            !atomic_open_seekable(&stack->file, path, error))
            return false;
    }
    return !plan->labels[0] || atomic_open(&sink->labels_file, plan->labels, error);
}
