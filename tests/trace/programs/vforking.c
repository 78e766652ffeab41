/* The child of vfork rearranges its descriptors, in its parent's memory. */
#include "common.h"

int main(void) {
    int mine = create("mine"), theirs = create("theirs");
    pid_t child = vfork();
    if (!child) {
        dup2(theirs, STDOUT_FILENO);
        dup2(theirs, mine);
        close(theirs);
        execlp("printf", "printf", "abc", NULL);
    }
    await(child);
    put(mine, 1);
    put(theirs, 2);
}
