/* Which uses of semaphores and mutexes are recorded. Most locks are of no interest, and some are taken
 * millions of times a second. */
#include "channels.h"

enum {
    SLOTS = 1 << 16,
    /* An object is in one of so many slots in a row. */
    CHOICES = 4,
    /* So much is recorded of a lock that only one thread uses, in case another is about to. */
    FIRST_USES = 5,
    /* An object is hot, and no longer recorded, once so many uses came this many nanoseconds apart. */
    COUNTED_USES = 1 << 17,
    HOT_INTERVAL = 10000,
};

/* Threads race for the fields of a slot. That can cost a record, and never more. The addresses lie apart, as
 * every use of any mutex searches them. */
static const void *addresses[SLOTS + CHOICES];
static struct object objects[SLOTS + CHOICES];

/* Neighbours stay neighbours, so that few of the table's pages are touched. */
static size_t first_choice(const void *address) {
    uintptr_t number = (uintptr_t)address;
    return ((number >> 5) + (number >> 21) * 0x9e37) % SLOTS;
}

struct object *find_object(const void *address) {
    for (size_t first = first_choice(address), slot = first; slot < first + CHOICES; slot++)
        if (__atomic_load_n(&addresses[slot], __ATOMIC_RELAXED) == address) return &objects[slot];
    return NULL;
}

/* Nothing tells us that a mutex is gone, so a full row gives up one that is a single process's. */
static struct object *claim_slot(const void *address) {
    struct object *spare = NULL;
    for (size_t first = first_choice(address), slot = first; slot < first + CHOICES; slot++) {
        const void *found = __sync_val_compare_and_swap(&addresses[slot], NULL, address);
        struct object *object = &objects[slot];
        if (!found || found == address) return object;
        if (object->process && (!spare || object->counted < spare->counted)) spare = object;
    }
    if (spare) __atomic_store_n(&addresses[spare - objects], address, __ATOMIC_RELAXED);
    return spare;
}

struct object *watch_object(const void *address, uint64_t number, int medium, bool across_processes) {
    struct object *object = find_object(address);
    if (!object && !(object = claim_slot(address))) return NULL;
    int32_t owner = across_processes ? 0 : (int32_t)process.pid;
    *object = (struct object){
        .channel = mix(on_this_host(number), (uint64_t)owner),
        .counted = now(),
        .process = owner,
        .user = medium == Medium_Lock && owner ? (int32_t)self.log.owner : 0,
        .medium = (uint8_t)medium,
    };
    return object;
}

void forget_object(const void *address) {
    struct object *object = find_object(address);
    if (object) __atomic_store_n(&addresses[object - objects], NULL, __ATOMIC_RELAXED);
}

bool is_worth_recording(struct object *object) {
    if (!object || object->is_hot) return false;
    if (object->process && object->process != process.pid) /* The child of a fork has a copy of its own. */
        watch_object(addresses[object - objects], object->channel, object->medium, false);
    if (object->user == self.log.owner)
        return process.has_threads && object->uses < FIRST_USES && ++object->uses;
    object->user = 0;
    if (++object->uses % COUNTED_USES == 0) {
        int64_t time = now();
        object->is_hot = time - object->counted < (int64_t)COUNTED_USES * HOT_INTERVAL;
        object->counted = time;
    }
    return true;
}

void note_use_of(struct object *object, int64_t start, int verb, int64_t amount) {
    /* A lock with a condition is a queue or the like, whose every use counts. */
    if (object && verb != Verb_Put && verb != Verb_Take) object->user = 0;
    if (is_worth_recording(object)) {
        int64_t end = now();
        note_exchange(start ? start : end, end, object->channel, object->medium, verb, amount);
    } else if (start && verb != Verb_Timeout) {
        note_blocked(start, Obstacle_Thread);
    }
}
