/* io_uring through liburing, which makes its system calls itself. */
#include "rings.h"

/* The start of struct io_uring, as it has been since liburing 0.7. */
struct library_ring {
    struct {
        unsigned *head, *tail, *mask, *count, *flags, *dropped, *array;
        char *entries;
        /* The entries between these are filled in, but not yet offered to the kernel. */
        unsigned first_new, end_of_new;
        uint64_t rest[4];
    } requests;
    struct {
        unsigned *head, *tail, *mask, *count, *flags, *overflow;
        char *entries;
        uint64_t rest[4];
    } completions;
    unsigned flags;
};

static struct ring *ring_of(const struct library_ring *given) {
    if (!tracing_queues()) return NULL;
    struct ring *ring = ring_with(given->completions.head);
    if (!ring) return note_unseen("kernel_queues"), NULL;
    ring->flags = given->flags;
    ring->requests.entries = given->requests.entries;
    ring->requests.count = *given->requests.count;
    ring->completions.tail = given->completions.tail;
    ring->completions.entries = given->completions.entries;
    ring->completions.count = *given->completions.count;
    return ring;
}

/* No function has more than five further arguments, and they pass in registers whatever their types. */
#define ENTER(name, submits, wanted)                                                                         \
    LATE_HOOK(int, name, struct library_ring *given, long a, long b, long c, long d, long e) {               \
        struct ring *ring = ring_of(given);                                                                  \
        if (!ring) return REAL(name)(given, a, b, c, d, e);                                                  \
        before_entering(ring);                                                                               \
        bool has_submitted = submits && note_new_entries(ring, given);                                       \
        int64_t start = now();                                                                               \
        int result = IN_QUEUE_LIBRARY(REAL(name)(given, a, b, c, d, e));                                     \
        after_entering(ring, start, has_submitted, (unsigned)(wanted));                                      \
        return result;                                                                                       \
    }

static bool note_new_entries(struct ring *ring, const struct library_ring *given) {
    for (unsigned index = given->requests.first_new; index != given->requests.end_of_new; index++)
        note_entry(ring, index);
    return given->requests.first_new != given->requests.end_of_new;
}

ENTER(io_uring_submit, true, 0)
ENTER(io_uring_submit_and_get_events, true, 0)
ENTER(io_uring_submit_and_wait, true, a)
ENTER(io_uring_submit_and_wait_timeout, true, b)
ENTER(io_uring_submit_and_wait_min_timeout, true, b)
ENTER(io_uring_submit_and_wait_reg, true, b)
ENTER(__io_uring_get_cqe, false, c)
ENTER(io_uring_wait_cqes, false, b)
ENTER(io_uring_wait_cqes_min_timeout, false, b)
ENTER(io_uring_wait_cqe_timeout, false, 1)
ENTER(io_uring_peek_batch_cqe, false, 1)

LATE_HOOK(void, io_uring_queue_exit, struct library_ring *given) {
    struct ring *ring = ring_of(given);
    if (ring) before_entering(ring);
    REAL(io_uring_queue_exit)(given);
}

#define REGISTER(name, first_slot, arguments, ...)                                                           \
    LATE_HOOK(int, name, struct library_ring *given, __VA_ARGS__) {                                          \
        struct ring *ring = ring_of(given);                                                                  \
        int result = IN_QUEUE_LIBRARY(REAL(name) arguments);                                                 \
        if (ring && result >= 0) note_registered(ring, first_slot, files, count);                            \
        return result;                                                                                       \
    }
REGISTER(io_uring_register_files, 0, (given, files, count), const int *files, unsigned count)
REGISTER(io_uring_register_files_tags, 0, (given, files, tags, count), const int *files, void *tags,
         unsigned count)
REGISTER(io_uring_register_files_update, first, (given, first, files, count), unsigned first,
         const int *files, unsigned count)
