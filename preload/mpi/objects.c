/* What we know of each of the library's handles: a hash table with chains. */
#include "calls.h"

#include <pthread.h>

struct entry {
    word handle;
    void *object;
    struct entry *next;
};

enum { BUCKET_BITS = 14 };
static struct entry *buckets[1 << BUCKET_BITS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct entry **bucket_of(word handle) {
    return &buckets[handle * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static struct entry **link_to(word handle) {
    struct entry **link = bucket_of(handle);
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    return link;
}

/* Libraries give one handle to all requests that are complete at once, so a handle may have several objects.
 * The newest is found first. */
void remember(word handle, void *object) {
    struct entry *entry = malloc(sizeof *entry);
    if (!entry) return note_unseen("lost_records");
    pthread_mutex_lock(&lock);
    *entry = (struct entry){handle, object, *bucket_of(handle)};
    *bucket_of(handle) = entry;
    pthread_mutex_unlock(&lock);
}

void *recall(word handle) {
    pthread_mutex_lock(&lock);
    struct entry *entry = *link_to(handle);
    void *object = entry ? entry->object : NULL;
    pthread_mutex_unlock(&lock);
    return object;
}

void *forget(word handle) {
    pthread_mutex_lock(&lock);
    struct entry **link = link_to(handle), *entry = *link;
    if (entry) *link = entry->next;
    pthread_mutex_unlock(&lock);
    void *object = entry ? entry->object : NULL;
    free(entry);
    return object;
}

uint64_t times_seen(uint64_t hash) {
    /* The top bit keeps this key apart from every handle. */
    word key = hash | 1ul << 63;
    uint64_t *count = recall(key);
    if (!count && (count = calloc(1, sizeof *count))) remember(key, count);
    return count ? __atomic_fetch_add(count, 1, __ATOMIC_RELAXED) : 0;
}
