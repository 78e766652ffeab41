/* Collectives, which include making communicators. The numbers are places of arguments. */
#include "calls.h"

struct Collective next_collective(struct communicator *communicator, int flow, int root) {
    if (communicator->is_inter) flow = Flow_Observed;
    return (struct Collective){
        .communicator = communicator->id,
        .sequence = communicator->collectives++,
        .member = communicator->member,
        .size = communicator->size,
        .flow = flow,
        .root = flow == Flow_FromRoot || flow == Flow_ToRoot ? root : 0,
    };
}

void note_collective(struct Collective part, int phase, int64_t start, int64_t end) {
    part.phase = phase;
    log_append(&(struct record){Kind_Collective, 0, start, end, &part, sizeof part, {NULL}});
}

void note_whole(const struct mpi_call *call, struct communicator *communicator, int flow, int root) {
    if (communicator)
        note_collective(next_collective(communicator, flow, root), Phase_Whole, call->start, call->end);
}

static void note_started(const struct mpi_call *call, struct communicator *communicator, int flow, int root,
                         word request) {
    if (!communicator) return;
    struct Collective part = next_collective(communicator, flow, root);
    note_collective(part, Phase_Start, call->start, call->end);
    remember_request(request, (struct request){COLLECTIVE, .active = true, .communicator = communicator,
                                               .collective = part});
}

/* Members may start their persistent collectives in different orders, so each counts its own starts. */
static void note_prepared(const struct mpi_call *call, struct communicator *communicator, int flow, int root,
                          word request) {
    if (!communicator) return;
    note_whole(call, communicator, Flow_Observed, 0);
    struct Collective part = next_collective(communicator, flow, root);
    part.communicator = (int64_t)mix((uint64_t)part.communicator, (uint64_t)part.sequence);
    remember_request(request, (struct request){COLLECTIVE, .persistent = true, .communicator = communicator,
                                               .collective = part});
}

/* A root comes just before the communicator. After it comes any request, or an info and a persistent one. */
static int collective(struct mpi_call *call, int place, int flow, enum manner manner) {
    int error = run_muted(call), root = place ? int_at(call, place - 1) : 0;
    if (error) return error;
    struct communicator *communicator = communicator_of(handle_at(call, place));
    if (manner == BLOCKING) note_whole(call, communicator, flow, root);
    if (manner == IMMEDIATE) note_started(call, communicator, flow, root, call->argument[place + 1]);
    if (manner == PERSISTENT) note_prepared(call, communicator, flow, root, call->argument[place + 2]);
    return 0;
}

/* Open MPI 4 has persistent collectives as an extension. */
#define BEFORE_MPI_4(name) MPI_SYMBOL(MPIX_##name, on_##name) MPI_SYMBOL(PMPIX_##name, on_##name)

