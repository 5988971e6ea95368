#include "lib/base/load.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"

enum { PIPE_CHUNK = 1 << 16, VAST_FILE_BYTES = 256 << 20 };

static bool fail_from_errno(roccv_error *error)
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
            return fail_from_errno(error);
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
        return fail_from_errno(error);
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
        return fail_from_errno(error);
    bool loaded = append_all(descriptor, most, bytes, mapping, error);
    close(descriptor);
    return loaded;
}

bool load_file(const char *path, byte_buffer *bytes, roccv_error *error)
{
    return load_or_map_file(path, SIZE_MAX, bytes, &(byte_buffer){0}, error);
}

bool load_judged_file(const char *path, byte_buffer *bytes, file_judge *judge, void *context,
                      roccv_error *error)
{
    byte_buffer mapping = {0};
    bool loaded = load_or_map_file(path, VAST_FILE_BYTES, bytes, &mapping, error);
    if (!mapping.data)
        return loaded;
    bool is_wanted = judge(context, mapping.data, mapping.size, error);
    munmap(mapping.data, mapping.size);
    return is_wanted && load_file(path, bytes, error);
}

bool load_standard_input(byte_buffer *bytes, roccv_error *error)
{
    bytes->size = 0;
    return append_all(STDIN_FILENO, SIZE_MAX, bytes, &(byte_buffer){0}, error);
}

bool load_range(const char *path, uint64_t offset, size_t size, byte_buffer *bytes,
                roccv_error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_from_errno(error);
    bool loaded = lseek(descriptor, (off_t)offset, SEEK_SET) < 0
                      ? fail_from_errno(error)
                      : append(descriptor, size, bytes, error);
    close(descriptor);
    return loaded;
}
