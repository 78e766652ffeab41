#include "../preload.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Most threads write little, so windows start small. The step is a multiple of every page size. */
enum { WORD = sizeof(int64_t), WINDOW_STEP = 64 << 10, FIRST_WINDOW = 16 << 10, LARGEST_WINDOW = 1 << 20 };

#define BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* The sticky bit on the spool says that records were lost. Setting it needs neither space nor a descriptor.
 */
static void mark_loss(void) { KERNEL(fchmodat, AT_FDCWD, process.spool, S_ISVTX | S_IRWXU); }

/* Of the layout's words without their spaces. The worker computes the same. */
uint32_t layout_hash(void) {
#define RECORD(...) #__VA_ARGS__ ";"
#define CHOICE RECORD
    static const char LAYOUT[] =
#include "../records.def"
        ;
    uint32_t hash = 0;
    for (const char *next = LAYOUT; *next; next++)
        if (*next != ' ') hash = hash * 31 + (uint8_t)*next;
    return hash;
}

static long open_file(const struct log *log) {
    char path[strlen(process.spool) + 64];
    char *end = put_number(stpcpy(stpcpy(path, process.spool), "/"), log->birth);
    end = put_number(stpcpy(end, "-"), log->owner);
    strcpy(put_number(stpcpy(end, "-"), process.layout), ".raw");
    long file = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    /* The program's umask must not lock us out. */
    if (file >= 0 && !log->offset) KERNEL(fchmod, file, 0600);
    return file;
}

/* Going beyond the limit would raise SIGXFSZ. */
static bool may_grow_to(int64_t bytes) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return (rlim_t)bytes <= limit.rlim_cur;
}

static long write_at(long file, const void *data, int64_t bytes, int64_t offset) {
    long written = KERNEL(pwrite64, file, data, bytes, offset);
    count_quietly(Kind_Write, written);
    return written;
}

/* A store to a page that has no space behind it would raise SIGBUS. Writing zeros reserves the space on every
 * file system, and is the cheapest way to fill the page cache. */
static bool reserve(long file, int64_t from, int64_t to) {
    static char zeros[WINDOW_STEP];
    while (from < to) {
        long written = write_at(file, zeros, to - from < WINDOW_STEP ? to - from : WINDOW_STEP, from);
        if (written <= 0) return false;
        from += written;
    }
    return true;
}

static void unmap(struct log *log) {
    if (!log->window) return;
    KERNEL(munmap, log->window, log->window_bytes);
    log->offset += (char *)log->next - log->window;
    log->window = NULL;
    log->next = log->limit = NULL;
}

static void map(struct log *log, long file, size_t needed) {
    int64_t start = log->offset - log->offset % WINDOW_STEP;
    int64_t room = log->offset < LARGEST_WINDOW ? log->offset + FIRST_WINDOW : LARGEST_WINDOW;
    int64_t end = log->offset + room;
    if ((size_t)room < needed || !may_grow_to(end) || !reserve(file, log->offset, end)) return;
    long window = KERNEL(mmap, NULL, end - start, PROT_READ | PROT_WRITE, MAP_SHARED, file, start);
    log->unmappable = kernel_failed(window);
    if (log->unmappable) return;
    enum { POPULATE_WRITE = 23 }; /* One call instead of a fault for each page, since Linux 5.14. */
    if (room == LARGEST_WINDOW) KERNEL(madvise, window, end - start, POPULATE_WRITE);
    log->window = (char *)window;
    log->window_bytes = (size_t)(end - start);
    log->next = (int64_t *)(log->window + (log->offset - start));
    log->limit = (int64_t *)(log->window + log->window_bytes);
    log->offset = start;
}

static size_t words_in(const struct record *record) {
    size_t bytes = record->field_bytes;
    for (size_t i = 0; i < 2 && record->texts[i]; i++) bytes += strlen(record->texts[i]) + 1;
    return HEAD_WORDS + (bytes + WORD - 1) / WORD;
}

/* The first word comes last, so that a process killed halfway leaves no half record. */
static inline void encode(const struct record *record, int64_t *place, size_t words) {
    const int64_t *fields = record->fields;
    place[1] = record->start;
    place[2] = record->end;
    for (size_t i = 0; i < record->field_bytes / WORD; i++)
        ((volatile int64_t *)place)[HEAD_WORDS + i] = fields[i];
    char *text = (char *)(place + HEAD_WORDS) + record->field_bytes;
    for (size_t i = 0; i < 2 && record->texts[i]; i++) text = stpcpy(text, record->texts[i]) + 1;
    uint64_t head = record->kind | words << 8 | (uint64_t)record->handle << 32;
    __atomic_store_n(place, (int64_t)head, __ATOMIC_RELEASE);
}

