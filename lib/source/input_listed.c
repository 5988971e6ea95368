/* The list of files. */
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/source/gather.h"
#include "lib/source/lines.h"

typedef struct {
    gathering *g;
    bool has_refused; /* an entry, so that the list itself is not at fault */
} list_reading;

static bool add_entries(void *context, const byte_buffer *entries, roccv_error *error)
{
    list_reading *reading = context;
    reading->has_refused =
        !spool_append(&reading->g->inputs->listed, entries->data, entries->size, error) ||
        !gather_entries(reading->g, entries);
    return !reading->has_refused;
}

bool read_list(gathering *g)
{
    const roccv_file_list *list = &g->inputs->options.list;
    list_reading reading = {g};
    if (lines_read(list->path, list->null_separated ? LINES_ENDING_WITH_NUL : LINES_OF_PATHS,
                   g->interrupt, add_entries, &reading, g->error))
        return true;
    if (reading.has_refused)
        return false;
    error_prefix(g->error, "%s", list->path);
    return blame_the_command(g->error);
}

static bool is_being_written(const char *path)
{
    struct stat status;
    return (strcmp(path, STANDARD_STREAM) == 0 ? fstat(STDIN_FILENO, &status)
                                               : stat(path, &status)) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool gather_list(gathering *g)
{
    const roccv_file_list *list = &g->inputs->options.list;
    const input_needs *needs = &g->inputs->needs;
    if (!list->path && list->null_separated)
        return FAIL(g->error, ROCCV_BAD_USAGE, "-0 needs --files-from");
    if (!list->path)
        return add_entries(&(list_reading){g}, &(byte_buffer){(uint8_t *)list->entries, list->size},
                           g->error);
    if (!gather_other_file(g, list->path))
        return false;
    if (needs->whole || needs->whole_of_lists || needs->most || !is_being_written(list->path))
        return read_list(g);
    gather_begin(g, (input_entry){INPUT_STREAM, list->path, "", STREAM_OF_NAMES},
                 (part_origin){FROM_FILE});
    return gather_sample(g, false);
}
