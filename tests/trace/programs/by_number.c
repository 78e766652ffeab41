/* Copies a file and asks for its size through `syscall`. */
#include "common.h"

int main(void) {
    leave("from", 3000);
    assert(syscall(SYS_copy_file_range, open("from", O_RDONLY), NULL, create("to"), NULL, 3000, 0) == 3000);
    assert(!syscall(SYS_statx, AT_FDCWD, "to", 0, STATX_SIZE, &(struct statx){0}));
}
