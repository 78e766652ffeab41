/* Starting threads and joining them. */
#include "../preload.h"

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
    process.has_threads |= !muted;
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
