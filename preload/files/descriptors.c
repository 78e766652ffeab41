/* What each descriptor is. One that no hook saw opened is looked at when it is first used. */
#include "files.h"

#include <sys/stat.h>

/* An entry is one of these, or a handle above two flags. */
enum { UNKNOWN, CHANNEL, DEVICE };
enum { POSITION_UNKNOWN = 1, USED = 2, FLAG_BITS = 2 };

/* Only the pages that are used take memory. */
static uint32_t table[1 << 20];
static unsigned highest;

/* Handles only grow. Those below the first are a parent's, and those below the second are a child's too. */
static uint32_t next_handle = 1, first_own = 1, first_private = 1;

void disown_descriptors(void) { first_own = next_handle; }
void share_descriptors(void) { first_private = next_handle; }

static bool is_in_table(int descriptor) { return (unsigned)descriptor < COUNT(table) && !in_vfork_child(); }

static uint32_t look_up(int descriptor) {
    uint32_t entry =
        is_in_table(descriptor) ? __atomic_load_n(&table[descriptor], __ATOMIC_RELAXED) : UNKNOWN;
    return entry > DEVICE && entry >> FLAG_BITS < first_own ? UNKNOWN : entry;
}

static uint32_t enter(int descriptor, uint32_t entry) {
    if (!is_in_table(descriptor)) return entry;
    __atomic_store_n(&table[descriptor], entry, __ATOMIC_RELAXED);
    unsigned seen = highest;
    while (seen < (unsigned)descriptor &&
           !__atomic_compare_exchange_n(&highest, &seen, (unsigned)descriptor, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
    return entry;
}

void enter_channel(int descriptor) {
    if (is_in_table(descriptor)) forget_channel(descriptor);
    enter(descriptor, CHANNEL);
}

static uint32_t new_entry(bool position_unknown) {
    return __atomic_fetch_add(&next_handle, 1, __ATOMIC_RELAXED) << FLAG_BITS | position_unknown;
}

/* An open has just brought the size, and asking the server again would slow the job. But Lustre's open does
 * not bring it, and a size of 0 may mean the same elsewhere. */
static bool is_size_known(int descriptor, struct Open open, struct stat *file) {
    if (open.inherited || process.host_has_lustre || !recall_attributes(descriptor, file)) return false;
    return file->st_size || open.flags & (O_TRUNC | O_EXCL);
}

/* The kernel's name for the file has no links in it, whatever name the program used. */
__attribute__((noinline)) static uint32_t examine(int descriptor, int64_t start, struct Open open) {
    struct stat file = {0};
    if (!is_size_known(descriptor, open, &file) && KERNEL(fstat, descriptor, &file)) return UNKNOWN;
    if (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)) {
        if (self.status) self.status->in_call = false;
        /* Opening a named pipe waits for its other end. */
        if (start && S_ISFIFO(file.st_mode)) note_blocked(start, Obstacle_Channel);
        enter_channel(descriptor);
        return CHANNEL;
    }
    const char *path = PATH_ON_STACK(path_of_descriptor, descriptor);
    if (!path) note_unseen("unnamed_files");
    if (!path || !*path) return enter(descriptor, DEVICE);
    if (open.inherited) open.flags = KERNEL(fcntl, descriptor, F_GETFL);
    open.size = file.st_size;
    open.directory = S_ISDIR(file.st_mode);
    /* Our own look may have asked the storage, so a replay must not take it for computation. */
    int64_t end = now();
    uint32_t entry = new_entry(open.inherited || open.flags & O_APPEND);
    log_append(&(struct record){
        Kind_Open, entry >> FLAG_BITS, start ? start : end, end, &open, sizeof open, {path}});
    return enter(descriptor, entry);
}

void note_opened(const struct call *call, int descriptor, int flags, unsigned mode) {
    if (descriptor < 0) {
        NOTE(*call, Open, .result = -errno, .flags = flags, .mode = mode);
    } else if (call->start) {
        examine(descriptor, call->start, (struct Open){.flags = flags, .mode = mode});
    } else {
        enter(descriptor, UNKNOWN);
    }
}

static inline struct call begin(int descriptor, uint32_t entry, int64_t clock(void)) {
    uint32_t handle = entry >> FLAG_BITS;
    if (self.status && handle) before_call(descriptor, NULL);
    return (struct call){
        .start = handle             ? clock()
                 : entry == CHANNEL ? now()
                                    : 0,
        .handle = handle,
        .position_unknown = entry & POSITION_UNKNOWN || handle < first_private,
        .channel = entry == CHANNEL,
        .descriptor = descriptor,
    };
}

static uint32_t identify(int descriptor) {
    if (!tracing()) return UNKNOWN;
    uint32_t entry = look_up(descriptor);
    return entry == UNKNOWN ? examine(descriptor, 0, (struct Open){.inherited = true}) : entry;
}

static uint32_t if_file(uint32_t entry) { return entry > DEVICE ? entry : UNKNOWN; }

struct call on_transfer(int descriptor) { return begin(descriptor, identify(descriptor), quick_now); }

struct call on_descriptor(int descriptor) { return begin(descriptor, if_file(identify(descriptor)), now); }

/* Forgets it beforehand: once it is closed, another thread may be given its number. */
struct call on_closing(int descriptor) {
    uint32_t entry = tracing() ? look_up(descriptor) : UNKNOWN;
    if (entry == CHANNEL) note_closing(descriptor);
    if (is_in_table(descriptor) && table[descriptor]) enter(descriptor, UNKNOWN);
    return begin(descriptor, if_file(entry), now);
}

void forget_descriptors(unsigned first, unsigned last) {
    for (unsigned descriptor = first; descriptor <= last && descriptor <= highest; descriptor++) {
        struct call call = on_closing((int)descriptor);
        NOTE(call, Close, 0);
    }
}

void note_duplicate(const struct call *call, int descriptor) {
    if (descriptor < 0 || descriptor == call->descriptor) return;
    forget_descriptors((unsigned)descriptor, (unsigned)descriptor);
    if (!call->start || in_vfork_child()) return;
    struct call copy = *call;
    uint32_t entry = new_entry(call->position_unknown);
    copy.handle = entry >> FLAG_BITS;
    NOTE(copy, Duplicate, .original = call->handle);
    enter(descriptor, entry);
}

void distrust_position(int descriptor) {
    uint32_t entry = if_file(look_up(descriptor));
    if (entry) enter(descriptor, entry | POSITION_UNKNOWN);
}

bool is_first_use(int descriptor) {
    uint32_t entry = if_file(identify(descriptor));
    return entry && !(entry & USED) && enter(descriptor, entry | USED);
}
