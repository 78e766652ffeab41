/* io_uring without liburing: the program makes the system calls, and maps the rings itself. */
#include "rings.h"

#include <sys/mman.h>

/* struct io_uring_params. The offsets are from the start of each ring's mapping. */
struct parameters {
    uint32_t requests, completions, flags, poller[2], features, reserved[4];
    struct {
        uint32_t head, tail, mask, count, flags, dropped, array, rest[3];
    } request_offsets;
    struct {
        uint32_t head, tail, mask, count, overflow, entries, rest[4];
    } completion_offsets;
};
enum { MAP_REQUESTS = 0, MAP_COMPLETIONS = 0x8000000, MAP_ENTRIES = 0x10000000 };
enum { SETUP_NO_ARRAY = 1 << 16, FEATURE_ONE_MAPPING = 1, ENTER_WAITS = 1, REGISTER_FILES = 2 };

static struct own_ring {
    /* Zero if the place is free. */
    int64_t owner;
    int descriptor;
    struct parameters parameters;
    char *requests, *completions, *entries;
    struct ring *ring;
} own_rings[256];
static unsigned places_used;

static struct own_ring *find(int descriptor) {
    for (struct own_ring *own = own_rings; own < own_rings + places_used; own++)
        if (own->owner == process.pid && own->descriptor == descriptor) return own;
    return NULL;
}

static void add(int descriptor, const struct parameters *parameters) {
    struct own_ring *closed = find(descriptor);
    if (closed) closed->descriptor = -1;
    for (unsigned place = 0; place < COUNT(own_rings); place++) {
        if (!__sync_bool_compare_and_swap(&own_rings[place].owner, 0, -1)) continue;
        own_rings[place] = (struct own_ring){process.pid, descriptor, *parameters, NULL, NULL, NULL, NULL};
        while (places_used <= place) __sync_bool_compare_and_swap(&places_used, places_used, place + 1);
        return;
    }
    note_unseen("kernel_queues");
}

void note_ring_mapped(int descriptor, int64_t offset, char *address) {
    struct own_ring *own = find(descriptor);
    if (!own || own->ring) return;
    const struct parameters *given = &own->parameters;
    if (offset == MAP_REQUESTS) own->requests = address;
    if (offset == MAP_ENTRIES) own->entries = address;
    if (offset == (given->features & FEATURE_ONE_MAPPING ? MAP_REQUESTS : MAP_COMPLETIONS))
        own->completions = address;
    if (!own->requests || !own->entries || !own->completions) return;
    const unsigned *head = (unsigned *)(own->completions + given->completion_offsets.head);
    if (!(own->ring = ring_with(head))) return note_unseen("kernel_queues");
    *own->ring = (struct ring){
        .flags = given->flags,
        .requests = {(unsigned *)(own->requests + given->request_offsets.head),
                     (unsigned *)(own->requests + given->request_offsets.tail), own->entries,
                     given->requests},
        .completions = {head, (unsigned *)(own->completions + given->completion_offsets.tail),
                        own->completions + given->completion_offsets.entries, given->completions},
    };
}

/* The kernel's count of requests shows whether any went past us. A null `address` stands for all rings. */
void note_rings_unmapped(const char *address) {
    for (struct own_ring *own = own_rings; own < own_rings + places_used; own++) {
        if (own->owner != process.pid || (address && address != own->requests)) continue;
        bool is_mapped = own->ring && !KERNEL(msync, own->requests, 1, MS_ASYNC);
        int missed = is_mapped ? (int)(*own->ring->requests.head - own->ring->submitted) : 0;
        if (missed > 0) LOG_TEXT(now(), "kernel_queues", Unseen, .calls = missed);
        own->owner = 0;
    }
}

static long enter(const struct own_ring *own, const long a[6]) {
    struct ring *ring = own->ring;
    before_entering(ring);
    const unsigned *array = (unsigned *)(own->requests + own->parameters.request_offsets.array);
    unsigned head = *ring->requests.head, count = *ring->requests.tail - head;
    if ((unsigned)a[1] < count) count = (unsigned)a[1];
    for (unsigned place = head; place != head + count; place++)
        note_entry(ring, ring->flags & SETUP_NO_ARRAY ? place : array[place % ring->requests.count]);
    int64_t start = now();
    long result = system_call(IO_URING_ENTER, a);
    after_entering(ring, start, count, a[3] & ENTER_WAITS ? (unsigned)a[2] : 0);
    return result;
}

long uring_system_call(long number, const long a[6]) {
    const struct own_ring *own = number != IO_URING_SETUP && tracing_queues() ? find((int)a[0]) : NULL;
    /* A thread of the kernel's takes the requests from such a ring, before we could. */
    bool is_followed = own && own->ring && !(own->ring->flags & SETUP_KERNEL_POLLS);
    if (is_followed && number == IO_URING_ENTER) return enter(own, a);
    long result = system_call(number, a);
    if (result >= 0 && number == IO_URING_SETUP && tracing())
        add((int)result, (const struct parameters *)a[1]);
    if (result >= 0 && is_followed && (unsigned)a[1] == REGISTER_FILES)
        note_registered(own->ring, 0, (const int *)a[2], (unsigned)a[3]);
    return result;
}
