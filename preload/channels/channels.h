/* The means by which tasks wake each other. The hooks only say what a task did on which channel. Who waited
 * for whom is worked out when the trace is read. */
#pragma once

#include "../files/files.h"

#pragma GCC visibility push(hidden)

/* The channel of a wait on several descriptors, and what a loop of such waits is polling. */
enum { ANY_CHANNEL, SELECTING };

static inline uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static inline uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) hash = mix(hash, ((const uint8_t *)bytes)[i]);
    return hash;
}

/* Sets a number apart from the same one on another host. The spool has the host's name. */
static inline uint64_t on_this_host(uint64_t number) {
    static uint64_t host;
    if (!host) host = mix_bytes(0, process.spool, strlen(process.spool));
    return mix(host, number);
}

/* What MPI does on channels is told by its own records. */
static inline bool tracing_channels(void) { return tracing() && !self.inside_mpi && !in_vfork_child(); }

static inline void note_exchange(int64_t start, int64_t end, uint64_t channel, int medium, int verb,
                                 int64_t amount) {
    LOG(start, end, Exchange, (int64_t)channel, medium, verb, amount);
}

/* streams.c */
void note_connection(int socket, int64_t start, const void *wanted_peer);
void note_pair(int socket, int64_t time, uint64_t address, bool accepts);

/* select.c. The limit is negative if there is none, and 0 if the call only looks. */
void note_select(int64_t start, int ready, int64_t limit);

/* pauses.c */
void note_pause(int64_t start, int64_t microseconds);

/* objects.c: a semaphore, mutex or condition variable that is being watched. */
struct object {
    uint64_t channel;
    /* For a condition variable, its mutex. */
    const void *mutex;
    /* When its uses were last counted. */
    int64_t counted;
    uint32_t uses;
    /* The process that `channel` is for, or 0 if it is for all. */
    int32_t process;
    /* Threads: its only user so far, or 0 once it has more, and the last to take it. */
    int32_t user, holder;
    uint8_t medium;
    bool is_hot;
};

struct object *find_object(const void *address);
struct object *watch_object(const void *address, uint64_t number, int medium, bool across_processes);
void forget_object(const void *address);
bool is_worth_recording(struct object *object);
/* `start` is 0 for a call that cannot wait. */
void note_use_of(struct object *object, int64_t start, int verb, int64_t amount);
static inline void note_use(struct object *object, int64_t start, int verb) {
    note_use_of(object, start, verb, 1);
}

#pragma GCC visibility pop
