/* `syscall`, by which programs reach what the C library has no function for. */
#include "../queues/queues.h"

#include <stdarg.h>

HOOK(long, syscall, long number, ...) {
    /* Old headers lack these. */
    enum { CLOSE_RANGE = 436, IO_PGETEVENTS = IS_ARM ? 292 : 333 };
    enum { COPY_FILE_RANGE = IS_ARM ? 285 : 326 };
    va_list rest;
    va_start(rest, number);
    long a[6];
    for (size_t i = 0; i < COUNT(a); i++) a[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_io_submit || number == SYS_io_getevents || number == IO_PGETEVENTS)
        return with_errno(aio_system_call(number, a));
    if (number == IO_URING_SETUP) trap_inline_calls(__builtin_return_address(0));
    if (number >= IO_URING_SETUP && number <= IO_URING_REGISTER)
        return with_errno(uring_system_call(number, a));
    /* libuv and others do not rely on the C library to have these. */
    if (number == STATX_NUMBER) return statx_by_number(number, a);
    if (number == COPY_FILE_RANGE) return copy_by_number(number, a);
    if (number == SYS_close) forget_descriptors((unsigned)a[0], (unsigned)a[0]);
    long result = REAL_OR(syscall, (number, a[0], a[1], a[2], a[3], a[4], a[5]), system_call(number, a));
    if (result >= 0 && number == CLOSE_RANGE && !a[2]) forget_descriptors((unsigned)a[0], (unsigned)a[1]);
    return result;
}
