#include "lib/sink/claims.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

/* A record holds its claims as one text of these, which is searched as it stands. A size survives
 * the copying of a folder, as no time does, and costs no reading. */
typedef struct {
    char name[16]; /* its hash */
    char size[8];  /* its low digits, or ANY_SIZE until a run that writes the file has ended */
} claim;

#define ANY_SIZE "--------"

static size_t folder_length(const claim_list *list)
{
    return (size_t)(path_base(list->path) - list->path);
}

static void print_hex(char *digits, size_t count, uint64_t bits)
{
    for (; count-- > 0; bits >>= 4)
        digits[count] = "0123456789abcdef"[bits & 15];
}

static claim claim_of(const claim_list *list, const char *path, off_t size)
{
    const char *name = path + folder_length(list);
    claim made;
    print_hex(made.name, sizeof made.name, XXH3_64bits(name, strlen(name)));
    print_hex(made.size, sizeof made.size, (uint64_t)size);
    return made;
}

static int compare_names(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(claim, size));
}

static const claim *find_name(const claim_list *list, const claim *wanted)
{
    return bsearch(wanted, list->hashes, list->count, sizeof *wanted, compare_names);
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
    list->count = list->hashes ? strlen(list->hashes) / sizeof(claim) : 0;
}

bool claims_list(const claim_list *list, const char *path, off_t size)
{
    if (!list->path[0] || strncmp(path, list->path, folder_length(list)) != 0)
        return false;
    if (!list->hashes)
        return true;
    claim wanted = claim_of(list, path, size);
    const claim *found = find_name(list, &wanted);
    return found && (size == 0 || memcmp(found->size, wanted.size, sizeof found->size) == 0 ||
                     memcmp(found->size, ANY_SIZE, sizeof found->size) == 0);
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

bool claims_open(claim_search *search, const destination *plan, part_role role, roccv_error *error)
{
    *search = (claim_search){.claims_all = role == ROLE_MASK && claims_all_masks(plan)};
    if (!(role == ROLE_MASK ? path_print(search->own.path, error, "%s/" SETTINGS_FILE, plan->masks)
                            : record_locate(plan, search->own.path, error)))
        return false;
    load(&search->own);
    search->claims_all |= !search->own.hashes;
    return true;
}

/* A record with no list is believed of its own run's folder, but not from far above it. */
static bool find_other(claim_search *search, const char *path, off_t size)
{
    claim_list *other = &search->other;
    for (size_t length = strlen(path); length-- > 0;) {
        if (path[length] != '/' ||
            !path_print(other->path, &(roccv_error){0}, "%.*s/" SETTINGS_FILE, (int)length, path))
            continue;
        load(other);
        if (claims_list(other, path, size) &&
            (other->hashes || length >= folder_length(&search->own)))
            return true;
    }
    other->path[0] = '\0';
    return false;
}

bool claims_hold(claim_search *search, const char *path, off_t size)
{
    if (search->claims_all || claims_list(&search->own, path, size) ||
        claims_list(&search->other, path, size) || find_other(search, path, size))
        return true;
    load(&search->own); /* another run may have begun since */
    return claims_list(&search->own, path, size);
}

void claims_close(claim_search *search)
{
    cJSON_Delete(search->own.record);
    cJSON_Delete(search->other.record);
}

typedef ARRAY(claim) claim_array;

typedef struct {
    claim_search search;
    bool are_written;
    claim_array added;
} new_claims;

static bool note_if_new(void *context, const char *path, roccv_error *error)
{
    new_claims *claims = context;
    struct stat status;
    bool has_size = claims->are_written && stat(path, &status) == 0;
    claim made = claim_of(&claims->search.own, path, has_size ? status.st_size : 0);
    if (!claims->are_written)
        memset(made.size, *ANY_SIZE, sizeof made.size);
    const claim *old = find_name(&claims->search.own, &made);
    return (old && memcmp(old, &made, sizeof made) == 0) ||
           array_append(&claims->added, error, made);
}

/* Both are sorted. Whichever shard comes first, the record ends up the same. */
static bool merge_claims(cJSON *record, const void *context)
{
    const claim_array *added = context;
    const char *text = hashes_in(record) ? hashes_in(record) : "";
    const claim *old = (const claim *)text, *old_end = old + strlen(text) / sizeof *old;
    const claim *new = added->items, *new_end = new + added->count;
    claim *merged = malloc(strlen(text) + added->count * sizeof(claim) + 1), *end = merged;
    if (!merged)
        return false;
    while (old < old_end || new < new_end) {
        bool takes_new = old == old_end || (new < new_end &&compare_names(new, old) <= 0);
        const claim *next = takes_new ? new ++ : old++;
        if (end == merged || compare_names(end - 1, next) != 0)
            *end++ = *next;
    }
    *(char *)end = '\0';
    cJSON_DeleteItemFromObjectCaseSensitive(record, RECORD_CLAIMS_KEY);
    bool is_added = cJSON_AddStringToObject(record, RECORD_CLAIMS_KEY, (const char *)merged);
    free(merged);
    return is_added;
}

static bool store(const destination *plan, part_role role, bool are_written, roccv_error *error)
{
    new_claims claims = {.are_written = are_written};
    claim_array *added = &claims.added;
    bool stored =
        claims_open(&claims.search, plan, role, error) && array_resize(added, 0, error) &&
        (claims.search.claims_all || destination_visit(plan, role, note_if_new, &claims, error));
    bool is_due = !claims.search.claims_all && (added->count > 0 || !claims.search.own.record);
    claims_close(&claims.search);
    if (stored && is_due) {
        array_sort(added, compare_names);
        stored = record_update(claims.search.own.path, merge_claims, added, error);
    }
    array_free(added);
    return stored;
}

/* Even a single tar gets a list, so that its record does not pass for one that claims all. */
static bool store_roles(const destination *plan, bool are_written, roccv_error *error)
{
    return (!destination_is_resumable(plan) || store(plan, ROLE_PICTURE, are_written, error)) &&
           (!destination_has_mask_folder(plan) || store(plan, ROLE_MASK, are_written, error));
}

bool claims_store(const destination *plan, roccv_error *error)
{
    return store_roles(plan, false, error) || blame_the_command(error);
}

bool claims_settle(const destination *plan, size_t input_count, roccv_error *error)
{
    input_list inputs = *plan->inputs;
    destination whole = *plan;
    inputs.count = input_count;
    whole.inputs = &inputs;
    if (store_roles(&whole, true, error))
        return true;
    error->status = ROCCV_MACHINE_FAILED; /* the command was sound, and its files are written */
    return false;
}