static bool fits(const struct log *log, size_t words) { return (size_t)(log->limit - log->next) >= words; }

/* Moves the window on. Where files cannot be mapped, it writes the record instead. */
static void grow(struct log *log, const int64_t *encoded, int64_t bytes) {
    /* This takes long enough for handlers to write more than can be deferred. */
    uint64_t all_signals = UINT64_MAX, blocked;
    KERNEL(rt_sigprocmask, SIG_BLOCK, &all_signals, &blocked, sizeof blocked);
    unmap(log);
    long file = open_file(log);
    if (file >= 0 && !log->unmappable) map(log, file, (size_t)bytes);
    if (log->unmappable && may_grow_to(log->offset + bytes) &&
        write_at(file, encoded, bytes, log->offset) == bytes) {
        log->offset += bytes;
    } else if (!log->window) {
        log->failed = true;
        mark_loss();
    }
    KERNEL(close, file);
    log_counts_if_large();
    KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
}

static void append_encoded(struct log *log, const int64_t *encoded, size_t words) {
    size_t bytes = words * WORD;
    if (!fits(log, words) && !log->failed) grow(log, encoded, (int64_t)bytes);
    if (!fits(log, words)) return;
    memcpy(log->next + 1, encoded + 1, bytes - WORD);
    __atomic_store_n(log->next, encoded[0], __ATOMIC_RELEASE);
    log->next += words;
}

__attribute__((noinline)) static void append_slowly(struct log *log, const struct record *record,
                                                    size_t words) {
    int64_t encoded[words];
    encoded[words - 1] = 0;
    encode(record, encoded, words);
    append_encoded(log, encoded, words);
}

static void defer(struct log *log, const struct record *record, size_t words) {
    size_t taken = __atomic_fetch_add(&log->deferred_words, words, __ATOMIC_RELAXED);
    if (taken + words <= DEFERRED_WORDS) return encode(record, log->deferred + taken, words);
    log->deferred_words = taken;
    mark_loss();
}

static void append_deferred(struct log *log) {
    size_t done = 0, expected;
    do {
        while (done < log->deferred_words) {
            size_t words = (uint32_t)log->deferred[done] >> 8;
            append_encoded(log, log->deferred + done, words);
            done += words;
        }
        expected = done;
    } while (!__atomic_compare_exchange_n(&log->deferred_words, &expected, 0, false, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
}

static inline void append(struct log *log, const struct record *record) {
    size_t words = words_in(record);
    if (!fits(log, words)) return append_slowly(log, record, words);
    encode(record, log->next, words);
    log->next += words;
}

static bool is_whole_transfer(const struct record *record) {
    const struct Write *call = record->fields;
    bool is_transfer = record->kind == Kind_Read || record->kind == Kind_Write;
    return is_transfer && call->result >= 0 && call->result == call->length;
}

static void append_whole_transfer(struct log *log, const struct record *record) {
    const struct Write *call = record->fields;
    struct WholeWrite fields = {call->offset, call->length << 8 | call->style};
    enum kind kind = record->kind == Kind_Read ? Kind_WholeRead : Kind_WholeWrite;
    struct record brief = {kind, record->handle, record->start, record->end, &fields, sizeof fields, {NULL}};
    append(log, &brief);
}

void log_append(const struct record *record) {
    struct log *log = &self.log;
    if (log->busy) return defer(log, record, words_in(record));
    if (!log->birth) begin_thread(Cause_Thread);
    if (self.status) show_progress(record);
    log->busy = true;
    BARRIER();
    if (is_whole_transfer(record)) {
        append_whole_transfer(log, record);
    } else {
        append(log, record);
    }
    BARRIER();
    log->busy = false;
    while (log->deferred_words) {
        log->busy = true;
        append_deferred(log);
        log->busy = false;
    }
}

void log_release(void) {
    self.log.busy = true;
    BARRIER();
    unmap(&self.log);
    self.log.unmappable = true; /* Nothing would unmap another window. */
    BARRIER();
    self.log.busy = false;
}

void log_forget(void) {
    unmap(&self.log);
    memset(&self.log, 0, sizeof self.log);
}
