#include "lib/source/classes.h"

#include <dirent.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/threads.h"
#include "lib/base/utf8.h"
#include "lib/source/hidden.h"
#include "lib/source/lines.h"
#include "lib/source/reader.h"

enum { LONGEST_CLS = 64 };

/* In order of preference. */
static const char *const class_suffixes[] = {".cls", ".class", ".cls2"};

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool add_name(class_table *classes, const char *name, roccv_error *error)
{
    char *copy = strdup(name);
    if (copy ? array_append(&classes->names, error, copy) : FAIL_NO_MEMORY(error))
        return true;
    free(copy);
    return false;
}

static bool index_names(class_table *classes, roccv_error *error)
{
    for (size_t i = 0; i < classes->names.count; i++) {
        char *name = classes->names.items[i];
        if (!array_append(&classes->by_name, error, (named_class){NULL, (int32_t)i}))
            return false;
        classes->by_name.items[i].name = classes->are_given ? utf8_composed(name) : strdup(name);
        if (!classes->by_name.items[i].name)
            return FAIL_NO_MEMORY(error);
    }
    array_sort(&classes->by_name, compare_texts);
    for (size_t i = 1; i < classes->by_name.count; i++)
        if (compare_texts(&classes->by_name.items[i - 1], &classes->by_name.items[i]) == 0)
            return FAIL(error, ROCCV_BAD_USAGE, "the class %s is named twice",
                        classes->by_name.items[i].name);
    return true;
}

/* `ls -d` and `ls -F` end a folder's name with a slash. */
static bool add_lines(void *classes, const byte_buffer *lines, roccv_error *error)
{
    FOR_EACH_TEXT (line, lines) {
        char name[PATH_MAX];
        if (!path_print(name, error, "%s", line))
            return false;
        line_trim(name);
        line_unquote(name);
        if (*name && !*path_base(name))
            name[strlen(name) - 1] = '\0';
        if (*name && !add_name(classes, name, error))
            return false;
    }
    return true;
}

bool classes_open(class_table *classes, const roccv_class_list *given, roccv_error *error)
{
    classes->are_given = classes->are_used = given->path || given->names;
    for (size_t i = 0; i < given->count; i++)
        if (!add_name(classes, given->names[i], error))
            return false;
    if (!given->path)
        return index_names(classes, error);
    if (lines_read(given->path, LINES_AS_THEY_ARE, -1, add_lines, classes, error) &&
        (classes->names.count > 0 || FAIL(error, ROCCV_BAD_USAGE, "it names no class")) &&
        index_names(classes, error))
        return true;
    error_prefix(error, "--classes %s", given->path);
    return blame_the_command(error);
}

void classes_free(class_table *classes)
{
    FOR_EACH (name, &classes->names)
        free(*name);
    FOR_EACH (class, &classes->by_name)
        free(class->name);
    FOR_EACH (folder, &classes->folders)
        free(*folder);
    array_free(&classes->names);
    array_free(&classes->by_name);
    array_free(&classes->folders);
    table_free(&classes->seen);
}

bool classes_mention(class_table *classes, const char *name, roccv_error *error)
{
    return classes->are_given || add_name(classes, name, error);
}

/* One spelling of a file's folder, in which links keep their names. A shell's $PWD may lead to the
 * working folder through one. */
static bool spell_folder(const char *working, const char *path, char *folder)
{
    const char *typed = getenv("PWD");
    size_t length = typed ? strlen(typed) : 0;
    if (length > 1 && strncmp(path, typed, length) == 0 && path[length] == '/' &&
        strcmp(typed, working) != 0 && roccv_is_same_file(typed, working))
        path += length + 1;
    char whole[PATH_MAX];
    if (!path_print(whole, &(roccv_error){0}, "%s/%.*s", *path == '/' ? "" : working,
                    (int)(path_base(path) - path), path))
        return false;
    char *end = stpcpy(folder, "/"), *rest = whole;
    for (const char *name; (name = strsep(&rest, "/"));)
        if (strcmp(name, "..") == 0 && end > folder + 1)
            *(end = (char *)memrchr(folder, '/', (size_t)(end - folder - 1)) + 1) = '\0';
        else if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            end = stpcpy(stpcpy(end, name), "/");
    return true;
}

