#include "lib/base/tar.h"

#include "lib/base/bytes.h"
#include "lib/base/error.h"
#include "lib/base/gunzip.h"
#include "lib/base/load.h"

#define GZIP_SIGNATURE "\x1f\x8b"

bool tar_is_compressed(const uint8_t *bytes, size_t size)
{
    return HAS_SIGNATURE(bytes, size, 0, GZIP_SIGNATURE) ||
           HAS_SIGNATURE(bytes, size, 0,
                         "\xfd"
                         "7zXZ") ||
           HAS_SIGNATURE(bytes, size, 0, "\x28\xb5\x2f\xfd") ||
           HAS_SIGNATURE(bytes, size, 0, "\x04\x22\x4d\x18") ||
           (HAS_SIGNATURE(bytes, size, 0, "BZh") && HAS_SIGNATURE(bytes, size, 4, "1AY&SY"));
}

/* An empty tar is all zeros. */
bool tar_may_begin(const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[TAR_BLOCK];
    return HAS_SIGNATURE(bytes, size, 257, "ustar") || tar_is_compressed(bytes, size) ||
           (size >= TAR_BLOCK && memcmp(bytes, zeros, TAR_BLOCK) == 0);
}

#ifdef ROCCV_HAVE_TAR

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <unistd.h>

#include "lib/base/library.h"

// clang-format off
#define FUNCTIONS(X)                                                                              \
    X(error_string) X(filter_bytes) X(read_new) X(read_support_format_tar) X(read_set_options)    \
    X(read_open_fd) X(read_next_header) X(read_free) X(write_new) X(write_set_format_gnutar)      \
    X(write_set_bytes_per_block) X(write_open) X(write_header) X(write_data) X(write_finish_entry) \
    X(write_free) X(entry_new) X(entry_free) X(entry_pathname) X(entry_hardlink) X(entry_filetype) \
    X(entry_size) X(entry_sparse_count) X(entry_copy_pathname) X(entry_set_size) X(entry_set_mode) \
    X(read_open) X(read_data) X(read_header_position)                  \
    X(read_support_filter_bzip2) X(read_support_filter_xz) X(read_support_filter_zstd)            \
    X(read_support_filter_lz4)
// clang-format on

#define DECLARE(name) __typeof__(archive_##name) *(name);
#define NAME(name) "archive_" #name,
static struct {
    FUNCTIONS(DECLARE)
} la;

static lazy_library library = {"tars need", "libarchive.so.13", "libarchive13",
                               (const char *const[]){FUNCTIONS(NAME) NULL}, &la};

/* In another locale, libarchive would respell names. */
static locale_t raw_names;

static void make_locale(void)
{
    raw_names = newlocale(LC_ALL_MASK, "C", NULL);
}

bool tar_is_supported(roccv_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locale);
    return library_load(&library, error);
}

static bool fail_damaged(struct archive *archive, roccv_error *error)
{
    const char *cause = la.error_string(archive);
    return FAIL(error, ROCCV_BAD_INPUT, "the tar is damaged: %s", cause ? cause : "bad header");
}

/* One pass over a file or a stream. */
typedef struct {
    int descriptor;
    uint64_t size, stamp; /* of a file */
    byte_stream *stream;
    bool is_gzip;
    gzip_reader gzip;
    roccv_error failure; /* of the stream, which says more than libarchive can */
    tar_visitor *visit;
    void *context;
} tar_pass;

static tar_member describe(const tar_pass *pass, struct archive *archive,
                           struct archive_entry *entry)
{
    bool is_file = la.entry_filetype(entry) == AE_IFREG && !la.entry_hardlink(entry);
    bool is_sparse = is_file && la.entry_sparse_count(entry) > 0;
    return (tar_member){la.entry_pathname(entry),
                        la.entry_hardlink(entry),
                        is_file && !is_sparse,
                        is_sparse,
                        (uint64_t)la.filter_bytes(archive, 0),
                        (uint64_t)la.entry_size(entry),
                        (uint64_t)la.read_header_position(archive),
                        pass->stamp,
                        archive};
}

/* libarchive is content with a tar that stops between two members, and passes over any amount of
 * zeros, such as a download that was interrupted leaves. */
static bool visit_all(const tar_pass *pass, struct archive *archive, roccv_error *error)
{
    enum { MOST_PADDING = (1 << 20) + TAR_END_BYTES + TAR_BLOCK };
    struct archive_entry *entry;
    uint64_t end = 0, sparse_bytes = 0;
    bool has_hole = false;
    for (int status; (status = la.read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !la.entry_pathname(entry) ||
            la.entry_size(entry) < 0)
            return fail_damaged(archive, error);
        tar_member member = describe(pass, archive, entry);
        has_hole |= member.offset > end + sparse_bytes + MOST_PADDING;
        end = member.offset + (member.is_plain ? member.size : 0);
        sparse_bytes = member.is_sparse ? member.size : 0;
        if (end <= pass->size && la.entry_filetype(entry) != AE_IFDIR &&
            !pass->visit(pass->context, &member, error))
            return false;
        if (align_up(end, TAR_BLOCK) + TAR_BLOCK > pass->size)
            return FAIL(error, ROCCV_BAD_INPUT, "the tar is truncated at %.200s", member.name);
    }
    uint64_t length = pass->stream ? (uint64_t)la.filter_bytes(archive, 0) : pass->size;
    if (has_hole || length > end + sparse_bytes + MOST_PADDING)
        return FAIL(error, ROCCV_BAD_INPUT,
                    "the tar is damaged: it has over 1 MiB of zeros in place of members");
    return !pass->stream || align_up(end, TAR_BLOCK) + TAR_BLOCK <= length ||
           FAIL(error, ROCCV_BAD_INPUT, "the tar is truncated");
}

