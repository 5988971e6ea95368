#include "lib/sink/splits.h"

#include <ctype.h>
#include <stdlib.h>
#include <xxhash.h>

#include "lib/base/error.h"

/* Returns what follows it, or NULL. */
static const char *read_split(split_list *splits, const char *text)
{
    __typeof__(*splits->items) *split = &splits->items[splits->count];
    text += strspn(text, " ");
    for (size_t i = 0; i + 1 < sizeof split->name &&
                       (isalnum((unsigned char)*text) || *text == '_' || *text == '-');
         i++)
        split->name[i] = *text++;
    char *end = NULL;
    double share = *text == '=' && *split->name ? strtod(text + 1, &end) : 0;
    if (!end || end == text + 1 || !(share >= 0 && share < 1e18))
        return NULL;
    split->end = (splits->count++ ? split[-1].end : 0) + share;
    return end + strspn(end, "% ");
}

bool splits_read(split_list *splits, const char *text, roccv_error *error)
{
    if (!text)
        return true;
    const char *rest = read_split(splits, text);
    while (rest && *rest == ',' && splits->count < MOST_SPLITS)
        rest = read_split(splits, rest + 1);
    return (rest && !*rest && splits->items[splits->count - 1].end > 0) ||
           FAIL(error, ROCCV_BAD_USAGE,
                "--split takes up to %d names with their shares, as in train=90,val=10, not '%s'",
                MOST_SPLITS, text);
}

const char *splits_choose(const split_list *splits, const char *name, uint64_t seed)
{
    double unit = (double)(XXH3_64bits_withSeed(name, strlen(name), seed) >> 11) * 0x1p-53;
    int index = 0;
    while (index + 1 < splits->count &&
           unit * splits->items[splits->count - 1].end >= splits->items[index].end)
        index++;
    return splits->items[index].name;
}
