#include "delay_model.h"

#include <math.h>

// Without a cap, one Pareto draw could stall a test for minutes.
static const double LONGEST_JITTER_IN_MEANS = 200;

// SplitMix64 (Steele, Lea and Flood, 2014). Unlike drand48, it gives unrelated streams for adjacent seeds.
static double draw_uniform(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

static double draw_jitter_in_means(uint64_t *state, double pareto_alpha) {
    double exponential = -log1p(-draw_uniform(state));
    if (pareto_alpha <= 1) return exponential;
    return fmin((pareto_alpha - 1) * expm1(exponential / pareto_alpha), LONGEST_JITTER_IN_MEANS);
}

double queue_book(struct queue *queue, const struct service *service, double now, size_t bytes) {
    double *first_free = &queue->free_at[0];
    for (unsigned server = 1; server < service->servers; server++)
        if (queue->free_at[server] < *first_free) first_free = &queue->free_at[server];

    double transfer_us = (double)bytes / service->megabytes_per_s;
    double jitter_us = service->jitter_us * draw_jitter_in_means(&queue->random_state, service->pareto_alpha);
    *first_free = fmax(now, *first_free) + (service->latency_us + transfer_us + jitter_us) / 1e6;
    return *first_free;
}
