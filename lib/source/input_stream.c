/* Inputs that can be read only once: standard input, a FIFO, a command's output, a compressed tar.
 * The first bytes tell a tar from images. */
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/tar.h"
#include "lib/codec/codec.h"
#include "lib/source/frames.h"
#include "lib/source/gather.h"

typedef struct {
    gathering *g;
    input_entry entry;
    byte_stream bytes;
    uint32_t frames;
} stream_reading;

/* A command is named after the tar or image that it fetches, so that its draws are that file's. */
static void name_command(gathering *g, const char *command, char *name)
{
    *name = '\0';
    for (size_t length; *command; command += length + (command[length] != '\0')) {
        char word[PATH_MAX];
        length = strcspn(command, " \t\n'\"|;&<>()?#");
        snprintf(word, sizeof word, "%.*s", (int)length, command);
        if (!*name && *path_base(word) != '.' &&
            (names_a_tar(word) || codec_for_extension(path_extension(word))))
            snprintf(name, PATH_MAX, "%s", path_base(word));
    }
    if (!*name)
        snprintf(name, PATH_MAX, "pipe-%d", g->nameless_commands++);
}

static bool refuse_if_whole(const stream_reading *reading)
{
    const char *need = reading->g->inputs->needs.whole;
    char title[PATH_MAX];
    return !need || FAIL(reading->g->error, ROCCV_BAD_USAGE,
                         "%s needs the whole list of inputs before it begins, and %s is a stream, "
                         "which can be read only once; save it as files or as a plain tar",
                         need, input_title(reading->entry, title));
}

static bool add_fault(const stream_reading *reading)
{
    roccv_error fault = *reading->g->error;
    return fault.status == ROCCV_BAD_INPUT &&
           gather_fault(reading->g, reading->entry.path, reading->entry.name, fault.message);
}

/* The first has the stream's own name, as it may be the only one. The rest sort after it. */
static bool add_frame(stream_reading *reading, size_t length)
{
    const input_entry *stream = &reading->entry;
    const uint8_t *bytes = stream_bytes(&reading->bytes);
    char name[PATH_MAX];
    bool has_extension = codec_for_extension(path_extension(stream->name)) != NULL;
    bool is_fifo = stream->row == STREAM_OF_FILE && strcmp(stream->path, STANDARD_STREAM) != 0;
    input_entry input = {INPUT_FRAME,
                         stream->path,
                         stream->name,
                         reading->frames++,
                         .repeat = stream->repeat,
                         .found_extension =
                             has_extension || is_fifo ? NULL : extension_of_bytes(bytes, length)};
    const char *stem_end = input_stem_end(input);
    if (input.row > 0 &&
        !(refuse_if_whole(reading) &&
          path_print(name, reading->g->error, "%.*s_%08u%s", (int)(stem_end - input.name),
                     input.name, input.row, stem_end)))
        return false;
    input.name = input.row > 0 ? name : input.name;
    gather_begin(reading->g, input, (part_origin){FROM_BYTES, .size = length, .bytes = bytes});
    reading->bytes.used += length;
    return gather_sample(reading->g, false);
}

static bool skip_padding(byte_stream *stream, roccv_error *error)
{
    while (stream_await(stream, 1, error)) {
        if (stream_size(stream) == 0 || (*stream_bytes(stream) && !isspace(*stream_bytes(stream))))
            return stream_await(stream, FRAME_SIGNATURE_BYTES, error);
        stream->used++;
    }
    return false;
}

