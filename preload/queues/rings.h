/* An io_uring is a ring of requests and a ring of completions, in memory that the kernel shares. The program
 * fills and empties them without a call, so we read them whenever it does make one. */
#pragma once

#include "queues.h"

#pragma GCC visibility push(hidden)

enum { SETUP_KERNEL_POLLS = 1 << 1, SETUP_LONG_REQUESTS = 1 << 10, SETUP_LONG_COMPLETIONS = 1 << 11 };

struct ring {
    unsigned flags;
    struct {
        const unsigned *head, *tail;
        const char *entries;
        unsigned count;
    } requests, completions;

    /* How many requests were seen, and the place of the first completion that is not in the log. */
    unsigned submitted, logged;
    /* When the last call ended, and where the completions ended then. */
    int64_t left_at;
    unsigned ready;
    bool has_waited;
};

/* rings.c. A ring is known by the head of its completions. Null if there are too many. */
struct ring *ring_with(const unsigned *completions_head);
void note_entry(struct ring *ring, unsigned index);
void note_registered(const struct ring *ring, unsigned first_slot, const int *descriptors, unsigned count);
void before_entering(struct ring *ring);
void after_entering(struct ring *ring, int64_t start, bool has_submitted, unsigned wanted);

#pragma GCC visibility pop
