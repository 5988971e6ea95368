/* The outputs that some manifests list, and what else lies in their folders. */
#include <fts.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/codec/codec.h"
#include "lib/record/recorded.h"
#include "lib/sink/output_name.h"

typedef struct {
    size_t path, hash; /* offsets into the texts. The hash is empty if the manifest has none */
    bool is_member;    /* `path` is then the tar's, a colon and the member's name */
    int type, axes[3]; /* of a result; else zeros */
} listed_file;

struct roccv_listing {
    byte_buffer texts;
    ARRAY(listed_file) files; /* by path */
    byte_buffer folders;      /* of outputs; each ends with a slash */
    byte_buffer others;       /* the manifests, and what their jobs read */
};

roccv_listing *roccv_listing_open(roccv_error *error)
{
    return allocate_zeroed(sizeof(roccv_listing), error);
}

void roccv_listing_close(roccv_listing *listing)
{
    if (!listing)
        return;
    buffer_free(&listing->texts);
    buffer_free(&listing->folders);
    buffer_free(&listing->others);
    array_free(&listing->files);
    free(listing);
}

static const char *text_at(const roccv_listing *listing, size_t offset)
{
    return (const char *)listing->texts.data + offset;
}

static bool name_of(const char *path, const char *member, char *name, roccv_error *error)
{
    char resolved[PATH_MAX];
    return path_resolve_folder(path, resolved, error) &&
           path_print(name, error, "%s%s%s", resolved, member ? ":" : "", member ? member : "");
}

/* A path that cannot be resolved leads to no file, and so is left out. */
static bool add_file(roccv_listing *listing, listed_file file, const char *path, const char *member,
                     const char *hash, roccv_error *error)
{
    char name[PATH_MAX];
    if (!path || !name_of(path, member, name, &(roccv_error){0}))
        return true;
    const listed_file *last =
        listing->files.count ? &listing->files.items[listing->files.count - 1] : NULL;
    if (last && strcmp(text_at(listing, last->path), name) == 0)
        return true;
    file.path = listing->texts.size;
    file.hash = file.path + strlen(name) + 1;
    file.is_member = member;
    return buffer_add_text(&listing->texts, name, error) &&
           buffer_add_text(&listing->texts, hash ? hash : "", error) &&
           array_append(&listing->files, error, file);
}

static bool add_record(roccv_listing *listing, const manifest_record *record, roccv_error *error)
{
    const annotation_record *labels = &record->annotations;
    const int *axes = record->axes;
    listed_file result = {.type = record->type, .axes = {axes[0], axes[1], axes[2]}}, other = {0};
    bool is_whole = record->row < 0 && !record->member;
    bool is_raw_member =
        record->member && codec_for_output(path_extension(record->member)) == &raw_codec;
    FOR_EACH (sidecar, &record->sidecars)
        if (!add_file(listing, other, sidecar->path, NULL, sidecar->hash, error))
            return false;
    return add_file(listing, is_whole ? result : other, record->output, NULL,
                    is_whole ? record->output_hash : NULL, error) &&
           (!is_raw_member ||
            add_file(listing, result, record->output, record->member, NULL, error)) &&
           add_file(listing, other, labels->mask_output, NULL, labels->mask_output_hash, error) &&
           add_file(listing, other, labels->boxes_file, NULL, labels->boxes_output_hash, error);
}

static bool add_folder(roccv_listing *listing, const char *typed, roccv_error *error)
{
    char path[PATH_MAX], pattern[PATH_MAX], folder[PATH_MAX];
    if (!typed || !output_locate(typed, path, pattern, &(roccv_error){0}) ||
        !path_print(folder, &(roccv_error){0}, "%s/", path) || access(folder, F_OK) != 0)
        return true;
    FOR_EACH_TEXT (known, &listing->folders)
        if (strcmp(known, folder) == 0)
            return true;
    return buffer_add_text(&listing->folders, folder, error);
}

static bool add_other(roccv_listing *listing, const char *path, roccv_error *error)
{
    char resolved[PATH_MAX];
    return !path || !path_resolve(path, resolved, &(roccv_error){0}) ||
           buffer_add_text(&listing->others, resolved, error);
}

static int compare_files(const void *a, const void *b, void *listing)
{
    return strcmp(text_at(listing, ((const listed_file *)a)->path),
                  text_at(listing, ((const listed_file *)b)->path));
}

