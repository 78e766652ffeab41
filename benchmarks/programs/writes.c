/* writes FILE COUNT sequential|random
 * Makes 64-byte pwrites within one MiB. Prints the nanoseconds for each, and its peak resident KiB. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 64, PLACES = 1 << 14 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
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
    double start = now();
    for (long i = 0; i < count; i++)
        if (pwrite(file, data, SIZE, (scattered ? random() : i) % PLACES * SIZE) != SIZE) return 1;
    double each = (now() - start) / (double)count;
    printf("%f %ld\n", each, peak_kib());
}
