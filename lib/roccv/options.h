/** @file
 * Options as tables, which drive their parsing and their help in the command and in Python.
 */
#pragma once

#include "lib/roccv.h"

typedef struct roccv_option roccv_option;

/** A value that has been given to an option. */
typedef struct {
    const roccv_option *option;
    const char *name; /**< as the user spells it, for messages */
    const char *text;
    void *field;
    roccv_error *error;
} roccv_setting;

struct roccv_option {
    const char *name;
    const char *value; /**< what the help calls it; NULL for a flag, which sets a bool */
    const char *help;  /**< a %s at its start stands for roccv_format_names() */
    size_t offset;     /**< of its field in the table's target */
    bool (*set)(roccv_setting setting);
    double min, max;
    const char *const *choices;
    char letter;
    bool adds_up;  /**< it may be given again with another value */
    bool is_limit; /**< it changes no result, so a later value counts, as when a script passes on
                      its arguments */
};

bool roccv_set_text(roccv_setting s);   /**< a const char *, which must not be empty */
bool roccv_set_int(roccv_setting s);    /**< from `min` to `max` */
bool roccv_set_u64(roccv_setting s);    /**< from `min` */
bool roccv_set_choice(roccv_setting s); /**< an enum */
bool roccv_set_device(roccv_setting s); /**< a roccv_device */

/** For a function of one's own: fails, saying that the option must be `expected`. */
bool roccv_refuse(roccv_setting s, const char *expected);

/** Each has a roccv_job as its target, and ends with an option that has no name: the seed, how
 * inputs become pixels, and those that change no pixel. */
extern const roccv_option roccv_seed_table[], roccv_decode_table[], roccv_engine_table[];

/** The option of those three that has this name, with _ for -; or else a flag no-NAME; or NULL. */
const roccv_option *roccv_find_option(const char *name, bool *is_opposite);
