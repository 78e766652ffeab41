/* System calls without the C library. A failure returns minus errno. */
#pragma once

#include <sys/syscall.h>

#define KERNEL(name, ...) KERNEL_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                                         \
    kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long kernel(long number, long a, long b, long c, long d, long e, long f) {
#if defined __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined __aarch64__
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#else
#error "the interposer is written for x86-64 and AArch64"
#endif
}

static inline bool kernel_failed(long result) { return result < 0 && result >= -4095; }

static inline long system_call(long number, const long a[6]) {
    return kernel(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* A result as the C library would give it. */
static inline long with_errno(long result) {
    if (!kernel_failed(result)) return result;
    errno = (int)-result;
    return -1;
}

static inline int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

/* Writes a number that is not negative, and returns the end of the text. printf may allocate. */
static inline char *put_number(char *text, int64_t number) {
    if (number >= 10) text = put_number(text, number / 10);
    *text++ = (char)('0' + number % 10);
    *text = 0;
    return text;
}
