/* What a program could notice: errno, its descriptors' numbers, and crashes on bad pointers. */
#include "common.h"
#include <dlfcn.h>

int main(void) {
    assert(errno == 0 && !dlerror());
    int first = dup(0);
    close(first);
    errno = EDOM;
    int file = create("file");
    for (int i = 0; i < 5000; i++) put(file, 1); /* Enough for the log to grow. */
    assert(file == first && dup(0) == first + 1 && errno == EDOM);
    assert(open("absent", O_RDONLY) == -1 && errno == ENOENT);
    assert(read(open("file", O_WRONLY), data, 1) == -1 && errno == EBADF);
    assert(write(-1, data, 1) == -1 && errno == EBADF);
    char *volatile nowhere = (char *)8;
    assert(open(nowhere, O_RDONLY) == -1 && errno == EFAULT);
    assert(rename("file", nowhere) == -1 && errno == EFAULT);
    assert(execv(nowhere, (char *[]){"nothing", NULL}) == -1 && errno == EFAULT);
    assert(utimensat(AT_FDCWD, "absent", NULL, 0) == -1 && errno == ENOENT);
    return 7;
}
