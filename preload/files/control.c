/* Syncs, sizes, advice and locks. */
#include "files.h"

#include <stdarg.h>
#include <sys/file.h>

HOOK(int, fsync, int descriptor) { TRACE(on_descriptor(descriptor), REAL(fsync)(descriptor), Sync); }

HOOK(int, fdatasync, int descriptor) {
    TRACE(on_descriptor(descriptor), REAL(fdatasync)(descriptor), Sync, .data_only = true);
}

HOOK(int, syncfs, int descriptor) {
    TRACE(on_descriptor(descriptor), REAL(syncfs)(descriptor), SyncFileSystem);
}

HOOK(void, sync, void) {
    struct call call = on_path(AT_FDCWD, ".");
    REAL(sync)();
    NOTE(call, SyncFileSystem, 0);
}

HOOK(int, sync_file_range, int descriptor, off_t offset, off_t length, unsigned flags) {
    TRACE(on_descriptor(descriptor), REAL(sync_file_range)(descriptor, offset, length, flags), SyncRange,
          .offset = offset, .length = length, .flags = flags);
}

#define TRUNCATE(name)                                                                                       \
    HOOK(int, name, const char *path, off_t length) {                                                        \
        TRACE(on_path(AT_FDCWD, path), REAL(name)(path, length), Truncate, .length = length);                \
    }                                                                                                        \
    HOOK(int, f##name, int descriptor, off_t length) {                                                       \
        TRACE(on_descriptor(descriptor), REAL(f##name)(descriptor, length), Truncate, .length = length);     \
    }
WITH_64(TRUNCATE, truncate)

/* The functions named posix_ return the error, and leave errno alone. */
#define ALLOCATE(name)                                                                                       \
    HOOK(int, name, int descriptor, int mode, off_t offset, off_t length) {                                  \
        TRACE(on_descriptor(descriptor), REAL(name)(descriptor, mode, offset, length), Allocate,             \
              .offset = offset, .length = length, .mode = mode);                                             \
    }                                                                                                        \
    HOOK(int, posix_##name, int descriptor, off_t offset, off_t length) {                                    \
        struct call call = on_descriptor(descriptor);                                                        \
        int error = REAL(posix_##name)(descriptor, offset, length);                                          \
        NOTE(call, Allocate, .result = -error, .offset = offset, .length = length);                          \
        return error;                                                                                        \
    }
WITH_64(ALLOCATE, fallocate)

#define ADVISE(name)                                                                                         \
    HOOK(int, name, int descriptor, off_t offset, off_t length, int advice) {                                \
        struct call call = on_descriptor(descriptor);                                                        \
        int error = REAL(name)(descriptor, offset, length, advice);                                          \
        NOTE(call, Advise, .result = -error, .offset = offset, .length = length, .advice = advice);          \
        return error;                                                                                        \
    }
WITH_64(ADVISE, posix_fadvise)

HOOK(ssize_t, readahead, int descriptor, off_t offset, size_t length) {
    TRACE(on_descriptor(descriptor), REAL(readahead)(descriptor, offset, length), Advise, .offset = offset,
          .length = (int64_t)length, .advice = POSIX_FADV_WILLNEED);
}

HOOK(int, flock, int descriptor, int operation) {
    int kind = operation & LOCK_UN   ? LockKind_Unlock
               : operation & LOCK_EX ? LockKind_Exclusive
                                     : LockKind_Shared;
    TRACE(on_descriptor(descriptor), REAL(flock)(descriptor, operation), Lock, .kind = kind,
          .waits = !(operation & LOCK_NB), .whole_file = true);
}

static void note_lock(const struct call *call, int result, int kind, bool waits, struct flock range) {
    if (!call->start) return;
    int64_t offset = range.l_start + (range.l_len < 0 ? range.l_len : 0);
    if (range.l_whence == SEEK_CUR) offset += KERNEL(lseek, call->descriptor, 0, SEEK_CUR);
    NOTE(*call, Lock, outcome(result), kind, offset < 0 ? 0 : offset, labs(range.l_len), waits, false);
}

#define LOCK(name)                                                                                           \
    HOOK(int, name, int descriptor, int command, off_t length) {                                             \
        struct call call = on_descriptor(descriptor);                                                        \
        int result = REAL(name)(descriptor, command, length);                                                \
        int kind = command == F_ULOCK  ? LockKind_Unlock                                                     \
                   : command == F_TEST ? LockKind_Query                                                      \
                                       : LockKind_Exclusive;                                                 \
        note_lock(&call, result, kind, command == F_LOCK,                                                    \
                  (struct flock){.l_whence = SEEK_CUR, .l_len = length});                                    \
        return result;                                                                                       \
    }
WITH_64(LOCK, lockf)

static int control(int (*real)(int, int, ...), int descriptor, int command, void *argument) {
    enum { OFD_GETLK = 36, OFD_SETLK, OFD_SETLKW }; /* Old headers lack them. */
    bool asks = command == F_GETLK || command == OFD_GETLK,
         waits = command == F_SETLKW || command == OFD_SETLKW;
    bool locks = asks || waits || command == F_SETLK || command == OFD_SETLK;
    bool duplicates = command == F_DUPFD || command == F_DUPFD_CLOEXEC;
    struct call call = locks || duplicates ? on_descriptor(descriptor) : (struct call){0};
    int result = real(descriptor, command, argument);
    if (duplicates) note_duplicate(&call, result);
    if (command == F_SETFL && (intptr_t)argument & O_APPEND && tracing()) distrust_position(descriptor);
    if (locks && call.start && (result == 0 || errno == EAGAIN || errno == EACCES || errno == EINTR)) {
        const struct flock *range = argument;
        int kind = range->l_type == F_RDLCK   ? LockKind_Shared
                   : range->l_type == F_WRLCK ? LockKind_Exclusive
                                              : LockKind_Unlock;
        note_lock(&call, result, asks ? LockKind_Query : kind, waits, *range);
    }
    return result;
}

#define CONTROL(name)                                                                                        \
    HOOK(int, name, int descriptor, int command, ...) {                                                      \
        va_list rest;                                                                                        \
        va_start(rest, command);                                                                             \
        void *argument = va_arg(rest, void *);                                                               \
        va_end(rest);                                                                                        \
        return control(REAL(name), descriptor, command, argument);                                           \
    }
WITH_64(CONTROL, fcntl)
