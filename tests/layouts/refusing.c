/* No file can be made with the probe's second layout, as on an OST that the metadata server will not use. */
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char *path, int flags, unsigned mode) {
    if (strstr(path, "/layout-1.longpole/")) return errno = CODE, -1;
    return (int)syscall(SYS_openat, -100, path, flags, mode);
}
