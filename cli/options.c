#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_OPTIONS = 64, KEY_VERSION = 256, KEY_FIRST_LONG };

bool option_refuse(const option_def *option, const char *text, const char *expected)
{
    complain(ROCCV_BAD_USAGE, "--%s must be %s, not '%s'", option->name, expected, text);
    return false;
}

bool option_text(const option_def *option, const char *text, void *field)
{
    *(const char **)field = text;
    return *text || option_refuse(option, text, "given a value");
}

bool option_image(const option_def *option, const char *text, void *field)
{
    *(const char **)field = text;
    return roccv_names_image(text) || option_refuse(option, text, "an image file, such as a .png");
}

static bool read_whole(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0;
}

bool option_int(const option_def *option, const char *text, void *field)
{
    uint64_t number;
    if (read_whole(text, &number) && (double)number >= option->min &&
        (double)number <= option->max) {
        *(int *)field = (int)number;
        return true;
    }
    char expected[64];
    snprintf(expected, sizeof expected, "a whole number from %.0f to %.0f", option->min,
             option->max);
    return option_refuse(option, text, expected);
}

bool option_u64(const option_def *option, const char *text, void *field)
{
    char expected[64];
    snprintf(expected, sizeof expected, "a whole number from %.0f to 2^64 - 1", option->min);
    return (read_whole(text, field) && (double)*(uint64_t *)field >= option->min) ||
           option_refuse(option, text, expected);
}

bool option_choice(const option_def *option, const char *text, void *field)
{
    char expected[256] = "one of";
    for (int i = 0; option->choices[i]; i++) {
        if (strcasecmp(text, option->choices[i]) == 0) {
            *(int *)field = i;
            return true;
        }
        snprintf(expected + strlen(expected), sizeof expected - strlen(expected), "%s %s",
                 i ? "," : "", option->choices[i]);
    }
    return option_refuse(option, text, expected);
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
        for (const option_def *option = group->options; option->name; option++) {
            char spelling[64];
            snprintf(spelling, sizeof spelling, "%c%c%c --%s %s", option->letter ? '-' : ' ',
                     option->letter ? option->letter : ' ', option->letter ? ',' : ' ',
                     option->name, option->value ? option->value : "");
            printf("  %-26s %s\n", spelling, option->help);
        }
    }
}

/* The groups' options as getopt_long wants them. */
typedef struct {
    int count;
    struct option longs[MAX_OPTIONS + 3];
    char letters[2 * MAX_OPTIONS + 2];
    const option_def *defs[MAX_OPTIONS];
    void *fields[MAX_OPTIONS];
    const char *given[MAX_OPTIONS]; /* the value that each has had, or NULL */
} option_index;

static void index_options(option_index *index, const option_group *groups)
{
    char *letters = index->letters;
    for (const option_group *group = groups; group->options; group++)
        for (const option_def *option = group->options; option->name && index->count < MAX_OPTIONS;
             option++) {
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
    const option_def *option = index->defs[i];
    const char *earlier = index->given[i];
    index->given[i] = text;
    if (earlier && !option->adds_up && !option->is_limit && strcmp(earlier, text) != 0)
        return !complain(ROCCV_BAD_USAGE,
                         "--%s is given twice, as '%s' and '%s'; give one, or run roccv for each",
                         option->name, earlier, text);
    return option->parse(option, text, index->fields[i]);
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
