/* Starting and ending MPI, by MPI_Init or by sessions. */
#include "calls.h"

int world_rank;
uint64_t world_id;

static bool is_initialised;
/* Those that are open. Any of them can give the world's group, which must not outlive it. */
static word sessions[64];
/* Stands for all ranks in the start and end of sessions, which have no communicator. */
static struct communicator all_sessions;

static void replace_session(word old, word new) {
    for (size_t i = 0; i < COUNT(sessions); i++)
        if (__sync_bool_compare_and_swap(&sessions[i], old, new)) return;
}

word group_of_world(void) {
    word group = 0;
    if (is_initialised) PMPI(Comm_group, abi.MPI_COMM_WORLD, &group);
    self.muted++;
    for (size_t i = 0; !group && i < COUNT(sessions); i++)
        if (sessions[i]) PMPI(Group_from_session_pset, sessions[i], "mpi://WORLD", &group);
    self.muted--;
    return group;
}

static void note_world(void) {
    word group = world_id ? 0 : group_of_world();
    if (!group) return;
    int ranks = 0;
    PMPI(Group_rank, group, &world_rank);
    PMPI(Group_size, group, &ranks);
    PMPI(Group_free, (word)&group);
    int64_t time = now();
    world_id = mix((uint64_t)process.job, ranks == 1 ? (uint64_t)time : 0);
    all_sessions = (struct communicator){.id = (int64_t)world_id, .member = world_rank, .size = ranks};
    LOG(time, time, World, world_rank, ranks);
}

static int initialise(struct mpi_call *call) {
    int error = run_muted(call);
    if (error) return error;
    is_initialised = true;
    note_world();
    note_whole(call, communicator_of(abi.MPI_COMM_WORLD), Flow_Observed, 0);
    return 0;
}

static int finalise(struct mpi_call *call) {
    struct communicator *world = is_initialised ? communicator_of(abi.MPI_COMM_WORLD) : NULL;
    is_initialised = false;
    int error = run_muted(call);
    note_whole(call, world, Flow_Observed, 0);
    return error;
}

MPI_HOOK(Init, initialise(call))
MPI_HOOK(Init_thread, initialise(call))
MPI_HOOK(Finalize, finalise(call))

static int open_session(struct mpi_call *call) {
    int error = run_muted(call);
    if (error) return error;
    replace_session(0, handle_in(call->argument[2], 0));
    note_world();
    note_whole(call, &all_sessions, Flow_Observed, 0);
    return 0;
}

static int close_session(struct mpi_call *call) {
    if (call->argument[0]) replace_session(handle_in(call->argument[0], 0), 0);
    int error = run_muted(call);
    if (!error) note_whole(call, &all_sessions, Flow_Observed, 0);
    return error;
}

MPI_HOOK(Session_init, open_session(call))
MPI_HOOK(Session_finalize, close_session(call))
MPI_HOOK(Group_from_session_pset, run_muted(call))
