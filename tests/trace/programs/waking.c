/* One thread writes "first" and then wakes another, which writes "second". The argument says how, and a
 * second one makes the waiter late. */
#include "common.h"

#include <arpa/inet.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

static const char *means;
static int ends[2];
static sem_t semaphore;
static pthread_barrier_t barrier;

static int is(const char *name) { return !strcmp(means, name); }

static void connect_by_tcp(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert(!bind(listener, &address, sizeof address) && !listen(listener, 1));
    assert(!getsockname(listener, &address, &(socklen_t){sizeof address}));
    assert(!connect(ends[1] = socket(AF_INET, SOCK_STREAM, 0), &address, sizeof address));
    ends[0] = accept(listener, NULL, NULL);
}

static void *wake(void *unused) {
    usleep(20000);
    leave("first", 1);
    if (is("semaphore")) return sem_post(&semaphore), unused;
    if (is("barrier")) return pthread_barrier_wait(&barrier), unused;
    assert(write(ends[1], &(uint64_t){1}, 8) == 8);
    return unused;
}

static void be_woken(void) {
    if (is("semaphore")) return (void)sem_wait(&semaphore);
    if (is("barrier")) return (void)pthread_barrier_wait(&barrier);
    while (is("poll") && !poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 2)) continue;
    if (is("epoll")) {
        int set = epoll_create1(0);
        struct epoll_event event = {.events = EPOLLIN};
        assert(!epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event) && epoll_wait(set, &event, 1, -1) == 1);
    }
    assert(read(ends[0], data, 8) == 8);
}

int main(int count, char **arguments) {
    means = arguments[1];
    assert(!pipe(ends) && !sem_init(&semaphore, 0, 0) && !pthread_barrier_init(&barrier, NULL, 2));
    if (is("unix")) assert(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    if (is("tcp")) connect_by_tcp();
    if (is("eventfd")) ends[0] = ends[1] = eventfd(0, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, wake, NULL);
    if (count > 2) usleep(50000);
    be_woken();
    leave("second", 1);
    pthread_join(thread, NULL);
}
