/* writes FILE COUNT sequential|random
 * Makes 64-byte pwrites within one MiB. Prints the CPU nanoseconds for each in the best batch, and its peak
 * resident KiB. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A batch is long enough to include its share of growing a log. */
enum { SIZE = 64, PLACES = 1 << 14, BATCH = 50000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static long peak_kib(void) {
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    return peak;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    static char data[SIZE];
    int file = open(argv[1], O_WRONLY | O_CREAT, 0644), scattered = !strcmp(argv[3], "random");
    long count = atol(argv[2]);
    double best = 1e18;
    for (long done = 0; done < count;) {
        double start = now();
        for (long end = done + BATCH; done < end; done++)
            if (pwrite(file, data, SIZE, (scattered ? random() : done) % PLACES * SIZE) != SIZE) return 1;
        double each = (now() - start) / BATCH;
        if (each < best) best = each;
    }
    printf("%f %ld\n", best, peak_kib());
}
