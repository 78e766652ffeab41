/* Throttling: one thread's calls on files are held until every other thread has blocked. The host's watchdog
 * decides both. In an ordinary run no thread has a status file, and none of this is called. */
#pragma once

#define THROTTLE_VARIABLE "LONGPOLE_TRACE_THROTTLE"

/* What a thread shows the watchdog: a mapped file in the spool, named by the thread's id. */
struct thread_status {
    volatile int64_t progress;
    /* Entries and exits, so it is odd inside MPI. */
    volatile int64_t mpi_crossings;
    volatile int64_t in_call, is_held;
    /* It has looked for the same file twice, and done nothing since but start programs, such as sleep. */
    volatile int64_t is_polling;
};

#pragma GCC visibility push(hidden)

/* status.c */
void map_status(void);
void show_progress(const struct record *record);

/* holding.c. Without a path, the call is on the descriptor. */
void before_call(int descriptor, const char *path);
void allow_holds(void);
void forget_verdicts(void);

#pragma GCC visibility pop
