/* Walking a folder, in byte order of whole paths. Only the names of a few folders are in memory at
 * a time, and those are read side by side. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/threads.h"
#include "lib/codec/codec.h"
#include "lib/source/gather.h"
#include "lib/source/hidden.h"

enum { FOLDERS_AT_ONCE = 64 };

typedef struct {
    uint32_t name; /* an offset into the texts. A folder's ends with a slash, which sorts it */
    uint8_t type;  /* DT_REG or DT_DIR; or else anything that is neither */
    bool is_part;  /* of a picture here */
    file_facts facts;
} folder_entry;

/* One folder. Those from the one given down to it form a chain: meeting one again is a loop. */
typedef struct listing {
    const struct listing *parent;
    const roccv_input_options *options;
    char *path; /* ends with a slash */
    struct stat status;
    int failure; /* an errno */
    bool is_loop;
    ARRAY(folder_entry) entries;
    byte_buffer texts;
} listing;

typedef struct {
    gathering *g;
    size_t name_offset;      /* where names begin in the paths */
    result_sieve *sieves[2]; /* for results and masks that lie among the inputs; or NULL */
    size_t results;          /* that those have held back */
    bool is_rehearsal;       /* that only tells the sieves of the inputs */
} folder_walk;

static char *name_of(const listing *folder, const folder_entry *entry)
{
    return (char *)folder->texts.data + entry->name;
}

/* Most entries are known to be files, which saves a system call each. A dangling link goes on as a
 * file, to fail by name. */
static void look_at_entry(void *context, size_t index, int thread)
{
    (void)thread;
    const listing *folder = context;
    folder_entry *entry = &folder->entries.items[index];
    char path[PATH_MAX], *name = name_of(folder, entry);
    struct stat status;
    if (!path_print(path, &(roccv_error){0}, "%s%s", folder->path, name))
        return;
    if (entry->type == DT_LNK || entry->type == DT_UNKNOWN)
        entry->type = stat(path, &status) == 0 ? IFTODT(status.st_mode) : DT_REG;
    if (entry->type == DT_DIR)
        name[strlen(name)] = '/';
    else if (entry->type == DT_REG)
        entry->facts = look_at_file(folder->options, path,
                                    codec_holds_arrays(codec_for_extension(path_extension(name))));
}

static int compare_entries(const void *left, const void *right, void *folder)
{
    return strcmp(name_of(folder, left), name_of(folder, right));
}

static int read_names(listing *folder, DIR *names)
{
    roccv_error error;
    for (const struct dirent *entry; errno = 0, entry = readdir(names);)
        if (!is_hidden_name(entry->d_name, strlen(entry->d_name)) &&
            !(folder->texts.size < UINT32_MAX &&
              array_append(&folder->entries, &error,
                           (folder_entry){(uint32_t)folder->texts.size, entry->d_type}) &&
              buffer_add_text(&folder->texts, entry->d_name, &error) &&
              buffer_append(&folder->texts, "", 1, &error)))
            return ENOMEM;
    return errno;
}

static void read_folder(void *folders, size_t index, int thread)
{
    (void)thread;
    listing *folder = (listing *)folders + index;
    bool is_known = stat(folder->path, &folder->status) == 0;
    for (const listing *above = folder->parent; is_known && above; above = above->parent)
        folder->is_loop |= above->status.st_dev == folder->status.st_dev &&
                           above->status.st_ino == folder->status.st_ino;
    DIR *names = folder->is_loop ? NULL : opendir(folder->path);
    folder->failure = names ? read_names(folder, names) : folder->is_loop ? 0 : errno;
    if (names)
        closedir(names);
    threads_share_waits(folder->entries.count, look_at_entry, folder);
    if (folder->entries.count > 0)
        qsort_r(folder->entries.items, folder->entries.count, sizeof(folder_entry), compare_entries,
                folder);
}

static void free_listing(listing *folder)
{
    free(folder->path);
    array_free(&folder->entries);
    buffer_free(&folder->texts);
}

