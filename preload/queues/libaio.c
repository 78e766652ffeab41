/* Linux's native asynchronous I/O, through libaio or through `syscall`. */
#include "queues.h"

#include <linux/aio_abi.h>

/* A context is the address of this. Programs may take events from it without asking the kernel. */
struct event_ring {
    unsigned id, entries, head, tail, magic, compatible_features, incompatible_features, header_bytes;
    struct io_event events[];
};
enum { RING_MAGIC = 0xa10a10a1 };

/* Where the head was when this thread last submitted, and how many events the kernel has given it since. */
static THREAD_LOCAL struct {
    const struct event_ring *ring;
    unsigned head, given;
} last;

static void note_events_taken_from(const struct event_ring *ring, int64_t time) {
    if (ring->magic != RING_MAGIC || ring->incompatible_features) return;
    unsigned head = ring->head, from = last.ring == ring ? last.head : head;
    unsigned taken = (head + ring->entries - from % ring->entries) % ring->entries;
    /* The packer ignores those that it has met already. */
    for (unsigned i = 0; taken > last.given && i < taken; i++) {
        int64_t token = (int64_t)ring->events[(from + i) % ring->entries].obj;
        note_completion(time, time, (struct Completion){(intptr_t)ring, token, false});
    }
    last.ring = ring, last.head = head, last.given = 0;
}

static void note_control_block(long context, const struct iocb *block) {
    int code = block->aio_lio_opcode;
    bool is_vector = code == IOCB_CMD_PREADV || code == IOCB_CMD_PWRITEV;
    int operation = code == IOCB_CMD_PREAD || code == IOCB_CMD_PREADV     ? Operation_Read
                    : code == IOCB_CMD_PWRITE || code == IOCB_CMD_PWRITEV ? Operation_Write
                    : code == IOCB_CMD_FSYNC                              ? Operation_Sync
                    : code == IOCB_CMD_FDSYNC                             ? Operation_SyncData
                                                                          : Operation_Other;
    int64_t length =
        is_vector ? vector_length(block->aio_buf, block->aio_nbytes) : (int64_t)block->aio_nbytes;
    note_request((int)block->aio_fildes, (struct Request){context, (intptr_t)block, operation,
                                                          block->aio_offset, length, Style_Libaio, -1});
}

/* Both give 0 if the call is not to be recorded. */
static int64_t before_submitting(long context, long count, struct iocb *const *blocks) {
    if (!tracing_queues()) return 0;
    for (long i = 0; blocks && i < count && blocks[i]; i++) note_control_block(context, blocks[i]);
    return now();
}

static int64_t before_reaping(void) { return tracing_queues() ? now() : 0; }

static long after_submitting(int64_t start, long context, long result) {
    if (!start) return result;
    int64_t end = now();
    /* Only success shows that the context is still there. */
    if (result > 0) note_events_taken_from((const struct event_ring *)context, start);
    LOG(start, end, Submitted, .accepted = result > 0 ? result : 0);
    return result;
}

static long after_reaping(int64_t start, long context, long least, const struct io_event *events,
                          long result) {
    if (start && result <= 0) poll_failed(start);
    if (!start || result <= 0) return result;
    int64_t since = polling_since(start), end = now();
    if (since < start && !least) least = 1;
    last.given += (unsigned)result;
    for (long i = 0; i < result; i++)
        note_completion(i ? end : since, end,
                        (struct Completion){context, (int64_t)events[i].obj, i < least});
    return result;
}

long aio_system_call(long number, const long a[6]) {
    if (number == SYS_io_submit) {
        int64_t start = before_submitting(a[0], a[1], (struct iocb **)a[2]);
        return after_submitting(start, a[0], system_call(number, a));
    }
    int64_t start = before_reaping();
    return after_reaping(start, a[0], a[1], (struct io_event *)a[3], system_call(number, a));
}

/* Before release 0.3.112, libaio does not go through `syscall`. */
LATE_HOOK(int, io_submit, long context, long count, struct iocb **blocks) {
    int64_t start = before_submitting(context, count, blocks);
    return (int)after_submitting(start, context, IN_QUEUE_LIBRARY(REAL(io_submit)(context, count, blocks)));
}

LATE_HOOK(int, io_getevents, long context, long least, long room, struct io_event *events, void *timeout) {
    int64_t start = before_reaping();
    int result = IN_QUEUE_LIBRARY(REAL(io_getevents)(context, least, room, events, timeout));
    return (int)after_reaping(start, context, least, events, result);
}
