/* A cheaper CLOCK_MONOTONIC for reads and writes, from the processor's counter.
 *
 * A thread reads the real clock at least every SPAN ticks, about 0.1 ms, and extrapolates only in between. So
 * the two agree within about 0.1 µs, however the clock is slewed. That is too coarse to order the uses of a
 * lock, and all else reads now(). */
#pragma once

enum { SPAN = 1 << 18, RATE_BITS = 32 };

struct clock {
    /* The counter at the last reading of the clock, or 0 if there is to be no extrapolation from it. */
    volatile uint64_t origin;
    /* That reading, and the nanoseconds for each tick before it, shifted left by RATE_BITS. */
    volatile int64_t time, rate;
    uint64_t ticks;
    volatile bool busy;
};

#pragma GCC visibility push(hidden)
extern THREAD_LOCAL struct clock own_clock;
int64_t synchronise_clock(void);
#pragma GCC visibility pop

static inline uint64_t read_counter(void) {
#if defined __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

static inline int64_t quick_now(void) {
    uint64_t origin = own_clock.origin, since = origin ? read_counter() - origin : SPAN;
    int64_t time = own_clock.time + (int64_t)(since * (uint64_t)own_clock.rate >> RATE_BITS);
    /* A signal handler may have moved the origin meanwhile. */
    return since < SPAN && origin == own_clock.origin ? time : synchronise_clock();
}
