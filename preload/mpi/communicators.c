/* Gives a communicator the same number on all its members, without a message between them.
 *
 * The number is a hash of who the members are, and of how many communicators with just those members came
 * before. Making one is collective, so all the members count alike. */
#include "calls.h"

int world_rank;
static word world_group;
static uint64_t world_id;

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) + 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

void note_world(void) {
    int ranks = 0;
    PMPI(Comm_rank, abi.MPI_COMM_WORLD, &world_rank);
    PMPI(Comm_size, abi.MPI_COMM_WORLD, &ranks);
    PMPI(Comm_group, abi.MPI_COMM_WORLD, &world_group);
    world_id = mix((uint64_t)process.job, ranks == 1 ? (uint64_t)now() : 0);
    int64_t time = now();
    LOG(time, time, World, world_rank, ranks);
}

/* Fills in the members' ranks in the world, frees the group, and returns a hash of them. */
static uint64_t translate(word group, int size, int *in_world, int *scratch) {
    for (int member = 0; member < size; member++) scratch[member] = member;
    PMPI(Group_translate_ranks, group, size, scratch, world_group, in_world);
    PMPI(Group_free, (word)&group);
    uint64_t hash = world_id;
    for (int member = 0; member < size; member++) hash = mix(hash, (uint64_t)in_world[member]);
    return hash;
}

static int64_t number_after(uint64_t ancestry) {
    /* The top bit keeps this key apart from every handle. */
    word key = ancestry | 1ul << 63;
    uint64_t *count = recall(key);
    if (!count && (count = calloc(1, sizeof *count))) remember(key, count);
    return (int64_t)mix(ancestry, count ? __atomic_fetch_add(count, 1, __ATOMIC_RELAXED) : 0);
}

static struct communicator *describe(word handle) {
    int is_inter = 0, member = 0, size = 0;
    word local = 0, remote = 0;
    PMPI(Comm_test_inter, handle, &is_inter);
    PMPI(Comm_rank, handle, &member);
    PMPI(Comm_size, handle, &size);
    int peers = size;
    if (is_inter) PMPI(Comm_remote_size, handle, &peers);
    size_t room = (size_t)(size > peers ? size : peers) * sizeof(int);
    struct communicator *made = malloc(sizeof *made + room);
    int *scratch = malloc(room);
    if (!made || !scratch) {
        note_unseen("lost_records");
        free(made), free(scratch);
        return NULL;
    }
    PMPI(Comm_group, handle, &local);
    uint64_t members = translate(local, size, made->world_rank_of_peer, scratch);
    if (is_inter) {
        PMPI(Comm_remote_group, handle, &remote);
        uint64_t others = translate(remote, peers, made->world_rank_of_peer, scratch);
        if (others < members) member += peers;
        members += others;
        size += peers;
    }
    free(scratch);
    *made = (struct communicator){number_after(members), 0, member, size, peers, 1, is_inter};
    return made;
}

/* The handle must be valid, which a call that has succeeded with it shows. */
struct communicator *communicator_of(word handle) {
    if (!world_group || handle == abi.MPI_COMM_NULL) return NULL;
    struct communicator *communicator = recall(handle);
    if (!communicator && (communicator = describe(handle))) remember(handle, communicator);
    return communicator;
}

/* For a duplicate that is not yet usable, and for files and windows, which have collectives of their own. */
void derive(word handle, const struct communicator *model) {
    size_t bytes = sizeof *model + (size_t)model->peers * sizeof(int);
    struct communicator *copy = malloc(bytes);
    if (!copy) return note_unseen("lost_records");
    memcpy(copy, model, bytes);
    copy->id = (int64_t)mix((uint64_t)model->id, (uint64_t)model->collectives);
    copy->collectives = 0;
    copy->references = 1;
    remember(handle, copy);
}

/* A request may outlive its communicator. */
struct communicator *hold(struct communicator *communicator) {
    __atomic_add_fetch(&communicator->references, 1, __ATOMIC_RELAXED);
    return communicator;
}

void release(struct communicator *communicator) {
    if (communicator && !__atomic_sub_fetch(&communicator->references, 1, __ATOMIC_ACQ_REL))
        free(communicator);
}
