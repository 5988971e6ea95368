#include "lib/io/claims.h"

#include <stdlib.h>
#include <xxhash.h>

/* A record holds its claims as one text of these, which is searched as it stands. */
typedef struct {
    char digits[16];
} name_hash;

static size_t folder_length(const claim_list *list)
{
    return (size_t)(path_base(list->path) - list->path);
}

static name_hash hash_below(const claim_list *list, const char *path)
{
    const char *name = path + folder_length(list);
    uint64_t bits = XXH3_64bits(name, strlen(name));
    name_hash hash;
    for (size_t i = sizeof hash.digits; i-- > 0; bits >>= 4)
        hash.digits[i] = "0123456789abcdef"[bits & 15];
    return hash;
}

static int compare_hashes(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(name_hash));
}

static const char *hashes_in(const cJSON *record)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(record, RECORD_CLAIMS_KEY));
}

/* A record that cannot be read claims nothing. */
static void load(claim_list *list)
{
    cJSON_Delete(list->record);
    record_read(list->path, &list->record, &(roccv_error){0});
    list->hashes = list->record ? hashes_in(list->record) : "";
    list->count = list->hashes ? strlen(list->hashes) / sizeof(name_hash) : 0;
}

bool claims_list(const claim_list *list, const char *path)
{
    if (!list->path[0] || strncmp(path, list->path, folder_length(list)) != 0)
        return false;
    name_hash hash = hash_below(list, path);
    return !list->hashes || bsearch(&hash, list->hashes, list->count, sizeof hash, compare_hashes);
}

/* A record with no list, as 0.1.0 wrote them, stands for the masks that were made with it too. */
static bool claims_all_masks(const destination *plan)
{
    claim_list results = {0};
    if (!destination_is_resumable(plan) || !record_locate(plan, results.path, &(roccv_error){0}))
        return false;
    load(&results);
    bool claims_all = !results.hashes &&
                      cJSON_HasObjectItem(cJSON_GetObjectItem(results.record, "settings"), "masks");
    cJSON_Delete(results.record);
    return claims_all;
}

bool claims_open(claim_search *search, const destination *plan, file_role role, roccv_error *error)
{
    *search = (claim_search){.claims_all = role == ROLE_MASKS && claims_all_masks(plan)};
    if (!(role == ROLE_MASKS ? path_print(search->own.path, error, "%s/" SETTINGS_FILE, plan->masks)
                             : record_locate(plan, search->own.path, error)))
        return false;
    load(&search->own);
    search->claims_all |= !search->own.hashes;
    return true;
}

/* A record with no list is believed of its own run's folder, but not from far above it. */
static bool find_other(claim_search *search, const char *path)
{
    claim_list *other = &search->other;
    for (size_t length = strlen(path); length-- > 0;) {
        if (path[length] != '/' ||
            !path_print(other->path, &(roccv_error){0}, "%.*s/" SETTINGS_FILE, (int)length, path))
            continue;
        load(other);
        if (claims_list(other, path) && (other->hashes || length >= folder_length(&search->own)))
            return true;
    }
    other->path[0] = '\0';
    return false;
}

bool claims_hold(claim_search *search, const char *path)
{
    if (search->claims_all || claims_list(&search->own, path) ||
        claims_list(&search->other, path) || find_other(search, path))
        return true;
    load(&search->own); /* another run may have begun since */
    return claims_list(&search->own, path);
}

void claims_close(claim_search *search)
{
    cJSON_Delete(search->own.record);
    cJSON_Delete(search->other.record);
}

typedef struct {
    claim_search search;
    byte_buffer added; /* of name_hash */
} new_claims;

static bool note_if_new(void *context, const char *path, roccv_error *error)
{
    new_claims *claims = context;
    name_hash hash = hash_below(&claims->search.own, path);
    return claims_list(&claims->search.own, path) ||
           buffer_append(&claims->added, &hash, sizeof hash, error);
}

/* Both are sorted. Whichever shard comes first, the record ends up the same. */
static bool merge_claims(cJSON *record, const void *context)
{
    const byte_buffer *added = context;
    const char *old = hashes_in(record) ? hashes_in(record) : "", *new = (const char *)added->data;
    const char *old_end = old + strlen(old) / sizeof(name_hash) * sizeof(name_hash);
    const char *new_end = new + added->size;
    char *merged = malloc((size_t)(old_end - old) + added->size + 1), *end = merged;
    if (!merged)
        return false;
    while (old < old_end || new < new_end) {
        int order = old == old_end ? 1 : new == new_end ? -1 : compare_hashes(old, new);
        end = mempcpy(end, order <= 0 ? old : new, sizeof(name_hash));
        old += order <= 0 ? sizeof(name_hash) : 0;
        new += order >= 0 ? sizeof(name_hash) : 0;
    }
    *end = '\0';
    cJSON_DeleteItemFromObjectCaseSensitive(record, RECORD_CLAIMS_KEY);
    bool is_added = cJSON_AddStringToObject(record, RECORD_CLAIMS_KEY, merged);
    free(merged);
    return is_added;
}

static bool store(const destination *plan, file_role role, roccv_error *error)
{
    new_claims claims = {0};
    byte_buffer *added = &claims.added;
    bool stored =
        claims_open(&claims.search, plan, role, error) && buffer_allocate(added, 0, error) &&
        (claims.search.claims_all || destination_visit(plan, role, note_if_new, &claims, error));
    bool is_due = !claims.search.claims_all && (added->size > 0 || !claims.search.own.record);
    claims_close(&claims.search);
    if (stored && is_due) {
        qsort(added->data, added->size / sizeof(name_hash), sizeof(name_hash), compare_hashes);
        stored = record_update(claims.search.own.path, merge_claims, added, error);
    }
    buffer_free(added);
    return stored || blame_the_command(error);
}

/* Even a single tar gets a list, so that its record does not pass for one that claims all. */
bool claims_store(const destination *plan, roccv_error *error)
{
    return (!destination_is_resumable(plan) || store(plan, ROLE_RESULTS, error)) &&
           (!destination_has_mask_folder(plan) || store(plan, ROLE_MASKS, error));
}
