/* A signal handler saves a file from a small stack of its own. Then the program uses a long name. */
#include "common.h"
#include <sys/auxv.h>
#include <sys/mman.h>

static char name[256] = "saved";

static void save(int number) {
    leave("partial", (size_t)number);
    assert(rename("partial", name) == 0);
    leave(name, 1);
}

int main(void) {
    enum { GUARD = 64 << 10, ROOM = 3 << 10, SIZE_OF_SIGNAL_FRAME = 51, USUAL_FRAME = 4 << 10 };
    size_t size = ROOM + (getauxval(SIZE_OF_SIGNAL_FRAME) ?: USUAL_FRAME);
    char *guard = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(mprotect(guard + GUARD, size, PROT_READ | PROT_WRITE) == 0);
    assert(sigaltstack(&(stack_t){.ss_sp = guard + GUARD, .ss_size = size}, NULL) == 0);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = save, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGHUP);
    memset(name, 'n', sizeof name - 1);
    save(1);
}
