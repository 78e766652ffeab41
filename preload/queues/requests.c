/* What the two kinds of queue share. */
#include "queues.h"

#include <sys/uio.h>

THREAD_LOCAL bool inside_queue_library;

/* With a `slot`, the file is one that was registered with the queue. */
void note_request(int descriptor, struct Request request) {
    uint32_t handle = request.slot < 0 ? on_descriptor(descriptor).handle : 0;
    int64_t time = now();
    log_append(&(struct record){Kind_Request, handle, time, time, &request, sizeof request, {NULL}});
}

int64_t vector_length(uint64_t parts, uint64_t count) {
    int64_t length = 0;
    for (size_t i = 0; parts && i < count && count <= IOV_MAX; i++)
        length += (int64_t)((const struct iovec *)parts)[i].iov_len;
    return length;
}

void note_completion(int64_t start, int64_t end, struct Completion completion) {
    log_append(&(struct record){Kind_Completion, 0, start, end, &completion, sizeof completion, {NULL}});
}
