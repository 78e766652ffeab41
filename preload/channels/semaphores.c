/* POSIX semaphores. Python builds its locks, conditions and queues of them. */
#include "channels.h"

#include <semaphore.h>
#include <stdarg.h>
#include <sys/stat.h>

static void note_open(void *semaphore, uint64_t number, int64_t value, bool across_processes) {
    int medium = value == 1 ? Medium_Lock : Medium_Semaphore;
    struct object *object = watch_object(semaphore, number, medium, across_processes);
    if (is_worth_recording(object))
        note_exchange(object->counted, object->counted, object->channel, medium, Verb_Open, value);
}

HOOK(int, sem_init, void *semaphore, int across_processes, unsigned value) {
    static uint64_t made;
    int result = REAL(sem_init)(semaphore, across_processes, value);
    if (result == 0 && tracing_channels()) {
        uint64_t serial = __atomic_add_fetch(&made, 1, __ATOMIC_RELAXED);
        note_open(semaphore, mix((uint64_t)self.log.birth, serial), value, across_processes);
    }
    return result;
}

/* The C library keeps a named semaphore in a file. Unlike the name, its inode is not used again. */
static uint64_t number_of(const char *name) {
    char path[sizeof "/dev/shm/sem." + NAME_MAX];
    name += strspn(name, "/");
    *stpncpy(stpcpy(path, "/dev/shm/sem."), name, NAME_MAX) = 0;
    struct stat file = {0};
    KERNEL(newfstatat, AT_FDCWD, path, &file, 0);
    return mix_bytes(file.st_ino, name, strlen(name));
}

HOOK(void *, sem_open, const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    unsigned first_value = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    void *semaphore = REAL(sem_open)(name, flags, mode, first_value);
    int value;
    if (semaphore != SEM_FAILED && tracing_channels() && !sem_getvalue(semaphore, &value))
        note_open(semaphore, number_of(name), value, true);
    return semaphore;
}

HOOK(int, sem_destroy, void *semaphore) {
    forget_object(semaphore);
    return REAL(sem_destroy)(semaphore);
}

/* Noted beforehand, as whoever it wakes may destroy it. */
HOOK(int, sem_post, void *semaphore) {
    struct object *object = tracing_channels() ? find_object(semaphore) : NULL;
    if (object) object->holder = 0;
    note_use(object, 0, Verb_Put);
    return REAL(sem_post)(semaphore);
}

static void note_taken(void *semaphore, int64_t start) {
    struct object *object = find_object(semaphore);
    if (object) object->holder = (int32_t)self.log.owner;
    note_use(object, start, Verb_Take);
}

HOOK(int, sem_trywait, void *semaphore) {
    int result = REAL(sem_trywait)(semaphore);
    if (!tracing_channels()) return result;
    if (result == 0) return note_taken(semaphore, 0), result;
    /* Before Python's Condition notifies, it checks in this way that its lock is held. That is all there is
     * to see of a queue that nobody waits for. */
    struct object *object = find_object(semaphore);
    if (object && object->medium == Medium_Lock && object->holder == self.log.owner)
        note_use(object, 0, Verb_Notify);
    return result;
}

#define WAIT(name, arguments, ...)                                                                           \
    HOOK(int, name, void *semaphore, ##__VA_ARGS__) {                                                        \
        int64_t start = tracing_channels() ? now() : 0;                                                      \
        int result = REAL(name) arguments;                                                                   \
        if (start && result == 0) note_taken(semaphore, start);                                              \
        if (start && result != 0) note_use(find_object(semaphore), start, Verb_Timeout);                     \
        return result;                                                                                       \
    }
WAIT(sem_wait, (semaphore))
WAIT(sem_timedwait, (semaphore, until), const void *until)
WAIT(sem_clockwait, (semaphore, clock, until), clockid_t clock, const void *until)

/* System V's semaphores and messages are only seen to wait. */
#define UNNAMED_WAIT(obstacle, type, name, arguments, ...)                                                   \
    HOOK(type, name, __VA_ARGS__) {                                                                          \
        int64_t start = tracing() ? now() : 0;                                                               \
        type result = REAL(name) arguments;                                                                  \
        if (start && result >= 0) note_blocked(start, obstacle);                                             \
        return result;                                                                                       \
    }
UNNAMED_WAIT(Obstacle_Thread, int, semop, (set, changes, count), int set, void *changes, size_t count)
UNNAMED_WAIT(Obstacle_Channel, ssize_t, msgrcv, (queue, data, room, kind, flags), int queue, void *data,
             size_t room, long kind, int flags)
