/* Makes any client of Lustre read ahead as those before 2.17 do. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int posix_fadvise(int file, off_t offset, off_t length, int advice) {
    return advice != POSIX_FADV_RANDOM && syscall(SYS_fadvise64, file, offset, length, advice) ? errno : 0;
}
