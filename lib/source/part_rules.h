/* What --parts and --sidecars say of the files that lie beside a picture. */
#pragma once

#include "lib/sample/sample.h"

enum { MOST_PART_RULES = 32 };

typedef struct {
    const char *suffix; /* with its first dot */
    part_role role;     /* ROLE_CARRIED for a sidecar, which a picture need not have */
} part_rule;

typedef struct {
    ARRAY(part_rule) all;
    byte_buffer texts;
} part_rules;

bool part_rules_parse(part_rules *rules, const roccv_input_options *options, roccv_error *error);
void part_rules_free(part_rules *rules);

/* The rule for exactly this suffix; or the longest that ends a name and leaves a stem. Or NULL. */
const part_rule *part_rule_for(const part_rules *rules, const char *suffix);
const part_rule *part_rule_ending(const part_rules *rules, const char *name);

bool part_rule_is_met(const part_rule *rule, const input_sample *sample);

/* Adds the file that a rule names beside the sample's picture, which is a file too. */
bool part_rule_add(const part_rule *rule, input_sample *sample, roccv_error *error);

/* The path of that file, in PATH_MAX bytes. */
bool part_rule_path(const part_rule *rule, const char *picture, char *path, roccv_error *error);

bool part_rules_have(const part_rules *rules, part_role role);