static la_ssize_t lend_bytes(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    tar_pass *pass = context;
    byte_stream *stream = pass->stream;
    if (pass->is_gzip ? !gunzip_piece(&pass->gzip, stream, &pass->failure)
                      : !stream_await(stream, 1, &pass->failure))
        return ARCHIVE_FATAL;
    if (pass->is_gzip) {
        *bytes = pass->gzip.bytes.data;
        return (la_ssize_t)pass->gzip.bytes.size;
    }
    size_t size = stream_size(stream);
    *bytes = stream_bytes(stream);
    stream->used += size;
    return (la_ssize_t)size;
}

static bool open_archive(tar_pass *pass, struct archive *archive)
{
    la.read_support_format_tar(archive);
    la.read_set_options(archive, "read_concatenated_archives");
    if (!pass->stream)
        return la.read_open_fd(archive, pass->descriptor, (size_t)4 * TAR_BLOCK) == ARCHIVE_OK;
    pass->is_gzip =
        HAS_SIGNATURE(stream_bytes(pass->stream), stream_size(pass->stream), 0, GZIP_SIGNATURE);
    la.read_support_filter_bzip2(archive);
    la.read_support_filter_xz(archive);
    la.read_support_filter_zstd(archive);
    la.read_support_filter_lz4(archive);
    return la.read_open(archive, pass, NULL, lend_bytes, NULL) == ARCHIVE_OK;
}

static bool make_pass(tar_pass *pass, roccv_error *error)
{
    if (!tar_is_supported(error))
        return false;
    struct archive *archive = la.read_new();
    if (!archive)
        return FAIL_NO_MEMORY(error);
    locale_t previous = uselocale(raw_names);
    bool is_sound = open_archive(pass, archive) ? visit_all(pass, archive, error)
                                                : FAIL(error, ROCCV_BAD_INPUT, "not a tar");
    uselocale(previous);
    la.read_free(archive);
    gunzip_close(&pass->gzip);
    if (pass->failure.status != ROCCV_OK)
        *error = pass->failure;
    return is_sound && pass->failure.status == ROCCV_OK;
}

static bool scan_from(const char *path, uint64_t offset, tar_pass *pass, roccv_error *error)
{
    struct stat status = {0};
    pass->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (pass->descriptor < 0)
        return fail_to_read(error);
    bool scanned = (fstat(pass->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                    lseek(pass->descriptor, (off_t)offset, SEEK_SET) >= 0) ||
                   FAIL(error, ROCCV_BAD_INPUT, "it is not a regular file");
    scanned = scanned && (!pass->stamp || check_stamp(pass->descriptor, pass->stamp, error));
    pass->size = (uint64_t)status.st_size - offset;
    pass->stamp = file_stamp(&status);
    scanned = scanned && make_pass(pass, error);
    close(pass->descriptor);
    return scanned;
}

bool tar_scan(const char *path, tar_visitor *visit, void *context, roccv_error *error)
{
    return scan_from(path, 0, &(tar_pass){.visit = visit, .context = context}, error);
}

/* A command may yet fail after the tar has ended. */
bool tar_read(byte_stream *stream, tar_visitor *visit, void *context, roccv_error *error)
{
    bool is_sound = make_pass(
        &(tar_pass){.size = UINT64_MAX, .stream = stream, .visit = visit, .context = context},
        error);
    for (; is_sound && !stream->has_ended; is_sound = stream_read(stream, error))
        stream->used = stream->buffer.size;
    return is_sound;
}

/* A piece at a time, since the size may be a lie. */
bool tar_take_bytes(const tar_member *member, byte_buffer *bytes, roccv_error *error)
{
    enum { PIECE_BYTES = 16 << 20 };
    for (uint64_t left = member->size; left > 0;) {
        size_t size = left < PIECE_BYTES ? left : PIECE_BYTES;
        void *piece = buffer_extend(bytes, size, error);
        if (!piece)
            return false;
        la_ssize_t got = la.read_data(member->archive, piece, size);
        if (got <= 0)
            return FAIL(error, ROCCV_BAD_INPUT, "the tar is truncated or damaged at %.200s",
                        member->name);
        bytes->size -= size - (size_t)got;
        left -= (uint64_t)got;
    }
    return true;
}

/* Ends the pass, with no error if all is well. */
static bool take_first(void *bytes, const tar_member *member, roccv_error *error)
{
    if (tar_take_bytes(member, bytes, error))
        error->status = ROCCV_OK;
    return false;
}

bool tar_load_sparse(const char *path, uint64_t stamp, uint64_t header, byte_buffer *bytes,
                     roccv_error *error)
{
    return scan_from(path, header,
                     &(tar_pass){.stamp = stamp, .visit = take_first, .context = bytes}, error) ||
           error->status == ROCCV_OK;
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

bool tar_read(byte_stream *stream, tar_visitor *visit, void *context, roccv_error *error)
{
    (void)stream, (void)visit, (void)context;
    return tar_is_supported(error);
}

bool tar_take_bytes(const tar_member *member, byte_buffer *bytes, roccv_error *error)
{
    (void)member, (void)bytes;
    return tar_is_supported(error);
}

bool tar_load_sparse(const char *path, uint64_t stamp, uint64_t header, byte_buffer *bytes,
                     roccv_error *error)
{
    (void)path, (void)stamp, (void)header, (void)bytes;
    return tar_is_supported(error);
}

bool tar_append(byte_buffer *tar, const char *name, const byte_buffer *bytes, roccv_error *error)
{
    (void)tar, (void)name, (void)bytes;
    return tar_is_supported(error);
}

#endif
