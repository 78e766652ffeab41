/* appender FILE COUNT BYTES: writes one block after another as fast as it can, and prints its seconds. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    long count = atol(argv[2]), bytes = atol(argv[3]);
    char *block = memset(malloc((size_t)bytes), 'x', (size_t)bytes);
    double began = now();
    int file = open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0644);
    for (long index = 0; index < count; index++)
        if (pwrite(file, block, (size_t)bytes, index * bytes) != bytes) return 1;
    close(file);
    printf("%.9f\n", now() - began);
    return 0;
}
