/* The least that a tracer can do: read the clock twice, and store 32 bytes in the mapped file $FLOOR_LOG. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct record {
    int64_t start, end, offset;
    int32_t file, result;
} *next;

static ssize_t (*real)(int, const void *, size_t, off_t);

__attribute__((constructor)) static void begin(void) {
    enum { ROOM = 1 << 30 };
    int log = open(getenv("FLOOR_LOG"), O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(log, ROOM)) abort();
    next = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_SHARED, log, 0);
    real = dlsym(RTLD_NEXT, "pwrite");
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

ssize_t pwrite(int file, const void *data, size_t length, off_t offset) {
    int64_t start = now();
    ssize_t result = real(file, data, length, offset);
    *next++ = (struct record){start, now(), offset, file, (int32_t)result};
    return result;
}
