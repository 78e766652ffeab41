#include "../preload.h"

/* A reading that took longer was interrupted. Two rates agree if they differ by less than one part in so
 * many. */
enum { LONGEST_READING = 400, RATE_TOLERANCE = 2000 };
/* A process that makes fewer calls would gain less than it costs to ask the kernel. */
enum { FEW_READINGS = 1000 };

THREAD_LOCAL struct clock own_clock;

/* The kernel keeps time by the counter only if that is steady, and the same on all cores. */
static bool kernel_uses_counter(void) {
    static const char PATH[] = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    char name[8] = "";
    long file = KERNEL(openat, AT_FDCWD, PATH, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    KERNEL(read, file, name, sizeof name - 1);
    KERNEL(close, file);
    return !strcmp(name, "tsc\n");
}

static bool may_use_counter(void) {
    static volatile unsigned readings;
    static volatile bool usable;
    if (readings <= FEW_READINGS && readings++ == FEW_READINGS) usable = kernel_uses_counter();
    return usable;
}

/* A counter that jumped, as when a virtual machine moved, gives a rate unlike the one before. */
static void move_origin(uint64_t ticks, int64_t time) {
    double per_tick = (double)(time - own_clock.time) / (double)(ticks - own_clock.ticks);
    int64_t rate = per_tick < 100 ? (int64_t)(per_tick * (1l << RATE_BITS)) : 0;
    bool is_steady = labs(rate - own_clock.rate) < rate / RATE_TOLERANCE;
    own_clock.ticks = ticks, own_clock.time = time, own_clock.rate = rate;
    own_clock.origin = is_steady ? ticks : 0;
}

int64_t synchronise_clock(void) {
    if (own_clock.busy || !may_use_counter()) return now();
    own_clock.busy = true;
    own_clock.origin = 0;
    uint64_t before = read_counter();
    int64_t time = now();
    uint64_t taken = read_counter() - before, middle = before + taken / 2;
    if (taken < LONGEST_READING && middle - own_clock.ticks >= SPAN) move_origin(middle, time);
    own_clock.busy = false;
    return time;
}