bool classes_note_listed(class_table *classes, const char *path, roccv_error *error)
{
    char folder[PATH_MAX];
    uint64_t was_seen;
    if (!table_swap(&classes->seen, table_key_of(path, (size_t)(path_base(path) - path), 0), 1,
                    &was_seen, error))
        return false;
    if (was_seen || (!*classes->working && !getcwd(classes->working, PATH_MAX)) ||
        !spell_folder(classes->working, path, folder))
        return true;
    return array_append(&classes->folders, error, NULL) &&
           ((classes->folders.items[classes->folders.count - 1] = strdup(folder)) ||
            FAIL_NO_MEMORY(error));
}

/* A comment, or a line that is mistyped, must not move the root. */
static void empty_if_missing(void *folders, size_t index, int thread)
{
    (void)thread;
    char *folder = ((char **)folders)[index];
    if (access(folder, F_OK) != 0)
        *folder = '\0';
}

static size_t parent_length(const char *folder, size_t length)
{
    return length > 1 ? (size_t)((const char *)memrchr(folder, '/', length - 1) - folder) + 1 : 1;
}

/* What the listed folders have at one level of their paths. */
typedef struct {
    bool has_files, has_several;
    const char *below; /* a path that goes on from there; or NULL */
} folder_level;

static folder_level look_below(const class_table *classes, bool takes_hidden)
{
    size_t length = strlen(classes->root);
    folder_level level = {0};
    FOR_EACH (folder, &classes->folders) {
        if (strncmp(*folder, classes->root, length) != 0)
            continue;
        const char *rest = *folder + length;
        size_t size = strcspn(rest, "/");
        level.has_files |= size == 0;
        if (size > 0 && (takes_hidden || !is_hidden_name(rest, size))) {
            level.has_several |= level.below && strncmp(rest, level.below, size + 1) != 0;
            level.below = rest;
        }
    }
    return level;
}

/* The classes are where the paths first part, whatever stray files lie above. If they never do, the
 * first folder with files is the only class. */
static void find_root(class_table *classes)
{
    size_t only_class = 0;
    for (char *end = stpcpy(classes->root, "/");;) {
        folder_level level = look_below(classes, false);
        level = level.below || level.has_files ? level : look_below(classes, true);
        only_class = !only_class && level.has_files ? strlen(classes->root) : only_class;
        if (level.has_several)
            return;
        if (!level.below)
            break;
        *(end = mempcpy(end, level.below, strcspn(level.below, "/") + 1)) = '\0';
    }
    classes->root[only_class ? parent_length(classes->root, only_class) : 0] = '\0';
}

static bool is_output(const char *folder, const char outputs[2][PATH_MAX])
{
    char above[PATH_MAX];
    for (int i = 0; i < 2; i++)
        if (*outputs[i] && (roccv_is_same_file(folder, outputs[i]) ||
                            (path_print(above, &(roccv_error){0}, "%.*s.",
                                        (int)(path_base(outputs[i]) - outputs[i]), outputs[i]) &&
                             roccv_is_same_file(folder, above))))
            return true;
    return false;
}

/* Those that are not listed count too, so that a list agrees with its whole data set. */
static bool mention_root(class_table *classes, const char outputs[2][PATH_MAX], roccv_error *error)
{
    char path[PATH_MAX];
    size_t length = strlen(classes->root);
    FOR_EACH (folder, &classes->folders) {
        const char *rest = strncmp(*folder, classes->root, length) == 0 ? *folder + length : "";
        int size = (int)strcspn(rest, "/");
        if (size > 0 && !is_hidden_name(rest, (size_t)size) &&
            !(path_print(path, error, "%.*s", size, rest) && add_name(classes, path, error)))
            return false;
    }
    DIR *root = opendir(classes->root);
    bool mentioned = true;
    for (const struct dirent *entry; mentioned && root && (entry = readdir(root));)
        if (entry->d_type != DT_REG && !is_hidden_name(entry->d_name, strlen(entry->d_name)) &&
            path_print(path, &(roccv_error){0}, "%s%s/", classes->root, entry->d_name) &&
            (entry->d_type == DT_DIR || access(path, F_OK) == 0) && !is_output(path, outputs))
            mentioned = add_name(classes, entry->d_name, error);
    if (root)
        closedir(root);
    return mentioned;
}

