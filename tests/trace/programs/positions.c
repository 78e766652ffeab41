/* A position that is shared, or that moves by itself. */
#include "common.h"

int main(void) {
    int file = create("file"), twin = dup(file);
    put(file, 1);
    put(twin, 2);
    lseek(twin, 10, SEEK_SET);
    put(fcntl(file, F_DUPFD, 50), 3);
    pid_t child = fork();
    if (!child) put(file, 4), exit(0);
    await(child);
    put(file, 5);
    put(open("file", O_WRONLY | O_APPEND), 6);
}
