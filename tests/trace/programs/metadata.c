/* Calls that move no data. */
#include "common.h"
#include <dirent.h>
#include <sys/file.h>

int main(void) {
    struct stat about;
    struct statx extended;
    mkdir("folder", 0755);
    DIR *folder = opendir("folder");
    int file = openat(dirfd(folder), "a", O_RDWR | O_CREAT, 0600);
    assert(!ftruncate(file, 100) && !posix_fallocate(file, 0, 200) &&
           !posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));
    assert(!fcntl(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_start = 10, .l_len = 20}));
    assert(!flock(file, LOCK_SH) && !fsync(file) && !fdatasync(file) && !fstat(file, &about) && !close(file));
    assert(!statx(dirfd(folder), "a", 0, STATX_SIZE, &extended) && !access("folder/./a", R_OK));
    assert(realpath("folder/a", data));
    while (readdir(folder)) continue;
    closedir(folder);
    assert(!symlink("folder", "link") && !chdir("link") && !chmod("../link/a", 0400));
    assert(!chown("a", geteuid(), getegid()));
    assert(!rename("a", "b") && !unlink("b") && stat("b", &about) && !mkdir("c", 0700) && !rmdir("c"));
}
