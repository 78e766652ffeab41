/* Opening, duplicating and closing. */
#include "files.h"

#include <stdarg.h>

#define OPENING(directory, path, real_call, flags, mode)                                                     \
    struct call call = on_path(directory, path);                                                             \
    int descriptor = real_call;                                                                              \
    note_opened(&call, descriptor, flags, mode);                                                             \
    return descriptor

/* O_TMPFILE without O_DIRECTORY, which old headers lack. */
enum { UNNAMED = 020000000 };

#define MODE_AFTER(flags)                                                                                    \
    va_list rest;                                                                                            \
    va_start(rest, flags);                                                                                   \
    mode_t mode = flags & (O_CREAT | UNNAMED) ? va_arg(rest, mode_t) : 0;                                    \
    va_end(rest)

#define OPEN(name)                                                                                           \
    HOOK(int, name, const char *path, int flags, ...) {                                                      \
        MODE_AFTER(flags);                                                                                   \
        OPENING(AT_FDCWD, path,                                                                              \
                REAL_OR(name, (path, flags, mode), KERNEL(openat, AT_FDCWD, path, flags, mode)), flags,      \
                mode);                                                                                       \
    }                                                                                                        \
    HOOK(int, __##name##_2, const char *path, int flags) {                                                   \
        OPENING(AT_FDCWD, path, REAL(__##name##_2)(path, flags), flags, 0);                                  \
    }
WITH_64(OPEN, open)

#define OPEN_AT(name)                                                                                        \
    HOOK(int, name, int directory, const char *path, int flags, ...) {                                       \
        MODE_AFTER(flags);                                                                                   \
        OPENING(directory, path, REAL(name)(directory, path, flags, mode), flags, mode);                     \
    }                                                                                                        \
    HOOK(int, __##name##_2, int directory, const char *path, int flags) {                                    \
        OPENING(directory, path, REAL(__##name##_2)(directory, path, flags), flags, 0);                      \
    }
WITH_64(OPEN_AT, openat)

#define CREATE(name)                                                                                         \
    HOOK(int, name, const char *path, mode_t mode) {                                                         \
        OPENING(AT_FDCWD, path, REAL(name)(path, mode), O_WRONLY | O_CREAT | O_TRUNC, mode);                 \
    }
WITH_64(CREATE, creat)

#define TEMPORARY(name, arguments, flags, ...)                                                               \
    HOOK(int, name, char *path, ##__VA_ARGS__) {                                                             \
        OPENING(AT_FDCWD, path, REAL(name) arguments, O_RDWR | O_CREAT | O_EXCL | flags, 0600);              \
    }
WITH_64(TEMPORARY, mkstemp, (path), 0)
WITH_64(TEMPORARY, mkostemp, (path, flags), flags, int flags)
WITH_64(TEMPORARY, mkstemps, (path, suffix), 0, int suffix)
WITH_64(TEMPORARY, mkostemps, (path, suffix, flags), flags, int suffix, int flags)

#define DUPLICATE(name, arguments, ...)                                                                      \
    HOOK(int, name, int original, ##__VA_ARGS__) {                                                           \
        struct call call = on_descriptor(original);                                                          \
        int descriptor = REAL(name) arguments;                                                               \
        note_duplicate(&call, descriptor);                                                                   \
        return descriptor;                                                                                   \
    }
DUPLICATE(dup, (original))
DUPLICATE(dup2, (original, wanted), int wanted)
DUPLICATE(dup3, (original, wanted, flags), int wanted, int flags)

HOOK(int, close, int descriptor) {
    TRACE(on_closing(descriptor), REAL_OR(close, (descriptor), KERNEL(close, descriptor)), Close);
}

HOOK(int, close_range, unsigned first, unsigned last, int flags) {
    enum { ONLY_AT_EXEC = 4 };
    int result = REAL(close_range)(first, last, flags);
    if (result == 0 && !(flags & ONLY_AT_EXEC)) forget_descriptors(first, last);
    return result;
}

HOOK(void, closefrom, int first) {
    forget_descriptors((unsigned)first, UINT_MAX);
    REAL(closefrom)(first);
}
