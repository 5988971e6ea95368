/* Picks the command. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "lib/roccv/catalogue.h"

static const command *const commands[] = {&command_run,     &command_bench,   &command_verify,
                                          &command_compare, &command_preview, &command_stats,
                                          &command_explain, &command_ops,     &command_devices};

static char last_failure[2048];

int complain(roccv_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (status != ROCCV_OK)
        vsnprintf(last_failure, sizeof last_failure, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    fputs("roccv: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return (int)status;
}

int complain_of(const roccv_error *error)
{
    return complain(error->status, "%s", error->message);
}

const char *last_complaint(void)
{
    return last_failure;
}

void *needed(void *memory)
{
    if (!memory)
        exit(complain(ROCCV_MACHINE_FAILED, "out of memory"));
    return memory;
}

static int print_overview(FILE *stream, roccv_status status)
{
    fputs("Usage: roccv [run] PIPELINE INPUT... -o OUTPUT\n"
          "       roccv COMMAND [ARGUMENT...]\n"
          "Preprocess batches of images, with the same bytes on every CPU and GPU.\n\n"
          "  roccv 'resize=256|rrc=224|bc=0.2,0.2|gauss=3|normalize' photos/ -o batch.npy\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'roccv COMMAND --help' lists a command's options, and 'roccv --version' the version.\n"
          "Exit status: 0 done, 1 some inputs or checks failed, 2 wrong usage, 3 the machine "
          "failed.\n",
          stream);
    return (int)status;
}

static const command *command_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

/* A first word that is no stage may be an input out of its place, or a misspelt command. */
static const char *advice_on(const char *word)
{
    if (roccv_find_stage(word, &(roccv_error){0}) >= 0)
        return "";
    if (access(word, F_OK) == 0)
        return "The pipeline comes before the inputs, as in 'roccv resize=256 photos/ -o out/'.\n";
    bool is_bare = word[strspn(word, "abcdefghijklmnopqrstuvwxyz")] == '\0';
    return is_bare ? "If a command was meant, 'roccv --help' lists them.\n" : "";
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return print_overview(stderr, ROCCV_BAD_USAGE);
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        const command *topic = argc > 2 ? command_named(argv[2]) : NULL;
        return topic ? topic->run(2, (char *[]){argv[2], (char[]){"--help"}, NULL})
                     : print_overview(stdout, ROCCV_OK);
    }
    const command *named = command_named(argv[1]);
    if (named)
        return named->run(argc - 1, argv + 1);

    const char *first = argv[1]; /* getopt reorders them */
    int status = command_run.run(argc, argv);
    if (status == ROCCV_BAD_USAGE)
        fputs(advice_on(first), stderr);
    return status;
}

/* Or else the first file to be opened would take a closed one's number, and get its messages. Data
 * must not vanish, so the stand-ins are open the wrong way, and fail as a closed one does. */
static bool hold_standard_descriptors(void)
{
    static const int modes[] = {
        [STDIN_FILENO] = O_WRONLY, [STDOUT_FILENO] = O_RDONLY, [STDERR_FILENO] = O_RDONLY};
    for (int descriptor = 0; descriptor < (int)COUNT_OF(modes); descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", modes[descriptor]) != descriptor)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    if (!hold_standard_descriptors())
        return complain(ROCCV_MACHINE_FAILED, "cannot open /dev/null: %s", strerror(errno));
    /* A file size limit then fails the write, like a full disk, and temporaries get removed. */
    signal(SIGXFSZ, SIG_IGN);
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(ROCCV_MACHINE_FAILED, "cannot write to standard output: %s",
                        strerror(errno));
    return status;
}
