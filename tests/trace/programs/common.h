#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((unused)) static char data[4096];

static inline int create(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
    assert(file >= 0);
    return file;
}

static inline void put(int file, size_t bytes) { assert(write(file, data, bytes) == (ssize_t)bytes); }

static inline void leave(const char *path, size_t bytes) {
    int file = create(path);
    put(file, bytes);
    close(file);
}

static inline void await(pid_t child) {
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}
