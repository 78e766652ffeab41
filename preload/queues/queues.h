/* The kernel's queues of asynchronous requests: libaio's and io_uring's.
 *
 * A request is logged before the call that submits it, as another thread may reap and free it at once. A
 * token of the program's ties it to its completion. The packer matches the two. */
#pragma once

#include "../files/files.h"

#pragma GCC visibility push(hidden)

/* Old headers lack them. They are the same on every architecture. */
enum { IO_URING_SETUP = 425, IO_URING_ENTER, IO_URING_REGISTER };

/* Set inside a library's function, whose own calls would pass our hooks a second time. */
extern THREAD_LOCAL bool inside_queue_library;

/* requests.c */
void note_request(int descriptor, struct Request request);
int64_t vector_length(uint64_t parts, uint64_t count);
void note_completion(int64_t start, int64_t end, struct Completion completion);

/* Each makes the system call `number` with the arguments `a`, and returns what the kernel did. */
long aio_system_call(long number, const long a[6]);
long uring_system_call(long number, const long a[6]);

/* inline_calls.c */
void trap_inline_calls(const void *caller);

#pragma GCC visibility pop

#define IN_QUEUE_LIBRARY(real_call)                                                                          \
    ({                                                                                                       \
        inside_queue_library = true;                                                                         \
        __auto_type returned = real_call;                                                                    \
        inside_queue_library = false;                                                                        \
        returned;                                                                                            \
    })

static inline bool tracing_queues(void) { return tracing() && !inside_queue_library; }