/* The file that a rule names beside a picture, or NULL. */
static folder_entry *find_beside(const listing *folder, const folder_entry *picture,
                                 const part_rule *rule)
{
    char name[PATH_MAX];
    if (!part_rule_path(rule, name_of(folder, picture), name, &(roccv_error){0}))
        return NULL;
    for (size_t low = 0, high = folder->entries.count; low < high;) {
        folder_entry *middle = &folder->entries.items[(low + high) / 2];
        int order = strcmp(name, name_of(folder, middle));
        if (order == 0)
            return middle != picture && middle->type == DT_REG ? middle : NULL;
        *(order < 0 ? &high : &low) = (low + high) / 2 + (order > 0);
    }
    return NULL;
}

static bool is_image(const listing *folder, const folder_entry *entry)
{
    return entry->type == DT_REG &&
           (entry->facts.found || codec_for_extension(path_extension(name_of(folder, entry))));
}

static void mark_parts(const listing *folder, const part_rules *rules)
{
    FOR_EACH (rule, &rules->all)
        FOR_EACH (entry, &folder->entries) {
            folder_entry *part = is_image(folder, entry) ? find_beside(folder, entry, rule) : NULL;
            if (part)
                part->is_part = true;
        }
}

static bool add_image(folder_walk *walk, const listing *folder, const folder_entry *entry,
                      input_entry input)
{
    gathering *g = walk->g;
    for (int i = 0; i < 2; i++) {
        if (walk->sieves[i] && walk->is_rehearsal &&
            !g->outputs->note_input(walk->sieves[i], input, g->error))
            return false;
        if (walk->sieves[i] && !walk->is_rehearsal &&
            g->outputs->holds_result(walk->sieves[i], input.name))
            return ++walk->results;
    }
    if (walk->is_rehearsal)
        return true;
    if (!count_repeats(g, input.path, input.name, &input.repeat))
        return false;
    g->inputs->classes.are_used |= input.class_from != CLASS_NONE;
    gather_begin(g, input, (part_origin){FROM_FILE, .path = input.path});
    FOR_EACH (rule, &g->inputs->rules.all)
        if ((rule->role != ROLE_CARRIED || find_beside(folder, entry, rule)) &&
            !part_rule_add(rule, &g->sample, g->error))
            return false;
    return gather_file(g, entry->facts);
}

static bool add_file(folder_walk *walk, const listing *folder, const folder_entry *entry)
{
    gathering *g = walk->g;
    char path[PATH_MAX];
    if (!path_print(path, g->error, "%s%s", folder->path, name_of(folder, entry)))
        return false;
    const char *name = path + walk->name_offset;
    if (is_image(folder, entry))
        return add_image(
            walk, folder, entry,
            (input_entry){INPUT_FILE, path, name, .found_extension = entry->facts.found,
                          .class_from = strchr(name, '/') ? CLASS_IN_NAME : CLASS_NONE});
    if (!walk->is_rehearsal)
        gather_skipped(g, path, entry->type == DT_REG && !folder->options->by_content);
    g->has_skipped_tar |= names_a_tar(path);
    return true;
}

static bool walk_folder(folder_walk *walk, const listing *folder);

