/* Looking into files for what their names leave open, and counting those that are no images. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/load.h"
#include "lib/base/path.h"
#include "lib/codec/decoder.h"
#include "lib/source/gather.h"
#include "lib/source/npy_batch.h"

enum { SIGNATURE_BYTES = 64 };

const char *extension_of_bytes(const uint8_t *bytes, size_t size)
{
    const image_codec *codec = codec_for_bytes(bytes, size);
    return codec && codec_is_writable(codec) ? *codec->extensions : "";
}

/* NULL if it holds no image. TGA has no signature, and too much else would pass for it. */
static const char *extension_of_file(const char *path)
{
    byte_buffer head = {0};
    bool is_read = load_range(path, 0, SIGNATURE_BYTES, &head, &(roccv_error){0});
    const image_codec *codec = is_read ? codec_for_bytes(head.data, head.size) : NULL;
    const char *extension = !is_read ? ""
                            : codec && !codec->lacks_signature
                                ? extension_of_bytes(head.data, head.size)
                                : NULL;
    buffer_free(&head);
    return extension;
}

/* One that cannot be opened is one input, which then fails by name. */
static uint32_t count_pages(const char *path)
{
    image_decoder decoder = {{ROCCV_COLOR_RGB, ROCCV_DEPTH_KEEP, .max_pixels = UINT64_MAX},
                             .page = EVERY_PAGE};
    byte_buffer file = {0};
    roccv_error ignored;
    if (load_file(path, &file, &ignored))
        decoder_open(&decoder, file.data, file.size, &(image_info){0}, &ignored);
    int pages = decoder.image.pages;
    decoder_release(&decoder);
    buffer_free(&file);
    return pages > 1 ? (uint32_t)pages : 0;
}

static bool may_have_pages(const char *path, const char *found)
{
    struct stat status;
    const image_codec *codec = codec_for_extension(found ? found : path_extension(path));
    return (codec ? codec->has_pages : found != NULL) && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode);
}

/* Only a regular file is looked into: a pipe can't be read twice. */
file_facts look_at_file(const roccv_input_options *options, const char *path, bool may_be_batch)
{
    struct stat status;
    bool looks = options->by_content && !codec_for_extension(path_extension(path)) &&
                 stat(path, &status) == 0 && S_ISREG(status.st_mode);
    const char *found = looks ? extension_of_file(path) : NULL;
    may_be_batch |= found && codec_holds_arrays(codec_for_extension(found));
    return (file_facts){found, may_be_batch ? npy_batch_rows(path) : 0,
                        options->takes_all_pages && may_have_pages(path, found) ? count_pages(path)
                                                                                : 0};
}

/* In lower case, and cut where it stops being a word, so that .jpg?w=800 and .jpg?w=90 are one. */
static roccv_skipped_kind kind_of(const char *name)
{
    roccv_skipped_kind kind = {0};
    const char *extension = path_extension(name);
    size_t length = 0;
    for (; extension[length] && length < sizeof kind.extension - sizeof "*"; length++) {
        if (length > 0 && !isalnum((unsigned char)extension[length]))
            break;
        kind.extension[length] = (char)tolower((unsigned char)extension[length]);
    }
    kind.extension[length] = extension[length] ? '*' : '\0';
    return kind;
}

/* Only the first of a kind is opened, since there may be a caption for every image. */
void gather_skipped(gathering *g, const char *name, bool is_file)
{
    roccv_skipped *skipped = &g->inputs->skipped;
    roccv_skipped_kind kind = kind_of(name), *end = skipped->kinds + skipped->kind_count;
    roccv_skipped_kind *same = skipped->kinds;
    while (same < end && strcmp(same->extension, kind.extension) != 0)
        same++;
    skipped->count++;
    if (same == skipped->kinds + COUNT_OF(skipped->kinds))
        return;
    if (same == end) {
        *same = kind;
        skipped->kind_count++;
        skipped->has_images |= is_file && extension_of_file(name);
    }
    same->count++;
}

static int compare_kinds(const void *left, const void *right)
{
    const roccv_skipped_kind *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : strcmp(a->extension, b->extension);
}

void sort_skipped(roccv_skipped *skipped)
{
    qsort(skipped->kinds, (size_t)skipped->kind_count, sizeof *skipped->kinds, compare_kinds);
}

roccv_skipped_text roccv_describe_skipped(const roccv_skipped *skipped)
{
    enum { MOST_SHOWN = 6 };
    roccv_skipped_text described = {""};
    char *end = described.text;
    size_t rest = skipped->count;
    for (int i = 0; i < imin(skipped->kind_count, MOST_SHOWN); i++) {
        const roccv_skipped_kind *kind = &skipped->kinds[i];
        end += sprintf(end, "%s%zu %s", i ? ", " : "", kind->count,
                       *kind->extension ? kind->extension : "with no extension");
        rest -= kind->count;
    }
    if (rest)
        end += sprintf(end, ", %zu more", rest);
    if (skipped->has_images)
        sprintf(end, "; --by-content takes the images among them");
    return described;
}
