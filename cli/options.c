#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

enum { MAX_OPTIONS = 64, KEY_VERSION = 256, KEY_FIRST_LONG };

bool set_image(roccv_setting s)
{
    *(const char **)s.field = s.text;
    return roccv_names_image(s.text) || roccv_refuse(s, "an image file, such as a .png");
}

static void print_usage(FILE *stream, const command *self)
{
    fprintf(stream, "Usage: roccv %s [OPTION...] %s\n", self->name, self->arguments);
}

static int print_hint(const command *self)
{
    fprintf(stderr, "Try 'roccv %s --help'.\n", self->name);
    return ROCCV_BAD_USAGE;
}

int usage_error(const command *self, const char *mistake)
{
    complain(ROCCV_BAD_USAGE, "%s", mistake);
    print_usage(stderr, self);
    return print_hint(self);
}

static void print_help(const command *self, const option_group *groups)
{
    print_usage(stdout, self);
    printf("%c%s.\n", toupper((unsigned char)self->summary[0]), self->summary + 1);
    for (const option_group *group = groups; group->options; group++) {
        if (group->title)
            printf("\n%s:\n", group->title);
        for (const roccv_option *option = group->options; option->name; option++) {
            char spelling[64];
            snprintf(spelling, sizeof spelling, "%c%c%c --%s %s", option->letter ? '-' : ' ',
                     option->letter ? option->letter : ' ', option->letter ? ',' : ' ',
                     option->name, option->value ? option->value : "");
            bool lists_formats = strncmp(option->help, "%s", 2) == 0;
            printf("  %-26s %s%s\n", spelling, lists_formats ? roccv_format_names().text : "",
                   option->help + (lists_formats ? 2 : 0));
        }
    }
}

/* The groups' options as getopt_long wants them. */
typedef struct {
    int count;
    struct option longs[MAX_OPTIONS + 3];
    char letters[2 * MAX_OPTIONS + 2];
    const roccv_option *defs[MAX_OPTIONS];
    void *fields[MAX_OPTIONS];
    const char *given[MAX_OPTIONS]; /* the value that each has had, or NULL */
} option_index;

static void index_options(option_index *index, const option_group *groups)
{
    char *letters = index->letters;
    for (const option_group *group = groups; group->options; group++)
        for (const roccv_option *option = group->options;
             option->name && index->count < MAX_OPTIONS; option++) {
            int i = index->count++;
            index->defs[i] = option;
            index->fields[i] = (char *)group->target + option->offset;
            index->longs[i] =
                (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                option->letter ? option->letter : KEY_FIRST_LONG + i};
            if (option->letter)
                letters += sprintf(letters, "%c%s", option->letter, option->value ? ":" : "");
        }
    *letters = 'h';
    index->longs[index->count] = (struct option){"help", no_argument, NULL, 'h'};
    index->longs[index->count + 1] = (struct option){"version", no_argument, NULL, KEY_VERSION};
}

static bool take_value(option_index *index, int i, const char *text)
{
    const roccv_option *option = index->defs[i];
    const char *earlier = index->given[i];
    index->given[i] = text;
    if (earlier && !option->adds_up && !option->is_limit && strcmp(earlier, text) != 0)
        return !complain(ROCCV_BAD_USAGE,
                         "--%s is given twice, as '%s' and '%s'; give one, or run roccv for each",
                         option->name, earlier, text);
    char name[64];
    roccv_error error;
    snprintf(name, sizeof name, "--%s", option->name);
    return option->set((roccv_setting){option, name, text, index->fields[i], &error}) ||
           !complain_of(&error);
}

static bool apply(option_index *index, int key, const char *text)
{
    for (int i = 0; i < index->count; i++) {
        if (index->longs[i].val != key)
            continue;
        if (index->defs[i]->value)
            return take_value(index, i, text);
        *(bool *)index->fields[i] = true;
        return true;
    }
    return false;
}

int options_parse(const command *self, const option_group *groups, int argc, char **argv,
                  operand_list *operands)
{
    option_index index = {0};
    index_options(&index, groups);
    argv[0] = "roccv"; /* for getopt's own messages */
    for (int key; (key = getopt_long(argc, argv, index.letters, index.longs, NULL)) != -1;) {
        if (key == 'h')
            print_help(self, groups);
        else if (key == KEY_VERSION)
            puts("roccv " ROCCV_VERSION);
        else if (apply(&index, key, optarg))
            continue;
        else
            return print_hint(self);
        return ROCCV_OK;
    }
    *operands = (operand_list){(const char *const *)argv + optind, argc - optind};
    return KEEP_GOING;
}
