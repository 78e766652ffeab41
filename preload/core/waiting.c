/* Telling waiting from computation, and owning up to what cannot be seen. */
#include "../preload.h"

/* In nanoseconds. A shorter pause between polls held no work. */
enum { TIGHT_LOOP = 5000 };

void note_blocked(int64_t start, int obstacle) {
    int64_t end = now();
    if (end - start >= SHORTEST_WAIT && !self.inside_mpi) LOG(start, end, Blocked, .obstacle = obstacle);
}

void note_unseen(const char *code) {
    int64_t time = now();
    if (tracing()) LOG_TEXT(time, code, Unseen, 0);
}

/* A run of polls with no work between them is one wait. */
static THREAD_LOCAL struct {
    int64_t start, end;
    /* Zero for children and MPI. */
    uint64_t channel;
    /* Both clocks at one moment of the run. */
    int64_t checked, processor;
    /* Anything that is recorded meanwhile ends the run. */
    const int64_t *place_in_log;
} polls;

static void continue_polling(int64_t start) {
    int64_t pause = start - polls.end;
    if (polls.place_in_log != self.log.next) polls.start = 0;
    polls.place_in_log = self.log.next;
    if (polls.start && pause < TIGHT_LOOP) return;
    /* A longer pause held no work either if the thread slept, or lost its core. */
    int64_t processor = read_clock(CLOCK_THREAD_CPUTIME_ID);
    int64_t work = (processor - polls.processor) - (polls.end - polls.checked);
    if (!polls.start || work > pause / 2) polls.start = start;
    polls.checked = start;
    polls.processor = processor;
}

void poll_failed_on(uint64_t channel, int64_t start) {
    if (polls.channel != channel) polls.start = 0;
    polls.channel = channel;
    continue_polling(start);
    polls.end = now();
}

/* When the present run began, if it has gone on since `time`. Otherwise 0. */
int64_t polling_through(int64_t time) { return polls.end > time ? polls.start : 0; }

bool is_run_unbroken(void) { return polls.place_in_log == self.log.next; }

/* When the wait began that a successful poll has ended. */
int64_t polling_on_since(uint64_t channel, int64_t start) {
    if (!polls.start || polls.channel != channel) return start;
    continue_polling(start);
    start = polls.start;
    polls.start = 0;
    return start;
}
