/* An application whose I/O is all in a library. With LIBRARY defined, this is that library. */
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int save_checkpoint(void);

#ifdef LIBRARY
int save_checkpoint(void) {
    static const char block[4096] = {LIBRARY};
    int file = open("checkpoint", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 4; i++)
        if (write(file, block, sizeof block) < 0 || fsync(file)) return -1;
    return close(file);
}
#else
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(void) {
    double start = now();
    int failed = save_checkpoint();
    printf("checkpoint took %f s\n", now() - start);
    return failed != 0;
}
#endif
