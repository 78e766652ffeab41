/* Goes past the C library, as Go does: it writes so many pages, or looks at a file so many times. */
#include "common.h"

#ifdef AS_GO
__attribute__((used, aligned(4), section(".note.go.buildid"))) static const struct {
    int name_bytes, text_bytes, type;
    char name[4], text[4];
} note = {4, 4, 4, "Go", "any"};
#endif

int main(int argc, char **argv) {
    assert(argc == 3);
    long file = syscall(SYS_openat, AT_FDCWD, "file", O_WRONLY | O_CREAT, 0644);
    for (int i = atoi(argv[2]); i > 0; i--) {
        if (!strcmp(argv[1], "write")) syscall(SYS_write, file, data, sizeof data);
        if (!strcmp(argv[1], "look")) syscall(SYS_faccessat, AT_FDCWD, "file", F_OK);
    }
#ifdef AS_GO
    syscall(SYS_exit_group, 0);
#endif
}
