/* Reaches its file in a way that cannot be recorded. */
#include "common.h"
#include <sys/mman.h>

int main(int argc, char **argv) {
    assert(argc == 2);
    int file = create("file");
    put(file, 100);
    if (!strcmp(argv[1], "map")) *(char *)mmap(NULL, 100, PROT_WRITE, MAP_SHARED, file, 0) = 1;
    for (int i = 0; i < 100 && !strcmp(argv[1], "raw"); i++) syscall(SYS_write, file, data, sizeof data);
}
