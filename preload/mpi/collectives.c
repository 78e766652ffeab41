/* Collectives, which include starting MPI and making communicators. The numbers are places of arguments. */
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

void note_collective(struct Collective part, int64_t start, int64_t end) {
    log_append(&(struct record){Kind_Collective, 0, start, end, &part, sizeof part, {NULL}});
}

static void note_whole(const struct mpi_call *call, struct communicator *communicator, int flow, int root) {
    if (communicator) note_collective(next_collective(communicator, flow, root), call->start, call->end);
}

static void note_started(const struct mpi_call *call, struct communicator *communicator, int flow, int root,
                         word request) {
    if (!communicator) return;
    struct Collective part = next_collective(communicator, flow, root);
    part.phase = Phase_Start;
    note_collective(part, call->start, call->end);
    part.phase = Phase_End;
    remember_request(request, (struct request){COLLECTIVE, .active = true, .communicator = communicator,
                                               .collective = part});
}

/* A root comes just before the communicator, and a request just after. */
static int collective(struct mpi_call *call, int place, int flow, bool blocking) {
    int error = run_muted(call), root = place ? int_at(call, place - 1) : 0;
    if (error) return error;
    struct communicator *communicator = communicator_of(handle_at(call, place));
    blocking ? note_whole(call, communicator, flow, root)
             : note_started(call, communicator, flow, root, call->argument[place + 1]);
    return 0;
}

#define BOTH(name, immediate_name, place, flow)                                                              \
    MPI_COUNTED_HOOK(name, collective(call, place, Flow_##flow, true))                                       \
    MPI_COUNTED_HOOK(immediate_name, collective(call, place, Flow_##flow, false))

MPI_HOOK(Barrier, collective(call, 0, Flow_All, true))
MPI_HOOK(Ibarrier, collective(call, 0, Flow_All, false))
BOTH(Allreduce, Iallreduce, 5, All)
BOTH(Allgather, Iallgather, 6, All)
BOTH(Alltoall, Ialltoall, 6, All)
BOTH(Reduce_scatter_block, Ireduce_scatter_block, 5, All)
BOTH(Bcast, Ibcast, 4, FromRoot)
BOTH(Scatter, Iscatter, 7, FromRoot)
BOTH(Scatterv, Iscatterv, 8, FromRoot)
BOTH(Reduce, Ireduce, 6, ToRoot)
BOTH(Gather, Igather, 7, ToRoot)
BOTH(Gatherv, Igatherv, 8, ToRoot)
BOTH(Scan, Iscan, 5, Prefix)
BOTH(Exscan, Iexscan, 5, Prefix)
/* In these, a member need not wait for one from which it gets nothing. */
BOTH(Allgatherv, Iallgatherv, 7, Observed)
BOTH(Alltoallv, Ialltoallv, 8, Observed)
BOTH(Alltoallw, Ialltoallw, 8, Observed)
BOTH(Reduce_scatter, Ireduce_scatter, 5, Observed)
BOTH(Neighbor_allgather, Ineighbor_allgather, 6, Observed)
BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, 7, Observed)
BOTH(Neighbor_alltoall, Ineighbor_alltoall, 6, Observed)
BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, 8, Observed)
BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, 8, Observed)

static int initialise(struct mpi_call *call) {
    int error = run_muted(call);
    if (error) return error;
    note_world();
    note_whole(call, communicator_of(abi.MPI_COMM_WORLD), Flow_Observed, 0);
    return 0;
}

static int finalise(struct mpi_call *call) {
    struct communicator *world = communicator_of(abi.MPI_COMM_WORLD);
    int error = run_muted(call);
    note_whole(call, world, Flow_Observed, 0);
    return error;
}

MPI_HOOK(Init, initialise(call))
MPI_HOOK(Init_thread, initialise(call))
MPI_HOOK(Finalize, finalise(call))

/* The old communicator comes first. `among_new` is for a call in which only the new one's members take part.
 */
static int create(struct mpi_call *call, int made, bool among_new) {
    int error = run_muted(call);
    if (error) return error;
    struct communicator *old = communicator_of(handle_at(call, 0));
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

static int start_duplicate(struct mpi_call *call) {
    int error = run_muted(call);
    struct communicator *old = error ? NULL : communicator_of(handle_at(call, 0));
    if (!old) return error;
    note_started(call, old, Flow_Observed, 0, call->argument[2]);
    derive(handle_in(call->argument[1], 0), old);
    return 0;
}

MPI_HOOK(Comm_idup, start_duplicate(call))

/* The library will give the handle to another. */
static int destroy(struct mpi_call *call) {
    if (call->argument[0]) release(forget(handle_in(call->argument[0], 0)));
    return run_muted(call);
}

MPI_HOOK(Comm_free, destroy(call))
MPI_HOOK(Comm_disconnect, destroy(call))

static int create_window(struct mpi_call *call, int place, int made) {
    note_unseen("one_sided_mpi");
    int error = collective(call, place, Flow_Observed, true);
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
