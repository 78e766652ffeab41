#include "rings.h"

/* The start of struct io_uring_sqe, and of struct io_uring_cqe. */
struct request_entry {
    uint8_t code, flags;
    uint16_t priority;
    int32_t descriptor;
    int64_t offset;
    uint64_t address;
    uint32_t length, options;
    int64_t token;
};
struct completion_entry {
    int64_t token;
};
enum { REQUEST_BYTES = 64, COMPLETION_BYTES = 16, REGISTERED_FILE = 1, DATA_ONLY = 1 };

/* clang-format off */
enum {
    READV = 1, WRITEV, FSYNC, READ_FIXED, WRITE_FIXED, SYNC_FILE_RANGE = 8, FALLOCATE = 17, OPENAT, CLOSE,
    STATX = 21, READ, WRITE, OPENAT2 = 28, SPLICE = 30, RENAMEAT = 35, LINKAT = 39, FTRUNCATE = 55,
    READV_FIXED = 60, WRITEV_FIXED,
};
/* clang-format on */

static struct ring rings[1024];
static unsigned rings_used;

struct ring *ring_with(const unsigned *completions_head) {
    for (unsigned i = 0; i < rings_used && i < COUNT(rings); i++)
        if (rings[i].completions.head == completions_head) return &rings[i];
    unsigned place = __atomic_fetch_add(&rings_used, 1, __ATOMIC_RELAXED);
    if (place >= COUNT(rings)) return NULL;
    rings[place].completions.head = completions_head;
    return &rings[place];
}

static int operation_of(const struct request_entry *entry) {
    switch (entry->code) {
    case READ:
    case READV:
    case READ_FIXED:
    case READV_FIXED:
        return Operation_Read;
    case WRITE:
    case WRITEV:
    case WRITE_FIXED:
    case WRITEV_FIXED:
        return Operation_Write;
    case FSYNC:
        return entry->options & DATA_ONLY ? Operation_SyncData : Operation_Sync;
    case SYNC_FILE_RANGE:
    case FALLOCATE:
    case OPENAT:
    case OPENAT2:
    case STATX:
    case SPLICE:
    case RENAMEAT ... LINKAT:
    case FTRUNCATE:
        return Operation_Unrecorded;
    default:
        return Operation_Other;
    }
}

void note_entry(struct ring *ring, unsigned index) {
    size_t bytes = REQUEST_BYTES << !!(ring->flags & SETUP_LONG_REQUESTS);
    const struct request_entry *entry =
        (const void *)(ring->requests.entries + index % ring->requests.count * bytes);
    int code = entry->code, operation = operation_of(entry);
    bool is_vector = code == READV || code == WRITEV || code == READV_FIXED || code == WRITEV_FIXED;
    bool has_file = operation != Operation_Other && operation != Operation_Unrecorded;
    if (code == CLOSE && entry->descriptor > 0)
        forget_descriptors((unsigned)entry->descriptor, (unsigned)entry->descriptor);
    note_request(has_file ? entry->descriptor : -1,
                 (struct Request){(intptr_t)ring, entry->token, operation, entry->offset,
                                  is_vector ? vector_length(entry->address, entry->length) : entry->length,
                                  Style_Uring, entry->flags & REGISTERED_FILE ? entry->descriptor : -1});
    ring->submitted++;
}

void note_registered(const struct ring *ring, unsigned first_slot, const int *descriptors, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        if (descriptors[i] < 0) continue;
        uint32_t handle = on_descriptor(descriptors[i]).handle;
        int64_t time = now();
        log_append(&(struct record){
            .handle = handle, .start = time, .end = time, FIELDS(Register, (intptr_t)ring, first_slot + i)});
    }
}

static int64_t token_at(const struct ring *ring, unsigned place) {
    size_t bytes = COMPLETION_BYTES << !!(ring->flags & SETUP_LONG_COMPLETIONS);
    return ((const struct completion_entry *)(ring->completions.entries +
                                              place % ring->completions.count * bytes))
        ->token;
}

static bool is_before(unsigned place, unsigned other) { return (int)(place - other) < 0; }

/* Gives the caller the completions up to `end` that no other thread has logged, and returns the first. */
static unsigned claim(struct ring *ring, unsigned end) {
    unsigned first = ring->logged;
    while (is_before(first, end) && !__atomic_compare_exchange_n(&ring->logged, &first, end, false,
                                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return first;
}

/* Logs the completions that the program has taken since its last call. If they were there already when that
 * call ended, nothing shows when it took them, and most programs do so at once. */
void before_entering(struct ring *ring) {
    unsigned head = *ring->completions.head;
    /* A new ring in the place of an old one. */
    if (is_before(__atomic_load_n(ring->completions.tail, __ATOMIC_ACQUIRE), ring->logged))
        ring->logged = ring->ready = head;
    unsigned first = claim(ring, head);
    int64_t time = is_before(first, ring->ready) ? ring->left_at : now();
    for (unsigned place = first; is_before(place, head); place++)
        note_completion(
            time, time,
            (struct Completion){(intptr_t)ring, token_at(ring, place), place == first && !ring->has_waited});
}

/* The call has waited until `wanted` completions were there. */
void after_entering(struct ring *ring, int64_t start, bool has_submitted, unsigned wanted) {
    unsigned head = *ring->completions.head, tail = __atomic_load_n(ring->completions.tail, __ATOMIC_ACQUIRE);
    if (tail - head < wanted) wanted = tail - head;
    unsigned first = claim(ring, head + wanted);
    ring->has_waited = is_before(first, head + wanted);
    int64_t since = ring->has_waited && !has_submitted ? polling_since(start) : start, end = now();
    if (has_submitted) LOG(start, ring->has_waited ? start : end, Submitted, .accepted = INT64_MAX);
    if (!has_submitted && !ring->has_waited) poll_failed(start);
    for (unsigned place = first; is_before(place, head + wanted); place++)
        note_completion(place == first ? since : end, end,
                        (struct Completion){(intptr_t)ring, token_at(ring, place), true});
    ring->ready = tail, ring->left_at = end;
}
