#include "lib/base/tar.h"

#include "lib/base/error.h"

#ifdef ROCCV_HAVE_TAR

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <unistd.h>

/* libarchive is loaded on first use. Linked, it would bring libxml2, ICU and a dozen more into
 * every run, and most runs meet no tar. */
#define LIBRARY "libarchive.so.13"

// clang-format off
#define FUNCTIONS(X)                                                                              \
    X(error_string) X(filter_bytes) X(read_new) X(read_support_format_tar) X(read_set_options)    \
    X(read_open_fd) X(read_next_header) X(read_free) X(write_new) X(write_set_format_gnutar)      \
    X(write_set_bytes_per_block) X(write_open) X(write_header) X(write_data) X(write_finish_entry) \
    X(write_free) X(entry_new) X(entry_free) X(entry_pathname) X(entry_hardlink) X(entry_filetype) \
    X(entry_size) X(entry_sparse_count) X(entry_copy_pathname) X(entry_set_size) X(entry_set_mode)
// clang-format on

#define DECLARE(name) __typeof__(archive_##name) *(name);
static struct {
    FUNCTIONS(DECLARE)
    bool is_loaded;
    locale_t raw_names; /* in another locale, libarchive would respell names */
} la;

static void load(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    la.raw_names = newlocale(LC_ALL_MASK, "C", NULL);
#define FIND(name) &&(la.name = dlsym(library, "archive_" #name))
    la.is_loaded = library FUNCTIONS(FIND);
}

bool tar_is_supported(roccv_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return la.is_loaded || FAIL(error, ROCCV_BAD_INPUT, "tars need " LIBRARY ", which is missing");
}

static bool fail_damaged(struct archive *archive, roccv_error *error)
{
    const char *cause = la.error_string(archive);
    return FAIL(error, ROCCV_BAD_INPUT, "the tar is damaged: %s", cause ? cause : "bad header");
}

static bool visit_all(struct archive *archive, uint64_t file_size, tar_visitor *visit,
                      void *context, roccv_error *error)
{
    struct archive_entry *entry;
    for (int status; (status = la.read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !la.entry_pathname(entry) ||
            la.entry_size(entry) < 0)
            return fail_damaged(archive, error);
        tar_member member = {la.entry_pathname(entry), la.entry_hardlink(entry),
                             la.entry_filetype(entry) == AE_IFREG && !la.entry_sparse_count(entry),
                             (uint64_t)la.filter_bytes(archive, 0), (uint64_t)la.entry_size(entry)};
        uint64_t end = member.offset + (member.is_plain ? member.size : 0);
        if (end <= file_size && la.entry_filetype(entry) != AE_IFDIR &&
            !visit(context, &member, error))
            return false;
        /* libarchive is content with a file that stops between two members. */
        if (align_up(end, TAR_BLOCK) + TAR_BLOCK > file_size)
            return FAIL(error, ROCCV_BAD_INPUT, "the tar is truncated at %.200s", member.name);
    }
    return true;
}

static bool scan_file(int descriptor, tar_visitor *visit, void *context, roccv_error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(error, ROCCV_BAD_INPUT, "a tar must be a regular file");
    struct archive *archive = la.read_new();
    if (!archive)
        return FAIL_NO_MEMORY(error);
    la.read_support_format_tar(archive);
    la.read_set_options(archive, "read_concatenated_archives");
    locale_t previous = uselocale(la.raw_names);
    bool scanned =
        la.read_open_fd(archive, descriptor, (size_t)4 * TAR_BLOCK) == ARCHIVE_OK
            ? visit_all(archive, (uint64_t)status.st_size, visit, context, error)
            : FAIL(error, ROCCV_BAD_INPUT, "not a plain tar; if it is compressed, decompress it");
    uselocale(previous);
    la.read_free(archive);
    return scanned;
}

bool tar_scan(const char *path, tar_visitor *visit, void *context, roccv_error *error)
{
    if (!tar_is_supported(error))
        return false;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, ROCCV_BAD_INPUT, "cannot be read: %s", strerror(errno));
    bool scanned = scan_file(descriptor, visit, context, error);
    close(descriptor);
    return scanned;
}

static la_ssize_t collect(struct archive *archive, void *tar, const void *bytes, size_t size)
{
    (void)archive;
    return buffer_append(tar, bytes, size, &(roccv_error){0}) ? (la_ssize_t)size : -1;
}

/* GNU's format holds a name of any length as the bytes that it is. */
bool tar_append(byte_buffer *tar, const char *name, const byte_buffer *bytes, roccv_error *error)
{
    struct archive *archive = la.write_new();
    struct archive_entry *entry = la.entry_new();
    bool written = archive && entry;
    if (written) {
        la.entry_copy_pathname(entry, name);
        la.entry_set_mode(entry, AE_IFREG | 0644);
        la.entry_set_size(entry, (la_int64_t)bytes->size);
        written = la.write_set_format_gnutar(archive) == ARCHIVE_OK &&
                  la.write_set_bytes_per_block(archive, 0) == ARCHIVE_OK &&
                  la.write_open(archive, tar, NULL, collect, NULL) == ARCHIVE_OK &&
                  la.write_header(archive, entry) == ARCHIVE_OK &&
                  la.write_data(archive, bytes->data, bytes->size) == (la_ssize_t)bytes->size &&
                  la.write_finish_entry(archive) == ARCHIVE_OK;
    }
    size_t before_the_end_mark = tar->size;
    la.entry_free(entry);
    la.write_free(archive);
    tar->size = before_the_end_mark;
    return written || FAIL_NO_MEMORY(error);
}

#else

bool tar_is_supported(roccv_error *error)
{
    return FAIL(error, ROCCV_BAD_INPUT, "this roccv was built without tar support (libarchive)");
}

bool tar_scan(const char *path, tar_visitor *visit, void *context, roccv_error *error)
{
    (void)path, (void)visit, (void)context;
    return tar_is_supported(error);
}

bool tar_append(byte_buffer *tar, const char *name, const byte_buffer *bytes, roccv_error *error)
{
    (void)tar, (void)name, (void)bytes;
    return tar_is_supported(error);
}

#endif
