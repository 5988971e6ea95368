#include "lib/annotations/categories.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/error.h"

object_category *categories_add(category_list *list, int64_t id, const char *name,
                                roccv_error *error)
{
    if (!array_append(&list->all, error, (object_category){id}))
        return NULL;
    object_category *category = &list->all.items[list->all.count - 1];
    return !name || (category->name = strdup(name)) || FAIL_NO_MEMORY(error) ? category : NULL;
}

static int compare_ids(const void *left, const void *right)
{
    const object_category *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

void categories_sort(category_list *list)
{
    array_sort(&list->all, compare_ids);
}

void categories_free(category_list *list)
{
    FOR_EACH (category, &list->all) {
        free(category->name);
        buffer_free(&category->keypoint_names);
        array_free(&category->twins);
    }
    array_free(&list->all);
    array_free(&list->twins);
}

const object_category *categories_find(const category_list *list, int64_t id)
{
    return array_find(&list->all, compare_ids, &(object_category){id});
}

int categories_twin(const category_list *list, int64_t id, size_t index, size_t count)
{
    if (list->has_no_sides || count == 1)
        return (int)index;
    if (list->twins.count == count)
        return list->twins.items[index];
    const object_category *category = categories_find(list, id);
    return category && category->twins.count == count ? category->twins.items[index] : UNKNOWN_TWIN;
}

bool twins_are_mutual(const twin_list *twins)
{
    FOR_EACH (twin, twins)
        if (*twin < 0 || (size_t)*twin >= twins->count ||
            twins->items[*twin] != twin - twins->items)
            return false;
    return true;
}

/* It may be pasted from a data.yaml, brackets and all. */
bool categories_set_twins(category_list *list, const char *flip_idx, roccv_error *error)
{
    static const char between[] = ", []";
    list->twins.count = 0;
    if ((list->has_no_sides = strcasecmp(flip_idx, "none") == 0))
        return true;
    const char *at = flip_idx + strspn(flip_idx, between);
    for (char *end; isdigit((uint8_t)*at); at = end + strspn(end, between))
        if (!array_append(&list->twins, error, (int)fmin((double)strtol(at, &end, 10), INT32_MAX)))
            return false;
    return (!*at && list->twins.count > 0 && twins_are_mutual(&list->twins)) ||
           FAIL(error, ROCCV_BAD_USAGE,
                "--flip-idx must be none, or list the keypoints in flipped order, counting from 0, "
                "as in "
                "0,2,1; not '%s'",
                flip_idx);
}

bool category_add_keypoint(object_category *category, const char *name, roccv_error *error)
{
    category->keypoint_count++;
    return buffer_add_text(&category->keypoint_names, name, error);
}

static bool take_word(const char **text, const char *word)
{
    bool is_there = strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

/* Passes over `left` in one text and `right` in the other, either way round. */
static bool take_sides(const char **a, const char **b, const char *left, const char *right)
{
    for (int turn = 0; turn < 2; turn++) {
        const char *one = *a, *other = *b;
        if (take_word(&one, turn ? left : right) && take_word(&other, turn ? right : left)) {
            *a = one;
            *b = other;
            return true;
        }
    }
    return false;
}

/* They differ only in their sides: left_eye, LeftEye, l_eye, LEye, eye.L or FL_paw. */
static bool are_twins(const char *a, const char *b)
{
    bool have_sides = false;
    while (*a || *b)
        if (take_sides(&a, &b, "left", "right") || take_sides(&a, &b, "l", "r"))
            have_sides = true;
        else if (tolower((uint8_t)*a++) != tolower((uint8_t)*b++))
            return false;
    return have_sides;
}

static bool names_a_side(const char *name)
{
    for (const char *at = name; *at; at++)
        if (strchr("lrLR", *at) && (at == name || !isalpha((uint8_t)at[-1])) &&
            !isalpha((uint8_t)at[1]))
            return true;
    return strcasestr(name, "left") || strcasestr(name, "right");
}

static int find_twin(const object_category *category, const char *name, int own)
{
    int twin = own, found = 0, index = 0;
    FOR_EACH_TEXT (other, &category->keypoint_names) {
        if (are_twins(name, other)) {
            twin = index;
            found++;
        }
        index++;
    }
    return found > 1 || (found == 0 && names_a_side(name)) ? UNKNOWN_TWIN : twin;
}

bool category_pair_keypoints(object_category *category, roccv_error *error)
{
    twin_list *twins = &category->twins;
    bool has_pair = false;
    twins->count = 0;
    FOR_EACH_TEXT (name, &category->keypoint_names) {
        int own = (int)twins->count, twin = find_twin(category, name, own);
        has_pair |= twin != own;
        if (!array_append(twins, error, twin))
            return false;
    }
    if (!has_pair || !twins_are_mutual(twins))
        twins->count = 0;
    return true;
}
