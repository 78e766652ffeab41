/* Showing the watchdog whether this thread gets anywhere. */
#include "../preload.h"

#include <sys/mman.h>
#include <sys/stat.h>

/* A round of polling is a look for a file and at most so many calls, such as fstat, read and close. */
enum { CALLS_PER_LOOK = 5 };

static THREAD_LOCAL struct {
    uint64_t last, last_vain;
    int calls_left;
} looks;

static long open_status(int64_t thread) {
    char path[sizeof process.spool + 32];
    char *end = stpcpy(stpcpy(path, process.spool), "/threads");
    if (!KERNEL(mkdirat, AT_FDCWD, path, S_IRWXU)) KERNEL(fchmodat, AT_FDCWD, path, S_IRWXU);
    put_number(stpcpy(end, "/"), thread);
    long file = KERNEL(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file >= 0) KERNEL(fchmod, file, 0600);
    return file;
}

static void unmap_status(void) {
    struct thread_status *status = self.status;
    self.status = NULL;
    if (status) KERNEL(munmap, status, sizeof *status);
}

/* Decided when the program begins, before it can change its environment. */
static bool is_throttled_run(void) {
    static enum { UNDECIDED, ORDINARY, THROTTLED } run;
    if (run == UNDECIDED) {
        const char *watchdog = getenv(THROTTLE_VARIABLE);
        run = watchdog && strcmp(watchdog, "off") ? THROTTLED : ORDINARY;
    }
    return run == THROTTLED;
}

void map_status(void) {
    if (!is_throttled_run() || !process.traced) return;
    unmap_status(); /* After a fork it is the parent's. */
    forget_verdicts();
    long file = open_status(self.log.owner), place = -EIO;
    /* Its progress outlasts an exec. */
    struct thread_status fresh = {0};
    long kept = sizeof fresh.progress, rest = (long)sizeof fresh - kept;
    if (KERNEL(pwrite64, file, &fresh, rest, kept) == rest)
        place = KERNEL(mmap, NULL, sizeof fresh, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    KERNEL(close, file);
    if (!kernel_failed(place)) self.status = (struct thread_status *)place;
}

static uint64_t hash(const char *text, uint64_t value) {
    while (text && *text) value = (value ^ (uint8_t)*text++) * 0x100000001b3;
    return value;
}

static bool is_new_look(uint64_t look) {
    bool is_new = look != looks.last;
    looks.last = look;
    looks.calls_left = is_new ? 0 : CALLS_PER_LOOK;
    return is_new;
}

static bool ends_round(void) { return !looks.calls_left || !looks.calls_left--; }

static void note_failure(const char *path) {
    uint64_t look = hash(path, 0);
    self.status->is_polling = path && look == looks.last_vain;
    looks.last_vain = look;
}

/* A thread that fails, or looks at the same thing again, may be polling. */
static bool is_progress(const struct record *record) {
    const struct Read *call = record->fields; /* Each call on a file begins with its result. */
    bool on_file = record->kind >= Kind_Open && record->kind <= Kind_ReadLink;
    if (on_file && call->result < 0) return note_failure(record->texts[0]), false;
    switch (record->kind) {
    case Kind_Open:
    case Kind_Stat:
    case Kind_Access:
    case Kind_List:
        if (!record->texts[0]) return ends_round();
        self.status->is_polling = !is_new_look(hash(record->texts[0], 0));
        return !self.status->is_polling;
    case Kind_Spawn:
    case Kind_Join:
        return !self.status->is_polling;
    case Kind_Read:
        if (call->style != Style_Positional) return call->result > 0 && ends_round();
        return is_new_look((uint64_t)call->offset ^ (uint64_t)record->handle << 48);
    case Kind_Exchange: {
        const struct Exchange *exchange = record->fields;
        bool passes = exchange->verb == Verb_Put || exchange->verb == Verb_Take;
        return exchange->verb == Verb_Sleep || (passes && exchange->medium == Medium_Stream);
    }
    case Kind_Seek:
    case Kind_Lock:
    case Kind_Close:
    /* The watchdog sees status files come and go. */
    case Kind_Begin:
    case Kind_Exec:
    case Kind_ExecFailed:
    case Kind_End:
        return false;
    default:
        return true;
    }
}

void show_progress(const struct record *record) {
    self.status->in_call = false;
    if (is_progress(record)) {
        self.status->progress++;
        self.status->is_polling = false;
    }
    /* A process still flushes its streams after its end. */
    if (record->kind == Kind_End && !((const struct End *)record->fields)->whole_process) unmap_status();
    /* A child is watched from now on, although it may be a while before it runs any of our code. */
    int64_t child = record->kind == Kind_Spawn ? ((const struct Spawn *)record->fields)->pid : 0;
    if (child) KERNEL(close, open_status(child));
}
