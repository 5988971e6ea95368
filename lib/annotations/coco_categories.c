/* The categories of a COCO file: as it lists them, and as they are listed for boxes from elsewhere.
 */
#include <cJSON.h>
#include <inttypes.h>
#include <stdio.h>

#include "lib/annotations/coco_reader.h"
#include "lib/base/error.h"

static const cJSON *first_in_list(const cJSON *object, const char *key)
{
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsArray(list) ? list->child : NULL;
}

static bool read_keypoints(object_category *category, const cJSON *object, roccv_error *error)
{
    for (const cJSON *name = first_in_list(object, "keypoints"); name; name = name->next)
        if (!category_add_keypoint(category, cJSON_IsString(name) ? name->valuestring : "", error))
            return false;
    for (const cJSON *twin = first_in_list(object, "flip_idx"); twin; twin = twin->next)
        if (!array_append(&category->twins, error,
                          cJSON_IsNumber(twin) ? twin->valueint : UNKNOWN_TWIN))
            return false;
    return (category->twins.count > 0 && twins_are_mutual(&category->twins)) ||
           category_pair_keypoints(category, error);
}

static bool read_category(category_list *list, const cJSON *object, roccv_error *error)
{
    char *id = cJSON_PrintUnformatted(cJSON_GetObjectItemCaseSensitive(object, "id"));
    if (!id)
        return true;
    object_category *category = categories_add(
        list, coco_category_of((json_span){id, id + strlen(id)}),
        cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, "name")), error);
    cJSON_free(id);
    return category && read_keypoints(category, object, error);
}

void coco_read_categories(coco_reader *reader, json_span value)
{
    cJSON *list = cJSON_ParseWithLength(value.start, (size_t)(value.end - value.start));
    for (const cJSON *item = cJSON_IsArray(list) ? list->child : NULL; item; item = item->next)
        if (!read_category(&reader->set->categories, item, reader->error))
            break;
    categories_sort(&reader->set->categories);
    cJSON_Delete(list);
}

/* A file with no list has the categories that its annotations name. */
bool coco_imply_categories(coco_set *set, roccv_error *error)
{
    category_list *list = &set->categories;
    if (list->all.count > 0)
        return true;
    coco_keys used = {0};
    bool ok = true;
    FOR_EACH (box, &set->boxes)
        ok = ok && array_append(&used, error, (coco_key){(uint64_t)box->category});
    coco_sort_keys(&used);
    FOR_EACH (key, &used)
        if (key == used.items || key[-1].hash != key->hash)
            ok = ok && categories_add(list, (int64_t)key->hash, NULL, error);
    array_free(&used);
    categories_sort(list);
    return ok;
}

static bool add_number_as_text(cJSON *list, size_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", number);
    return cJSON_AddItemToArray(list, cJSON_CreateString(digits));
}

/* The twins are listed too, since no names may tell them. */
static bool describe_keypoints(cJSON *object, const coco_set *set, const object_category *category)
{
    size_t count = set->most_keypoints;
    cJSON *names = cJSON_AddArrayToObject(object, "keypoints");
    bool ok = names && cJSON_AddArrayToObject(object, "skeleton");
    if (category->keypoint_count == count)
        FOR_EACH_TEXT (name, &category->keypoint_names)
            ok = ok && cJSON_AddItemToArray(names, cJSON_CreateString(name));
    else
        for (size_t i = 0; i < count; i++)
            ok = ok && add_number_as_text(names, i);
    if (categories_twin(&set->categories, category->id, 0, count) == UNKNOWN_TWIN)
        return ok;
    cJSON *twins = cJSON_AddArrayToObject(object, "flip_idx");
    for (size_t i = 0; i < count; i++)
        ok = ok && cJSON_AddItemToArray(twins, cJSON_CreateNumber(categories_twin(
                                                   &set->categories, category->id, i, count)));
    return ok;
}

static bool describe_category(cJSON *list, const coco_set *set, const object_category *category)
{
    cJSON *object = cJSON_CreateObject();
    char number[24];
    snprintf(number, sizeof number, "%td", category - set->categories.all.items);
    return cJSON_AddItemToArray(list, object) &&
           cJSON_AddNumberToObject(object, "id", (double)coco_made_up_id(category->id)) &&
           cJSON_AddStringToObject(object, "name", category->name ? category->name : number) &&
           (set->most_keypoints == 0 || describe_keypoints(object, set, category));
}

bool coco_describe_categories(coco_set *set, roccv_error *error)
{
    cJSON *list = cJSON_CreateArray();
    bool ok = list != NULL;
    FOR_EACH (category, &set->categories.all)
        ok = ok && describe_category(list, set, category);
    char *text = ok ? cJSON_PrintUnformatted(list) : NULL;
    ok = text ? buffer_print(&set->kept, error, ",\"info\":{},\"categories\":%s", text)
              : FAIL_NO_MEMORY(error);
    cJSON_free(text);
    cJSON_Delete(list);
    return ok;
}

/* It is named after its class in the masks. */
static bool note_category(category_list *list, int64_t id, roccv_error *error)
{
    if (categories_find(list, id))
        return true;
    char name[24];
    snprintf(name, sizeof name, "%" PRId64, coco_made_up_id(id));
    size_t place = list->all.count;
    if (!categories_add(list, id, name, error))
        return false;
    object_category *all = list->all.items, added = all[place];
    for (; place > 0 && all[place - 1].id > id; place--)
        all[place] = all[place - 1];
    all[place] = added;
    return true;
}

bool coco_note_categories(coco_set *set, const roccv_box *boxes, size_t count, roccv_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!note_category(&set->categories, boxes[i].category, error))
            return false;
    return true;
}

bool coco_fill_categories(coco_set *set, roccv_error *error)
{
    for (int64_t id = 0; (size_t)id < set->categories.all.count; id++)
        if (!note_category(&set->categories, id, error))
            return false;
    return true;
}
