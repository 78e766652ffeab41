/* Writes, and then ends in the way that its argument names. */
#include "common.h"

int main(int argc, char **argv) {
    int file = create("file");
    for (int i = 0; i < 3000; i++) put(file, 1);
    if (argc == 1) _exit(0);
    raise(atoi(argv[1]));
}
