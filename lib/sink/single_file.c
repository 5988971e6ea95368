/* Writing one file that the user named, outside any job. */
#include "lib/base/atomic_file.h"
#include "lib/codec/encode.h"
#include "lib/sink/output_name.h"

bool roccv_write_file(const char *path, const void *bytes, size_t size, roccv_error *error)
{
    char resolved[PATH_MAX];
    return output_check_name(path, NAME_IS_LITERAL, error) && path_resolve(path, resolved, error) &&
           atomic_save(resolved, bytes, size, error);
}

bool roccv_names_image(const char *path)
{
    const image_codec *codec = codec_for_extension(path_extension(path));
    return codec && codec->encode;
}

bool roccv_write_image(const char *path, image_view pixels, roccv_error *error)
{
    if (!roccv_names_image(path))
        return FAIL(error, ROCCV_BAD_USAGE, "cannot write %s: it names no image format", path);
    const image_codec *codec = codec_for_extension(path_extension(path));
    byte_buffer file = {0};
    encode_request request = {pixels};
    bool written = encode_image(codec, request, (roccv_background){0}, &file, error) &&
                   roccv_write_file(path, file.data, file.size, error);
    buffer_free(&file);
    return written;
}
