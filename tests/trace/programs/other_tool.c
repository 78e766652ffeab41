/* A second preloaded tool. It notes its calls, and on request takes stdio's table first. */
#include "common.h"
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

ssize_t write(int file, const void *bytes, size_t length) {
    ssize_t (*next)(int, const void *, size_t) = dlsym(RTLD_NEXT, "write");
    mkdir("tool saw write", 0755);
    return next(file, bytes, length);
}

__attribute__((weak)) int PMPI_Barrier(void *communicator);

int MPI_Barrier(void *communicator) {
    mkdir("tool saw barrier", 0755);
    return PMPI_Barrier(communicator);
}

static int (*real_close)(FILE *);
static int close_stream(FILE *stream) { return real_close(stream); }

__attribute__((constructor)) static void take_table(void) {
    if (!getenv("TAKE_TABLE")) return;
    void **slot = (void **)dlsym(RTLD_NEXT, "_IO_file_jumps") + 17;
    mprotect((void *)((uintptr_t)slot & -(uintptr_t)getpagesize()), 1, PROT_READ | PROT_WRITE);
    real_close = *slot;
    *slot = close_stream;
}
