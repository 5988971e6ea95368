#include "lib/source/part_rules.h"

#include <strings.h>

#include "lib/base/error.h"
#include "lib/base/path.h"
#include "lib/codec/codec.h"

#define BLANKS " \t"

static const char *const role_names[] = {
    [ROLE_PICTURE] = "picture", [ROLE_MASK] = "mask", [ROLE_DEPTH] = "depth", NULL};

static size_t trimmed_length(const char *text, size_t length)
{
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    return length;
}

static bool read_role(const char *text, size_t length, part_role *role)
{
    for (int i = 0; role_names[i]; i++)
        if (length == strlen(role_names[i]) && strncasecmp(text, role_names[i], length) == 0) {
            *role = i;
            return true;
        }
    return false;
}

/* "txt", ".txt" and "*.txt" are all the same. */
static bool add_rule(part_rules *rules, const char *item, size_t length, bool has_role,
                     roccv_error *error)
{
    const char *option = has_role ? "--parts" : "--sidecars", *end = item + length;
    const char *start = item + strspn(item, BLANKS "*."), *equals = memchr(item, '=', length);
    int size =
        start < end ? (int)trimmed_length(start, (size_t)((equals ? equals : end) - start)) : 0;
    const char *role = equals ? equals + 1 + strspn(equals + 1, BLANKS) : end;
    part_rule rule = {(const char *)rules->texts.data + rules->texts.size, ROLE_CARRIED};
    if (size == 0 || memchr(start, '/', (size_t)size) || has_role != (equals != NULL) ||
        (has_role && !read_role(role, trimmed_length(role, (size_t)(end - role)), &rule.role)))
        return FAIL(error, ROCCV_BAD_USAGE, "%s: '%.*s' must be %s%s", option, (int)length, item,
                    has_role ? "a suffix and its role, as in seg.png=mask; a role is "
                             : "a suffix, such as txt",
                    has_role ? roccv_list_words(role_names).text : "");
    if (!buffer_print(&rules->texts, error, ".%.*s%c", size, start, '\0'))
        return false;
    if (part_rule_for(rules, rule.suffix))
        return FAIL(error, ROCCV_BAD_USAGE, "%s: %s is named twice", option, rule.suffix + 1);
    if (has_role && !codec_for_extension(path_extension(rule.suffix)))
        return FAIL(error, ROCCV_BAD_USAGE,
                    "--parts: %s is no image or array; --sidecars carries other files along",
                    rule.suffix + 1);
    if (rules->all.count == MOST_PART_RULES)
        return FAIL(error, ROCCV_BAD_USAGE, "%s: at most %d suffixes can be named", option,
                    MOST_PART_RULES);
    return array_append(&rules->all, error, rule);
}

static bool add_rules(part_rules *rules, const char *text, bool have_roles, roccv_error *error)
{
    for (size_t length; *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        if (trimmed_length(text, length) > 0 && !add_rule(rules, text, length, have_roles, error))
            return false;
    }
    return true;
}

bool part_rules_parse(part_rules *rules, const roccv_input_options *options, roccv_error *error)
{
    const char *parts = options->parts ? options->parts : "",
               *sidecars = options->sidecars && strcasecmp(options->sidecars, "none") != 0
                               ? options->sidecars
                               : "";
    /* The rules point into the texts, which must not move. */
    return buffer_reserve(&rules->texts, 3 * (strlen(parts) + strlen(sidecars) + 2), error) &&
           add_rules(rules, parts, true, error) && add_rules(rules, sidecars, false, error);
}

void part_rules_free(part_rules *rules)
{
    array_free(&rules->all);
    buffer_free(&rules->texts);
}

const part_rule *part_rule_for(const part_rules *rules, const char *suffix)
{
    FOR_EACH (rule, &rules->all)
        if (strcmp(rule->suffix, suffix) == 0)
            return rule;
    return NULL;
}

const part_rule *part_rule_ending(const part_rules *rules, const char *name)
{
    const char *base = path_base(name);
    for (const char *dot = base; rules->all.count && *base && (dot = strchr(dot + 1, '.'));)
        if (part_rule_for(rules, dot))
            return part_rule_for(rules, dot);
    return NULL;
}

bool part_rule_is_met(const part_rule *rule, const input_sample *sample)
{
    FOR_EACH_PART (part, sample)
        if (part->name && strcmp(part_suffix(sample, part), rule->suffix) == 0)
            return true;
    return false;
}

bool part_rule_path(const part_rule *rule, const char *picture, char *path, roccv_error *error)
{
    return path_print(path, error, "%.*s%s", (int)(path_extension(picture) - picture), picture,
                      rule->suffix);
}

bool part_rule_add(const part_rule *rule, input_sample *sample, roccv_error *error)
{
    char text[PATH_MAX];
    const input_entry *input = &sample->input;
    const char *path = part_rule_path(rule, input->path, text, error)
                           ? sample_copy_text(sample, text, error)
                           : NULL;
    sample_part *part =
        path ? sample_add(sample, rule->role, (part_origin){FROM_FILE, .path = path}, error) : NULL;
    if (!part)
        return false;
    part->name = path + (input->name - input->path);
    part->is_named = true;
    return true;
}

bool part_rules_have(const part_rules *rules, part_role role)
{
    FOR_EACH (rule, &rules->all)
        if (rule->role == role)
            return true;
    return false;
}
