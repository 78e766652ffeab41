/* Files that the C library names, or that have no name. */
#include "common.h"

int main(void) {
    put(mkostemp((char[]){"namedXXXXXX"}, O_CLOEXEC), 7);
    FILE *unnamed = tmpfile();
    fputs("abc", unnamed);
    fclose(unnamed);
}
