/* The interposer runs inside other people's programs, so all of it obeys these rules.
 *
 * 1. The program must not notice. A hook passes its arguments on unchanged, and returns what it got, errno
 * too.
 * 2. Our own work calls the kernel directly, by KERNEL. That leaves errno alone, cannot be cancelled, and
 *    reaches neither our hooks nor another tool's.
 * 3. A hook on a file may run in a signal handler, inside malloc, or in the child of vfork. It takes no lock
 * and does not allocate. Only the hooks on MPI and on creating threads may.
 * 4. We keep no descriptor open, so the program's are numbered as ever, and it cannot close ours.
 * 5. A record is in the kernel's hands once it is written. Nothing waits for a flush at exit.
 * 6. When recording fails, the program goes on and the loss is marked.
 * 7. Whatever can wait for the packer does.
 *
 * core/ has the log and the life of a process. files/, queues/, channels/, processes/ and mpi/ have the
 * hooks. */
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/hooks.h"
#include "core/kernel.h"
#include "core/log.h"
#include "core/quick_clock.h"
#include "throttle/throttle.h"

#pragma GCC visibility push(hidden)

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The variables that `longpole trace` sets, and the one that a launcher adds. */
#define SPOOL_VARIABLE "LONGPOLE_TRACE_SPOOL"
#define HEAD_VARIABLE "LONGPOLE_TRACE_HEAD"
#define WORKER_VARIABLE "LONGPOLE_TRACE_WORKER"
#define JOB_VARIABLE "LONGPOLE_TRACE_JOB"
#define OUR_VARIABLES SPOOL_VARIABLE, HEAD_VARIABLE, WORKER_VARIABLE, JOB_VARIABLE, THROTTLE_VARIABLE

struct process {
    /* Points to false until this process, and not just its parent, has begun. */
    volatile bool *begun;
    bool traced;
    bool is_launcher;
    bool host_has_lustre;
    bool has_threads;
    int64_t pid, job, rank, ranks;
    uint32_t layout;
    char program[NAME_MAX + 1];
    /* This host's folder of logs. */
    char spool[PATH_MAX];
};

struct thread {
    struct log log;
    /* Its calls are the C library's or MPI's own business. */
    int muted;
    int inside_mpi;
    /* Null unless the run is throttled. */
    struct thread_status *status;
    /* When it called vfork, until the parent runs again. */
    int64_t vfork_start;
};

extern struct process process;
extern THREAD_LOCAL struct thread self;

/* core/life.c */
void catch_up(void);
void after_fork(void);
void begin_thread(int cause);
void end_thread(bool whole_process);
long connect_in_spool(long line, const char *name, int64_t patience);

static inline bool tracing(void) {
    if (__builtin_expect(!*process.begun || self.vfork_start, 0)) catch_up();
    return process.traced && !self.muted;
}

/* Only valid after tracing(). Such a child shares our memory, but not our descriptors. */
static inline bool in_vfork_child(void) { return self.vfork_start; }

/* The whole NAME=VALUE of a variable, or null. */
static inline char *setting_of(const char *name) {
    char *value = getenv(name);
    return value ? value - strlen(name) - 1 : NULL;
}

/* core/counts.c */
void count_unlogged(enum kind kind, int64_t result);
void count_quietly(enum kind kind, int64_t result);
void log_counts_if_large(void);
void log_kernels_counts(void);
void log_counts(void);
void forget_counts(void);
int64_t childrens_time(void);
void note_own_calls(void);

/* core/waiting.c. A call of fewer nanoseconds did not wait. */
enum { SHORTEST_WAIT = 100000 };
void note_blocked(int64_t start, int obstacle);
void note_unseen(const char *code);
void poll_failed_on(uint64_t channel, int64_t start);
int64_t polling_on_since(uint64_t channel, int64_t start);
int64_t polling_through(int64_t time);
bool is_run_unbroken(void);
static inline void poll_failed(int64_t start) { poll_failed_on(0, start); }
static inline int64_t polling_since(int64_t start) { return polling_on_since(0, start); }

/* channels/conditions.c */
void find_interpreter_lock(void);

/* processes/launchers.c */
enum role { APPLICATION, LAUNCHER, LAUNCHERS_HELPER };
enum role find_role(void);
void prepare_launch(char **argv);

/* processes/collector.c */
void ensure_collector(void);

/* processes/exec.c */
void remember_environment(void);
/* The name ends in "=". Null if it is not set. */
const char *value_in(char *const environment[], const char *name);

/* processes/torchrun.c */
void note_torchrun_rank(int64_t time, int64_t pid, char *const environment[]);

/* files/descriptors.c */
void disown_descriptors(void);
void share_descriptors(void);

/* files/mappings.c */
void expect_sampler(void);
void sample_new_thread(void);
void settle_faults(void);
void note_buffer(const void *data, size_t length, bool is_filled);

/* queues/uring_calls.c */
void note_ring_mapped(int descriptor, int64_t offset, char *address);
void note_rings_unmapped(const char *address);

/* files/streams.c */
void hook_streams(void);
void hook_pipe_stream(void *stream);

#pragma GCC visibility pop
