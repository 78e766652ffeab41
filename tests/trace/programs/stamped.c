/* Reads the clock between its writes, and leaves those times in a file. It pauses now and then. */
#include "common.h"
#include <stdint.h>
#include <time.h>

enum { WRITES = 20000 };
static int64_t times[WRITES + 1];

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(void) {
    int file = create("file");
    for (int i = 0; i < WRITES; i++) {
        if (i % 3000 == 0) usleep(2000);
        times[i] = now();
        put(file, 1);
    }
    times[WRITES] = now();
    assert(write(create("times"), times, sizeof times) == sizeof times);
}
