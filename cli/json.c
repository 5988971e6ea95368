#include "cli/json.h"

#include <stdlib.h>

#include "cli/command.h"
#include "lib/roccv/catalogue.h"

/* Any text may hold a file's name, and so any bytes. */
// NOLINTNEXTLINE(misc-no-recursion): the trees are our own, and shallow
static bool make_valid(cJSON *json)
{
    for (cJSON *child = json->child; child; child = child->next)
        if (!make_valid(child))
            return false;
    if (!cJSON_IsString(json))
        return true;
    char *valid = roccv_as_utf8(json->valuestring);
    bool is_valid =
        valid && (strcmp(valid, json->valuestring) == 0 || cJSON_SetValuestring(json, valid));
    free(valid);
    return is_valid;
}

int json_write(const char *path, cJSON *json)
{
    char *text = json && make_valid(json) ? cJSON_Print(json) : NULL;
    cJSON_Delete(json);
    if (!text)
        return complain(ROCCV_MACHINE_FAILED, "out of memory");
    size_t length = strlen(text);
    text[length] = '\n';
    roccv_error error;
    int status = roccv_write_file(path, text, length + 1, &error) ? ROCCV_OK : complain_of(&error);
    free(text);
    return status;
}

cJSON *json_machine(const char *gpu)
{
    roccv_cpu_info cpu = roccv_describe_cpu();
    cJSON *machine = cJSON_CreateObject();
    cJSON_AddStringToObject(machine, "cpu", cpu.model);
    cJSON_AddNumberToObject(machine, "cores", cpu.cores);
    cJSON_AddStringToObject(machine, "cpu_level", roccv_cpu_names[cpu.level]);
    cJSON_AddItemToObject(machine, "gpu", gpu ? cJSON_CreateString(gpu) : cJSON_CreateNull());
    return machine;
}

void json_add_skipped(cJSON *object, const roccv_skipped *skipped)
{
    cJSON_AddNumberToObject(object, "skipped", (double)skipped->count);
    cJSON *kinds = cJSON_AddObjectToObject(object, "skipped_by_extension");
    for (int i = 0; i < skipped->kind_count; i++)
        cJSON_AddNumberToObject(kinds, skipped->kinds[i].extension,
                                (double)skipped->kinds[i].count);
}
