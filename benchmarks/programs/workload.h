/* What the MPI programs in this folder share. Each is run as
 *
 *     PROGRAM DIRECTORY STEPS BLOCK_BYTES COMPUTE_MICROSECONDS sleep|spin [VARIANT]
 */
#pragma once

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct {
    int rank, ranks, steps;
    const char *directory, *variant;
    size_t block_bytes;
    long compute_ns;
    int spins;
    char *block;
} job;

static inline void require(int holds, const char *what) {
    if (holds) return;
    perror(what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static inline void begin(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    require(argc >= 6, "too few arguments");
    job.directory = argv[1];
    job.steps = atoi(argv[2]);
    job.block_bytes = (size_t)atol(argv[3]);
    job.compute_ns = 1000 * atol(argv[4]);
    job.spins = strcmp(argv[5], "spin") == 0;
    job.variant = argc > 6 ? argv[6] : "";
    job.block = aligned_alloc(4096, job.block_bytes);
    memset(job.block, 'x', job.block_bytes);
}

static inline int is_variant(const char *name) { return strcmp(job.variant, name) == 0; }

static inline long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline void compute(int units) {
    long length = units * job.compute_ns, until = now_ns() + length;
    if (!job.spins) nanosleep(&(struct timespec){length / 1000000000L, length % 1000000000L}, NULL);
    while (now_ns() < until) continue;
}

static inline int open_file(const char *name, int number, int flags) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.%d", job.directory, name, number);
    int file = open(path, flags, 0644);
    require(file >= 0, path);
    return file;
}

/* It has its full size from the start, because writes that extend a file take turns. */
static inline int open_shared(const char *name, int blocks) {
    if (job.rank == 0) {
        int file = open_file(name, 0, O_WRONLY | O_CREAT | O_TRUNC);
        require(ftruncate(file, blocks * (off_t)job.block_bytes) == 0, "ftruncate");
        close(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return open_file(name, 0, O_RDWR);
}

static inline void write_block(int file, int index) {
    ssize_t moved = pwrite(file, job.block, job.block_bytes, index * (off_t)job.block_bytes);
    require(moved == (ssize_t)job.block_bytes, "pwrite");
}

static inline void read_block(int file, int index) {
    ssize_t moved = pread(file, job.block, job.block_bytes, index * (off_t)job.block_bytes);
    require(moved == (ssize_t)job.block_bytes, "pread");
}
