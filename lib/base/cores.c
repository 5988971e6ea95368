#include "lib/base/cores.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/path.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

enum { MOST_CPUS = 8192 };

/* The address space that a thread takes for its stack and malloc's arena, and as much for images.
 */
#define THREAD_BYTES (2 * 72.0 * (1 << 20))

/* The first or second number in a small file; 0 if there is none. */
static double number_in(const char *folder, const char *name, bool second)
{
    char path[PATH_MAX], line[128] = "", *rest;
    FILE *file =
        path_print(path, &(roccv_error){0}, "%s/%s", folder, name) ? fopen(path, "re") : NULL;
    if (!file)
        return 0;
    bool is_read = fgets(line, sizeof line, file);
    fclose(file);
    double first = strtod(line, &rest);
    return !is_read ? 0 : second ? strtod(rest, NULL) : first;
}

/* The least quota, in cores, of a group and those above it. A container sees only the topmost. */
static double least_quota(const char *group, bool is_version_2)
{
    const char *root = is_version_2 ? CGROUP_ROOT : CGROUP_ROOT "/cpu";
    char folder[PATH_MAX];
    double least = INFINITY;
    if (!path_print(folder, &(roccv_error){0}, "%s%s", root, group))
        return least;
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0') {
        double quota = number_in(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", false);
        double period =
            number_in(folder, is_version_2 ? "cpu.max" : "cpu.cfs_period_us", is_version_2);
        if (quota > 0 && period > 0)
            least = fmin(least, quota / period);
    }
    return least;
}

static bool lists_cpu(char *controllers)
{
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

static double quota = INFINITY;

/* Each line is NUMBER:CONTROLLERS:GROUP, and version 2 has no controllers. */
static void read_quota(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (group && (!*controllers || lists_cpu(controllers)))
            quota = fmin(quota, least_quota(group, !*controllers));
    }
    fclose(file);
}

int cores_usable(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_quota);
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
    int count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                    ? CPU_COUNT_S(sizeof allowed, allowed)
                    : 1;
    return (int)fmin(count, ceil(quota));
}

/* 0 unless the variable begins with a count. OMP_NUM_THREADS may go on with those of nested teams.
 */
static int count_in(const char *variable)
{
    const char *text = getenv(variable);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 && count <= MOST_CPUS ? (int)count : 0;
}

/* torchrun sets OMP_NUM_THREADS to 1 where the user has not, so there that value says nothing. */
static int own_share(void)
{
    int cores = cores_usable(), ranks = count_in("LOCAL_WORLD_SIZE");
    int asked = count_in("OMP_NUM_THREADS"), limit = count_in("OMP_THREAD_LIMIT");
    int share = asked > (ranks > 1) ? imin(asked, cores) : imax(cores / imax(ranks, 1), 1);
    return limit ? imin(share, limit) : share;
}

/* Under `ulimit -v`, threads could otherwise take all the room, and leave none for an image. */
static int fit_address_space(int threads)
{
    struct rlimit limit;
    if (threads == 1 || getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return threads;
    double room = (double)limit.rlim_cur - number_in("/proc/self", "statm", false) * getpagesize();
    return (int)fmin(threads, 1 + fmax(room, 0) / THREAD_BYTES);
}

int cores_threads(int wanted)
{
    return fit_address_space(wanted ? wanted : own_share());
}
