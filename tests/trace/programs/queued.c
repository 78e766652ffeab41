/* Reads the 64 blocks of "file" with 8 requests under way, through the queue that its argument names. */
#include "common.h"
#include <libaio.h>
#include <liburing.h>
#include <semaphore.h>

enum { BLOCK = 4096, BLOCKS = 64, DEPTH = 8 };
static char buffer[BLOCK] __attribute__((aligned(BLOCK)));
static int file;
static io_context_t context;
static struct iocb blocks[BLOCKS];
static sem_t room;

static void submit(int block, int raw) {
    struct iocb *request = &blocks[block];
    io_prep_pread(request, file, buffer, BLOCK, block * BLOCK);
    assert((raw ? syscall(SYS_io_submit, context, 1, &request) : io_submit(context, 1, &request)) == 1);
}

static void reap(int raw) {
    struct io_event event;
    assert((raw ? syscall(SYS_io_getevents, context, 1, 1, &event, NULL)
                : io_getevents(context, 1, 1, &event, NULL)) == 1);
    assert(event.res == BLOCK);
}

static void reap_in_memory(void) {
    volatile unsigned *entries = (unsigned *)context + 1, *head = entries + 1, *tail = entries + 2;
    while (*head == *tail) usleep(10);
    *head = (*head + 1) % *entries;
}

static void *reap_all(void *unused) {
    for (int block = 0; block < BLOCKS; block++) reap(0), sem_post(&room);
    return unused;
}

static void through_libaio(const char *way) {
    int raw = !strcmp(way, "syscall");
    assert(!io_setup(DEPTH, &context));
    if (!strcmp(way, "thread")) {
        pthread_t reaper;
        sem_init(&room, 0, DEPTH);
        pthread_create(&reaper, NULL, reap_all, NULL);
        for (int block = 0; block < BLOCKS; block++) sem_wait(&room), submit(block, 0);
        pthread_join(reaper, NULL);
        return;
    }
    for (int block = 0; block < BLOCKS + DEPTH; block++) {
        if (block >= DEPTH) strcmp(way, "memory") ? reap(raw) : reap_in_memory();
        if (block < BLOCKS) submit(block, raw);
    }
}

static void through_liburing(int registered) {
    struct io_uring ring;
    assert(!io_uring_queue_init(DEPTH, &ring, 0));
    if (registered) assert(!io_uring_register_files(&ring, &file, 1) && !close(file));
    for (unsigned block = 0; block < BLOCKS + DEPTH; block++) {
        struct io_uring_cqe *completion;
        if (block >= DEPTH) {
            assert(!io_uring_wait_cqe(&ring, &completion) && completion->res == BLOCK);
            io_uring_cqe_seen(&ring, completion);
        }
        if (block >= BLOCKS) continue;
        struct io_uring_sqe *request = io_uring_get_sqe(&ring);
        io_uring_prep_read(request, registered ? 0 : file, buffer, BLOCK, block * BLOCK);
        io_uring_sqe_set_flags(request, registered ? IOSQE_FIXED_FILE : 0);
        request->user_data = block;
        assert(io_uring_submit(&ring) == 1);
    }
    io_uring_queue_exit(&ring);
}

int main(int argc, char **argv) {
    assert(argc == 2 && (file = open("file", O_RDONLY | O_DIRECT)) >= 0);
    if (!strcmp(argv[1], "liburing") || !strcmp(argv[1], "registered"))
        through_liburing(argv[1][0] == 'r');
    else
        through_libaio(argv[1]);
    close(file);
}
