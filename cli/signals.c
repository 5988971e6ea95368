#include "cli/signals.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "lib/roccv.h"

enum { GRACE_NANOSECONDS = 300 * 1000 * 1000, WATCHER_STACK_BYTES = 256 << 10 };

static atomic_int caught_signal;
static sem_t has_come;

static void note_signal(int number)
{
    caught_signal = number;
    sem_post(&has_come);
}

bool signal_has_come(void)
{
    return caught_signal != 0;
}

void signals_obey(void)
{
    int number = caught_signal;
    if (!number)
        return;
    roccv_abandon();
    signal(number, SIG_DFL);
    raise(number);
}

/* The job may be listing, or deep in one image, or waiting on a pipe, and see no signal for long.
 */
static void *watch(void *unused)
{
    while (sem_wait(&has_come) != 0)
        continue;
    for (struct timespec left = {.tv_nsec = GRACE_NANOSECONDS}; nanosleep(&left, &left) != 0;)
        continue;
    signals_obey();
    return unused;
}

static void start_watcher(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sem_init(&has_come, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK_BYTES);
    if (pthread_create(&thread, &attributes, watch, NULL) == 0)
        pthread_detach(thread);
    pthread_attr_destroy(&attributes);
}

/* A second Ctrl-C kills at once. The others may come twice unmeant: SIGPIPE does with every write.
 * One that the parent ignores, as nohup does, stays ignored. */
void signals_catch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watcher);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            action = (struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART};
            if (numbers[i] == SIGINT)
                action.sa_flags |= SA_RESETHAND;
            sigaction(numbers[i], &action, NULL);
        }
    }
}