bool roccv_listing_add(roccv_listing *listing, roccv_manifest *manifest, roccv_error *error)
{
    const roccv_job *job = &manifest->job;
    bool is_added =
        add_folder(listing, manifest->output, error) &&
        add_folder(listing, job->inputs.masks_output, error) &&
        add_folder(listing, manifest->boxes_output, error) &&
        add_file(listing, (listed_file){0}, manifest->boxes_output, NULL, NULL, error) &&
        add_file(listing, (listed_file){0}, manifest->labels_output, NULL, NULL, error) &&
        add_other(listing, manifest->path, error) &&
        add_other(listing, job->annotations.masks, error) &&
        add_other(listing, job->annotations.boxes, error);
    for (size_t i = 0; is_added && i < job->inputs.path_count; i++)
        is_added = add_other(listing, job->inputs.paths[i], error);
    for (size_t i = 0; is_added && i < manifest->count; i++)
        is_added = recorded_read(manifest, i, &manifest->spare, error) &&
                   add_record(listing, &manifest->spare, error);
    if (listing->files.count > 0)
        qsort_r(listing->files.items, listing->files.count, sizeof(listed_file), compare_files,
                listing);
    return is_added;
}

static const listed_file *find(const roccv_listing *listing, const char *path, const char *member)
{
    char name[PATH_MAX];
    size_t low = 0,
           high = name_of(path, member, name, &(roccv_error){0}) ? listing->files.count : 0;
    while (low < high) {
        const listed_file *middle = &listing->files.items[(low + high) / 2];
        int order = strcmp(name, text_at(listing, middle->path));
        if (order == 0)
            return middle;
        *(order < 0 ? &high : &low) = (low + high) / 2 + (order > 0);
    }
    return NULL;
}

bool roccv_listing_has(const void *listing, const char *path)
{
    return find(listing, path, NULL);
}

bool roccv_listing_describe(const roccv_listing *listing, const char *path, const char *member,
                            roccv_array *array)
{
    const listed_file *file = find(listing, path, member);
    if (!file || file->axes[0] == 0)
        return false;
    *array = (roccv_array){NULL, file->type, 3, {file->axes[0], file->axes[1], file->axes[2]}};
    return true;
}

static bool is_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (folder[length - 1] == '/' || path[length] == '/');
}

/* A folder of inputs may hold the folder of outputs, and then does not own what is in that. */
static bool is_other(const roccv_listing *listing, const char *path, const char *folder)
{
    FOR_EACH_TEXT (other, &listing->others)
        if (strcmp(path, other) == 0 ||
            (is_below(path, other) && strlen(other) + 1 >= strlen(folder)))
            return true;
    return false;
}

/* The innermost of the folders that holds it, or NULL. */
static const char *folder_of(const roccv_listing *listing, const char *path)
{
    const char *found = NULL;
    FOR_EACH_TEXT (folder, &listing->folders)
        if (is_below(path, folder) && (!found || strlen(folder) > strlen(found)))
            found = folder;
    return found;
}

static void visit_shortly(roccv_path_visitor *visit, void *context, const char *path)
{
    char working[PATH_MAX], relative[PATH_MAX];
    roccv_error ignored;
    bool is_near = path_resolve(".", working, &ignored) && is_below(path, working) &&
                   path_relative(working, path, relative, &ignored);
    visit(context, is_near ? relative : path);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

void roccv_listing_find_unlisted(const roccv_listing *listing, roccv_path_visitor *visit,
                                 void *context)
{
    FOR_EACH_TEXT (folder, &listing->folders) {
        FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
        for (FTSENT *entry; walk && (entry = fts_read(walk));) {
            const char *path = entry->fts_path;
            if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.')
                fts_set(walk, entry, FTS_SKIP);
            else if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
                     folder_of(listing, path) == folder && !is_other(listing, path, folder) &&
                     !find(listing, path, NULL))
                visit_shortly(visit, context, path);
        }
        if (walk)
            fts_close(walk);
    }
}

/* A manifest is only text, and might name any file. */
void roccv_listing_remove(const roccv_listing *listing, const roccv_listing *kept,
                          roccv_path_visitor *visit, void *context)
{
    FOR_EACH (file, &listing->files) {
        const char *path = text_at(listing, file->path), *hash = text_at(listing, file->hash);
        const char *folder = file->is_member ? NULL : folder_of(kept, path);
        if (folder && !find(kept, path, NULL) && !is_other(kept, path, folder) &&
            (!*hash ||
             recorded_check_bytes(path, 0, UINT64_MAX, hash, &(roccv_error){0}) == OUTPUT_SAME) &&
            unlink(path) == 0)
            visit_shortly(visit, context, path);
    }
}
