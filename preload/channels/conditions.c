/* Condition variables and barriers. A mutex is watched from when it is first used with a condition. */
#include "channels.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

static THREAD_LOCAL struct {
    const void *mutex;
    bool across_processes;
} last_locked;

/* Python's interpreter lock has a condition, which is signalled around every system call. To wait for it is
 * like waiting for a core, and counts as computation. */
static struct {
    uintptr_t start, size;
} interpreter;

void find_interpreter_lock(void) {
    Dl_info library;
    const ElfW(Sym) *symbol = NULL;
    void *state = dlsym(RTLD_DEFAULT, "_PyRuntime");
    if (state && dladdr1(state, &library, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
        interpreter.start = (uintptr_t)state, interpreter.size = symbol->st_size;
}

static bool is_traced(const void *condition) {
    return (uintptr_t)condition - interpreter.start >= interpreter.size && tracing_channels();
}

static struct object *watch(const void *address, bool across_processes) {
    struct object *object = find_object(address);
    return object ? object : watch_object(address, (uintptr_t)address, Medium_Lock, across_processes);
}

static inline void remember(const pthread_mutex_t *mutex) {
    enum { PROCESS_SHARED = 128 }; /* glibc's mark on such a mutex. */
    last_locked.mutex = mutex;
    last_locked.across_processes = mutex->__data.__kind & PROCESS_SHARED;
}

HOOK(int, pthread_mutex_lock, pthread_mutex_t *mutex) {
    /* An allocator locks while it starts, and dlsym may allocate. */
    if (!hidden_pthread_mutex_lock.address)
        return pthread_mutex_timedlock(mutex, &(struct timespec){.tv_sec = INT64_MAX});
    remember(mutex);
    struct object *object = find_object(mutex);
    if (!object || object->is_hot || !tracing_channels()) return REAL(pthread_mutex_lock)(mutex);
    int64_t start = now();
    int error = REAL(pthread_mutex_lock)(mutex);
    if (!error) note_use(object, start, Verb_Take);
    return error;
}

/* Its distance from the mutex is the same in every process that maps the two. */
static int64_t name_of(const void *condition, const void *mutex) {
    return (uint32_t)((uintptr_t)condition - (uintptr_t)mutex);
}

/* Until somebody waits, a condition's mutex is taken to be the last one locked. */
static void note_notify(const void *condition) {
    struct object *known = find_object(condition);
    const void *mutex = known && known->mutex ? known->mutex : last_locked.mutex;
    if (mutex)
        note_use_of(watch(mutex, last_locked.across_processes), 0, Verb_Notify, name_of(condition, mutex));
}

#define NOTIFY(name)                                                                                         \
    HOOK(int, name, void *condition) {                                                                       \
        if (is_traced(condition)) note_notify(condition);                                                    \
        return REAL(name)(condition);                                                                        \
    }
NOTIFY(pthread_cond_signal)
NOTIFY(pthread_cond_broadcast)

static int64_t begin_sleep(const void *condition, const pthread_mutex_t *mutex) {
    if (!is_traced(condition)) return 0;
    struct object *known = watch(condition, false);
    if (known) known->mutex = mutex;
    remember(mutex);
    watch(mutex, last_locked.across_processes);
    return now();
}

#define SLEEP(name, arguments, ...)                                                                          \
    HOOK(int, name, void *condition, pthread_mutex_t *mutex, ##__VA_ARGS__) {                                \
        int64_t start = begin_sleep(condition, mutex);                                                       \
        int error = REAL(name) arguments;                                                                    \
        if (start)                                                                                           \
            note_use_of(find_object(mutex), start, error ? Verb_Timeout : Verb_Sleep,                        \
                        name_of(condition, mutex));                                                          \
        return error;                                                                                        \
    }
SLEEP(pthread_cond_wait, (condition, mutex))
SLEEP(pthread_cond_timedwait, (condition, mutex, until), const void *until)
SLEEP(pthread_cond_clockwait, (condition, mutex, clock, until), clockid_t clock, const void *until)

HOOK(int, pthread_barrier_init, void *barrier, const pthread_barrierattr_t *attributes, unsigned count) {
    int across_processes = PTHREAD_PROCESS_PRIVATE;
    if (attributes) pthread_barrierattr_getpshared(attributes, &across_processes);
    if (tracing_channels()) watch_object(barrier, (uint64_t)now(), Medium_Barrier, across_processes);
    return REAL(pthread_barrier_init)(barrier, attributes, count);
}

HOOK(int, pthread_barrier_wait, void *barrier) {
    int64_t start = tracing_channels() ? now() : 0;
    int result = REAL(pthread_barrier_wait)(barrier);
    if (start) note_use(find_object(barrier), start, Verb_Take);
    return result;
}
