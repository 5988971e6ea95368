#include "lib/base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/roccv.h"

/* Waking a thread takes about as long as a small image does, so one that waits looks first. */
#define WATCH_SECONDS 500e-6

/* Storage is slow if, after the first moments, a call takes longer than making a thread does. */
#define PATIENT_SECONDS 4e-3
#define QUICK_CALL_SECONDS 100e-6

typedef struct thread_team {
    thread_work *work;
    void *context;
    size_t items;
    atomic_size_t next_item;
    atomic_int joined, working; /* threads besides the caller's */
    int seats;                  /* for those that may yet join */
    struct thread_team *next;
} thread_team;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t offered, left;
    thread_team *teams; /* that have seats */
    atomic_int seats;   /* of them all */
    int idle;
} thread_pool;

#define EMPTY_POOL                                                                    \
    {                                                                                 \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER \
    }

static thread_pool pool = EMPTY_POOL;

static void take_items(thread_team *team, int thread)
{
    for (size_t item; (item = team->next_item++) < team->items;)
        team->work(team->context, item, thread);
}

static void watch(const atomic_int *count, bool until_zero)
{
    for (double end = roccv_clock() + WATCH_SECONDS;
         (*count == 0) != until_zero && roccv_clock() < end;)
        sched_yield();
}

/* The lock is held for a moment only, but a whole team comes to it at once. */
static void lock_pool(void)
{
    for (int tries = 0; tries < 64; tries++, sched_yield())
        if (pthread_mutex_trylock(&pool.lock) == 0)
            return;
    pthread_mutex_lock(&pool.lock);
}

static void take_seats(thread_team *team, int count)
{
    pool.seats -= count;
    team->seats -= count;
    for (thread_team **link = &pool.teams; team->seats == 0 && *link; link = &(*link)->next)
        if (*link == team) {
            *link = team->next;
            return;
        }
}

static thread_team *join_team(void)
{
    watch(&pool.seats, false);
    lock_pool();
    while (!pool.teams)
        pthread_cond_wait(&pool.offered, &pool.lock);
    thread_team *team = pool.teams;
    take_seats(team, 1);
    team->working++;
    pool.idle--;
    pthread_mutex_unlock(&pool.lock);
    return team;
}

static void *serve(void *unused)
{
    for (thread_team *team; (team = join_team());) {
        take_items(team, ++team->joined);
        lock_pool();
        pool.idle++;
        if (--team->working == 0)
            pthread_cond_broadcast(&pool.left);
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

/* A child has none of its parent's threads. */
static void forget_pool(void)
{
    pool = (thread_pool)EMPTY_POOL;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_pool);
}

static void offer_seats(thread_team *team)
{
    int seats = team->seats;
    lock_pool();
    team->next = pool.teams;
    pool.teams = team;
    pool.seats += seats;
    for (pthread_t thread; pool.idle < pool.seats && !pthread_create(&thread, NULL, serve, NULL);
         pool.idle++)
        pthread_detach(thread);
    bool needs_all = pool.seats >= pool.idle;
    pthread_mutex_unlock(&pool.lock);
    if (needs_all)
        pthread_cond_broadcast(&pool.offered);
    for (int i = 0; !needs_all && i < seats; i++)
        pthread_cond_signal(&pool.offered);
}

static void disband(thread_team *team)
{
    watch(&team->working, true);
    lock_pool();
    take_seats(team, team->seats);
    while (team->working > 0)
        pthread_cond_wait(&pool.left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

void threads_share(size_t items, int threads, thread_work *work, void *context)
{
    int seats = (items < (size_t)threads ? (int)items : threads) - 1;
    thread_team team = {work, context, items, .seats = seats};
    if (seats > 0)
        offer_seats(&team);
    take_items(&team, 0);
    if (seats > 0)
        disband(&team);
}

static void *serve_one_team(void *argument)
{
    thread_team *team = argument;
    take_items(team, ++team->joined);
    return NULL;
}

static void run_on_new_threads(thread_team *team, size_t count)
{
    pthread_t *threads = calloc(count + 1, sizeof *threads);
    size_t started = 0;
    while (threads && started + 1 < count && team->next_item < team->items &&
           pthread_create(&threads[started], NULL, serve_one_team, team) == 0)
        started++;
    take_items(team, 0);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
}

void threads_run(int items, thread_work *work, void *context)
{
    run_on_new_threads(&(thread_team){work, context, (size_t)items}, (size_t)items);
}

void threads_share_waits(size_t items, thread_work *work, void *context)
{
    thread_team team = {work, context, items};
    double began = roccv_clock();
    while (team.next_item < items &&
           roccv_clock() - began < PATIENT_SECONDS + QUICK_CALL_SECONDS * (double)team.next_item)
        work(context, team.next_item++, 0);
    size_t left = items - team.next_item;
    if (left > 0)
        run_on_new_threads(&team, left < MOST_WAITING_THREADS ? left : MOST_WAITING_THREADS);
}
