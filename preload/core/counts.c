/* The kernel counts every read and write of a process. The packer holds that against the logs, and so learns
 * what went past the hooks. Transfers that the logs lack for good reason, as on pipes, are added up here. */
#include "../preload.h"

#include <link.h>
#include <sys/resource.h>

/* A process that is killed loses no more than these. */
enum { MOST_BYTES = 64 << 10, MOST_CALLS = 64 };

static struct Unlogged pending;
static bool has_ended;

#define TAKE(field) __atomic_exchange_n(&pending.field, 0, __ATOMIC_RELAXED)

void forget_counts(void) { pending = (struct Unlogged){0}, has_ended = false; }

void log_counts(void) {
    int64_t time = now();
    if (pending.calls) LOG(time, time, Unlogged, TAKE(read), TAKE(written), TAKE(calls));
}

void count_quietly(enum kind kind, int64_t result) {
    __atomic_fetch_add(kind == Kind_Read ? &pending.read : &pending.written, result > 0 ? result : 0,
                       __ATOMIC_RELAXED);
    __atomic_fetch_add(&pending.calls, 1, __ATOMIC_RELAXED);
}

void log_counts_if_large(void) {
    if (pending.read + pending.written >= MOST_BYTES) log_counts();
}

void count_unlogged(enum kind kind, int64_t result) {
    count_quietly(kind, result);
    if (!process.traced || self.muted) return;
    /* Streams are flushed after our destructor has run. */
    has_ended || pending.calls >= MOST_CALLS ? log_counts() : log_counts_if_large();
}

static int64_t number_after(const char *label, const char *text) {
    const char *found = strstr(text, label);
    return found ? atol(found + strlen(label)) : 0;
}

static int64_t system_time(int whose) {
    struct rusage usage = {0};
    KERNEL(getrusage, whose, &usage);
    return usage.ru_stime.tv_sec * 1000000000 + usage.ru_stime.tv_usec * 1000;
}

int64_t childrens_time(void) { return system_time(RUSAGE_CHILDREN); }

void log_kernels_counts(void) {
    char text[256] = "";
    long file = KERNEL(openat, AT_FDCWD, "/proc/self/io", O_RDONLY | O_CLOEXEC);
    long length = KERNEL(read, file, text, sizeof text - 1);
    KERNEL(close, file);
    log_counts();
    has_ended = true;
    int64_t time = now();
    if (length > 0)
        LOG(time, time, Counted, number_after("rchar:", text), number_after("wchar:", text),
            number_after("syscr:", text) + number_after("syscw:", text), system_time(RUSAGE_SELF),
            childrens_time());
}

/* The first object is the program. Go's linker signs it with a note. */
static int is_go(struct dl_phdr_info *object, size_t size, void *found) {
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        const void *notes = (const void *)(object->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_NOTE && memmem(notes, part->p_filesz, "\4\0\0\0Go\0", 8))
            *(bool *)found = true;
    }
    return 1;
}

void note_own_calls(void) {
    bool found = false;
    dl_iterate_phdr(is_go, &found);
    if (found) LOG(now(), now(), OwnCalls, 0);
}
