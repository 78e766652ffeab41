/* The first TIMES searches for a hole find one at the start of the file. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

off_t lseek(int file, off_t offset, int whence) {
    static int searches;
    return whence == SEEK_HOLE && searches++ < TIMES ? 0 : syscall(SYS_lseek, file, offset, whence);
}
