/* Class numbers: as torchvision's ImageFolder gives them, or as the user's file of names does. */
#pragma once

#include "lib/base/path.h"
#include "lib/base/table.h"
#include "lib/sample/sample.h"

typedef struct {
    char *name;
    int32_t number;
} named_class;

/* Zeroed, it has no class. */
typedef struct {
    bool are_given;
    ARRAY(char *) names;        /* by number, once they are settled */
    ARRAY(named_class) by_name; /* if they are given, in Unicode's composed form */
    bool are_used;              /* some input's class goes by these names */

    /* For a list of files. Folders are absolute, and end with a slash. */
    char working[PATH_MAX], root[PATH_MAX];
    hash_table seen;
    ARRAY(char *) folders;
} class_table;

bool classes_open(class_table *classes, const roccv_class_list *given, roccv_error *error);
void classes_free(class_table *classes);

/* Notes a class, even if it turns out to be empty; and the folder of a listed file. */
bool classes_mention(class_table *classes, const char *name, roccv_error *error);
bool classes_note_listed(class_table *classes, const char *path, roccv_error *error);

/* Numbers them. The two folders, which may be empty, are outputs and so no classes. */
bool classes_settle(class_table *classes, bool are_needed, const char outputs[2][PATH_MAX],
                    roccv_error *error);

/* Sets the sample's label, reading its .cls if it has one. */
bool classes_label(const class_table *classes, input_sample *sample, roccv_error *error);

/* Whether a member with this suffix holds its sample's class. */
bool is_class_suffix(const char *suffix);
