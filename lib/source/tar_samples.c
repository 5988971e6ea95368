/* From the members that share a key to a sample: its first picture, their roles, and its class. */
#include "lib/codec/codec.h"
#include "lib/source/tar_listing.h"

static bool is_named(const tar_listing *tar, const char *name)
{
    return part_rule_for(&tar->g->inputs->rules, name + key_length(tar, name)) != NULL;
}

/* What --parts and --sidecars leave open: an array is a picture only where there is no other. */
static part_role role_of(const tar_listing *tar, const char *name, bool takes_arrays)
{
    const part_rule *rule = part_rule_for(&tar->g->inputs->rules, name + key_length(tar, name));
    const image_codec *codec = codec_for_extension(path_extension(name));
    return rule                                          ? rule->role
           : codec && (takes_arrays || !codec->is_array) ? ROLE_PICTURE
                                                         : ROLE_CARRIED;
}

static part_origin origin_of(const tar_listing *tar, const member *one)
{
    part_origin origin = one->origin;
    origin.bytes = origin.kind == FROM_BYTES ? tar->group.bytes.data + one->bytes : NULL;
    return origin;
}

static bool add_part(const tar_listing *tar, const char *name, part_role role, part_origin origin)
{
    gathering *g = tar->g;
    sample_part *part = sample_add(&g->sample, role, origin, g->error);
    if (!part)
        return false;
    part->name = name;
    part->is_named = is_named(tar, name);
    return true;
}

static bool add_missing_parts(const tar_listing *tar)
{
    input_sample *sample = &tar->g->sample;
    FOR_EACH (rule, &tar->g->inputs->rules.all) {
        char text[PATH_MAX];
        const char *name = NULL;
        if (rule->role != ROLE_CARRIED && !part_rule_is_met(rule, sample) &&
            !(path_print(text, tar->g->error, "%.*s%s", sample->input.key_length,
                         sample->input.name, rule->suffix) &&
              (name = sample_copy_text(sample, text, tar->g->error)) &&
              add_part(tar, name, rule->role,
                       (part_origin){FROM_NOWHERE, .path = "it is missing"})))
            return false;
    }
    return true;
}

/* With no .cls, the class of a picture at the top of a tar of nothing else is the tar's name. A
 * stream cannot know that it has nothing else, unless the name is among the classes given. */
static class_source class_of(tar_listing *tar, const char *name)
{
    class_table *classes = &tar->g->inputs->classes;
    if (tar->has_companions || strchr(name, '/') != strrchr(name, '/') ||
        (tar->is_stream && !classes->are_given))
        return CLASS_NONE;
    tar->has_named_class = true;
    return CLASS_IN_NAME;
}

static bool add_sample(tar_listing *tar, const member *members, size_t count, const member *picture,
                       bool takes_arrays)
{
    gathering *g = tar->g;
    const char *name = name_of(&tar->group, picture);
    gather_begin(g,
                 (input_entry){INPUT_MEMBER, tar->path, name, .repeat = g->repeat,
                               .key_length = (uint16_t)key_length(tar, name),
                               .class_from = class_of(tar, name)},
                 origin_of(tar, picture));
    for (const member *one = members; one < members + count; one++) {
        part_role role = role_of(tar, name_of(&tar->group, one), takes_arrays);
        if (one != picture && !(role == ROLE_PICTURE && g->inputs->options.splits_samples) &&
            !add_part(tar, name_of(&tar->group, one), role, origin_of(tar, one)))
            return false;
    }
    return add_missing_parts(tar) && gather_sample(g, false);
}

static size_t count_pictures(const tar_listing *tar, const member *members, size_t count,
                             bool takes_arrays)
{
    size_t pictures = 0;
    for (const member *one = members; one < members + count; one++)
        pictures += role_of(tar, name_of(&tar->group, one), takes_arrays) == ROLE_PICTURE;
    return pictures;
}

/* The first picture that --parts does not name, as in a folder; or else the first of all. */
static const member *find_leader(const tar_listing *tar, const member *members, size_t count,
                                 bool takes_arrays)
{
    const member *first = NULL;
    for (const member *one = members; one < members + count; one++) {
        const char *name = name_of(&tar->group, one);
        if (role_of(tar, name, takes_arrays) != ROLE_PICTURE)
            continue;
        if (!is_named(tar, name))
            return one;
        first = first ? first : one;
    }
    return first;
}

bool tar_add_samples(tar_listing *tar, const member *members, size_t count)
{
    bool takes_arrays = count_pictures(tar, members, count, false) == 0;
    size_t pictures = count_pictures(tar, members, count, takes_arrays);
    bool has_companions = pictures > 0
                              ? pictures < count
                              : is_class_suffix(path_extension(name_of(&tar->group, members)));
    tar->has_companions |= has_companions;
    if (has_companions && tar->has_named_class && !tar->is_stream)
        return start_again(tar);

    const member *leader = find_leader(tar, members, count, takes_arrays);
    bool splits = tar->g->inputs->options.splits_samples;
    for (const member *one = members; one < members + count; one++) {
        bool leads = splits ? count_pictures(tar, one, 1, takes_arrays) > 0 : one == leader;
        if (!leader)
            gather_skipped(tar->g, name_of(&tar->group, one), false);
        else if (leads && !add_sample(tar, members, count, one, takes_arrays))
            return false;
    }
    return true;
}
