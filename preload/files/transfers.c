/* Reading, writing and seeking. */
#include "files.h"

#include <sys/uio.h>

void note_transfer(const struct call *call, enum kind kind, int64_t offset, size_t length, ssize_t result,
                   int style) {
    int64_t moved = result > 0 ? result : 0;
    if (!call->handle) count_unlogged(kind, result);
    if (!call->start) return;
    if (call->channel) return note_passed(call, kind, length, result);
    int64_t end = quick_now();
    if (offset < 0 && call->position_unknown) offset = KERNEL(lseek, call->descriptor, 0, SEEK_CUR) - moved;
    struct Write fields = {outcome(result), offset, (int64_t)length, style};
    log_append(&(struct record){kind, call->handle, call->start, end, &fields, sizeof fields, {NULL}});
    if (process.host_has_lustre) note_layout(call);
}

#define TRANSFER(kind, real_call, offset, length)                                                            \
    struct call call = on_transfer(descriptor);                                                              \
    ssize_t result = real_call;                                                                              \
    note_transfer(&call, Kind_##kind, offset, length, result,                                                \
                  offset < 0 ? Style_Sequential : Style_Positional);                                         \
    return result

#define SEQUENTIAL(name, kind)                                                                               \
    HOOK(ssize_t, name, int descriptor, void *data, size_t length) {                                         \
        note_buffer(data, length, Kind_##kind == Kind_Read);                                                 \
        TRANSFER(kind, REAL_OR(name, (descriptor, data, length), KERNEL(name, descriptor, data, length)),    \
                 -1, length);                                                                                \
    }
SEQUENTIAL(read, Read)
SEQUENTIAL(write, Write)

#define POSITIONAL(name, kind)                                                                               \
    HOOK(ssize_t, name, int descriptor, void *data, size_t length, off_t offset) {                           \
        note_buffer(data, length, Kind_##kind == Kind_Read);                                                 \
        TRANSFER(kind, REAL(name)(descriptor, data, length, offset), offset, length);                        \
    }
WITH_64(POSITIONAL, pread, Read)
WITH_64(POSITIONAL, pwrite, Write)

HOOK(ssize_t, __read_chk, int descriptor, void *data, size_t length, size_t room) {
    TRANSFER(Read, REAL(__read_chk)(descriptor, data, length, room), -1, length);
}

#define FORTIFIED(name)                                                                                      \
    HOOK(ssize_t, name, int descriptor, void *data, size_t length, off_t offset, size_t room) {              \
        TRANSFER(Read, REAL(name)(descriptor, data, length, offset, room), offset, length);                  \
    }
FORTIFIED(__pread_chk)
FORTIFIED(__pread64_chk)

/* After a failure the vector may not be readable. */
static size_t total_length(const struct iovec *parts, int count, ssize_t result) {
    size_t length = 0;
    for (int i = 0; result >= 0 && i < count; i++) length += parts[i].iov_len;
    return length;
}

#define VECTOR(name, kind, offset, arguments, ...)                                                           \
    HOOK(ssize_t, name, int descriptor, const struct iovec *parts, int count, ##__VA_ARGS__) {               \
        TRANSFER(kind, REAL(name) arguments, offset, total_length(parts, count, result));                    \
    }
VECTOR(readv, Read, -1, (descriptor, parts, count))
VECTOR(writev, Write, -1, (descriptor, parts, count))
WITH_64(VECTOR, preadv, Read, at, (descriptor, parts, count, at), off_t at)
WITH_64(VECTOR, pwritev, Write, at, (descriptor, parts, count, at), off_t at)
VECTOR(preadv2, Read, at, (descriptor, parts, count, at, flags), off_t at, int flags)
VECTOR(preadv64v2, Read, at, (descriptor, parts, count, at, flags), off_t at, int flags)
VECTOR(pwritev2, Write, at, (descriptor, parts, count, at, flags), off_t at, int flags)
VECTOR(pwritev64v2, Write, at, (descriptor, parts, count, at, flags), off_t at, int flags)

/* The kernel has moved `offset` on by now. Callers ask for far more than there is, so the length is the
 * result. */
static void note_half(struct call *call, enum kind kind, const off_t *offset, ssize_t result) {
    size_t moved = result > 0 ? (size_t)result : 0;
    int64_t from = offset && result >= 0 ? *offset - result : -1;
    if (!offset) distrust_position(call->descriptor);
    call->position_unknown = true;
    note_transfer(call, kind, from, moved, result, Style_Copy);
}

#define COPY(real_call, from_offset, to_offset)                                                              \
    struct call reading = on_transfer(from), writing = on_transfer(to);                                      \
    ssize_t result = real_call;                                                                              \
    note_half(&reading, Kind_Read, from_offset, result);                                                     \
    note_half(&writing, Kind_Write, to_offset, result);                                                      \
    return result

#define SEND_FILE(name)                                                                                      \
    HOOK(ssize_t, name, int to, int from, off_t *offset, size_t length) {                                    \
        COPY(REAL(name)(to, from, offset, length), offset, NULL);                                            \
    }
WITH_64(SEND_FILE, sendfile)

#define COPY_RANGE(name)                                                                                     \
    HOOK(ssize_t, name, int from, off_t *from_offset, int to, off_t *to_offset, size_t length,               \
         unsigned flags) {                                                                                   \
        COPY(REAL(name)(from, from_offset, to, to_offset, length, flags), from_offset, to_offset);           \
    }
COPY_RANGE(copy_file_range)
COPY_RANGE(splice)

long copy_by_number(long number, const long a[6]) {
    int from = (int)a[0], to = (int)a[2];
    COPY(with_errno(system_call(number, a)), (off_t *)a[1], (off_t *)a[3]);
}

#define SEEK(name)                                                                                           \
    HOOK(off_t, name, int descriptor, off_t offset, int whence) {                                            \
        TRACE(on_descriptor(descriptor), REAL(name)(descriptor, offset, whence), Seek, .offset = offset,     \
              .whence = whence);                                                                             \
    }
WITH_64(SEEK, lseek)
