/* A signal handler writes while the program is writing. */
#include "common.h"
#include <sys/time.h>

static int ticks_file;
static volatile int ticks;

static void tick(int number) { put(ticks_file, 1), ticks += number > 0; }

int main(void) {
    int file = create("file");
    ticks_file = create("ticks");
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < 30000 && ticks < 500; i++) put(file, 1);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}