bool classes_settle(class_table *classes, bool are_needed, const char outputs[2][PATH_MAX],
                    roccv_error *error)
{
    if (classes->are_given)
        return true;
    if (are_needed) {
        threads_share_waits(classes->folders.count, empty_if_missing,
                            (void *)classes->folders.items);
        find_root(classes);
    }
    classes->are_used |= *classes->root;
    if (*classes->root && !mention_root(classes, outputs, error))
        return false;
    array_sort(&classes->names, compare_texts);
    size_t kept = 0;
    FOR_EACH (name, &classes->names)
        if (kept > 0 && strcmp(*name, classes->names.items[kept - 1]) == 0)
            free(*name);
        else
            classes->names.items[kept++] = *name;
    classes->names.count = kept;
    return index_names(classes, error);
}

/* Of the name that ends at the next slash; or -1. */
static int32_t number_of(const class_table *classes, const char *path)
{
    char name[PATH_MAX], *key = name;
    *(char *)mempcpy(name, path, strcspn(path, "/")) = '\0';
    const named_class *found = array_find(&classes->by_name, compare_texts, (const void *)&key);
    if (!found && classes->are_given && (key = utf8_composed(name))) {
        found = array_find(&classes->by_name, compare_texts, (const void *)&key);
        free(key);
    }
    return found ? found->number : -1;
}

/* Given classes need no root: the nearest folder that is one of them decides. */
static int32_t number_of_nearest(const class_table *classes, const char *path)
{
    int32_t nearest = -1;
    for (const char *at = path; strchr(at, '/'); at = strchr(at, '/') + 1) {
        int32_t number = number_of(classes, at);
        nearest = number >= 0 ? number : nearest;
    }
    return nearest;
}

static int32_t number_of_listed(const class_table *classes, const char *path)
{
    char folder[PATH_MAX];
    size_t length = strlen(classes->root);
    return length && spell_folder(classes->working, path, folder) &&
                   strncmp(folder, classes->root, length) == 0
               ? number_of(classes, folder + length)
               : -1;
}

static int32_t number_by_place(const class_table *classes, input_entry input)
{
    int32_t number = input.class_from == CLASS_IN_NAME ? number_of(classes, input.name) : -1;
    if (!classes->are_given)
        return input.class_from == CLASS_IN_LIST ? number_of_listed(classes, input.path) : number;
    if (number >= 0 || input.kind == INPUT_FRAME || input.kind == INPUT_SYNTH)
        return number;
    return number_of_nearest(classes,
                             input.kind == INPUT_MEMBER ? strchr(input.name, '/') + 1 : input.path);
}

bool is_class_suffix(const char *suffix)
{
    for (size_t i = 0; i < COUNT_OF(class_suffixes); i++)
        if (strcasecmp(suffix, class_suffixes[i]) == 0)
            return true;
    return false;
}

static const sample_part *class_member(const input_sample *sample)
{
    for (size_t i = 0; sample->picture.next && i < COUNT_OF(class_suffixes); i++)
        FOR_EACH_PART (part, sample)
            if (part->role == ROLE_CARRIED &&
                strcasecmp(part_suffix(sample, part), class_suffixes[i]) == 0)
                return part;
    return NULL;
}

/* A whole number, or the name of a class that was given; or else -1. */
static int32_t read_class(const class_table *classes, char *text)
{
    text += strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    text[strcspn(text, "\r\n")] = '\0';
    line_trim(text);
    char *end;
    long number = strtol(text, &end, 10);
    if (end > text && !*end)
        return number >= 0 && number <= INT32_MAX ? (int32_t)number : -1;
    return classes->are_given ? number_of(classes, text) : -1;
}

bool classes_label(const class_table *classes, input_sample *sample, roccv_error *error)
{
    input_entry *input = &sample->input;
    const sample_part *member = class_member(sample);
    if (member && origin_size(&member->origin) <= LONGEST_CLS) {
        byte_buffer text = {0};
        bool is_read =
            origin_load(&member->origin, &text, error) && buffer_append(&text, "", 1, error);
        input->label = is_read ? read_class(classes, (char *)text.data) : -1;
        buffer_free(&text);
        return is_read &&
               (!classes->are_given || input->label < (int64_t)classes->names.count ||
                FAIL(error, ROCCV_BAD_INPUT, "its class is %d, but --classes names only %zu",
                     input->label, classes->names.count));
    }
    input->label = member ? -1 : number_by_place(classes, *input);
    return input->label >= 0 || !classes->are_given || input->class_from == CLASS_NONE ||
           input->kind == INPUT_MEMBER ||
           FAIL(error, ROCCV_BAD_INPUT, "its folder is none of the classes that --classes names");
}
