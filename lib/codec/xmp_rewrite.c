/* A result's XMP is the source's, less some properties. Each is an attribute or an element, and is
 * known by its name without the prefix, which a writer is free to choose. */
#include <stdio.h>

#include "lib/base/array.h"
#include "lib/codec/exif.h"

#define BLANKS " \t\r\n"

static bool is_dropped(const char *name, size_t length, unsigned keeps)
{
    static const char *const stale[] = {
        "Orientation", "ImageWidth", "ImageLength", "PixelXDimension", "PixelYDimension",
        "Thumbnails",  "PageInfo",   "Data",        "Directory",       "HasExtendedXMP",
        "Regions",     "RegionInfo", "MakerNote"};
    static const char *const places[] = {"gps",      "latitude", "longitude", "longtitude",
                                         "altitude", "location", "country"};
    const char *colon = memchr(name, ':', length);
    if (!colon || strncmp(name, "xmlns:", strlen("xmlns:")) == 0)
        return false;
    char own[128];
    snprintf(own, sizeof own, "%.*s", (int)(name + length - colon - 1), colon + 1);
    bool is_place = strcmp(own, "City") == 0 || strcmp(own, "State") == 0, is_stale = false;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        is_place |= strcasestr(own, places[i]) != NULL;
    for (size_t i = 0; i < COUNT_OF(stale); i++)
        is_stale |= strcmp(own, stale[i]) == 0;
    return is_stale || (is_place && !(keeps & KEEP_GPS));
}

typedef struct {
    const char *at; /* NULL once the text has proved malformed */
    char *to;       /* never ahead of `at` */
    unsigned keeps;
    int depth; /* within an element that is dropped, or 0 */
} xmp_filter;

static void pass_to(xmp_filter *filter, const char *end, bool is_kept)
{
    if (end && is_kept && filter->depth == 0) {
        memmove(filter->to, filter->at, (size_t)(end - filter->at));
        filter->to += end - filter->at;
    }
    filter->at = end;
}

static const char *past(const char *text, const char *ending)
{
    const char *found = strstr(text, ending);
    return found ? found + strlen(ending) : NULL;
}

static void filter_attribute(xmp_filter *filter)
{
    const char *name = filter->at + strspn(filter->at, BLANKS);
    size_t length = strcspn(name, BLANKS "=<>");
    const char *quote = name + length + strspn(name + length, BLANKS "=");
    pass_to(filter, *quote == '"' || *quote == '\'' ? past(quote + 1, (char[]){*quote, 0}) : NULL,
            !is_dropped(name, length, filter->keeps));
}

static void filter_start_tag(xmp_filter *filter)
{
    size_t length = strcspn(filter->at + 1, BLANKS "/>");
    filter->depth += filter->depth > 0 || is_dropped(filter->at + 1, length, filter->keeps);
    pass_to(filter, filter->at + 1 + length, true);
    while (filter->at && !strchr("/>", filter->at[strspn(filter->at, BLANKS)]))
        filter_attribute(filter);
    if (!filter->at)
        return;
    bool is_empty = filter->at[strspn(filter->at, BLANKS)] == '/';
    pass_to(filter, past(filter->at, ">"), true);
    filter->depth -= filter->depth > 0 && is_empty;
}

static void filter_next(xmp_filter *filter)
{
    const char *at = filter->at;
    if (*at != '<') {
        pass_to(filter, strchrnul(at, '<'), true);
    } else if (at[1] == '/') {
        pass_to(filter, past(at, ">"), true);
        filter->depth -= filter->depth > 0;
    } else if (at[1] == '?') {
        pass_to(filter, past(at, "?>"), true);
    } else if (at[1] == '!') {
        pass_to(filter, past(at, at[2] == '[' ? "]]>" : "-->"), at[2] == '[');
    } else {
        filter_start_tag(filter);
    }
}

/* What is not XML in UTF-8 cannot be searched for a position, so none of it is kept. */
bool xmp_rewrite(byte_span xmp, metadata_edit edit, byte_buffer *to, roccv_error *error)
{
    size_t start = to->size;
    if (!(edit.keeps & KEEP_XMP) || xmp.size == 0)
        return true;
    if (!buffer_append(to, xmp.data, xmp.size, error) || !buffer_append(to, "", 1, error))
        return false;
    char *text = strchrnul((char *)to->data + start, '<');
    xmp_filter filter = {text, (char *)to->data + start, edit.keeps};
    while (filter.at && *filter.at)
        filter_next(&filter);
    to->size = filter.at && filter.depth == 0 ? (size_t)((uint8_t *)filter.to - to->data) : start;
    return true;
}