/* A first-level folder is a class even if it is empty, so that two splits agree on the numbers;
 * but not if it only holds results. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool enter_folder(folder_walk *walk, const listing *folder)
{
    gathering *g = walk->g;
    size_t results = walk->results, inputs = g->inputs->total;
    char path[PATH_MAX], cause[128];
    if (!walk_folder(walk, folder) ||
        !path_print(path, g->error, "%.*s", (int)strlen(folder->path) - 1, folder->path))
        return false;
    if (walk->is_rehearsal)
        return true;
    const char *name = path + walk->name_offset;
    if (!strchr(name, '/') && (walk->results == results || g->inputs->total > inputs) &&
        !classes_mention(&g->inputs->classes, name, g->error))
        return false;
    if (!folder->failure || folder->failure == ENOMEM)
        return !folder->failure || FAIL_NO_MEMORY(g->error);
    snprintf(cause, sizeof cause, "cannot be read: %s", strerror(folder->failure));
    gather_turn(g, name);
    return gather_fault(g, path, name, cause);
}

/* Reads the next few of a folder's folders, from this entry on. */
static bool read_ahead(const listing *folder, const folder_entry *entry, listing *inner,
                       size_t *count, roccv_error *error)
{
    const folder_entry *end = folder->entries.items + folder->entries.count;
    for (*count = 0; entry < end && *count < FOLDERS_AT_ONCE; entry++) {
        char *path;
        if (entry->type != DT_DIR)
            continue;
        if (asprintf(&path, "%s%s", folder->path, name_of(folder, entry)) < 0)
            return FAIL_NO_MEMORY(error);
        inner[(*count)++] = (listing){folder, folder->options, path};
    }
    threads_share_waits(*count, read_folder, inner);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): folders nest, and PATH_MAX bounds the depth
static bool walk_folder(folder_walk *walk, const listing *folder)
{
    roccv_error *error = walk->g->error;
    listing *inner = allocate_zeroed(FOLDERS_AT_ONCE * sizeof *inner, error);
    size_t next = 0, count = 0;
    bool walked = inner != NULL;
    mark_parts(folder, &walk->g->inputs->rules);
    for (size_t i = 0; walked && i < folder->entries.count; i++) {
        const folder_entry *entry = &folder->entries.items[i];
        if (entry->type != DT_DIR) {
            walked = entry->is_part || add_file(walk, folder, entry);
            continue;
        }
        if (next == count) {
            next = 0;
            if (!(walked = read_ahead(folder, entry, inner, &count, error)))
                break;
        }
        walked = inner[next].is_loop || enter_folder(walk, &inner[next]);
        free_listing(&inner[next++]);
    }
    while (next < count)
        free_listing(&inner[next++]);
    free(inner);
    return walked;
}

static bool walk_twice_if_needed(folder_walk *walk, const char *path, const listing *top)
{
    const output_places *outputs = walk->g->outputs;
    bool walked = true;
    for (int i = 0; walked && i < 2; i++)
        walked = !outputs->typed[i] || outputs->open_sieve(&walk->sieves[i], outputs, path,
                                                           outputs->typed[i], walk->g->error);
    walk->is_rehearsal = walk->sieves[0] || walk->sieves[1];
    walked = walked && (!walk->is_rehearsal || walk_folder(walk, top));
    walk->is_rehearsal = false;
    walked = walked && walk_folder(walk, top);
    for (int i = 0; i < 2; i++)
        if (walk->sieves[i])
            outputs->close_sieve(walk->sieves[i]);
    return walked;
}

bool gather_folder(gathering *g, const char *path)
{
    listing top = {.options = &g->inputs->options};
    if (asprintf(&top.path, "%s%s", path, *path_base(path) ? "/" : "") < 0)
        return FAIL_NO_MEMORY(g->error);
    read_folder(&top, 0, 0);

    /* At the head of every chain, these folders are passed over just as a loop is. */
    const char *left_out[] = {g->outputs->folders[0], g->outputs->folders[1],
                              top.options->masks ? top.options->masks : ""};
    listing links[COUNT_OF(left_out)];
    for (size_t i = 0; i < COUNT_OF(left_out); i++) {
        links[i].parent = top.parent;
        if (*left_out[i] && stat(left_out[i], &links[i].status) == 0)
            top.parent = &links[i];
    }
    bool walked = top.failure
                      ? FAIL(g->error, ROCCV_BAD_USAGE, "%s: %s", path, strerror(top.failure))
                      : walk_twice_if_needed(&(folder_walk){g, strlen(top.path)}, path, &top);
    free_listing(&top);
    return walked;
}
