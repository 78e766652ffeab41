/* Gives a communicator the same number on all its members, without a message between them.
 *
 * The number is a hash of who the members are, and of how many communicators with just those members came
 * before. Making one is collective, so all the members count alike. */
#include "calls.h"

/* The finaliser of SplitMix64. */
uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) + 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

/* Fills in the members' ranks in the world, frees the group, and returns a hash of them. */
static uint64_t translate(word group, word world, int size, int *in_world, int *scratch) {
    for (int member = 0; member < size; member++) scratch[member] = member;
    PMPI(Group_translate_ranks, group, size, scratch, world, in_world);
    PMPI(Group_free, (word)&group);
    uint64_t hash = world_id;
    for (int member = 0; member < size; member++) hash = mix(hash, (uint64_t)in_world[member]);
    return hash;
}

static struct communicator *describe(word handle, word world) {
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
    uint64_t members = translate(local, world, size, made->world_rank_of_peer, scratch);
    if (is_inter) {
        PMPI(Comm_remote_group, handle, &remote);
        uint64_t others = translate(remote, world, peers, made->world_rank_of_peer, scratch);
        if (others < members) member += peers;
        members += others;
        size += peers;
    }
    free(scratch);
    int64_t id = (int64_t)mix(members, times_seen(members));
    *made = (struct communicator){id, 0, member, size, peers, 1, is_inter};
    return made;
}

/* The handle must be valid, which a call that has succeeded with it shows. */
struct communicator *communicator_of(word handle) {
    if (handle == abi.MPI_COMM_NULL) return NULL;
    struct communicator *communicator = recall(handle);
    word world = communicator ? 0 : group_of_world();
    if (!world) return communicator;
    if ((communicator = describe(handle, world))) remember(handle, communicator);
    PMPI(Group_free, (word)&world);
    return communicator;
}

/* Negative for MPI_PROC_NULL, and for a process of another world. */
int in_world(const struct communicator *communicator, int peer) {
    return peer >= 0 && peer < communicator->peers ? communicator->world_rank_of_peer[peer] : -1;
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
