// The truth about N requests at once, measured with nothing of longpole's. Prints each round's seconds.
//
//     burst DIRECTORY BOARD write|read BYTES ROUNDS THREADS PROCESS PROCESSES
//
// Each thread has a file of its own. The processes share one kernel, and meet in BOARD, an empty file.

#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 8192, PAGE = 4096 };

static struct board {
    pthread_barrier_t barrier;
    atomic_int is_ready;
    double starts[MOST_THREADS], ends[MOST_THREADS];
} *board;

static const char *directory;
static int reads, rounds, everyone;
static size_t bytes;

static void require(int holds, const char *what) {
    if (holds) return;
    perror(what);
    exit(EXIT_FAILURE);
}

// The test bed's hosts differ in their monotonic clocks, but not in this one.
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)(time.tv_sec % 1000000) + (double)time.tv_nsec * 1e-9;
}

static void write_through(int file, const char *data) {
    require(pwrite(file, data, bytes, 0) == (ssize_t)bytes && !fdatasync(file), "write");
}

static void print_round(void) {
    double first = board->starts[0], last = 0;
    for (int thread = 0; thread < everyone; thread++) {
        if (board->starts[thread] < first) first = board->starts[thread];
        if (board->ends[thread] > last) last = board->ends[thread];
    }
    printf("%.6f\n", last - first);
}

static void *client(void *argument) {
    int thread = (int)(intptr_t)argument;
    char path[4096], *data = aligned_alloc(PAGE, bytes);
    require(data && getrandom(data, bytes, 0) > 0, "make the data");
    snprintf(path, sizeof path, "%s/burst-%d", directory, thread);
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_DIRECT, 0600);
    require(file >= 0, path);
    write_through(file, data);
    for (int round = 0; round < rounds; round++) {
        // A client may keep what it has read for as long as the file is open.
        if (reads) require(!close(file) && (file = open(path, O_RDONLY | O_DIRECT)) >= 0, path);
        pthread_barrier_wait(&board->barrier);
        board->starts[thread] = now();
        if (reads) require(pread(file, data, bytes, 0) == (ssize_t)bytes, "read");
        if (!reads) write_through(file, data);
        board->ends[thread] = now();
        pthread_barrier_wait(&board->barrier);
        if (thread == 0) print_round();
    }
    require(!close(file) && !unlink(path), path);
    return NULL;
}

int main(int argc, char **argv) {
    require(argc == 9, "arguments");
    directory = argv[1], reads = !strcmp(argv[3], "read"), bytes = (size_t)atol(argv[4]),
    rounds = atoi(argv[5]);
    int threads = atoi(argv[6]), process = atoi(argv[7]), shared = open(argv[2], O_RDWR);
    everyone = threads * atoi(argv[8]);
    require(everyone <= MOST_THREADS && shared >= 0 && !ftruncate(shared, sizeof *board), argv[2]);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    require(board != MAP_FAILED, argv[2]);
    if (process == 0) {
        pthread_barrierattr_t attributes;
        pthread_barrierattr_init(&attributes);
        pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        pthread_barrier_init(&board->barrier, &attributes, (unsigned)everyone);
        board->is_ready = 1;
    }
    while (!board->is_ready) usleep(1000);

    static pthread_t clients[MOST_THREADS];
    for (int own = 0; own < threads; own++)
        require(!pthread_create(&clients[own], NULL, client, (void *)(intptr_t)(process * threads + own)),
                "start");
    for (int own = 0; own < threads; own++) pthread_join(clients[own], NULL);
}
