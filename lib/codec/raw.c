/* A result's elements and nothing else. Only a manifest has their shape, so these are not read as
 * inputs. */
#include <strings.h>

#include "lib/codec/codec.h"

static bool encode(const encode_request *request, byte_buffer *file, roccv_error *error)
{
    return buffer_append(file, request->pixels.data, shape_bytes(request->pixels.shape), error);
}

const image_codec raw_codec = {
    .name = "raw",
    .extensions = EXTENSIONS(".raw"),
    .concatenates = true,
    .is_array = true,
    .encode = encode,
};

const image_codec *codec_for_output(const char *extension)
{
    return strcasecmp(extension, *raw_codec.extensions) == 0 ? &raw_codec
                                                             : codec_for_extension(extension);
}
