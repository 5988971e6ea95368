#include "lib/base/load.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/base/error.h"
#include "lib/base/threads.h"

enum { PIPE_CHUNK = 1 << 16, VAST_FILE_BYTES = 256 << 20, SHARED_PIECE_BYTES = 16 << 20 };

bool fail_to_read(roccv_error *error)
{
    bool exhausted = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    return FAIL(error, exhausted ? ROCCV_MACHINE_FAILED : ROCCV_BAD_INPUT, "cannot be read: %s",
                strerror(errno));
}

/* Appends `size` bytes, or fewer at the end of the file. */
static bool append(int descriptor, size_t size, byte_buffer *bytes, roccv_error *error)
{
    if (!buffer_extend(bytes, size, error))
        return false;
    size_t end = bytes->size;
    for (bytes->size -= size; bytes->size < end;) {
        ssize_t got = read(descriptor, bytes->data + bytes->size, end - bytes->size);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return fail_to_read(error);
        bytes->size += got < 0 ? 0 : (size_t)got;
    }
    return true;
}

static bool map(int descriptor, size_t size, byte_buffer *mapping)
{
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data != MAP_FAILED)
        *mapping = (byte_buffer){data, size};
    return data != MAP_FAILED;
}

static bool append_all(int descriptor, size_t most, byte_buffer *bytes, byte_buffer *mapping,
                       roccv_error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_to_read(error);
    size_t size = (size_t)status.st_size;
    if (S_ISREG(status.st_mode))
        return (size > most && map(descriptor, size, mapping)) ||
               append(descriptor, size, bytes, error);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return FAIL(error, ROCCV_BAD_INPUT, "it is a device, not a file or pipe");

    for (size_t asked = bytes->size; bytes->size == asked; asked += PIPE_CHUNK)
        if (!append(descriptor, PIPE_CHUNK, bytes, error))
            return false;
    return true;
}

bool load_or_map_file(const char *path, size_t most, byte_buffer *bytes, byte_buffer *mapping,
                      roccv_error *error)
{
    bytes->size = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to_read(error);
    bool loaded = append_all(descriptor, most, bytes, mapping, error);
    close(descriptor);
    return loaded;
}

bool load_file(const char *path, byte_buffer *bytes, roccv_error *error)
{
    return load_or_map_file(path, SIZE_MAX, bytes, &(byte_buffer){0}, error);
}

typedef struct {
    int descriptor;
    const byte_buffer *bytes;
    _Atomic int failure;
} shared_read;

static void read_piece(void *context, size_t piece, int thread)
{
    (void)thread;
    shared_read *whole = context;
    size_t start = piece * SHARED_PIECE_BYTES, left = whole->bytes->size - start;
    if (!read_all_at(whole->descriptor, start, whole->bytes->data + start,
                     left < SHARED_PIECE_BYTES ? left : SHARED_PIECE_BYTES))
        whole->failure = errno;
}

static bool load_on_threads(const char *path, size_t size, int threads, byte_buffer *bytes,
                            roccv_error *error)
{
    if (!buffer_allocate(bytes, size, error))
        return false;
    shared_read whole = {open(path, O_RDONLY | O_CLOEXEC), bytes};
    if (whole.descriptor < 0)
        return fail_to_read(error);
    threads_share((size - 1) / SHARED_PIECE_BYTES + 1, imax(threads, 1), read_piece, &whole);
    close(whole.descriptor);
    errno = whole.failure;
    return !whole.failure || fail_to_read(error);
}

bool load_judged_file(const char *path, int threads, byte_buffer *bytes, file_judge *judge,
                      void *context, roccv_error *error)
{
    byte_buffer mapping = {0};
    bool loaded = load_or_map_file(path, VAST_FILE_BYTES, bytes, &mapping, error);
    if (!mapping.data)
        return loaded;
    bool is_wanted = judge(context, mapping.data, mapping.size, error);
    munmap(mapping.data, mapping.size);
    return is_wanted && load_on_threads(path, mapping.size, threads, bytes, error);
}

uint64_t file_stamp(const struct stat *status)
{
    uint64_t facts[] = {status->st_ino,
                        (uint64_t)status->st_size,
                        (uint64_t)status->st_mtim.tv_sec,
                        (uint64_t)status->st_mtim.tv_nsec,
                        (uint64_t)status->st_ctim.tv_sec,
                        (uint64_t)status->st_ctim.tv_nsec};
    return XXH3_64bits(facts, sizeof facts) | 1;
}

bool check_stamp(int descriptor, uint64_t stamp, roccv_error *error)
{
    struct stat status;
    return (fstat(descriptor, &status) == 0 || fail_to_read(error)) &&
           (file_stamp(&status) == stamp ||
            FAIL(error, ROCCV_BAD_INPUT, "the file has been changed or replaced during the run"));
}

bool load_stamped_range(const char *path, uint64_t stamp, uint64_t offset, size_t size,
                        byte_buffer *bytes, roccv_error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to_read(error);
    bool loaded = (lseek(descriptor, (off_t)offset, SEEK_SET) >= 0 || fail_to_read(error)) &&
                  append(descriptor, size, bytes, error) &&
                  (stamp == 0 || check_stamp(descriptor, stamp, error));
    close(descriptor);
    return loaded;
}

bool load_range(const char *path, uint64_t offset, size_t size, byte_buffer *bytes,
                roccv_error *error)
{
    return load_stamped_range(path, 0, offset, size, bytes, error);
}

bool read_all_at(int descriptor, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        errno = got == 0 ? EIO : errno;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got < 0 ? 0 : (size_t)got;
    }
    return true;
}

bool write_all_at(int descriptor, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}
