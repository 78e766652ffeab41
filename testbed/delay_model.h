// A queue in front of identical servers. It does no I/O and reads no clock, so it can be tested exactly.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_SERVERS = 1024 };

// A request occupies a server for: latency + bytes / bandwidth + jitter.
struct service {
    unsigned servers; // 1 to MAX_SERVERS
    double latency_us;
    double megabytes_per_s; // of each server; may be infinite
    double jitter_us;       // the jitter's mean
    double pareto_alpha;    // above 1, the jitter is Pareto II (Lomax) with this index; otherwise exponential
};

// All zeros is an idle queue.
struct queue {
    uint64_t random_state;
    double free_at[MAX_SERVERS];
};

// Gives a request that arrives at `now` to the server that is free first. Returns when it ends, in seconds.
double queue_book(struct queue *queue, const struct service *service, double now, size_t bytes);
