/* Threads that return, exit, are cancelled, or wait for each other. */
#include "common.h"

static int file, never[2];
static pthread_barrier_t barrier;

static void *work(void *way) {
    for (int i = 0; i < 2000; i++) assert(pwrite(file, data, 1, i) == 1);
    pthread_barrier_wait(&barrier);
    if (way == (void *)1) pthread_exit(NULL);
    if (way == (void *)2) assert(!read(never[0], data, 1));
    return NULL;
}

int main(void) {
    file = create("file");
    assert(!pipe(never));
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, 4);
    for (long way = 0; way < 3; way++) pthread_create(&threads[way], NULL, work, (void *)way);
    usleep(50000);
    pthread_barrier_wait(&barrier);
    pthread_cancel(threads[2]);
    for (int way = 0; way < 3; way++) pthread_join(threads[way], NULL);
}
