/* Waiting on several descriptors at once. The call that follows says which one it was for. */
#include "channels.h"

#include <poll.h>

void note_select(int64_t start, int ready, int64_t limit) {
    if (!start || !tracing_channels()) return;
    if (limit == 0 && ready == 0) return poll_failed_on(SELECTING, start);
    if (limit == 0) start = polling_on_since(SELECTING, start);
    int64_t end = now();
    if (end - start >= SHORTEST_WAIT)
        note_exchange(start, end, ANY_CHANNEL, Medium_Stream, ready ? Verb_Select : Verb_Timeout,
                      limit > 0 ? limit : 0);
}

/* In milliseconds, of a timespec or a timeval. It is read before the call, as the kernel may change it. */
enum { NANOSECONDS = 1000000, MICROSECONDS = 1000 };
static int64_t limit_of(const long *time, long per_millisecond) {
    return time ? (time[0] & INT32_MAX) * 1000 + (time[1] + per_millisecond - 1) / per_millisecond : -1;
}

/* A signal ends the wait as a descriptor would: `make` learns so that a child has ended. With no descriptor
 * the call is a sleep. */
#define SELECT(name, watches, limit, arguments, ...)                                                         \
    HOOK(int, name, __VA_ARGS__) {                                                                           \
        int64_t start = tracing_channels() ? now() : 0, time_limit = limit;                                  \
        int ready = REAL(name) arguments;                                                                    \
        if (watches || ready) note_select(start, ready, time_limit);                                         \
        if (!watches && !ready && start) note_pause(start, time_limit * 1000);                               \
        return ready;                                                                                        \
    }
SELECT(poll, count, timeout, (set, count, timeout), void *set, nfds_t count, int timeout)
SELECT(__poll_chk, count, timeout, (set, count, timeout, room), void *set, nfds_t count, int timeout,
       size_t room)
SELECT(ppoll, count, limit_of(timeout, NANOSECONDS), (set, count, timeout, mask), void *set, nfds_t count,
       const void *timeout, const void *mask)
SELECT(select, count, limit_of(timeout, MICROSECONDS), (count, reads, writes, errors, timeout), int count,
       void *reads, void *writes, void *errors, void *timeout)
SELECT(pselect, count, limit_of(timeout, NANOSECONDS), (count, reads, writes, errors, timeout, mask),
       int count, void *reads, void *writes, void *errors, const void *timeout, const void *mask)
SELECT(epoll_wait, true, timeout, (set, events, room, timeout), int set, void *events, int room, int timeout)
SELECT(epoll_pwait, true, timeout, (set, events, room, timeout, mask), int set, void *events, int room,
       int timeout, const void *mask)
SELECT(epoll_pwait2, true, limit_of(timeout, NANOSECONDS), (set, events, room, timeout, mask), int set,
       void *events, int room, const void *timeout, const void *mask)