#define FORMS(name, immediate_name, place, flow)                                                             \
    MPI_COUNTED_HOOK(name, collective(call, place, Flow_##flow, BLOCKING))                                   \
    MPI_COUNTED_HOOK(immediate_name, collective(call, place, Flow_##flow, IMMEDIATE))                        \
    MPI_COUNTED_HOOK(name##_init, collective(call, place, Flow_##flow, PERSISTENT))                          \
    BEFORE_MPI_4(name##_init)

MPI_HOOK(Barrier, collective(call, 0, Flow_All, BLOCKING))
MPI_HOOK(Ibarrier, collective(call, 0, Flow_All, IMMEDIATE))
MPI_HOOK(Barrier_init, collective(call, 0, Flow_All, PERSISTENT))
BEFORE_MPI_4(Barrier_init)
FORMS(Allreduce, Iallreduce, 5, All)
FORMS(Allgather, Iallgather, 6, All)
FORMS(Alltoall, Ialltoall, 6, All)
FORMS(Reduce_scatter_block, Ireduce_scatter_block, 5, All)
FORMS(Bcast, Ibcast, 4, FromRoot)
FORMS(Scatter, Iscatter, 7, FromRoot)
FORMS(Scatterv, Iscatterv, 8, FromRoot)
FORMS(Reduce, Ireduce, 6, ToRoot)
FORMS(Gather, Igather, 7, ToRoot)
FORMS(Gatherv, Igatherv, 8, ToRoot)
FORMS(Scan, Iscan, 5, Prefix)
FORMS(Exscan, Iexscan, 5, Prefix)
/* In these, a member need not wait for one from which it gets nothing. */
FORMS(Allgatherv, Iallgatherv, 7, Observed)
FORMS(Alltoallv, Ialltoallv, 8, Observed)
FORMS(Alltoallw, Ialltoallw, 8, Observed)
FORMS(Reduce_scatter, Ireduce_scatter, 5, Observed)
FORMS(Neighbor_allgather, Ineighbor_allgather, 6, Observed)
FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, 7, Observed)
FORMS(Neighbor_alltoall, Ineighbor_alltoall, 6, Observed)
FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, 8, Observed)
FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, 8, Observed)

/* The old communicator comes first, except `among_new`, where only the new one's members take part. */
static int create(struct mpi_call *call, int made, bool among_new) {
    int error = run_muted(call);
    if (error) return error;
    struct communicator *old = among_new ? NULL : communicator_of(handle_at(call, 0));
    struct communicator *new = communicator_of(handle_in(call->argument[made], 0));
    note_whole(call, among_new ? new : old, Flow_Observed, 0);
    return 0;
}

MPI_HOOK(Comm_dup, create(call, 1, false))
MPI_HOOK(Comm_dup_with_info, create(call, 2, false))
MPI_HOOK(Comm_create, create(call, 2, false))
MPI_HOOK(Comm_split, create(call, 3, false))
MPI_HOOK(Comm_split_type, create(call, 4, false))
MPI_HOOK(Cart_create, create(call, 5, false))
MPI_HOOK(Cart_sub, create(call, 2, false))
MPI_HOOK(Graph_create, create(call, 5, false))
MPI_HOOK(Dist_graph_create, create(call, 8, false))
MPI_HOOK(Dist_graph_create_adjacent, create(call, 9, false))
MPI_HOOK(Intercomm_merge, create(call, 2, false))
MPI_HOOK(Comm_create_group, create(call, 3, true))
MPI_HOOK(Intercomm_create, create(call, 5, true))
MPI_HOOK(Comm_create_from_group, create(call, 4, true))
MPI_HOOK(Intercomm_create_from_groups, create(call, 7, true))

static int start_duplicate(struct mpi_call *call, int made) {
    int error = run_muted(call);
    struct communicator *old = error ? NULL : communicator_of(handle_at(call, 0));
    if (!old) return error;
    note_started(call, old, Flow_Observed, 0, call->argument[made + 1]);
    derive(handle_in(call->argument[made], 0), old);
    return 0;
}

MPI_HOOK(Comm_idup, start_duplicate(call, 1))
MPI_HOOK(Comm_idup_with_info, start_duplicate(call, 2))

/* The library will give the handle to another. */
static int destroy(struct mpi_call *call) {
    if (call->argument[0]) release(forget(handle_in(call->argument[0], 0)));
    return run_muted(call);
}

MPI_HOOK(Comm_free, destroy(call))
MPI_HOOK(Comm_disconnect, destroy(call))

static int create_window(struct mpi_call *call, int place, int made) {
    note_unseen("one_sided_mpi");
    int error = collective(call, place, Flow_Observed, BLOCKING);
    struct communicator *communicator = error ? NULL : communicator_of(handle_at(call, place));
    if (communicator) derive(handle_in(call->argument[made], 0), communicator);
    return error;
}

static int fence(struct mpi_call *call) {
    int error = run_muted(call);
    if (!error) note_whole(call, recall(handle_at(call, 1)), Flow_Observed, 0);
    return error;
}

static int wait_unexplained(struct mpi_call *call) {
    int error = run_muted(call);
    note_blocked(call->start, Obstacle_Mpi);
    return error;
}

MPI_COUNTED_HOOK(Win_create, create_window(call, 4, 5))
MPI_COUNTED_HOOK(Win_allocate, create_window(call, 3, 5))
MPI_COUNTED_HOOK(Win_allocate_shared, create_window(call, 3, 5))
MPI_HOOK(Win_create_dynamic, create_window(call, 1, 2))
MPI_HOOK(Win_fence, fence(call))
MPI_HOOK(Win_free, destroy(call))
MPI_HOOK(Win_lock, wait_unexplained(call))
MPI_HOOK(Win_start, wait_unexplained(call))
MPI_HOOK(Win_wait, wait_unexplained(call))

MPI_HOOK(Comm_spawn, (note_unseen("other_worlds"), run_muted(call)))
MPI_HOOK(Comm_spawn_multiple, (note_unseen("other_worlds"), run_muted(call)))
MPI_HOOK(Comm_connect, (note_unseen("other_worlds"), run_muted(call)))
MPI_HOOK(Comm_accept, (note_unseen("other_worlds"), run_muted(call)))
