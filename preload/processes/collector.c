/* Each host needs one worker that outlives the ranks, to pack their logs and send them to `longpole trace`.
 */
#include "../preload.h"

#include <sys/file.h>
#include <sys/wait.h>

/* The lock becomes its standard input. */
static void become_collector(long lock, const char *worker) {
    /* The head's address holds a secret, so it stays out of the arguments, which all users can see. */
    static const char *const WANTED[] = {SPOOL_VARIABLE,        HEAD_VARIABLE,       "SLURMD_NODENAME",
                                         "SLURM_JOB_PARTITION", "SLURM_JOB_ACCOUNT", "LD_LIBRARY_PATH",
                                         THROTTLE_VARIABLE};
    char *environment[COUNT(WANTED) + 1] = {NULL}, **next = environment;
    for (size_t i = 0; i < COUNT(WANTED); i++)
        if ((*next = setting_of(WANTED[i]))) next++;
    KERNEL(dup3, lock, STDIN_FILENO, 0);
    KERNEL(fcntl, STDIN_FILENO, F_SETFD, 0);
    const char *argv[] = {worker, "trace-collector", "detach", NULL};
    KERNEL(execve, worker, argv, environment);
    KERNEL(exit_group, 1);
}

/* Whoever holds the lock is the collector. On the first host, that is `longpole trace` itself. */
void ensure_collector(void) {
    char path[sizeof process.spool + 8], *worker = getenv(WORKER_VARIABLE);
    strcpy(stpcpy(path, process.spool), "/lock");
    long lock = worker ? KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (lock < 0) return;
    if (KERNEL(flock, lock, LOCK_EX | LOCK_NB) != -EWOULDBLOCK) {
        long child = KERNEL(clone, 0); /* A fork that runs no handlers. */
        if (child == 0) become_collector(lock, worker);
        /* It detaches once the head knows of this host. Slurm may kill it as soon as the ranks end. */
        if (child > 0) KERNEL(wait4, child, NULL, __WALL);
    }
    KERNEL(close, lock);
}
