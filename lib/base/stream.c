#include "lib/base/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/load.h"

enum { READ_BYTES = 256 << 10, PIPE_BYTES = 1 << 20 };

/* For kill(). A job reads one stream at a time. */
static _Atomic pid_t running_command;

/* The command gets a process group, so that all of it can be stopped; unless it may need the
 * terminal for a password, and then Ctrl-C reaches it anyway. */
static bool has_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

static int spawn_shell(const char *command, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    bool has_group = !has_terminal();
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, has_group ? POSIX_SPAWN_SETPGROUP : 0);
    int failure =
        posix_spawn(child, "/bin/sh", &actions, &attributes,
                    (char *[]){(char[]){"sh"}, (char[]){"-c"}, (char *)command, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    running_command = failure ? 0 : has_group ? -*child : *child;
    return failure;
}

static bool start_command(byte_stream *stream, const char *command, roccv_error *error)
{
    int ends[2], failure = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
    if (!failure) {
        stream->descriptor = ends[0];
        failure = spawn_shell(command, ends[1], &stream->command);
        close(ends[1]);
    }
    stream->command = failure ? 0 : stream->command;
    return !failure ||
           FAIL(error, ROCCV_MACHINE_FAILED, "cannot start a command: %s", strerror(failure));
}

bool stream_open(byte_stream *stream, const char *path, bool is_command, int interrupt,
                 roccv_error *error)
{
    *stream = (byte_stream){-1, interrupt};
    if (!buffer_reserve(&stream->buffer, READ_BYTES, error) ||
        (is_command && !start_command(stream, path, error)))
        return false;
    /* Without O_NONBLOCK a FIFO would wait for its writer here, where nothing can interrupt it. */
    if (!is_command)
        stream->descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                    : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (stream->descriptor < 0)
        return fail_to_read(error);
    fcntl(stream->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    return true;
}

static int await_command(byte_stream *stream)
{
    int status = -1;
    while (waitpid(stream->command, &status, 0) < 0 && errno == EINTR)
        continue;
    running_command = stream->command = 0;
    return status;
}

static bool end_stream(byte_stream *stream, roccv_error *error)
{
    int status = stream->command ? await_command(stream) : 0;
    stream->has_ended = true;
    if (WIFSIGNALED(status))
        return FAIL(error, ROCCV_BAD_INPUT, "the command was killed by signal %d",
                    WTERMSIG(status));
    return status == 0 ||
           FAIL(error, ROCCV_BAD_INPUT, "the command ended with status %d", WEXITSTATUS(status));
}

bool stream_read(byte_stream *stream, roccv_error *error)
{
    byte_buffer *buffer = &stream->buffer;
    if (stream->used > 0)
        memmove(buffer->data, stream_bytes(stream), stream_size(stream));
    buffer->size -= stream->used;
    stream->used = 0;
    if (!buffer_reserve(buffer, buffer->size + READ_BYTES, error))
        return false;
    while (!stream->has_ended) {
        struct pollfd waits[] = {{stream->descriptor, POLLIN}, {stream->interrupt, POLLIN}};
        if (poll(waits, COUNT_OF(waits), -1) < 0 && errno == EINTR)
            continue;
        if (waits[1].revents)
            return FAIL(error, ROCCV_MACHINE_FAILED, "stopped before the end");
        ssize_t got = read(stream->descriptor, buffer->data + buffer->size, READ_BYTES);
        if (got >= 0) {
            buffer->size += (size_t)got;
            return got > 0 || end_stream(stream, error);
        }
        if (errno != EINTR && errno != EAGAIN)
            return fail_to_read(error);
    }
    return true;
}

bool stream_await(byte_stream *stream, size_t size, roccv_error *error)
{
    while (stream_size(stream) < size && !stream->has_ended)
        if (!stream_read(stream, error))
            return false;
    return true;
}

void streams_abandon(void)
{
    pid_t command = running_command;
    if (command)
        kill(command, SIGKILL);
}

void stream_close(byte_stream *stream)
{
    if (stream->descriptor >= 0)
        close(stream->descriptor);
    if (stream->command) {
        streams_abandon();
        await_command(stream);
    }
    buffer_free(&stream->buffer);
}
