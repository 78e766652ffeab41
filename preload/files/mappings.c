/* Mappings of files. What goes through them shows only as page faults, which this host's sampler records from
 * outside. We tell it where to look, and the packer which file is there. */
#include "files.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/socket.h>

/* Old headers lack them. */
enum { POPULATE_READ = 22, POPULATE_WRITE = 23 };
/* Smaller buffers are not worth a record. */
enum { SMALLEST_BUFFER = 4096 };

/* The addresses between which the process has sampled mappings. */
static uintptr_t lowest = UINTPTR_MAX, highest;
static bool may_write, is_scanned;

/* Another rank may still be starting this host's collector, which runs the sampler. */
static int64_t patience;

void expect_sampler(void) { patience = INT64_C(5000000000); }

static bool may_be_mapped(const void *address, size_t length) {
    return (uintptr_t)address < highest && (uintptr_t)address + length > lowest && tracing();
}

/* Returns once the sampler watches all our threads, and has taken in their faults so far. */
static int ask_sampler(struct Watch request, const char *path) {
    request.pid = process.pid;
    char answer = Sampling_Refused;
    long line = KERNEL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC);
    if (line >= 0 && !connect_in_spool(line, "faults", patience) &&
        KERNEL(sendto, line, &request, sizeof request, MSG_NOSIGNAL) == sizeof request &&
        KERNEL(sendto, line, path, strlen(path) + 1, MSG_NOSIGNAL) > 0) {
        while (KERNEL(recvfrom, line, &answer, 1) == -EINTR) {
        }
    }
    KERNEL(close, line);
    patience = 0;
    if (answer == Sampling_Events || answer == Sampling_Scans) is_scanned = answer == Sampling_Scans;
    return answer;
}

static int watch(struct Watch request, const char *path) {
    int answer = ask_sampler(request, path);
    if (answer != Sampling_Events && answer != Sampling_Scans) return answer;
    uintptr_t start = (uintptr_t)request.address, end = start + (uintptr_t)request.length;
    while (lowest > start) __sync_bool_compare_and_swap(&lowest, lowest, start < lowest ? start : lowest);
    while (highest < end) __sync_bool_compare_and_swap(&highest, highest, end > highest ? end : highest);
    may_write |= request.writable;
    return answer;
}

void sample_new_thread(void) {
    if (highest && ask_sampler((struct Watch){0}, "") == Sampling_Refused) note_unseen("lost_faults");
}

/* What the sampler goes by ends with the thread: the count that tells writes from reads, and the page table.
 */
void settle_faults(void) {
    if (may_write || is_scanned) ask_sampler((struct Watch){0}, "");
}

/* The time at which a change of these addresses starts, or 0 if it is not to be recorded. */
static int64_t before(int change, const void *address, size_t length) {
    if (!may_be_mapped(address, length) || (is_scanned && change == Change_Touch)) return 0;
    if (is_scanned && (change == Change_Unmap || change == Change_Move)) {
        ask_sampler((struct Watch){.address = (intptr_t)address, .length = (int64_t)length, .ends = 1}, "");
    } else if (change != Change_Touch) {
        settle_faults();
    }
    return now();
}

static void note_range(int64_t start, int change, const void *address, size_t length, int64_t value) {
    LOG(start, now(), Range, change, (intptr_t)address, (int64_t)length, value);
}

/* Faults that the kernel itself takes have no event. */
void note_buffer(const void *data, size_t length, bool is_filled) {
    if (length >= SMALLEST_BUFFER && before(Change_Touch, data, length))
        note_range(now(), Change_Touch, data, length, is_filled);
}

static void note_mapping(const struct call *call, void *address, struct Map map, int flags) {
    map.mapped = now();
    if (address != MAP_FAILED) {
        const char *path = PATH_ON_STACK(path_of_descriptor, call->descriptor);
        map.address = (intptr_t)address;
        map.sampling =
            watch((struct Watch){0, map.address, map.length, map.offset, map.writable, 0}, path ? path : "");
    }
    struct record record = {.kind = Kind_Map, .fields = &map, .field_bytes = sizeof map};
    note_call(call, &record);
    if (map.sampling == Sampling_Events && flags & (MAP_POPULATE | MAP_LOCKED))
        note_range(now(), Change_Touch, address, (size_t)map.length, false);
}

#define MAP(name)                                                                                            \
    HOOK(void *, name, void *at, size_t length, int protection, int flags, int descriptor, off_t offset) {   \
        struct call call = flags & MAP_ANONYMOUS ? (struct call){0} : on_descriptor(descriptor);             \
        void *address = REAL_OR(name, (at, length, protection, flags, descriptor, offset),                   \
                                KERNEL(mmap, at, length, protection, flags, descriptor, offset));            \
        bool worked = address != MAP_FAILED, writable = protection & PROT_WRITE && flags & MAP_SHARED;       \
        if (worked && flags & MAP_FIXED && may_be_mapped(address, length))                                   \
            note_range(now(), Change_Unmap, address, length, 0);                                             \
        if (worked && !(flags & MAP_ANONYMOUS)) note_ring_mapped(descriptor, offset, address);               \
        if (call.start)                                                                                      \
            note_mapping(&call, address,                                                                     \
                         (struct Map){worked ? 0 : -errno, offset, (int64_t)length, writable, 0,             \
                                      Sampling_Needless, 0},                                                 \
                         flags);                                                                             \
        return address;                                                                                      \
    }
WITH_64(MAP, mmap)

/* The whole body of a hook that changes a range of addresses. */
#define CHANGE(real_call, change, value)                                                                     \
    int64_t start = before(change, address, length);                                                         \
    int result = real_call;                                                                                  \
    if (start && !result) note_range(start, change, address, length, value);                                 \
    return result

HOOK(int, munmap, void *address, size_t length) {
    if (address) note_rings_unmapped(address);
    CHANGE(REAL_OR(munmap, (address, length), KERNEL(munmap, address, length)), Change_Unmap, 0);
}

HOOK(int, madvise, void *address, size_t length, int advice) {
    bool touches = advice == POPULATE_READ || advice == POPULATE_WRITE;
    CHANGE(REAL_OR(madvise, (address, length, advice), KERNEL(madvise, address, length, advice)),
           touches ? Change_Touch : Change_Advise, touches ? advice == POPULATE_WRITE : advice);
}

/* Its advice has madvise's numbers, but it ignores DONTNEED. */
HOOK(int, posix_madvise, void *address, size_t length, int advice) {
    if (advice == POSIX_MADV_DONTNEED) return REAL(posix_madvise)(address, length, advice);
    CHANGE(REAL(posix_madvise)(address, length, advice), Change_Advise, advice);
}

HOOK(int, mlock, const void *address, size_t length) {
    CHANGE(REAL(mlock)(address, length), Change_Touch, false);
}

HOOK(int, msync, void *address, size_t length, int flags) {
    if (!(flags & MS_SYNC)) return REAL(msync)(address, length, flags);
    CHANGE(REAL(msync)(address, length, flags), Change_Sync, 0);
}

HOOK(void *, mremap, void *address, size_t length, size_t new_length, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wanted = va_arg(rest, void *);
    va_end(rest);
    int64_t start = before(Change_Move, address, length);
    void *moved = REAL_OR(mremap, (address, length, new_length, flags, wanted),
                          KERNEL(mremap, address, length, new_length, flags, wanted));
    if (!start || moved == MAP_FAILED) return moved;
    watch((struct Watch){.address = (intptr_t)moved, .length = (int64_t)new_length, .writable = may_write},
          "");
    note_range(start, Change_Move, address, new_length, (intptr_t)moved);
    return moved;
}
