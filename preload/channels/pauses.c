/* Sleeping for a set time. It is computation, unless the trace shows a loop that waits for another task. */
#include "channels.h"

/* In nanoseconds. Shorter pauses in a row share a record, so that a busy loop does not fill the spool. */
enum { SHORTEST_PAUSE = 1000000 };

static THREAD_LOCAL struct {
    int64_t start, end;
    const int64_t *place_in_log;
    bool followed_poll;
} pauses;

void note_pause(int64_t start, int64_t microseconds) {
    int64_t end = now(), polling = polling_through(pauses.end);
    /* A run of polls is recorded as one wait, unless other records keep breaking it. */
    bool is_in_wait = polling && is_run_unbroken() && (polling < pauses.end || !pauses.followed_poll);
    if (pauses.place_in_log != self.log.next || start - pauses.end > end - start || is_in_wait)
        pauses.start = start;
    pauses.end = end;
    pauses.place_in_log = self.log.next;
    pauses.followed_poll = polling;
    if (!is_in_wait && end - pauses.start >= SHORTEST_PAUSE)
        note_exchange(pauses.start, end, ANY_CHANNEL, Medium_Stream, polling ? Verb_Retry : Verb_Pause,
                      microseconds);
}

static int64_t microseconds_of(const struct timespec *time, clockid_t clock, int flags) {
    int64_t from = flags & TIMER_ABSTIME ? read_clock(clock) / 1000 : 0;
    return time ? (time->tv_sec & UINT32_MAX) * 1000000 + time->tv_nsec / 1000 - from : 0;
}

/* One that a signal cuts short may have been waiting for it. */
#define PAUSE(type, name, microseconds, arguments, ...)                                                      \
    HOOK(type, name, __VA_ARGS__) {                                                                          \
        int64_t start = tracing_channels() ? now() : 0, asked = start ? microseconds : 0;                    \
        type result = REAL(name) arguments;                                                                  \
        if (start && result == 0) note_pause(start, asked);                                                  \
        return result;                                                                                       \
    }
PAUSE(unsigned, sleep, seconds * 1000000L, (seconds), unsigned seconds)
PAUSE(int, usleep, length, (length), useconds_t length)
PAUSE(int, nanosleep, microseconds_of(length, 0, 0), (length, rest), const void *length, void *rest)
PAUSE(int, clock_nanosleep, microseconds_of(length, clock, flags), (clock, flags, length, rest),
      clockid_t clock, int flags, const void *length, void *rest)