static bool holds_image_start(const byte_stream *stream)
{
    static const char *const starts[] = {"\x89PNG\r\n\x1a\n", "\xff\xd8\xff\xe0",
                                         "\xff\xd8\xff\xe1"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (memmem(stream_bytes(stream), stream_size(stream), starts[i], strlen(starts[i])))
            return true;
    return false;
}

/* Cameras leave data of their own after a photo; but no frame may be lost among such bytes. */
static bool pass_over_trailer(stream_reading *reading)
{
    byte_stream *stream = &reading->bytes;
    while (reading->frames == 1 && !holds_image_start(stream)) {
        if (stream->has_ended)
            return true;
        if (stream_size(stream) > FRAME_SIGNATURE_BYTES)
            stream->used = stream->buffer.size - FRAME_SIGNATURE_BYTES;
        if (!stream_read(stream, reading->g->error))
            return false;
    }
    return FAIL(reading->g->error, ROCCV_BAD_INPUT,
                "after image %u come bytes that are no image, so the rest cannot be read",
                reading->frames);
}

static bool read_frames(stream_reading *reading)
{
    byte_stream *stream = &reading->bytes;
    roccv_error *error = reading->g->error;
    for (bool is_whole = true; is_whole;) {
        size_t length;
        bool should_end = frame_begins(stream_bytes(stream), stream_size(stream));
        if (!frame_await(stream, &length, &is_whole, error))
            return add_fault(reading);
        if (should_end && !is_whole && reading->frames > 0) {
            error_set(error, ROCCV_BAD_INPUT, "it is truncated or damaged after image %u",
                      reading->frames);
            return add_fault(reading);
        }
        if (!add_frame(reading, length))
            return false;
        if (!skip_padding(stream, error))
            return add_fault(reading);
        const image_codec *next = codec_for_bytes(stream_bytes(stream), stream_size(stream));
        if (!next || next->lacks_signature)
            return stream_size(stream) == 0 || pass_over_trailer(reading) || add_fault(reading);
    }
    return true;
}

static bool read_opened(stream_reading *reading)
{
    byte_stream *stream = &reading->bytes;
    gathering *g = reading->g;
    if (!stream_await(stream, FRAME_SIGNATURE_BYTES, g->error) ||
        (!frame_begins(stream_bytes(stream), stream_size(stream)) &&
         !tar_is_compressed(stream_bytes(stream), stream_size(stream)) &&
         !stream_await(stream, TAR_BLOCK, g->error)))
        return add_fault(reading);
    if (stream_size(stream) == 0)
        return gather_fault(g, reading->entry.path, reading->entry.name, "it is empty");
    if (!names_a_tar(reading->entry.name) &&
        !tar_may_begin(stream_bytes(stream), stream_size(stream)))
        return read_frames(reading);
    char stem[PATH_MAX];
    tar_stem(reading->entry.name, stem);
    g->repeat = reading->entry.repeat;
    return refuse_if_whole(reading) && gather_tar(g, reading->entry.path, stem, stream);
}

bool read_stream(gathering *g, input_entry entry)
{
    stream_reading reading = {g, entry};
    bool is_command = entry.row == STREAM_OF_COMMAND;
    if (entry.is_foreign && !g->inputs->needs.opens_every_tar)
        return g->inputs->is_partial = true;
    bool is_read = stream_open(&reading.bytes, entry.path + (is_command ? strlen(ROCCV_PIPE) : 0),
                               is_command, g->interrupt, g->error)
                       ? read_opened(&reading)
                       : add_fault(&reading);
    stream_close(&reading.bytes);
    return is_read;
}

bool gather_stream(gathering *g, const char *path, bool is_command)
{
    char name[PATH_MAX], stem[PATH_MAX];
    const input_needs *needs = &g->inputs->needs;
    snprintf(name, sizeof name, "%s",
             strcmp(path, STANDARD_STREAM) == 0 ? "stdin" : path_base(path));
    if (is_command)
        name_command(g, path + strlen(ROCCV_PIPE), name);
    tar_stem(name, stem);
    input_entry entry = {INPUT_STREAM, path, name, is_command ? STREAM_OF_COMMAND : STREAM_OF_FILE,
                         .is_foreign = !gather_turn(g, stem)};
    if (!(is_command || gather_other_file(g, path)) ||
        !count_repeats(g, is_command ? name : path, is_command ? path : name, &entry.repeat) ||
        (names_a_tar(name) && !g->take && !classes_mention(&g->inputs->classes, stem, g->error)))
        return false;
    if (g->take || needs->whole)
        return read_stream(g, entry);
    if (needs->most) {
        g->is_sampling = true;
        bool is_read = g->inputs->count >= needs->most || read_stream(g, entry) ||
                       g->error->status == ROCCV_OK;
        g->is_sampling = false;
        return is_read;
    }
    gather_begin(g, entry, (part_origin){FROM_FILE});
    return gather_sample(g, false);
}
