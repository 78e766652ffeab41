/* Starting threads, and the waits between them. */
#include "../preload.h"

#include <poll.h>
#include <pthread.h>

struct start {
    void *(*function)(void *);
    void *argument;
    bool muted;
};

static pthread_key_t ending;

/* As a key's destructor it also runs after pthread_exit and cancellation. */
static void end(void *unused) {
    (void)unused;
    if (tracing()) end_thread(false);
    log_release();
}

static void make_key(void) { pthread_key_create(&ending, end); }

static void *run(void *given) {
    struct start start = *(struct start *)given;
    self.muted = start.muted;
    if (!start.muted) {
        begin_thread(Cause_Thread);
        pthread_setspecific(ending, &self);
    }
    free(given);
    return start.function(start.argument);
}

HOOK(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
     void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool muted = !tracing() || self.inside_mpi;
    struct start *start = process.traced ? malloc(sizeof *start) : NULL;
    if (!start) return REAL(pthread_create)(thread, attributes, function, argument);
    pthread_once(&once, make_key);
    *start = (struct start){function, argument, muted};
    int64_t time = now();
    int error = REAL(pthread_create)(thread, attributes, run, start);
    if (error) free(start);
    if (!error && !muted) LOG(time, now(), Spawn, .token = (int64_t)*thread, .thread = true);
    return error;
}

#define JOIN(name, arguments, ...)                                                                           \
    HOOK(int, name, pthread_t thread, void **result, ##__VA_ARGS__) {                                        \
        int64_t start = tracing() ? now() : 0;                                                               \
        int error = REAL(name) arguments;                                                                    \
        if (start && error) poll_failed(start);                                                              \
        if (start && !error) LOG(polling_since(start), now(), Join, .token = (int64_t)thread);               \
        return error;                                                                                        \
    }
JOIN(pthread_join, (thread, result))
JOIN(pthread_tryjoin_np, (thread, result))
JOIN(pthread_timedjoin_np, (thread, result, until), const void *until)

/* A wait that times out is a sleep, and so counts as computation. */
#define BLOCKING(obstacle, woken, type, name, arguments, ...)                                                \
    HOOK(type, name, __VA_ARGS__) {                                                                          \
        int64_t start = tracing() ? now() : 0;                                                               \
        type result = REAL(name) arguments;                                                                  \
        if (start && (woken)) note_blocked(start, obstacle);                                                 \
        return result;                                                                                       \
    }
#define FOR_THREAD(...) BLOCKING(Obstacle_Thread, result == 0, int, __VA_ARGS__)
#define FOR_CHANNEL(...) BLOCKING(Obstacle_Channel, result > 0, __VA_ARGS__)

BLOCKING(Obstacle_Thread, true, int, pthread_barrier_wait, (barrier), void *barrier)
FOR_THREAD(pthread_cond_wait, (condition, mutex), void *condition, void *mutex)
FOR_THREAD(pthread_cond_timedwait, (condition, mutex, until), void *condition, void *mutex, const void *until)
FOR_THREAD(pthread_cond_clockwait, (condition, mutex, clock, until), void *condition, void *mutex,
           clockid_t clock, const void *until)
FOR_THREAD(sem_wait, (semaphore), void *semaphore)
FOR_THREAD(sem_timedwait, (semaphore, until), void *semaphore, const void *until)
FOR_THREAD(sem_clockwait, (semaphore, clock, until), void *semaphore, clockid_t clock, const void *until)
FOR_THREAD(semop, (set, changes, count), int set, void *changes, size_t count)

FOR_CHANNEL(int, poll, (descriptors, count, timeout), void *descriptors, nfds_t count, int timeout)
FOR_CHANNEL(int, ppoll, (descriptors, count, timeout, mask), void *descriptors, nfds_t count,
            const void *timeout, const void *mask)
FOR_CHANNEL(int, select, (count, reads, writes, errors, timeout), int count, void *reads, void *writes,
            void *errors, void *timeout)
FOR_CHANNEL(int, pselect, (count, reads, writes, errors, timeout, mask), int count, void *reads, void *writes,
            void *errors, const void *timeout, const void *mask)
FOR_CHANNEL(int, epoll_wait, (set, events, room, timeout), int set, void *events, int room, int timeout)
FOR_CHANNEL(int, epoll_pwait, (set, events, room, timeout, mask), int set, void *events, int room,
            int timeout, const void *mask)
FOR_CHANNEL(ssize_t, recv, (socket, data, room, flags), int socket, void *data, size_t room, int flags)
FOR_CHANNEL(ssize_t, __recv_chk, (socket, data, length, room, flags), int socket, void *data, size_t length,
            size_t room, int flags)
FOR_CHANNEL(ssize_t, recvfrom, (socket, data, room, flags, from, size), int socket, void *data, size_t room,
            int flags, void *from, void *size)
FOR_CHANNEL(ssize_t, recvmsg, (socket, message, flags), int socket, void *message, int flags)
FOR_CHANNEL(int, accept, (socket, from, size), int socket, void *from, void *size)
FOR_CHANNEL(int, accept4, (socket, from, size, flags), int socket, void *from, void *size, int flags)
FOR_CHANNEL(ssize_t, msgrcv, (queue, data, room, kind, flags), int queue, void *data, size_t room, long kind,
            int flags)
