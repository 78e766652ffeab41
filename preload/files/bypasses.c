/* Ways to the kernel that pass the other hooks. They cannot be recorded, but they can be reported. */
#include "files.h"

#include <stdarg.h>

HOOK(long, syscall, long number, ...) {
    enum { IO_URING_SETUP = 425, CLOSE_RANGE = 436 }; /* The same on every architecture. */
    va_list rest;
    va_start(rest, number);
    long a[6];
    for (size_t i = 0; i < COUNT(a); i++) a[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_close) forget_descriptors((unsigned)a[0], (unsigned)a[0]);
    long result = REAL_OR(syscall, (number, a[0], a[1], a[2], a[3], a[4], a[5]),
                          kernel(number, a[0], a[1], a[2], a[3], a[4], a[5]));
    if (result < 0) return result;
    if (number == CLOSE_RANGE && !a[2]) forget_descriptors((unsigned)a[0], (unsigned)a[1]);
    if (number == IO_URING_SETUP || number == SYS_io_setup) note_unseen("kernel_queues");
    return result;
}

/* liburing and libaio may make their system calls themselves. */
#define QUEUE(name)                                                                                          \
    LATE_HOOK(int, name, long a, long b, long c) {                                                           \
        int result = REAL(name)(a, b, c);                                                                    \
        if (result >= 0) note_unseen("kernel_queues");                                                       \
        return result;                                                                                       \
    }
QUEUE(io_uring_queue_init)
QUEUE(io_uring_queue_init_params)
QUEUE(io_uring_setup)
QUEUE(io_queue_init)
